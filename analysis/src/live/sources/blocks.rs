//! One worker's stream in the recording format.

use std::io::Read;
use std::sync::Arc;

use anyhow::Result;
use tautline_import::stream::{self, Entry, FactGroups, StreamReader};
use tautline_logformat::recording::{Decoder, Error};

use crate::live::intake::{Batch, Connection, Intake};

pub struct BlockStream<R> {
    reader: StreamReader<R>,
    connection: Connection,
}

impl<R: Read> BlockStream<R> {
    pub fn admit(input: R, intake: &Arc<Intake>) -> Result<Self> {
        let reader = StreamReader::new(input)?;
        let connection = intake.admit(reader.header().clone())?;
        connection.claim(reader.header().worker, false)?;
        Ok(Self { reader, connection })
    }

    /// Reads to the end. A stream that breaks off is no error: its worker is lost.
    pub fn read(self) -> Result<()> {
        let Self { mut reader, connection } = self;
        let worker = reader.header().worker;
        let (mut decoder, mut groups) = (Decoder::new(worker), FactGroups::default());
        let mut said_goodbye = false;
        while !said_goodbye {
            let read = reader.read_block(|entry| {
                let mut batch = Batch::default();
                match entry {
                    Entry::Fact(fact) => {
                        connection.learn_group(groups.push(fact));
                        return Ok(());
                    }
                    Entry::Records(block, _) => {
                        let before = decoder.unknown_samples();
                        decoder.decode(&block, &mut batch.events, &mut batch.samples)?;
                        connection
                            .report(stream::unknown_samples(decoder.unknown_samples() - before));
                    }
                    Entry::Watermark(time, epoch) => batch.watermark = Some((time, epoch)),
                    Entry::Loss(loss) => {
                        connection.lose(worker, loss)?;
                        // The worker's queue ends the open activities, so these Ends are not needed.
                        decoder.gap(&mut Vec::new())?;
                    }
                    Entry::Goodbye => said_goodbye = true,
                }
                // A dataflow must be counted before its first records are analysed.
                connection.learn_group(groups.take());
                connection.add(worker, batch)
            });
            match read {
                Ok(true) => {}
                Err(error) if !matches!(error.downcast_ref(), Some(Error::Io(_))) => {
                    return Err(error);
                }
                _ => {
                    connection.learn_group(groups.take());
                    return Ok(());
                }
            }
        }
        connection.goodbye();
        Ok(())
    }
}
