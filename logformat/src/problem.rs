//! What was wrong with a trace. Nothing is dropped or repaired without one of these.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The kinds of imperfection that a trace can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ProblemKind {
    /// A worker's stream ended without a goodbye, or never came.
    LostWorker,
    /// Part of a stream failed its checksum or is missing.
    DamagedBlock,
    /// The source could not keep some records.
    DroppedRecords,
    /// A file ends in the middle.
    Truncated,
    /// A message arrived before it left.
    ClockSkew,
    /// A message was never received.
    UnmatchedSend,
    /// A receipt has no send.
    UnmatchedReceive,
    /// An activity never ended.
    UnmatchedStart,
    /// An activity ended that never began.
    UnmatchedEnd,
    /// Messages with equal timestamps wait for each other.
    Cycle,
    /// A record came after its time had been analysed.
    LateRecord,
    /// The source could not observe part of the program.
    Unobserved,
    /// Events of an unknown kind were skipped.
    UnknownEvent,
    /// No message joins the timelines, so the path cannot cross between them.
    NoEdges,
    /// Files that were given together look like different runs.
    MixedRuns,
    /// An event was malformed or impossible, and was skipped or repaired.
    BadEvent,
}

impl ProblemKind {
    /// Whether records are missing, so that the result covers only part of the run.
    pub fn makes_incomplete(self) -> bool {
        matches!(
            self,
            Self::LostWorker | Self::DamagedBlock | Self::DroppedRecords | Self::Truncated
        )
    }
}

/// The name that the JSON uses.
impl fmt::Display for ProblemKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One or more imperfections of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Problem {
    /// What is wrong.
    pub kind: ProblemKind,
    /// How often.
    pub count: u64,
    /// An example, and what to do about it.
    pub message: String,
}

impl Problem {
    /// `count` cases of `kind`, explained by `message`.
    pub fn new(kind: ProblemKind, count: u64, message: impl Into<String>) -> Self {
        Self { kind, count, message: message.into() }
    }
}
