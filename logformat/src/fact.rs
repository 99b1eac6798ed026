//! Facts that hold for the whole run: names, and the dataflow's shape.
//!
//! Every struct here may gain fields. Make one with `new` or `default`, then set what you know.

use serde::{Deserialize, Serialize};

use crate::Problem;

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
}

impl Channel {
    /// A channel from one operator to another.
    pub fn new(channel_id: u64, from: u64, to: u64) -> Self {
        Self { channel_id, from, to, data_type: None }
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
