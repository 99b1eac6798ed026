//! Changes to a run whose effect the replay predicts.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tautline_logformat::ActivityType;

use crate::Charge;

/// The edges that a speed-up applies to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Target {
    /// The time of these operators, on every worker.
    Operators(BTreeSet<u64>),
    /// The time of the operator with the first id, on the worker with the second.
    OperatorOnWorker(u64, u64),
    /// Everything that this worker does but wait.
    Worker(u64),
    /// The flight of the messages from the first worker to the second.
    Link(u64, u64),
    /// The flight of every message of this type.
    Messages(ActivityType),
    /// Waiting that the outside world ended, such as input or a timer.
    Input,
    /// The waiting and the gaps of these workers that no message ended.
    Idleness(BTreeSet<u64>),
    /// The time of these operators, without that in which they slept or blocked.
    Work(BTreeSet<u64>),
}

impl Target {
    /// Whether the edges with this charge belong to the target.
    pub fn covers(&self, charge: &Charge) -> bool {
        let waiting = charge.activity() == ActivityType::Waiting;
        match self {
            Self::Operators(operators) => {
                charge.operator().is_some_and(|id| operators.contains(&id))
            }
            Self::Work(operators) => {
                !waiting && charge.operator().is_some_and(|id| operators.contains(&id))
            }
            Self::OperatorOnWorker(operator, worker) => {
                (charge.operator(), charge.worker()) == (Some(*operator), Some(*worker))
            }
            Self::Worker(worker) => charge.worker() == Some(*worker) && !waiting,
            Self::Link(from, to) => charge.link() == Some((*from, *to)),
            Self::Messages(activity) => charge.link().is_some() && charge.activity() == *activity,
            Self::Idleness(workers) => {
                let idle =
                    waiting || (charge.activity(), charge.operator()) == (ActivityType::Busy, None);
                idle && charge.worker().is_some_and(|worker| workers.contains(&worker))
            }
            Self::Input => charge.worker().is_some() && waiting,
        }
    }
}

/// One change to a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Change {
    /// Divides the target's durations by a factor above zero, which may be infinite.
    Speedup(Target, f64),
    /// In each window, cuts every worker's time in these operators down to an even share among
    /// this many workers, and gives the rest to those that have less.
    Spread(BTreeSet<u64>, usize),
    /// Runs on this many workers. Only a scheduler of tasks can answer that: the replay ignores it.
    Workers(usize),
}

/// Changes that are made together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scenario {
    /// Where several apply to one edge, their factors multiply.
    pub changes: Vec<Change>,
    /// Whether input comes on a schedule of its own. A wait for it then ends when it did, instead
    /// of lasting as long as it did.
    pub paced: bool,
    /// Whether to find the replayed run's critical path too.
    pub find_path: bool,
}

impl Scenario {
    /// A scenario with these changes.
    pub fn new(changes: impl IntoIterator<Item = Change>) -> Self {
        Self { changes: changes.into_iter().collect(), ..Self::default() }
    }
}
