//! Exact traces of workers that run in lock step, for tests that must not depend on timing.

use std::io::Write;

use serde_json::{Value, json};
use tempfile::NamedTempFile;

pub const MS: u64 = 1_000_000;

/// A trace being written as JSON Lines.
pub struct Rounds {
    pub lines: Vec<Value>,
    /// How long a message takes.
    pub flight_ns: u64,
    /// Each worker's present.
    pub now: Vec<u64>,
    epoch: u64,
}

impl Rounds {
    /// Operator `i` is called `names[i]`.
    pub fn new(workers: usize, names: &[&str]) -> Self {
        let lines =
            names.iter().zip(0..).map(|(name, id)| json!({"operator_id": id, "name": name}));
        Self { lines: lines.collect(), flight_ns: 10_000, now: vec![0; workers], epoch: 0 }
    }

    fn log(&mut self, worker: usize, activity: &str, event: &str, mut more: Value) {
        more["timestamp"] = self.now[worker].into();
        more["epoch"] = self.epoch.into();
        more["local_worker"] = worker.into();
        more["activity_type"] = activity.into();
        more["event_type"] = event.into();
        self.lines.push(more);
    }

    /// One activation that handles `records` records.
    pub fn work(&mut self, worker: usize, operator: u64, ns: u64, records: u64) {
        self.log(worker, "Processing", "Start", json!({"operator_id": operator}));
        self.now[worker] += ns;
        self.log(worker, "Processing", "End", json!({"operator_id": operator, "length": records}));
    }

    pub fn wait(&mut self, worker: usize, ns: u64) {
        self.log(worker, "Waiting", "Start", json!({}));
        self.now[worker] += ns;
        self.log(worker, "Waiting", "End", json!({}));
    }

    /// A measurement at the worker's present.
    pub fn sample(&mut self, worker: usize, sample: Value) {
        self.lines
            .push(json!({"timestamp": self.now[worker], "local_worker": worker, "sample": sample}));
    }

    /// Ends the epoch: every worker tells every other, and waits until it has heard from all.
    pub fn barrier(&mut self) {
        let (sent, round) = (self.now.clone(), self.epoch);
        for worker in 0..sent.len() {
            self.log(worker, "ControlMessage", "Sent", json!({"correlator_id": round}));
            let mut others: Vec<_> = (0..sent.len()).filter(|&other| other != worker).collect();
            others.sort_by_key(|&other| sent[other]);
            for other in others {
                self.wait(worker, (sent[other] + self.flight_ns).saturating_sub(self.now[worker]));
                self.log(
                    worker,
                    "ControlMessage",
                    "Received",
                    json!({"correlator_id": round, "remote_worker": other}),
                );
            }
        }
        self.epoch += 1;
    }

    /// Calls `round` with each epoch's number, and ends each with a barrier.
    #[must_use]
    pub fn repeat(mut self, epochs: u64, round: impl Fn(&mut Self, u64)) -> Self {
        for epoch in 0..epochs {
            round(&mut self, epoch);
            self.barrier();
        }
        self
    }

    pub fn file(&self) -> NamedTempFile {
        let mut file = NamedTempFile::new().unwrap();
        file.write_all(
            self.lines.iter().map(|line| format!("{line}\n")).collect::<String>().as_bytes(),
        )
        .unwrap();
        file
    }
}
