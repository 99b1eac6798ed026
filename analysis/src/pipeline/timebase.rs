//! Turning each worker's timestamps into times from the start of the run, and back.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tautline_logformat::{Event, Sample};
use tautline_pag::Batch;

use super::extent::{Extent, WorkerIndex};

/// A century. Sums of times then stay far inside 64 bits.
const LONGEST_RUN: u64 = 100 * 365 * 86_400 * 1_000_000_000;

/// What one worker's clock read when the run started. It is negative for a clock that began to
/// count later.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Origin(i128);

impl Origin {
    /// The time from the start of the run at which the clock read `timestamp`, or 0 if before it.
    pub fn run_time(self, timestamp: u64) -> u64 {
        clamped(i128::from(timestamp) - self.0)
    }

    /// What the clock read at `run_time`, or 0 if it had not begun to count.
    pub fn timestamp(self, run_time: u64) -> u64 {
        clamped(self.0 + i128::from(run_time))
    }

    /// The origin for a run that starts `ns` later.
    pub fn later(self, ns: u64) -> Self {
        Self(self.0 + i128::from(ns))
    }

    /// `extent` with times from the start of the run.
    pub fn extent(self, extent: Extent) -> Extent {
        Extent { times: (self.run_time(extent.times.0), self.run_time(extent.times.1)), ..extent }
    }

    /// A worker's part of the slice that ends at the run's time `through`. `next_epoch` is the
    /// least epoch of its later records, if it has any.
    pub fn part_of_slice(
        self,
        worker: u64,
        (mut events, mut samples): (Vec<Event>, Vec<Sample>),
        through: u64,
        next_epoch: Option<u64>,
    ) -> Batch {
        // No record precedes the start of the run, so this subtraction is exact.
        for event in &mut events {
            event.timestamp = event.timestamp.wrapping_sub(self.0 as u64);
        }
        for sample in &mut samples {
            sample.timestamp = self.run_time(sample.timestamp).min(through);
        }
        Batch::new(worker, events, samples, next_epoch)
    }
}

fn clamped(time: i128) -> u64 {
    time.clamp(0, u64::MAX.into()) as u64
}

/// Where the run lies on each worker's clock. It starts with the earliest record.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timebase {
    /// The time from the first record to the last that is known.
    pub length: u64,
    /// For each worker.
    pub origins: Vec<Origin>,
    /// For each worker, the time of its first record from the start of the run.
    pub first_records: Vec<u64>,
}

impl Timebase {
    /// `offsets` are added to each worker's timestamps, to correct its clock.
    pub fn new(workers: &[WorkerIndex], offsets: &[i64]) -> Result<Self> {
        let offsets = || offsets.iter().copied().map(i128::from);
        let times = workers.iter().zip(offsets()).flat_map(|(worker, offset)| {
            let ends = worker.span().into_iter().flat_map(<[u64; 2]>::from);
            ends.map(move |time| i128::from(time) + offset)
        });
        let (start, end) = times.clone().min().zip(times.max()).context("it holds no records")?;
        ensure!(
            end - start <= LONGEST_RUN.into(),
            "its records span more than the limit of 100 years, from {start} to {end} ns: check \
             the timestamps"
        );
        let origins: Vec<_> = offsets().map(|offset| Origin(start - offset)).collect();
        let first_record = |(worker, origin): (&WorkerIndex, &Origin)| {
            worker.span().map_or(0, |(first, _)| origin.run_time(first))
        };
        let first_records = workers.iter().zip(&origins).map(first_record).collect();
        Ok(Self { length: (end - start) as u64, origins, first_records })
    }

    /// The extents of all `workers`, with times from the start of the run.
    pub fn extents(&self, workers: &[WorkerIndex]) -> impl Iterator<Item = Extent> {
        workers
            .iter()
            .zip(&self.origins)
            .flat_map(|(worker, origin)| worker.extents.iter().map(|&extent| origin.extent(extent)))
    }
}
