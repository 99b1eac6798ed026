//! Facts that hold for the whole run: names, and the dataflow's shape.
//!
//! Every struct here may gain fields. Make one with `new` or `default`, then set what you know.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Problem;
pub use crate::category::Category;
use crate::code::{Code, Location};
use crate::plan::PlanStep;
use crate::task::{Slot, TaskSet};

/// Something known about the run. A later fact about the same thing replaces an earlier one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fact {
    /// The engine that ran, and its words.
    Engine(Engine),
    /// A worker's name and clock.
    Worker(Worker),
    /// An operator's name and place.
    Operator(Operator),
    /// A channel between two operators.
    Channel(Channel),
    /// An epoch's name.
    Epoch(Epoch),
    /// Something that the source could not observe or keep.
    Problem(Problem),
    /// Records that the source dropped.
    Gap(Gap),
    /// A cause of slowness that only the source can recognise.
    Diagnosis(Diagnosis),
    /// A worker that can run any task.
    Slot(Slot),
    /// Tasks, and the others that they wait for.
    TaskSet(TaskSet),
    /// What stack samples refer to: functions, stacks and source lines.
    Code(Code),
}

/// The engine that ran the program.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Engine {
    /// Such as `timely` or `spark`.
    pub name: String,
    /// What its users call a worker, in the singular, such as `rank`.
    pub worker: String,
    /// What they call an operator, such as `stage`.
    pub operator: String,
    /// What they call an epoch, such as `job`.
    pub epoch: String,
    /// The horizon that this trace needs, if that is more than the default.
    pub horizon_ns: Option<u64>,
    /// How the engine behaves. A source that states none gets those that its name implies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub properties: Option<Properties>,
}

/// What the analysis must know about an engine, and cannot see in its records.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Properties {
    /// Every worker can run every operator, so any work could be spread over all of them.
    pub equal_workers: bool,
    /// Every message is logged, so a trace without messages means that none was sent.
    pub logs_every_message: bool,
    /// The trace leaves out many of the edges that start a worker's work.
    pub missing_wakers: bool,
    /// A worker logs from the moment that it starts, so it did not exist before its first record.
    pub logs_from_the_start: bool,
    /// One timeline is a driver, which directs the workers and is not counted as one.
    pub driver: bool,
    /// What its users call the driver, if they do not call it that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub driver_name: Option<String>,
    /// What they call the thing that a control message carries, such as `snapshot`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub control_name: Option<String>,
    /// Each operator has workers of its own, so not even a driver could give its work to others.
    #[serde(skip_serializing_if = "is_false")]
    pub fixed_placement: bool,
    /// For a kind of finding, such as `data_skew`, the next step in this engine's own terms.
    pub next_steps: BTreeMap<String, String>,
    /// The parts into which its users divide a run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub categories: Vec<Category>,
}

impl Engine {
    /// An engine that speaks of workers, operators and epochs.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            worker: "worker".into(),
            operator: "operator".into(),
            epoch: "epoch".into(),
            horizon_ns: None,
            properties: None,
        }
    }
}

impl Default for Engine {
    fn default() -> Self {
        Self::new("")
    }
}

/// One timeline of the run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Worker {
    /// Its `local_worker` in the records.
    pub worker: u64,
    /// What the engine's users call it, such as `executor 2 slot 0`.
    pub name: Option<String>,
    /// The machine that it ran on.
    pub host: Option<String>,
    /// Workers with the same value read the same clock, and are corrected together.
    pub clock: Option<String>,
}

impl Worker {
    /// A worker of which only the id is known.
    pub fn new(worker: u64) -> Self {
        Self { worker, ..Self::default() }
    }
}

/// What kind of thing an [`Operator`] is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// A dataflow, loop or region. Its own time is progress tracking and scheduling.
    Scope,
    /// The program's own code between steps, or a named span of it.
    Driver,
    /// The engine's own work on its driver, such as starting up or planning a query.
    Engine,
    /// An ordinary operator.
    #[default]
    #[serde(other)]
    Operator,
}

