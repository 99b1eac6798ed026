//! Reading one worker's separate stream of stack samples forwards in time.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use tautline_logformat::Sample;
use tautline_logformat::recording::Decoder;

use crate::trace::StoredBlock;
use crate::{Error, Stream};

pub struct StackCursor<'a> {
    blocks: std::slice::Iter<'a, StoredBlock>,
    decoder: Decoder,
    decoded: VecDeque<Sample>,
    /// The times of the worker's first and last records. No edge holds a sample outside them.
    recorded: Option<RangeInclusive<u64>>,
}

impl<'a> StackCursor<'a> {
    /// Reads the samples that go with the blocks of records from position `first_block` on.
    pub fn new(stream: &'a Stream, first_block: usize) -> Self {
        let extents = stream.blocks[first_block..].iter().map(|stored| stored.extent);
        let mut extents = extents.filter(|extent| extent.records > 0);
        let recorded = (extents.next())
            .map(|first| first.first_time..=extents.next_back().unwrap_or(first).last_time);
        let (blocks, decoder) = (stream.stacks.iter(), Decoder::new(stream.worker));
        Self { blocks, decoder, decoded: VecDeque::new(), recorded }
    }

    /// Adds the unread samples with timestamps up to and including `time` to `samples`.
    pub fn read_through(&mut self, time: u64, samples: &mut Vec<Sample>) -> Result<(), Error> {
        let Some(recorded) = &self.recorded else { return Ok(()) };
        loop {
            let due = self.decoded.iter().take_while(|sample| sample.timestamp <= time).count();
            samples.extend(self.decoded.drain(..due).filter(|it| recorded.contains(&it.timestamp)));
            let next = self.decoded.is_empty().then(|| self.blocks.next());
            let Some(stored) = next.flatten() else { return Ok(()) };
            let (mut bytes, mut decoded) = (Vec::new(), Vec::new());
            let block = stored.parse(&mut bytes)?;
            let result = self.decoder.decode(&block, &mut Vec::new(), &mut decoded);
            result.map_err(|error| Error::new(&stored.store.path, error))?;
            self.decoded = decoded.into();
        }
    }
}
