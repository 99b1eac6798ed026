//! The whole activation that an edge is a piece of.
//!
//! The graph cuts an activation at each message, at each nested activity and at each window's end.
//! A tooltip gives its whole length, so the pieces are put together again here.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use tautline_pag::Edge;

/// An activation's worker, its operator and the time at which it began.
pub type Key = (u64, Option<u64>, u64);

/// The key of the activation that `edge` belongs to, if the edge is work.
pub fn key(edge: &Edge) -> Option<Key> {
    Some((edge.charge.worker().filter(|_| edge.work)?, edge.charge.operator(), edge.began_ns))
}

/// What some pieces of one activation come to.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub end_ns: u64,
    /// The activation's time up to `end_ns`, without the activities nested in it.
    pub own_ns: u64,
    pub records: u64,
}

impl Extent {
    pub fn of(edge: &Edge) -> Self {
        let own_ns = if edge.work { edge.own_ns } else { edge.end_ns - edge.start_ns };
        Self { end_ns: edge.end_ns, own_ns, records: edge.records }
    }

    pub fn add(&mut self, other: Self) {
        self.end_ns = self.end_ns.max(other.end_ns);
        self.own_ns = self.own_ns.max(other.own_ns);
        self.records += other.records;
    }
}

/// How the activations and waits go on that are under way when a timeline's window ends.
#[derive(Default)]
pub struct Continuations {
    /// The pieces that lie after the window in which their activation began.
    work: HashMap<Key, Extent>,
    /// By a timeline's end, the idle edges that pass over it.
    idle: BTreeMap<u64, Vec<Edge>>,
}

impl Continuations {
    /// Takes an edge whose activation or wait began before the edge's own window. `ends` are those
    /// of the timelines.
    pub fn add(&mut self, edge: &Edge, ends: &BTreeSet<u64>) {
        if let Some(key) = key(edge) {
            self.work.entry(key).or_default().add(Extent::of(edge));
        } else if edge.charge.worker().is_some() && edge.start_ns < edge.end_ns {
            for &end in ends.range(edge.start_ns + 1..edge.end_ns) {
                self.idle.entry(end).or_default().push(*edge);
            }
        }
    }

    pub fn work(&self, key: &Key) -> Option<Extent> {
        self.work.get(key).copied()
    }

    pub fn idle_over(&self, end_ns: u64) -> &[Edge] {
        self.idle.get(&end_ns).map_or(&[], Vec::as_slice)
    }
}
