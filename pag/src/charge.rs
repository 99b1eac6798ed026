//! What time is charged to: an activity on a worker, a link between two workers, or nobody.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use tautline_logformat::ActivityType;

/// What a stretch of time is charged to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Charge {
    /// Time on one worker.
    Local {
        /// The worker.
        worker: u64,
        /// What it did.
        activity: ActivityType,
        /// The operator that did it.
        operator: Option<u64>,
    },
    /// A message's flight.
    Message {
        /// The kind of message.
        activity: ActivityType,
        /// The sender.
        from: u64,
        /// The receiver.
        to: u64,
    },
    /// Waiting on no worker: the time after the last work that a walk skipped.
    Skipped,
}

impl Hash for Charge {
    /// Two words hash several times faster than the derived six.
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let (first, second) = match *self {
            Self::Local { worker, operator, .. } => (worker, operator.unwrap_or(u64::MAX)),
            Self::Message { from, to, .. } => (!from, to),
            Self::Skipped => (0, 0),
        };
        state.write_u64(first.rotate_left(4) ^ self.activity() as u64);
        state.write_u64(second);
    }
}

impl Charge {
    /// Its activity type.
    pub fn activity(&self) -> ActivityType {
        match *self {
            Self::Local { activity, .. } | Self::Message { activity, .. } => activity,
            Self::Skipped => ActivityType::Waiting,
        }
    }

    /// Its worker. A message has none.
    pub fn worker(&self) -> Option<u64> {
        if let Self::Local { worker, .. } = *self { Some(worker) } else { None }
    }

    /// Its operator. A message has none.
    pub fn operator(&self) -> Option<u64> {
        if let Self::Local { operator, .. } = *self { operator } else { None }
    }

    /// A message's sender and receiver.
    pub fn link(&self) -> Option<(u64, u64)> {
        if let Self::Message { from, to, .. } = *self { Some((from, to)) } else { None }
    }
}
