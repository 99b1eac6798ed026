//! Reading one worker's records forwards in time.

use tautline_logformat::recording::Decoder;
use tautline_logformat::{Event, Sample};

use crate::stack_cursor::StackCursor;
use crate::{Error, Stream};

/// A position in a [`Stream`].
pub struct Cursor<'a> {
    stream: &'a Stream,
    next_block: usize,
    /// The least epoch in each block and all that follow it.
    least_epochs: Vec<u64>,
    decoder: Decoder,
    bytes: Vec<u8>,
    /// The block that the latest read ended in, and how much of it was handed out.
    events: Vec<Event>,
    read: usize,
    /// Whether its epochs never decrease.
    in_order: bool,
    samples: Vec<Sample>,
    stacks: StackCursor<'a>,
}

impl Stream {
    /// Reads the records from the start.
    pub fn cursor(&self) -> Cursor<'_> {
        Cursor::new(self)
    }
}

impl<'a> Cursor<'a> {
    fn new(stream: &'a Stream) -> Self {
        let mut least_epochs = vec![u64::MAX; stream.blocks.len() + 1];
        for (index, stored) in stream.blocks.iter().enumerate().rev() {
            let own = if stored.extent.records > 0 { stored.extent.min_epoch } else { u64::MAX };
            least_epochs[index] = own.min(least_epochs[index + 1]);
        }
        Self {
            stream,
            next_block: 0,
            least_epochs,
            decoder: Decoder::new(stream.worker),
            bytes: Vec::new(),
            events: Vec::new(),
            read: 0,
            in_order: true,
            samples: Vec::new(),
            stacks: StackCursor::new(stream, 0),
        }
    }

    /// The unread records and samples with timestamps up to and including `time`.
    pub fn read_through(&mut self, time: u64) -> Result<(Vec<Event>, Vec<Sample>), Error> {
        let blocks = &self.stream.blocks[self.next_block..];
        let due = blocks.iter().take_while(|stored| stored.extent.first_time <= time).count();
        let records: usize =
            blocks[..due].iter().map(|stored| stored.extent.records as usize).sum();
        let mut events = Vec::new();
        events.try_reserve(self.due(time) + records).map_err(|_| {
            let cause = format!("{records} records at once do not fit in memory");
            Error::new(&self.stream.blocks[0].store.path, cause)
        })?;
        // One record past `time` is decoded too, so that `next_epoch` knows what follows.
        loop {
            let due = self.due(time);
            events.extend_from_slice(&self.events[self.read..][..due]);
            self.read += due;
            let Some(stored) = self.stream.blocks.get(self.next_block) else { break };
            if self.read < self.events.len() {
                break;
            } else if stored.extent.last_time <= time {
                self.decode_next(&mut events)?;
            } else {
                let mut block = std::mem::take(&mut self.events);
                block.clear();
                self.decode_next(&mut block)?;
                self.in_order = block.is_sorted_by_key(|event| event.epoch);
                (self.events, self.read) = (block, 0);
            }
        }
        let all = self.read == self.events.len();
        let samples = self.samples.extract_if(.., |sample| all || sample.timestamp <= time);
        let mut samples: Vec<_> = samples.collect();
        self.stacks.read_through(time, &mut samples)?;
        self.stream.repeats.sum(&mut events, &mut samples);
        Ok((events, samples))
    }

    /// Skips the blocks that end before `time`, without decoding them. Reading goes on as after a
    /// gap. Only a cursor that has read nothing moves.
    pub fn skip_to(&mut self, time: u64) {
        if self.next_block == 0 {
            let blocks = self.stream.blocks.iter();
            self.next_block = blocks.take_while(|stored| stored.extent.last_time < time).count();
            self.stacks = StackCursor::new(self.stream, self.next_block);
        }
    }

    /// The least epoch of the unread records, or `None` if the last read left none.
    pub fn next_epoch(&self) -> Option<u64> {
        let candidates =
            self.events[self.read..].iter().take(if self.in_order { 1 } else { usize::MAX });
        Some(candidates.map(|event| event.epoch).min()?.min(self.least_epochs[self.next_block]))
    }

    /// How many samples were skipped so far, being of a kind that a later release added.
    pub fn unknown_samples(&self) -> u64 {
        self.decoder.unknown_samples()
    }

    /// How many of the decoded records are unread and no later than `time`.
    fn due(&self, time: u64) -> usize {
        self.events[self.read..].partition_point(|event| event.timestamp <= time)
    }

    fn decode_next(&mut self, events: &mut Vec<Event>) -> Result<(), Error> {
        let stored = &self.stream.blocks[self.next_block];
        self.next_block += 1;
        let path = &stored.store.path;
        let block = stored.parse(&mut self.bytes)?;
        self.decoder
            .decode(&block, events, &mut self.samples)
            .and_then(|()| if stored.gap_follows { self.decoder.gap(events) } else { Ok(()) })
            .map_err(|error| Error::new(path, error))
    }
}
