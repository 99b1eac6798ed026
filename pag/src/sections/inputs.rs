//! What the workers say about each epoch's input: when it arrived and ended, and how large it was.
//!
//! Suppose that an epoch's input arrives at 10 ms, the last worker has fed it at 50 ms, and the
//! epoch closes at 70 ms. Its latency is then 60 ms, of which the input was queued for 40.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use tautline_logformat::Sample;
use tautline_logformat::sample::Reading;

/// What is known of one epoch's input. [`Window`](crate::Window) explains each field.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct EpochInput {
    pub latency_ns: Option<u64>,
    pub queued_ns: Option<u64>,
    pub last_input: Option<(u64, u64)>,
    pub records: Option<u64>,
}

/// The statements about epochs that have not closed yet.
#[derive(Default)]
pub(super) struct Inputs {
    /// For each worker, the epochs whose input it has ended, and when.
    ended: BTreeMap<u64, VecDeque<(u64, u64)>>,
    /// For each epoch, when an arrival was stated and how long before that it was.
    arrived: BTreeMap<u64, Vec<(u64, u64)>>,
    /// For each epoch, when a number of records was stated, and that number.
    sizes: BTreeMap<u64, Vec<(u64, u64)>>,
    /// When the first number of records was stated.
    first_size: Option<u64>,
}

impl Inputs {
    /// Whether `sample` is about an epoch's input.
    pub fn concern(sample: &Sample) -> bool {
        use Reading::{InputArrived, InputEnded, InputRecords};
        matches!(sample.sample, InputEnded(_) | InputArrived(..) | InputRecords(..))
    }

    pub fn add(&mut self, sample: &Sample) {
        let time = sample.timestamp;
        match sample.sample {
            Reading::InputEnded(epoch) => {
                self.ended.entry(sample.local_worker).or_default().push_back((epoch, time));
            }
            Reading::InputArrived(epoch, ago) => {
                self.arrived.entry(epoch).or_default().push((time, ago));
            }
            Reading::InputRecords(epoch, records) => {
                self.sizes.entry(epoch).or_default().push((time, records));
                self.first_size = Some(self.first_size.map_or(time, |first| first.min(time)));
            }
            _ => {}
        }
    }

    /// The input of `epoch`, which closes at `close`. Only what was stated by then counts, since
    /// a later statement may not have been read yet.
    pub fn take(&mut self, epoch: u64, close: u64) -> EpochInput {
        let ends = self.take_ends(epoch, close);
        let first = ends.iter().map(|&(time, _)| time).min();
        let last = ends.iter().max_by_key(|&&(time, worker)| (time, u64::MAX - worker));
        let since_end = last.map(|&(time, _)| close - time);
        let arrival = self.take_arrival(epoch, close);
        let queued_ns = arrival.map(|(since_arrival, since_stated)| {
            since_arrival.saturating_sub(since_end.unwrap_or(since_stated))
        });
        EpochInput {
            latency_ns: since_end.max(arrival.map(|(since_arrival, _)| since_arrival)),
            queued_ns,
            last_input: last.zip(first).map(|(&(time, worker), first)| (worker, time - first)),
            records: self.take_size(epoch, close),
        }
    }

    /// When each worker ended its input for `epoch`, and that worker.
    fn take_ends(&mut self, epoch: u64, close: u64) -> Vec<(u64, u64)> {
        let mut ends = Vec::new();
        self.ended.retain(|&worker, epochs| {
            epochs.drain(..epochs.iter().take_while(|ended| ended.0 < epoch).count());
            ends.extend(epochs.front().filter(|end| end.1 <= close).map(|end| (end.1, worker)));
            !epochs.is_empty()
        });
        ends
    }

    /// How long before `close` the earliest input of `epoch` arrived, and that was stated.
    fn take_arrival(&mut self, epoch: u64, close: u64) -> Option<(u64, u64)> {
        while self.arrived.first_key_value().is_some_and(|(&first, _)| first < epoch) {
            self.arrived.pop_first();
        }
        let stated = self.arrived.remove(&epoch)?.into_iter().filter(|&(time, _)| time <= close);
        stated.map(|(time, ago)| ((close - time).saturating_add(ago), close - time)).max()
    }

    /// The records of `epoch` and of the earlier epochs that no window has taken.
    fn take_size(&mut self, epoch: u64, close: u64) -> Option<u64> {
        self.first_size.filter(|&first| first <= close)?;
        let (mut sum, mut later) = (0_u64, Vec::new());
        while let Some(entry) = self.sizes.first_entry().filter(|entry| *entry.key() <= epoch) {
            for (time, records) in entry.remove() {
                if time <= close {
                    sum = sum.saturating_add(records);
                } else {
                    later.push((time, records));
                }
            }
        }
        if !later.is_empty() {
            self.sizes.insert(epoch, later);
        }
        Some(sum)
    }
}
