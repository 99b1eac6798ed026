//! Turning blocks back into records, and mending the activities that a gap cuts through.

use serde::de::DeserializeOwned;

use super::{Block, Error, columns, varint};
use crate::sample::Reading;
use crate::{ActivityType, Event, EventType, Sample};

/// Decodes the blocks of one worker, in order.
pub struct Decoder {
    worker: u64,
    /// The activities open after the last block, as it stored them.
    open: Vec<u8>,
    last: Option<Event>,
    after_gap: bool,
    unknown_samples: u64,
}

impl Decoder {
    /// A decoder for `worker`. It may begin at any block.
    pub fn new(worker: u64) -> Self {
        Self { worker, open: Vec::new(), last: None, after_gap: true, unknown_samples: 0 }
    }

    /// Says that records are missing from here on. Activities that were open end with the last
    /// record seen, and the next block starts those that are open then.
    pub fn gap(&mut self, events: &mut Vec<Event>) -> Result<(), Error> {
        self.after_gap = true;
        if let Some(last) = self.last {
            let open = restate(&std::mem::take(&mut self.open), EventType::End, &last)?;
            events.extend(open.into_iter().rev());
        }
        Ok(())
    }

    /// How many samples were skipped so far, being of a kind that a later release added.
    pub fn unknown_samples(&self) -> u64 {
        self.unknown_samples
    }

    /// Appends the block's records and samples.
    pub fn decode(
        &mut self,
        block: &Block<'_>,
        events: &mut Vec<Event>,
        samples: &mut Vec<Sample>,
    ) -> Result<(), Error> {
        let payload = block.payload()?;
        let mut bytes = &payload[..];
        let open_at_start = varint::take_bytes(&mut bytes)?;
        let open_at_end = varint::take_bytes(&mut bytes)?;
        self.unknown_samples += messages(varint::take_bytes(&mut bytes)?, samples)?;
        let start = events.len();
        columns::decode(bytes, block.extent(), events)?;
        let Some(&first) = events.get(start) else { return Ok(()) };
        if std::mem::take(&mut self.after_gap) {
            events.splice(start..start, restate(open_at_start, EventType::Start, &first)?);
            if self.last.is_some() {
                samples.push(Sample::new(first.timestamp, self.worker, Reading::Resumed));
            }
        }
        open_at_end.clone_into(&mut self.open);
        self.last = events.last().copied();
        Ok(())
    }
}

/// One record for each activity in `open`, at the time of `at`.
fn restate(mut open: &[u8], event_type: EventType, at: &Event) -> Result<Vec<Event>, Error> {
    let mut events = Vec::new();
    while !open.is_empty() {
        let (code, operator) = (varint::take(&mut open)?, varint::take(&mut open)?);
        let activity =
            ActivityType::from_code((code >> 1) as u8)
                .filter(|_| events.len() < 2048)
                .ok_or(Error::Malformed("a block lists unknown or too many open activities"))?;
        let mut event = Event::new(at.timestamp, activity, event_type)
            .with_epoch(at.epoch)
            .with_operator_id((code & 1 == 1).then_some(operator));
        event.seq_no = at.seq_no;
        events.push(event);
    }
    Ok(events)
}

/// Appends the facts or samples in `bytes`, and counts those of kinds that a later release added.
pub fn messages<T: DeserializeOwned>(mut bytes: &[u8], out: &mut Vec<T>) -> Result<u64, Error> {
    let mut unknown = 0;
    while !bytes.is_empty() {
        match unpack(varint::take_bytes(&mut bytes)?) {
            Some(message) => out.push(message),
            None => unknown += 1,
        }
    }
    Ok(unknown)
}

/// Decodes one MessagePack value, within a depth that any thread's stack can hold.
pub fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let mut deserializer = rmp_serde::Deserializer::from_read_ref(bytes);
    deserializer.set_max_depth(128);
    T::deserialize(&mut deserializer).ok()
}
