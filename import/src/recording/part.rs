//! One file of a recording: where its sound blocks are, and what is missing between them.

use std::path::PathBuf;
use std::sync::Arc;

use tautline_logformat::Fact;
use tautline_logformat::fact::Gap;
use tautline_logformat::recording::{Error, Header, Item, Reader};

use crate::Options;
use crate::facts::Facts;
use crate::input::Input;
use crate::repeats::Census;
use crate::trace::{Place, Store};

pub struct Part {
    pub path: PathBuf,
    pub header: Header,
    /// Empty if the worker is in another process's share.
    pub blocks: Vec<Place>,
    /// Each loss, with the number of sound blocks before it.
    pub losses: Vec<(usize, Loss)>,
    pub said_goodbye: bool,
}

pub enum Loss {
    Damage,
    Dropped(Gap),
}

impl Part {
    pub fn scan(
        input: Input,
        options: &Options,
        facts: &mut Facts,
        census: &mut Census,
    ) -> Result<Self, Error> {
        let Input { path, in_place, bytes, .. } = input;
        let mut reader = Reader::new(bytes)?;
        let header = reader.header().clone();
        let mut part =
            Self { path, header, blocks: Vec::new(), losses: Vec::new(), said_goodbye: false };
        if !options.includes(part.header.worker) {
            return Ok(part);
        }
        let store = match in_place {
            true => Arc::new(Store { path: part.path.clone(), spill: None }),
            false => Store::temporary(&part.path)?,
        };
        while let Some(item) = reader.next_item()? {
            match item {
                Item::Records(block) if in_place => {
                    let (bytes, extent) = (block.bytes().len() as u32, block.extent());
                    let (store, offset) = (store.clone(), reader.position() - u64::from(bytes));
                    part.blocks.push(Place { store, offset, bytes, extent, gap_follows: false });
                }
                Item::Records(block) => part.blocks.push(store.append(&block)?),
                Item::Facts(stated) => {
                    for fact in stated {
                        match fact {
                            Fact::Gap(gap) => part.lose(Loss::Dropped(gap)),
                            fact if options.sum_repeated_dataflows => census.add(fact, facts)?,
                            fact => facts.add(fact)?,
                        }
                    }
                }
                Item::Damage => part.lose(Loss::Damage),
                Item::Goodbye => part.said_goodbye = true,
                _ => {}
            }
        }
        census.end_dataflow(facts)?;
        Ok(part)
    }

    fn lose(&mut self, loss: Loss) {
        self.losses.push((self.blocks.len(), loss));
    }

    /// The times of its first and last records.
    pub fn span(&self) -> Option<(u64, u64)> {
        span(&self.blocks)
    }
}

/// The times of the first and last records in `blocks`.
pub fn span(blocks: &[Place]) -> Option<(u64, u64)> {
    let mut extents = blocks.iter().map(|place| place.extent).filter(|extent| extent.records > 0);
    let first = extents.next()?;
    Some((first.first_time, extents.next_back().unwrap_or(first).last_time))
}
