//! Writing one worker's stream.

use std::io::{self, Write};

use serde::Serialize;

use super::columns::Encoder;
use super::frame::{self, Extent};
use super::{Header, MAGIC, VERSION, varint};
use crate::{Event, EventType, Fact, Sample};

/// Records in a full block: enough to compress well, few enough to hold one for every worker.
const BLOCK_RECORDS: u32 = 4096;
/// Bytes of facts or samples at which a block is full.
const BLOCK_BYTES: usize = 1 << 20;
/// How many of the innermost open activities a block restates.
const MAX_OPEN: usize = 1024;

/// Gathers one worker's records into blocks. [`Writer`] makes a stream of them.
#[derive(Default)]
pub struct BlockBuilder {
    columns: Encoder,
    samples: Vec<u8>,
    /// Activity code and operator of the open activities, outermost first.
    open: Vec<(u8, Option<u64>)>,
    open_at_start: Vec<u8>,
    last_time: u64,
}

impl BlockBuilder {
    /// Adds a record.
    ///
    /// # Errors
    ///
    /// If it is earlier than the one before.
    #[inline]
    pub fn push(&mut self, event: &Event) -> io::Result<()> {
        if event.timestamp < self.last_time {
            return Err(invalid("a worker's records must be written in the order of their times"));
        }
        self.last_time = event.timestamp;
        let activity = (event.activity_type as u8, event.operator_id());
        match event.event_type {
            EventType::Start => {
                if self.open.len() == 2 * MAX_OPEN {
                    self.open.drain(..MAX_OPEN);
                }
                self.open.push(activity);
            }
            EventType::End if self.open.last() == Some(&activity) => drop(self.open.pop()),
            EventType::End => {
                if let Some(index) = self.open.iter().rposition(|open| *open == activity) {
                    self.open.remove(index);
                }
            }
            EventType::Sent | EventType::Received => {}
        }
        self.columns.push(event);
        Ok(())
    }

    /// Adds a sample. It belongs with the records up to its time, or before them.
    pub fn sample(&mut self, sample: &Sample) -> io::Result<()> {
        put_message(&mut self.samples, sample)
    }

    /// Whether there is nothing to write.
    pub fn is_empty(&self) -> bool {
        self.columns.extent.records == 0 && self.samples.is_empty()
    }

    /// Whether it is time to [`finish`](Self::finish) the block. It must not grow much further.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.columns.extent.records >= BLOCK_RECORDS || self.samples.len() >= BLOCK_BYTES
    }

    /// Returns the bytes of the block as block `number` of its stream, and begins the next.
    pub fn finish(&mut self, number: u64) -> Vec<u8> {
        let mut payload = Vec::with_capacity(8 * self.columns.extent.records as usize + 256);
        varint::put_bytes(&mut payload, &self.open_at_start);
        self.open_at_start.clear();
        for &(activity, operator) in &self.open {
            self.open_at_start.push(activity << 1 | u8::from(operator.is_some()));
            varint::put(&mut self.open_at_start, operator.unwrap_or(0));
        }
        varint::put_bytes(&mut payload, &self.open_at_start);
        varint::put_bytes(&mut payload, &self.samples);
        self.samples.clear();
        let extent = self.columns.finish(&mut payload);
        frame::wrap(frame::RECORDS, number, extent, &payload)
    }
}

/// Writes one worker's stream, with one `write_all` for each block.
///
/// After an error the block in hand is lost. Writing may go on: a reader skips to the next sound
/// block and reports the loss.
pub struct Writer<W> {
    out: W,
    records: BlockBuilder,
    facts: Vec<u8>,
    blocks: u64,
}

impl<W: Write> Writer<W> {
    /// Begins a stream by writing its header.
    pub fn new(mut out: W, header: &Header) -> io::Result<Self> {
        let payload = rmp_serde::to_vec_named(header).map_err(io::Error::other)?;
        let block = frame::wrap(frame::HEADER, 0, Extent::default(), &payload);
        let version = if header.capacity_edges { VERSION } else { 1 };
        out.write_all(&[&MAGIC[..], &version.to_le_bytes(), &block].concat())?;
        Ok(Self { out, records: BlockBuilder::default(), facts: Vec::new(), blocks: 1 })
    }

    /// Adds a record that is no earlier than the one before, and writes the block if it is full.
    #[inline]
    pub fn push(&mut self, event: &Event) -> io::Result<()> {
        self.records.push(event)?;
        if self.records.is_full() { self.flush() } else { Ok(()) }
    }

    /// Adds a sample, before any record that is later than it.
    pub fn sample(&mut self, sample: &Sample) -> io::Result<()> {
        self.records.sample(sample)?;
        if self.records.is_full() { self.flush() } else { Ok(()) }
    }

    /// Adds a fact. After a [`Fact::Gap`] no activity is open, so start again those that are.
    pub fn fact(&mut self, fact: &Fact) -> io::Result<()> {
        let mut flushed = Ok(());
        if matches!(fact, Fact::Gap(_)) {
            flushed = self.flush();
            self.records.open.clear();
            self.records.open_at_start.clear();
        }
        put_message(&mut self.facts, fact)?;
        if self.facts.len() >= BLOCK_BYTES { self.flush() } else { flushed }
    }

    /// Writes everything added so far.
    pub fn flush(&mut self) -> io::Result<()> {
        let facts = std::mem::take(&mut self.facts);
        let mut result = Ok(());
        if !facts.is_empty() {
            result = self.write(frame::FACTS, Extent::default(), &facts);
        }
        if !self.records.is_empty() {
            let block = self.records.finish(self.blocks);
            self.blocks += 1;
            result = result.and(self.out.write_all(&block));
        }
        result.and(self.out.flush())
    }

    /// Flushes, and promises that every later record has at least this timestamp and epoch.
    pub fn watermark(&mut self, timestamp: u64, epoch: u64) -> io::Result<()> {
        self.flush()?;
        let extent = Extent {
            records: 0,
            first_time: timestamp,
            last_time: timestamp,
            min_epoch: epoch,
            max_epoch: epoch,
        };
        self.write(frame::WATERMARK, extent, &[])?;
        self.out.flush()
    }

    /// Flushes, and marks a clean end. A stream without one belongs to a lost worker.
    pub fn goodbye(&mut self) -> io::Result<()> {
        self.flush()?;
        self.write(frame::GOODBYE, Extent::default(), &[])?;
        self.out.flush()
    }

    /// Where the bytes go.
    pub fn get_mut(&mut self) -> &mut W {
        &mut self.out
    }

    fn write(&mut self, kind: u8, extent: Extent, payload: &[u8]) -> io::Result<()> {
        let block = frame::wrap(kind, self.blocks, extent, payload);
        self.blocks += 1;
        self.out.write_all(&block)
    }
}

fn put_message(out: &mut Vec<u8>, message: &impl Serialize) -> io::Result<()> {
    let bytes = rmp_serde::to_vec_named(message).map_err(io::Error::other)?;
    if bytes.len() > frame::MAX_PAYLOAD / 2 {
        return Err(invalid("a fact is larger than the limit of 8 MiB"));
    }
    varint::put_bytes(out, &bytes);
    Ok(())
}

#[cold]
fn invalid(why: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, why)
}
