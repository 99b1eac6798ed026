//! Facts for engines that hand tasks to whichever worker is free.
//!
//! In such an engine a faster stage, or one more worker, changes which task runs where. So a source
//! states the tasks and what they wait for, and a prediction schedules them afresh. The records
//! still say what happened, and these facts must agree with them.

use serde::{Deserialize, Serialize};

use crate::ActivityType;

/// A worker that can run any [`Task`], one at a time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Slot {
    /// Its `local_worker` in the records.
    pub worker: u64,
    /// When it joined the run, in nanoseconds since 1970.
    pub from: u64,
    /// When it left, if that was before the end.
    pub until: Option<u64>,
}

impl Slot {
    /// A slot that is there between two times.
    pub fn new(worker: u64, from: u64, until: Option<u64>) -> Self {
        Self { worker, from, until }
    }
}

/// Tasks that may all start once some other sets are done, such as those of one stage.
///
/// A set is done when each of its tasks that has a `reported` time has reported.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TaskSet {
    /// Its number, which is above those of the sets that it waits for.
    pub id: u64,
    /// The sets that it waits for.
    pub after: Vec<u64>,
    /// The worker that hands its tasks out and hears their reports. A task on this worker itself
    /// needs no slot.
    pub driver: u64,
    /// How many of its tasks come before `tasks`. A large set is stated in several facts.
    pub offset: usize,
    /// Its tasks, in the order of their starts.
    pub tasks: Vec<Task>,
}

impl TaskSet {
    /// A set that is stated whole.
    pub fn new(id: u64, after: Vec<u64>, driver: u64, tasks: Vec<Task>) -> Self {
        Self { id, after, driver, offset: 0, tasks }
    }
}

/// Work that holds one worker from its start to its end.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Task {
    /// The worker that ran it.
    pub worker: u64,
    /// When it started, in nanoseconds since 1970.
    pub start: u64,
    /// What it did, in order and without gaps.
    pub parts: Vec<Part>,
    /// When the driver heard of its end, if its set waited for that. For a task that was given up
    /// while it ran, this is before its end.
    pub reported: Option<u64>,
    /// The place in its set of a task whose end it waited for, as a retry does for a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follows: Option<u32>,
}

impl Task {
    /// A task that follows no other.
    pub fn new(worker: u64, start: u64, parts: Vec<Part>, reported: Option<u64>) -> Self {
        Self { worker, start, parts, reported, follows: None }
    }
}

/// One activity of a [`Task`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Part {
    /// What the worker did.
    pub activity_type: ActivityType,
    /// The operator that did it.
    pub operator_id: Option<u64>,
    /// How long it took.
    pub ns: u64,
}

impl Part {
    /// `ns` of one activity.
    pub fn new(activity_type: ActivityType, operator_id: Option<u64>, ns: u64) -> Self {
        Self { activity_type, operator_id, ns }
    }
}
