//! What the samples say of each worker's processor and each arrangement.

use std::collections::BTreeMap;

use serde::Serialize;
use tautline_logformat::Sample;
use tautline_logformat::sample::{self, Reading};

use crate::units::share;

/// The most sizes kept for one arrangement.
const POINTS: usize = 32;

/// How the operating system treated one worker.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Processor {
    pub elapsed_ns: u64,
    pub running_ns: u64,
    /// Ready to run, with no processor to run on.
    pub runnable_ns: u64,
}

impl Processor {
    /// Of the time that the worker wanted a processor, the share that it had none.
    pub fn starved(&self) -> f64 {
        share(self.runnable_ns, self.runnable_ns.saturating_add(self.running_ns))
    }
}

/// One arrangement, over all workers.
#[derive(Clone, Default, Serialize)]
pub struct Arrangement {
    /// Its size at the last sample before it was dropped.
    pub records: u64,
    pub peak_records: u64,
    /// Updates that went in.
    pub added: u64,
    /// Updates that went through merges.
    pub merged: u64,
    /// The most batches, and the most handles on its trace, that one worker had at its largest.
    /// Later samples would mislead, since a program drops its handles when it ends.
    #[serde(skip)]
    pub batches: u64,
    #[serde(skip)]
    pub handles: u64,
    /// Updates that the merges had cancelled or summed away by then.
    #[serde(skip)]
    pub cancelled: u64,
    /// Its size over time, thinned evenly.
    #[serde(skip)]
    pub sizes: Vec<(u64, u64)>,
    #[serde(skip)]
    by_worker: BTreeMap<u64, Shard>,
}

/// One worker's part of an arrangement.
#[derive(Clone, Default)]
struct Shard {
    latest: sample::Arrangement,
    cancelled: u64,
    /// The sample in which it was largest, with all that was cancelled up to then.
    largest: sample::Arrangement,
}

impl Shard {
    fn add(&mut self, part: &sample::Arrangement) {
        self.cancelled = self.cancelled.saturating_add(part.cancelled);
        if part.records >= self.largest.records {
            self.largest = part.clone();
            self.largest.cancelled = self.cancelled;
            // The program may have ended, and dropped its handle, since the sample before.
            self.largest.handles = part.handles.max(self.latest.handles);
            self.largest.batches = part.batches.max(self.latest.batches);
        }
        self.latest = part.clone();
    }
}

#[derive(Clone, Default)]
pub(super) struct Samples {
    processors: BTreeMap<u64, Processor>,
    arrangements: BTreeMap<u64, Arrangement>,
}

impl Samples {
    pub fn add(&mut self, sample: &Sample) {
        let add = |sum: &mut u64, more: u64| *sum = sum.saturating_add(more);
        match &sample.sample {
            Reading::Cpu(cpu) => {
                let sum = self.processors.entry(sample.local_worker).or_default();
                add(&mut sum.elapsed_ns, cpu.elapsed_ns);
                add(&mut sum.running_ns, cpu.running_ns);
                add(&mut sum.runnable_ns, cpu.runnable_ns.unwrap_or(0));
            }
            Reading::Arrangement(part) => {
                let sum = self.arrangements.entry(part.operator_id).or_default();
                add(&mut sum.added, part.added);
                add(&mut sum.merged, part.merged);
                // A trace that is dropped, as all are in the end, keeps its last size here.
                if part.records > 0 {
                    sum.resize(sample.timestamp, sample.local_worker, part);
                }
            }
            _ => {}
        }
    }

    pub fn finish(mut self) -> (BTreeMap<u64, Processor>, BTreeMap<u64, Arrangement>) {
        for sum in self.arrangements.values_mut() {
            for Shard { largest, .. } in std::mem::take(&mut sum.by_worker).into_values() {
                sum.batches = sum.batches.max(largest.batches);
                sum.handles = sum.handles.max(largest.handles);
                sum.cancelled = sum.cancelled.saturating_add(largest.cancelled);
            }
        }
        (self.processors, self.arrangements)
    }
}

impl Arrangement {
    fn resize(&mut self, time: u64, worker: u64, part: &sample::Arrangement) {
        let shard = self.by_worker.entry(worker).or_default();
        let before = shard.latest.records;
        shard.add(part);
        self.records = self.records.saturating_sub(before).saturating_add(part.records);
        self.peak_records = self.peak_records.max(self.records);
        self.sizes.push((time, self.records));
        let gap = |at: &usize| self.sizes[at + 1].0.saturating_sub(self.sizes[at - 1].0);
        if let Some(crowded) = (1..POINTS).filter(|_| self.sizes.len() > POINTS).min_by_key(gap) {
            self.sizes.remove(crowded);
        }
    }
}
