//! The graph's edges, as its users see them.

use super::{Graph, LATER, flag};
use crate::Charge;

/// One edge of a [`Graph`].
///
/// Work is split where windows end. An idle run or a message belongs, whole, to the window in
/// which it ends, and a blocked run is one edge.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Edge {
    /// Where it is in its graph.
    pub place: Place,
    /// Its worker, activity and operator, or its link.
    pub charge: Charge,
    /// Nanoseconds from the start of the run.
    pub start_ns: u64,
    /// Nanoseconds from the start of the run.
    pub end_ns: u64,
    /// When the activation that this work belongs to started, which may be in an earlier graph.
    /// For any other edge it is `start_ns`.
    pub began_ns: u64,
    /// That activation's own time up to `end_ns`, without the activities nested in it. For any
    /// other edge it is zero.
    pub own_ns: u64,
    /// Whether it is work: a local edge that is not idle.
    pub work: bool,
    /// Whether it is a blocked run, which no path uses.
    pub blocked: bool,
    /// Whether it is a message that ended a blocked run.
    pub wakes: bool,
    /// Whether it is a message that sat in a bounded buffer, and so was not in flight.
    pub queued: bool,
    /// The data records that it took in or carried.
    pub records: u64,
    /// Its participation in the window in which it ends.
    pub participation: f64,
}

/// Names an [`Edge`] within its graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place(pub(crate) usize);

impl Graph {
    /// The epoch, start and end of each of its windows.
    pub fn windows(&self) -> impl ExactSizeIterator<Item = (Option<u64>, u64, u64)> + '_ {
        let windows = self.windows.iter().enumerate();
        windows.map(|(index, window)| (window.epoch, self.window_start(index), window.end))
    }

    /// The edges that end in window number `window` of this graph, worker by worker.
    ///
    /// # Panics
    ///
    /// If it has no such window.
    pub fn edges(&self, window: usize) -> impl Iterator<Item = Edge> + '_ {
        self.spans(window).iter().flat_map(|span| {
            let messages = self.arrivals(span.nodes()).map(|index| self.message_edge(index));
            span.nodes().map(|node| self.local_edge(node)).chain(messages)
        })
    }

    /// The edges of that window's own path, earliest first. The first may start before the window,
    /// and time after the last was skipped.
    pub fn path(&self, window: usize) -> Vec<Edge> {
        let mut edges = Vec::new();
        self.walk(window, |step| edges.push(self.edge(step.place)));
        edges.reverse();
        edges
    }

    pub(crate) fn message_place(&self, index: usize) -> Place {
        Place(self.nodes.len() + index)
    }

    /// The node at which the edge at `place` ends, unless that edge is a message.
    pub(crate) fn local_node(&self, Place(place): Place) -> Option<u32> {
        (place < self.nodes.len()).then_some(place as u32)
    }

    fn edge(&self, Place(place): Place) -> Edge {
        match place.checked_sub(self.nodes.len()) {
            Some(index) => self.message_edge(index),
            None => self.local_edge(place as u32),
        }
    }

    fn local_edge(&self, index: u32) -> Edge {
        let node = self.node(index);
        Edge {
            began_ns: if node.is_work() { node.began } else { self.node(index - 1).time },
            own_ns: if node.is_work() { node.own_ns } else { 0 },
            work: node.is_work(),
            blocked: node.is(flag::BLOCKED),
            records: node.records_in.into(),
            ..self.plain_edge(
                Place(index as usize),
                node.label,
                self.node(index - 1).time,
                node.time,
            )
        }
    }

    fn message_edge(&self, index: usize) -> Edge {
        let message = &self.messages[index];
        debug_assert!(message.to != LATER);
        Edge {
            wakes: message.wakes,
            queued: self.sat_in_queue(message),
            records: message.records.into(),
            ..self.plain_edge(
                self.message_place(index),
                message.label,
                message.sent,
                message.arrival,
            )
        }
    }

    fn plain_edge(&self, place: Place, label: u32, start_ns: u64, end_ns: u64) -> Edge {
        Edge {
            place,
            charge: self.charges[label as usize],
            start_ns,
            end_ns,
            began_ns: start_ns,
            own_ns: 0,
            queued: false,
            work: false,
            blocked: false,
            wakes: false,
            records: 0,
            participation: self.participation.get(place.0).copied().unwrap_or(0.0).into(),
        }
    }
}
