//! Cutting the timelines into sections of whole windows, which are then analysed in parallel.
//!
//! Suppose that epochs close at 10, 20 and 30 ms, and that all timelines are final up to 25 ms. The
//! first two windows then form a section, and the edges after 20 ms wait for the next.

mod bounds;
mod closes;
mod cutter;
mod inputs;

pub(crate) use bounds::Bounds;
pub(crate) use cutter::Cutter;
use serde::{Deserialize, Serialize};
use tautline_logformat::Sample;

use crate::graph::{Message, Node, StackSample};
use crate::problems::Problems;

/// One worker's share of a section. An idle run belongs, whole, to the section in which it ends.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct LaneSection {
    pub start: u64,
    pub nodes: Vec<Vec<Node>>,
    pub arrivals: Vec<Vec<Message>>,
    pub stacks: Vec<StackSample>,
}

/// Counts over the whole trace, whatever part of it is analysed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub records: u64,
    pub problems: Problems,
    pub least_flights: Vec<((u32, u32), i64)>,
}

/// Consecutive windows with all that their graph needs. The last section has no windows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Section {
    pub index: u64,
    /// Where the first section starts.
    pub origin: u64,
    pub start: u64,
    pub windows: Vec<Bounds>,
    /// The lane on which the run's path begins, if the run ends here.
    pub closer: Option<u32>,
    pub lanes: Vec<LaneSection>,
    /// The messages on their way at its end.
    pub in_flight: Vec<Message>,
    pub samples: Vec<Sample>,
    /// For each lane, when it first freed a buffer. Empty if no lane has.
    pub queued_since: Vec<u64>,
    /// What was counted since the section before.
    pub totals: Totals,
}
