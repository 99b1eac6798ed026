//! Where the critical path would end, if the run or a long window ended with the latest section.
//!
//! The path ends at the closing record if work or a waker led up to that record. Suppose instead
//! that the last work ends at 8 ms, and a worker logs the end of an idle poll at 10 ms. The path
//! then ends at 8 ms, and the other 2 ms are skipped.

use crate::graph::{Beginning, Graph};

/// The number of the path tree's mark at the run's closing record.
pub(super) const RECORD: usize = 0;
/// The number of its mark at the end of the latest work.
pub(super) const WORK: usize = 1;

#[derive(Clone, Copy, Default)]
pub(super) struct PathEnd {
    /// Whether the closing record explains the end. Otherwise the walk begins at the latest work.
    at_record: bool,
    /// The recorded time of the latest work.
    latest_work: u64,
    end: u64,
}

impl PathEnd {
    /// Takes in `graph`, and returns its nodes for the record on `closer` and for the latest work.
    pub fn advance(&mut self, graph: &Graph, closer: Option<u32>) -> [Option<u32>; 2] {
        let all = 0..graph.windows.len();
        let work = graph.latest_work(all.clone());
        let record = match graph.beginning(all, closer) {
            Some(Beginning::Record(node)) => Some(node),
            _ => None,
        };
        let latest_work =
            work.map_or(self.latest_work.max(graph.origin), |node| graph.node(node).time);
        *self = Self { at_record: record.is_some(), latest_work, end: graph.end_ns() };
        [record, work]
    }

    /// Which mark the walk begins at.
    pub fn mark(&self) -> usize {
        if self.at_record { RECORD } else { WORK }
    }

    /// The time from the end of the path, or from `since` if that is later, to the close.
    pub fn skipped(&self, since: u64) -> u64 {
        if self.at_record { 0 } else { self.end - self.latest_work.max(since) }
    }
}
