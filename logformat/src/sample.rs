//! Facts about one worker at one time. They travel with its records, so none is kept for long.
//!
//! Every struct here may gain fields. Make one with `default`, then set what you know.

use serde::{Deserialize, Serialize};

/// One measurement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sample {
    /// Nanoseconds since 1970.
    pub timestamp: u64,
    /// The worker that it is about.
    pub local_worker: u64,
    /// What was measured.
    pub sample: Reading,
}

impl Sample {
    /// What `local_worker` measured at `timestamp`.
    pub fn new(timestamp: u64, local_worker: u64, sample: Reading) -> Self {
        Self { timestamp, local_worker, sample }
    }
}

/// What a [`Sample`] measured.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reading {
    /// The worker has fed all its input for this epoch and the earlier ones. Latency starts here.
    InputEnded(u64),
    /// The worker will take nothing more from the channels with ids from the first to the second,
    /// inclusive, because their dataflow is gone. Messages on them are not expected to match.
    ChannelsClosed(u64, u64),
    /// The worker's records up to now are missing, so messages sent to it may never match.
    Resumed,
    /// How the operating system treated the worker's thread.
    Cpu(Cpu),
    /// The state of one arrangement.
    Arrangement(Arrangement),
    /// Who keeps the current epoch from closing.
    Frontier(Frontier),
    /// The input of the epoch with the first number arrived the second number of nanoseconds
    /// before this sample, and has sat in a queue since. A span needs no correction of clocks.
    InputArrived(u64, u64),
    /// For the epoch with the first number and the earlier ones, the worker fed as many records as
    /// the second, beyond those of its previous such sample.
    InputRecords(u64, u64),
    /// In the current epoch, the loop with the first id ran for as many iterations as the second.
    Iterations(u64, u64),
    /// The code that the worker's thread was running.
    Stack(Stack),
}

/// One look at a worker's call stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Stack {
    /// The id of the stack, whose frames the run's facts give.
    pub stack_id: u64,
    /// The running time that this sample stands for, which is the sampler's period.
    pub ns: u64,
}

impl Stack {
    /// A sample of the stack with this id, which stands for `ns` of running time.
    pub fn new(stack_id: u64, ns: u64) -> Self {
        Self { stack_id, ns }
    }
}

/// A worker thread's use of the processor since its previous `Cpu` sample.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Cpu {
    /// The time that passed.
    pub elapsed_ns: u64,
    /// The time that the thread ran.
    pub running_ns: u64,
    /// The time that it was ready to run but had no processor, where the system tells.
    pub runnable_ns: Option<u64>,
}

/// One worker's part of a differential arrangement.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Arrangement {
    /// The operator that keeps it.
    pub operator_id: u64,
    /// The updates that it holds now.
    pub records: u64,
    /// The updates added since its previous sample.
    pub added: u64,
    /// The updates that went through merges since its previous sample.
    pub merged: u64,
    /// Those of them that the merges cancelled or summed away.
    pub cancelled: u64,
    /// The batches that it holds now, empty ones too. It is 0 where the source does not count them.
    pub batches: u64,
    /// The handles on its trace now, those of the operators that read it included.
    pub handles: u64,
}

/// What holds the frontier, as one worker sees it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Frontier {
    /// The epoch that is held open.
    pub epoch: u64,
    /// The operators on this worker that hold a capability for that epoch.
    pub holding: Vec<u64>,
    /// The operators, on any worker, with messages of that epoch still to read.
    pub unread: Vec<u64>,
}