/// Something that time is charged to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Operator {
    /// Its `operator_id` in the records.
    pub operator_id: u64,
    /// Its own name, without its scopes.
    pub name: String,
    /// The scope that holds it.
    pub parent: Option<u64>,
    /// What kind of thing it is.
    pub role: Role,
    /// The engine gives this name to every such scope, so it does not help to find an operator.
    #[serde(skip_serializing_if = "is_false")]
    pub anonymous: bool,
    /// This scope stands for the sum of many copies of one dataflow.
    #[serde(skip_serializing_if = "is_false")]
    pub repeated: bool,
    /// The innermost place in the user's own code that built it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// The places in the user's code that led to `location`, nearest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub callers: Vec<Location>,
    /// The library function that the user's code called at `location`, such as `join_map`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    /// For a dataflow, a number that is the same for all those that the same code built.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub site: Option<u64>,
    /// The steps of a query's plan that it runs, with the most telling first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub plan: Vec<PlanStep>,
}

fn is_false(flag: &bool) -> bool {
    !flag
}

impl Operator {
    /// An ordinary operator in no scope.
    pub fn new(operator_id: u64, name: impl Into<String>) -> Self {
        Self { operator_id, name: name.into(), ..Self::default() }
    }
}

/// An edge of the dataflow. One that enters or leaves a scope has that scope at one end.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Channel {
    /// Its `channel_id` in the records.
    pub channel_id: u64,
    /// The operator that writes to it.
    pub from: u64,
    /// The operator that reads from it.
    pub to: u64,
    /// The type of its data.
    pub data_type: Option<String>,
    /// It carries an arrangement's batches, each of which counts as one record whatever its size.
    #[serde(skip_serializing_if = "is_false")]
    pub arranged: bool,
}

impl Channel {
    /// A channel from one operator to another.
    pub fn new(channel_id: u64, from: u64, to: u64) -> Self {
        Self { channel_id, from, to, ..Self::default() }
    }
}

/// An epoch that has a name of its own, such as a job's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Epoch {
    /// Its `epoch` in the records.
    pub epoch: u64,
    /// Its name.
    pub name: String,
}

impl Epoch {
    /// Names `epoch`.
    pub fn new(epoch: u64, name: impl Into<String>) -> Self {
        Self { epoch, name: name.into() }
    }
}

/// A stretch of one worker's records that was dropped. No activity stays open across it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Gap {
    /// Whose records they were.
    pub worker: u64,
    /// When the first of them happened, in nanoseconds since 1970.
    pub from: u64,
    /// When the last of them happened.
    pub until: u64,
    /// How many there were.
    pub records: u64,
}

impl Gap {
    /// `records` records of `worker`, dropped between two times.
    pub fn new(worker: u64, from: u64, until: u64, records: u64) -> Self {
        Self { worker, from, until, records }
    }
}

/// A cause of slowness that only the source can recognise, such as a task that spilled to disk.
///
/// The analysis replays the run without the [`Saving`]s, and shows the diagnosis as a finding if
/// that gains enough. It then makes no finding of its own about the same operator.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The kind of finding, such as `spill`.
    pub kind: String,
    /// What is wrong, as a sentence without its full stop.
    pub title: String,
    /// The figures that show it, in whole sentences.
    pub evidence: String,
    /// The change that the savings stand for, worded to follow "if".
    pub assumption: String,
    /// What the user should do about it.
    pub next_step: String,
    /// The operator at fault.
    pub operator_id: Option<u64>,
    /// The worker at fault.
    pub worker: Option<u64>,
    /// The work that the fix would remove. With no fix of any kind, the gain is shown as unknown.
    pub savings: Vec<Saving>,
    /// The fix shares the work of the operator, and of those inside it, evenly among its workers.
    pub spread: bool,
    /// The fix is to run on this many workers.
    pub workers: Option<usize>,
    /// It is shown even if the fix gains little, as a job that failed must be.
    pub warning: bool,
}

/// Work that a fix would take out of one operator, evenly over the run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Saving {
    /// The operator that would do less.
    pub operator_id: u64,
    /// The worker on which it would. `None` means all of them together.
    pub worker: Option<u64>,
    /// How much less.
    pub ns: u64,
}

impl Saving {
    /// `ns` less of an operator's work, on one worker or on all together.
    pub fn new(operator_id: u64, worker: Option<u64>, ns: u64) -> Self {
        Self { operator_id, worker, ns }
    }
}
