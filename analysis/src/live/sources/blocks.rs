//! One worker's stream in the recording format.

use std::io::Read;
use std::sync::Arc;

use anyhow::Result;
use tautline_logformat::Fact;
use tautline_logformat::recording::{Decoder, Error, Item, Reader};

use crate::live::intake::{Batch, Connection, Intake};

const UNKNOWN_SAMPLES: &str = "The stream has measurements of a kind that this Tautline does \
                               not know. Upgrade it to see them.";

pub struct Stream<R> {
    reader: Reader<R>,
    connection: Connection,
}

impl<R: Read> Stream<R> {
    pub fn admit(input: R, intake: &Arc<Intake>) -> Result<Self> {
        let reader = Reader::new(input)?;
        let connection = intake.admit(reader.header().clone())?;
        connection.claim(reader.header().worker, false)?;
        Ok(Self { reader, connection })
    }

    /// Reads to the end. A stream that breaks off is no error: its worker is lost.
    pub fn read(self) -> Result<()> {
        let Self { mut reader, connection } = self;
        let worker = reader.header().worker;
        let (mut decoder, mut damaged) = (Decoder::new(worker), false);
        loop {
            let item = match reader.next_item() {
                Ok(None) | Err(Error::Io(_)) => return Ok(()),
                Ok(Some(item)) => item,
                Err(error) => return Err(error.into()),
            };
            // Half a block is how a lost worker's stream usually ends, so damage counts only once
            // something follows it. The intake ends the open activities itself.
            if std::mem::replace(&mut damaged, matches!(item, Item::Damage)) {
                connection.damaged(worker)?;
                decoder.gap(&mut Vec::new())?;
            }
            let mut batch = Batch::default();
            match item {
                Item::Records(block) => {
                    let before = decoder.unknown_samples();
                    decoder.decode(&block, &mut batch.events, &mut batch.samples)?;
                    if let unknown @ 1.. = decoder.unknown_samples() - before {
                        connection.skip(unknown, || UNKNOWN_SAMPLES.into());
                    }
                }
                Item::Watermark(time, epoch) => batch.watermark = Some((time, epoch)),
                Item::Facts(facts) => {
                    for fact in &facts {
                        if let Fact::Gap(gap) = fact {
                            let mut gap = gap.clone();
                            gap.worker = worker;
                            connection.dropped(gap)?;
                            decoder.gap(&mut Vec::new())?;
                        }
                    }
                    connection.learn(facts);
                }
                Item::Goodbye => {
                    connection.goodbye();
                    return Ok(());
                }
                _ => {}
            }
            connection.add(worker, batch)?;
        }
    }
}
