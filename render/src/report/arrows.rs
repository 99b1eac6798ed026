//! The messages of a timeline, and the line of its path.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use serde::Serialize;
use tautline_logformat::ActivityType;
use tautline_pag::{Charge, Edge};

use super::Id;
use super::spans::flags;

/// Sent, arrived, sender, receiver, activity, flags, records and slack. A message that was sent
/// before the timeline's start has a negative time.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Arrow(i64, u64, Id, Id, u8, u8, u64, Option<u64>);

/// Whether a message is on the path, ends a wait and carries data, and its flight.
type Rank = (bool, bool, bool, u64);

/// Keeps the messages of the highest [`Rank`].
pub struct Arrows {
    origin: u64,
    most: usize,
    kept: BinaryHeap<(Reverse<Rank>, Arrow)>,
    all: usize,
}

impl Arrows {
    pub fn new(origin: u64, most: usize) -> Self {
        Self { origin, most, kept: BinaryHeap::new(), all: 0 }
    }

    pub fn add(&mut self, edge: &Edge, on_path: bool, slack_ns: Option<u64>) {
        let Charge::Message { activity, from, to } = edge.charge else { return };
        let is_data = activity == ActivityType::DataMessage;
        let rank = (on_path, edge.wakes, is_data, edge.end_ns - edge.start_ns);
        let sent = edge.start_ns.wrapping_sub(self.origin) as i64;
        let arrived = edge.end_ns.saturating_sub(self.origin);
        let (kind, flags) = (activity as u8, flags(edge, on_path));
        let arrow = Arrow(sent, arrived, Id(from), Id(to), kind, flags, edge.records, slack_ns);
        self.all += 1;
        self.kept.push((Reverse(rank), arrow));
        if self.kept.len() > self.most {
            self.kept.pop();
        }
    }

    /// At most `room` messages among the workers that are `shown`, and how many are left out.
    pub fn finish(self, room: usize, shown: impl Fn(u64) -> bool) -> (Vec<Arrow>, usize) {
        let ranked = self.kept.into_sorted_vec().into_iter().map(|(_, arrow)| arrow);
        let mut arrows: Vec<_> =
            ranked.filter(|arrow| shown(arrow.2.0) && shown(arrow.3.0)).take(room).collect();
        arrows.sort_unstable();
        let left_out = self.all - arrows.len();
        (arrows, left_out)
    }
}

/// A worker that the path visits, from when and until when.
pub type Visit = (Id, u64, u64);

/// Keeps the path's longest visits.
pub struct Visits {
    origin: u64,
    most: usize,
    /// The latest first.
    kept: Vec<Visit>,
}

impl Visits {
    pub fn new(origin: u64, most: usize) -> Self {
        Self { origin, most: most.max(1), kept: Vec::new() }
    }

    /// Takes the edge of the path that comes before the previous one.
    pub fn add(&mut self, edge: &Edge) {
        let [start, end] = [edge.start_ns, edge.end_ns].map(|ns| ns.saturating_sub(self.origin));
        match edge.charge {
            Charge::Local { worker, .. } => self.visit(Id(worker), start, end),
            Charge::Message { from, to, .. } => {
                self.visit(Id(to), end, end);
                self.visit(Id(from), start, start);
            }
            Charge::Skipped => {}
        }
    }

    /// The visits in the order of time.
    pub fn finish(mut self) -> Vec<Visit> {
        self.thin();
        self.kept.reverse();
        self.kept
    }

    fn visit(&mut self, worker: Id, start: u64, end: u64) {
        match self.kept.last_mut() {
            Some(next) if next.0 == worker => next.1 = start,
            _ => {
                if self.kept.len() >= 2 * self.most {
                    self.thin();
                }
                self.kept.push((worker, start, end));
            }
        }
    }

    fn thin(&mut self) {
        if self.kept.len() > self.most {
            self.kept.sort_by_key(|visit| Reverse(visit.2 - visit.1));
            self.kept.truncate(self.most);
            self.kept.sort_by_key(|visit| Reverse((visit.1, visit.2)));
        }
    }
}
