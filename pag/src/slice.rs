//! The dataflow's input in bulk: the run, cut across all workers at the same instants.
//!
//! The cuts decide only how much moves in one step. No answer for a sound trace depends on them.
//!
//! With cuts at 10 and 20 ms, each worker's records up to 10 ms are one [`Batch`], and those after
//! 10 and up to 20 ms the next. The batches of one cut and one analysis thread are a [`Slice`].

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tautline_logformat::{Event, Pair, Sample};

use crate::Config;

/// The dataflow's timestamp: `Pair(epoch, time)`.
pub type Time = Pair<u64, Duration>;

/// One instant at which all workers' records are cut. Times count from the run's first record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cut {
    pub(crate) index: u64,
    pub(crate) through: u64,
    pub(crate) last: bool,
}

impl Cut {
    /// Cut number `index`, counted from zero, after the records up to and including `through`.
    pub fn new(index: u64, through: u64) -> Self {
        Self { index, through, last: false }
    }

    /// The final cut, at the run's last record.
    pub fn last(index: u64, end: u64) -> Self {
        Self { index, through: end, last: true }
    }
}

/// One worker's records between two cuts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Batch {
    pub(crate) worker: u64,
    pub(crate) events: Vec<Event>,
    pub(crate) samples: Vec<Sample>,
    pub(crate) next_epoch: Option<u64>,
}

impl Batch {
    /// `events` must be in order, and their times and the samples' must count from the run's first
    /// record. `next_epoch` is at most the epoch of any later record of the worker, and `None` if
    /// it has no later record.
    pub fn new(
        worker: u64,
        events: Vec<Event>,
        samples: Vec<Sample>,
        next_epoch: Option<u64>,
    ) -> Self {
        Self { worker, events, samples, next_epoch }
    }
}

/// Which analysis thread looks after which workers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    /// For each lane, its thread.
    threads: Vec<u32>,
    /// The threads that have any.
    used: Vec<u32>,
}

impl Placement {
    /// Deals the workers out to `threads` threads in turn.
    pub fn in_turn(config: &Config, threads: usize) -> Self {
        Self::new((0..config.workers().len()).map(|lane| lane % threads.max(1)))
    }

    /// The thread for each of [`Config::workers`].
    pub fn new(threads: impl IntoIterator<Item = usize>) -> Self {
        let threads: Vec<_> = threads.into_iter().map(|thread| thread as u32).collect();
        let mut used = threads.clone();
        used.sort_unstable();
        used.dedup();
        Self { threads, used }
    }

    /// The positions in [`Config::workers`] of the workers that `thread` looks after.
    pub fn lanes(&self, thread: usize) -> impl Iterator<Item = usize> + '_ {
        (0..self.threads.len()).filter(move |&lane| self.threads[lane] as usize == thread)
    }

    #[inline]
    pub(crate) fn thread(&self, lane: u32) -> usize {
        self.threads[lane as usize] as usize
    }

    pub(crate) fn used(&self) -> impl ExactSizeIterator<Item = usize> + '_ {
        self.used.iter().map(|&thread| thread as usize)
    }
}

/// The batches up to one cut, for all the workers of one analysis thread.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Slice {
    pub(crate) thread: usize,
    pub(crate) cut: Cut,
    pub(crate) batches: Vec<Batch>,
}

impl Slice {
    /// `batches` has one entry, even if empty, for each of [`Placement::lanes`]. All the slices of
    /// one cut must enter the dataflow at the same [`Time`], later than that of the cut before.
    pub fn new(thread: usize, cut: Cut, batches: Vec<Batch>) -> Self {
        Self { thread, cut, batches }
    }
}
