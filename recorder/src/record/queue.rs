//! The bounded buffer between a worker and its writer.

use std::sync::Arc;

use tautline_logformat::sample::Reading;
use tautline_logformat::{ActivityType, Fact};

use crate::lines::Description;

/// The entries that may wait for the writer, which take 16 MiB.
const CAPACITY: usize = 1 << 19;
/// About how many entries' worth of memory a fact or a sample takes.
const BOXED_WEIGHT: usize = 6;

/// One thing to write.
#[derive(Debug)]
pub enum Entry {
    Activity {
        time: u64,
        start: bool,
        activity: ActivityType,
        operator: Option<u64>,
    },
    Data {
        time: u64,
        send: bool,
        channel: u64,
        remote: u16,
        seq_no: u64,
        length: u32,
    },
    Progress {
        time: u64,
        send: bool,
        channel: u64,
        source: u16,
        seq_no: u64,
    },
    /// The epoch of the records that follow.
    Epoch(u64),
    InputEnded {
        time: u64,
        epoch: u64,
        records: u64,
    },
    Sample(u64, Box<Reading>),
    Facts(Arc<[Fact]>),
    Dataflow(Arc<Description>),
}

impl Entry {
    /// Its time, if it is a record.
    #[inline]
    pub fn record_time(&self) -> Option<u64> {
        match *self {
            Self::Activity { time, .. } | Self::Data { time, .. } | Self::Progress { time, .. } => {
                Some(time)
            }
            _ => None,
        }
    }
}

/// Records that were dropped.
#[derive(Clone, Copy, Debug)]
pub struct Loss {
    pub from: u64,
    pub until: u64,
    pub records: u64,
}

impl Loss {
    /// The loss of these entries, if any is a record.
    pub fn of(entries: &[Entry]) -> Option<Self> {
        let times = entries.iter().filter_map(Entry::record_time);
        times.map(|time| Some(Self { from: time, until: time, records: 1 })).fold(None, Self::join)
    }

    pub fn join(one: Option<Self>, other: Option<Self>) -> Option<Self> {
        let Some((one, other)) = one.zip(other) else { return one.or(other) };
        Some(Self {
            from: one.from.min(other.from),
            until: one.until.max(other.until),
            records: one.records + other.records,
        })
    }
}

#[derive(Default)]
pub struct Queue {
    pub entries: Vec<Entry>,
    /// The weight of what the entries point to.
    boxed: usize,
    epoch: u64,
    /// Once it is full, nothing more is kept until the writer comes.
    full: bool,
    loss: Option<Loss>,
}

impl Queue {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn facts(&mut self, facts: Arc<[Fact]>) {
        self.boxed += BOXED_WEIGHT * facts.len();
        self.entries.push(Entry::Facts(facts));
    }

    pub fn dataflow(&mut self, description: &Arc<Description>) {
        self.boxed += BOXED_WEIGHT * description.facts.len();
        self.entries.push(Entry::Dataflow(Arc::clone(description)));
    }

    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    pub fn sample(&mut self, time: u64, reading: Reading) {
        self.boxed += BOXED_WEIGHT;
        self.entries.push(Entry::Sample(time, Box::new(reading)));
    }

    #[inline]
    pub fn set_epoch(&mut self, epoch: u64) {
        if epoch != self.epoch {
            self.epoch = epoch;
            self.restate_epoch();
        }
    }

    pub fn restate_epoch(&mut self) {
        self.entries.push(Entry::Epoch(self.epoch));
    }

    /// Drops the round that began at index `start`, if the queue was full before it.
    #[inline]
    pub fn limit(&mut self, start: usize) {
        if self.full {
            self.loss = Loss::join(self.loss, Loss::of(self.entries.get(start..).unwrap_or(&[])));
            if self.loss.is_some() {
                self.entries.truncate(start);
            }
        }
        self.full |= self.len() + self.boxed > CAPACITY;
    }

    pub fn has_lost(&self) -> bool {
        self.loss.is_some()
    }

    /// Exchanges the entries for an empty vector, and says what was dropped after them.
    pub fn swap(&mut self, empty: &mut Vec<Entry>) -> Option<Loss> {
        std::mem::swap(&mut self.entries, empty);
        (self.boxed, self.full) = (0, false);
        self.loss.take()
    }

    /// Drops everything, and says what that was.
    pub fn discard(&mut self) -> Option<Loss> {
        let loss = Loss::join(Loss::of(&self.entries), self.loss);
        self.clear();
        loss
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        (self.boxed, self.full, self.loss) = (0, false, None);
    }
}
