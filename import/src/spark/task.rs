//! One try at one partition of a stage.

use super::events::{Metrics, Reading};

/// A stage's id and attempt.
pub type AttemptId = (u32, u32);

pub struct Task {
    pub id: u64,
    pub attempt: AttemptId,
    /// Shared by the retries and speculative copies of one task.
    pub index: Option<u32>,
    /// A place in the log's executors.
    pub executor: usize,
    pub launch: u64,
    /// When the driver learnt of its end.
    pub finish: u64,
    /// When its stage stopped waiting for it, if the stage waited at all.
    pub reported: Option<u64>,
    pub outcome: Outcome,
    pub usage: Usage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// The log has its start and no end.
    Unknown,
    Succeeded,
    Failed,
    /// Spark no longer needed it.
    Killed,
    /// It stands for tasks whose events Spark dropped.
    StandIn,
}

/// A task's metrics. Times are nanoseconds.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// Whether the executor sent any. Without them, zeros mean that nothing is known.
    known: bool,
    pub deserialize: u64,
    pub run: u64,
    pub serialize: u64,
    pub gc: u64,
    pub shuffle_wait: u64,
    pub records: u64,
    pub shuffle_bytes: u64,
    /// The size that spilled data had in memory, and on disk.
    pub spilled: u64,
    pub spilled_to_disk: u64,
}

impl From<Metrics> for Usage {
    fn from(metrics: Metrics) -> Self {
        let sum = |of: fn(&Reading) -> u64| {
            metrics.shuffle.iter().chain(&metrics.input).map(of).fold(0, u64::saturating_add)
        };
        Self {
            known: metrics.shuffle.is_some() || metrics.input.is_some(),
            deserialize: metrics.deserialize.0,
            run: metrics.run.0,
            serialize: metrics.serialize.0,
            gc: metrics.gc.0,
            shuffle_wait: sum(|read| read.wait.0),
            records: sum(|read| read.shuffled.0.max(read.read.0)),
            shuffle_bytes: sum(|read| read.local_bytes.0 + read.remote_bytes.0),
            spilled: metrics.spilled.0,
            spilled_to_disk: metrics.spilled_to_disk.0,
        }
    }
}

impl Usage {
    /// How long the executor says that the task took.
    pub fn measured(&self) -> u64 {
        self.deserialize.saturating_add(self.run).saturating_add(self.serialize)
    }

    /// How much the task read. PySpark's RDD code counts whole batches of rows as records, so for
    /// such a `pickled` stage the bytes say more.
    pub fn size(&self, pickled: bool) -> u64 {
        if pickled && self.shuffle_bytes > 0 { self.shuffle_bytes } else { self.records }
    }
}

impl Task {
    pub fn succeeded(&self) -> bool {
        self.outcome == Outcome::Succeeded
    }

    /// When it left its slot. The driver hears of that later, often after the next launch.
    pub fn end(&self) -> u64 {
        match self.usage.measured() {
            0 if !self.succeeded() || !self.usage.known => self.finish,
            measured => self.launch.saturating_add(measured).min(self.finish),
        }
    }

    /// How long it held its slot.
    pub fn length(&self) -> u64 {
        self.end() - self.launch
    }
}
