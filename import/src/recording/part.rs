//! One file of a recording: where its sound blocks are, and what is missing between them.

use std::path::PathBuf;
use std::sync::Arc;

use tautline_logformat::Fact;
use tautline_logformat::recording::{Error, Header};

use crate::Options;
use crate::facts::Facts;
use crate::input::Input;
use crate::repeats::{FactGroups, Novelty, Repeats};
use crate::stream::{Entry, Loss, StreamReader};
use crate::trace::{Store, StoredBlock};

pub struct Part {
    pub path: PathBuf,
    pub header: Header,
    /// Empty if the worker is in another process's share.
    pub blocks: Vec<StoredBlock>,
    /// Each loss, with the number of sound blocks before it.
    pub losses: Vec<(usize, Loss)>,
    /// Whether its last bytes are damaged, which `losses` leaves out.
    pub ends_in_damage: bool,
    pub said_goodbye: bool,
}

impl Part {
    pub fn scan(
        input: Input,
        options: &Options,
        facts: &mut Facts,
        repeats: &mut Repeats,
    ) -> Result<Self, Error> {
        let Input { path, in_place, bytes, .. } = input;
        let mut reader = StreamReader::new(bytes)?;
        let mut part = Self {
            path,
            header: reader.header().clone(),
            blocks: Vec::new(),
            losses: Vec::new(),
            ends_in_damage: false,
            said_goodbye: false,
        };
        if !options.includes(part.header.worker) {
            return Ok(part);
        }
        let store = match in_place {
            true => Arc::new(Store { path: part.path.clone(), spill: None }),
            false => Store::temporary(&part.path)?,
        };
        let mut groups = FactGroups::default();
        let mut keep = |group: Option<Vec<Fact>>| {
            let is_new = |group: &Vec<Fact>| {
                !options.sum_repeated_dataflows || repeats.count(group) == Novelty::New
            };
            group.filter(is_new).into_iter().flatten().try_for_each(|fact| facts.add(fact))
        };
        let mut take = |entry: Entry<'_>| {
            match entry {
                Entry::Records(block, offset) if in_place => part.blocks.push(StoredBlock {
                    store: store.clone(),
                    offset,
                    bytes: block.bytes().len() as u32,
                    extent: block.extent(),
                    gap_follows: false,
                }),
                Entry::Records(block, _) => part.blocks.push(store.append(&block)?),
                Entry::Fact(fact) => keep(groups.push(fact))?,
                Entry::Loss(loss) => part.losses.push((part.blocks.len(), loss)),
                Entry::Goodbye => part.said_goodbye = true,
                Entry::Watermark(..) => {}
            }
            Ok::<_, Error>(())
        };
        while reader.read_block(&mut take)? {}
        keep(groups.take())?;
        part.ends_in_damage = reader.ends_in_damage();
        Ok(part)
    }

    /// The times of its first and last records.
    pub fn span(&self) -> Option<(u64, u64)> {
        span(&self.blocks)
    }
}

/// The times of the first and last records in `blocks`.
pub fn span(blocks: &[StoredBlock]) -> Option<(u64, u64)> {
    let mut extents = blocks.iter().map(|stored| stored.extent).filter(|extent| extent.records > 0);
    let first = extents.next()?;
    Some((first.first_time, extents.next_back().unwrap_or(first).last_time))
}
