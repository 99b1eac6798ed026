//! Reading one worker's records forwards in time.

use tautline_logformat::recording::{Block, Decoder};
use tautline_logformat::{Event, Sample};

use crate::{Error, Stream};

/// A position in a [`Stream`].
pub struct Cursor<'a> {
    stream: &'a Stream,
    next_block: usize,
    /// The least epoch in each block and all that follow it.
    least_epochs: Vec<u64>,
    decoder: Decoder,
    bytes: Vec<u8>,
    /// Decoded, and not yet handed out.
    events: Vec<Event>,
    samples: Vec<Sample>,
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(stream: &'a Stream) -> Self {
        let mut least_epochs = vec![u64::MAX; stream.blocks.len() + 1];
        for (index, place) in stream.blocks.iter().enumerate().rev() {
            let own = if place.extent.records > 0 { place.extent.min_epoch } else { u64::MAX };
            least_epochs[index] = own.min(least_epochs[index + 1]);
        }
        Self {
            stream,
            next_block: 0,
            least_epochs,
            decoder: Decoder::new(stream.worker),
            bytes: Vec::new(),
            events: Vec::new(),
            samples: Vec::new(),
        }
    }

    /// The unread records and samples with timestamps up to and including `time`.
    pub fn read_through(&mut self, time: u64) -> Result<(Vec<Event>, Vec<Sample>), Error> {
        let blocks = &self.stream.blocks[self.next_block..];
        let due = blocks.iter().take_while(|place| place.extent.first_time <= time).count();
        let records = blocks[..due].iter().map(|place| place.extent.records as usize).sum();
        self.events.try_reserve(records).map_err(|_| {
            Error::new(
                &blocks[0].store.path,
                format_args!("{records} records at once do not fit in memory"),
            )
        })?;
        // One record past `time` is decoded too, so that `next_epoch` knows what follows.
        while self.events.last().is_none_or(|last| last.timestamp <= time) && self.decode_next()? {}
        let due = self.events.partition_point(|event| event.timestamp <= time);
        let events = if due < self.events.len() / 2 {
            self.events.drain(..due).collect()
        } else {
            let later = self.events.split_off(due);
            std::mem::replace(&mut self.events, later)
        };
        let all = self.events.is_empty();
        let samples = self.samples.extract_if(.., |sample| all || sample.timestamp <= time);
        Ok((events, samples.collect()))
    }

    /// The least epoch of the unread records, or `None` if the last read left none.
    pub fn next_epoch(&self) -> Option<u64> {
        let decoded = self.events.iter().map(|event| event.epoch).min()?;
        Some(decoded.min(self.least_epochs[self.next_block]))
    }

    /// How many samples were skipped so far, being of a kind that a later release added.
    pub fn unknown_samples(&self) -> u64 {
        self.decoder.unknown_samples()
    }

    fn decode_next(&mut self) -> Result<bool, Error> {
        let Some(place) = self.stream.blocks.get(self.next_block) else { return Ok(false) };
        self.next_block += 1;
        let path = &place.store.path;
        place.read(&mut self.bytes).map_err(|error| Error::new(path, error))?;
        let block = Block::parse(&self.bytes)
            .filter(|block| block.extent() == place.extent)
            .ok_or_else(|| Error::new(path, "it changed while it was being read"))?;
        self.decoder
            .decode(&block, &mut self.events, &mut self.samples)
            .and_then(
                |()| if place.gap_follows { self.decoder.gap(&mut self.events) } else { Ok(()) },
            )
            .map_err(|error| Error::new(path, error))?;
        Ok(true)
    }
}
