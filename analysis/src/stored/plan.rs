//! How a stored trace is read: by which process, from which origin, and up to which cuts.

use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tautline_pag::Placement;

use super::index::Index;
use super::lengths;
use crate::pipeline::Timebase;
use crate::pipeline::cuts::{self, CutPoint};

/// A sample is this fraction of the cuts, up to a limit.
const SAMPLE_SHARE: usize = 48;
const SAMPLE_CUTS: usize = 16;
/// A thread costs more than it gains unless there are this many cuts for it.
const CUTS_FOR_A_THREAD: usize = 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub timebase: Timebase,
    /// In the whole trace.
    pub records: u64,
    pub epochs: RangeInclusive<u64>,
    /// For each worker, the analysis process that reads it.
    processes: Vec<usize>,
    /// Every cut but the last, which is at the end of the run.
    pub cuts: Vec<CutPoint>,
    /// The length of the parts in which to analyse epochs, if one is too full for memory.
    pub part_length: Option<Duration>,
    /// Whether the plan covers only a stretch of the run, so that records lie before and after it.
    pub is_sample: bool,
}

impl Plan {
    pub fn new(index: &Index, timebase: Timebase) -> Self {
        let extents = || timebase.extents(&index.workers);
        let epochs = || extents().flat_map(|extent| <[u64; 2]>::from(extent.epochs));
        Self {
            records: extents().map(|extent| u64::from(extent.records)).sum(),
            epochs: epochs().min().unwrap_or(0)..=epochs().max().unwrap_or(0),
            processes: index.processes.clone(),
            cuts: cuts::within(extents(), index.workers.len()),
            part_length: lengths::part_of_epoch(extents(), timebase.length),
            is_sample: false,
            timebase,
        }
    }

    /// A short stretch from the middle of a long run, as if it were the whole.
    pub fn sample(&self) -> Option<Self> {
        let count = (self.cuts.len() / SAMPLE_SHARE).min(SAMPLE_CUTS);
        let [before, within @ .., last] = self.cuts[self.cuts.len() / 2..].get(..=count)? else {
            return None;
        };
        let from = before.through + 1;
        let timebase = Timebase {
            length: last.through - from,
            origins: self.timebase.origins.iter().map(|origin| origin.later(from)).collect(),
            first_records: Vec::new(),
        };
        let cuts = within.iter().map(|&cut| CutPoint { through: cut.through - from, ..cut });
        Some(Self { timebase, cuts: cuts.collect(), is_sample: true, ..self.clone() })
    }

    /// The number of threads to use where the user names none: every core, if it has enough to do.
    pub fn threads(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        cores.min(self.cuts.len() / CUTS_FOR_A_THREAD).max(1)
    }

    /// Deals each process's workers out to its `threads` threads in turn.
    pub fn placement(&self, threads: usize) -> Placement {
        let mut dealt = vec![0; self.processes.iter().max().map_or(0, |last| last + 1)];
        Placement::new(self.processes.iter().map(|&process| {
            dealt[process] += 1;
            process * threads + (dealt[process] - 1) % threads
        }))
    }
}
