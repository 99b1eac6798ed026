//! One window of the graph as the page draws it, thinned to a given number of marks.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use foldhash::HashSet;
use serde::Serialize;
use tautline_logformat::ActivityType;
use tautline_pag::{Charge, Edge, Graph, Place, Verdicts};

use super::Id;
use super::spans::{Kind, Merger, Span};

const MOST_LANES: usize = 256;

/// The same values as in `run.js`.
mod flag {
    pub const ON_PATH: u8 = 1;
    pub const WORK: u8 = 2;
    pub const BLOCKED: u8 = 4;
    pub const WAKES: u8 = 8;
}

/// One window's edges. The times of its marks count from its start, and are cut off there.
#[derive(Serialize)]
pub struct Timeline {
    epoch: Option<Id>,
    start_ns: u64,
    end_ns: u64,
    /// Where slack stops counting, if the run goes on after that.
    pub slack_until_ns: Option<u64>,
    /// Neighbouring edges shorter than this were merged. Zero if none were.
    resolution_ns: u64,
    lanes: Vec<Lane>,
    lanes_left_out: usize,
    arrows: Vec<Arrow>,
    arrows_left_out: usize,
    /// The window's own path: each worker that it visits, from when and until when.
    path: Vec<(Id, u64, u64)>,
}

#[derive(Serialize)]
struct Lane {
    worker: Id,
    /// They follow one another without a gap. After the last, the worker is idle.
    spans: Vec<Span>,
}

/// Sent, arrived, sender, receiver, activity, flags, records and slack.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Arrow(u64, u64, Id, Id, u8, u8, u64, Option<u64>);

/// One window of a graph, and what is known of its edges.
struct Reader<'a> {
    graph: &'a Graph,
    window: usize,
    start: u64,
    on_path: HashSet<Place>,
    slack: Option<&'a Verdicts>,
}

impl Timeline {
    /// Window number `window` of `graph`, in about `marks` spans and arrows at most. Each takes
    /// some 30 bytes.
    ///
    /// # Panics
    ///
    /// If the graph has no such window.
    pub fn new(graph: &Graph, window: usize, slack: Option<&Verdicts>, marks: usize) -> Self {
        let (epoch, start, end) = graph.windows().nth(window).expect("the graph has the window");
        let path = graph.path(window);
        let on_path = path.iter().map(|edge| edge.place).collect();
        let reader = Reader { graph, window, start, on_path, slack };
        let (workers, lanes_left_out) = reader.workers();

        let (mut resolution_ns, length) = (0, end - start);
        let count = |lanes: &[Lane]| lanes.iter().map(|lane| lane.spans.len()).sum::<usize>();
        let mut lanes = reader.lanes(&workers, 0);
        while count(&lanes) > marks * 3 / 4 && resolution_ns < length {
            resolution_ns = (resolution_ns * 2).max(length / 4 / marks.max(1) as u64).max(1);
            lanes = reader.lanes(&workers, resolution_ns);
        }
        let room = marks.saturating_sub(count(&lanes));
        let (arrows, arrows_left_out) = reader.arrows(&workers, room);
        Self {
            epoch: epoch.map(Id),
            start_ns: start,
            end_ns: end,
            slack_until_ns: None,
            resolution_ns,
            lanes,
            lanes_left_out,
            arrows,
            arrows_left_out,
            path: reader.visits(&path, marks / 4),
        }
    }
}

impl Reader<'_> {
    fn times(&self, edge: &Edge) -> (u64, u64) {
        (edge.start_ns.saturating_sub(self.start), edge.end_ns.saturating_sub(self.start))
    }

    fn flags(&self, edge: &Edge) -> u8 {
        let set = |is: bool, flag: u8| if is { flag } else { 0 };
        set(self.on_path.contains(&edge.place), flag::ON_PATH)
            | set(edge.work, flag::WORK)
            | set(edge.blocked, flag::BLOCKED)
            | set(edge.wakes, flag::WAKES)
    }

    fn slack(&self, edge: &Edge) -> Option<u64> {
        self.slack?.slack_ns(edge.place)
    }

    /// The workers to show, in order, and how many others did something. Those on the path come
    /// first, and then the busiest.
    fn workers(&self) -> (Vec<u64>, usize) {
        let mut weights = BTreeMap::<u64, (bool, u64)>::new();
        for edge in self.graph.edges(self.window) {
            if let Some(worker) = edge.charge.worker() {
                let weight = weights.entry(worker).or_default();
                weight.0 |= self.on_path.contains(&edge.place);
                weight.1 += if edge.work { edge.end_ns - edge.start_ns } else { 0 };
            }
        }
        let mut workers: Vec<_> = weights.keys().copied().collect();
        workers.sort_by_key(|worker| Reverse(weights[worker]));
        workers.truncate(MOST_LANES);
        workers.sort_unstable();
        let left_out = weights.len() - workers.len();
        (workers, left_out)
    }

    fn lanes(&self, workers: &[u64], resolution: u64) -> Vec<Lane> {
        let mut lanes: Vec<_> = workers.iter().map(|_| Merger::new(resolution)).collect();
        for edge in self.graph.edges(self.window) {
            let Charge::Local { worker, activity, operator } = edge.charge else { continue };
            let Ok(lane) = workers.binary_search(&worker) else { continue };
            let (start, end) = self.times(&edge);
            lanes[lane].add(Span {
                kind: Kind { activity: activity as u8, operator, flags: self.flags(&edge) },
                ns: end - start,
                records: edge.records,
                slack_ns: self.slack(&edge),
                activities: 1,
            });
        }
        let lane =
            |(&worker, merger): (&u64, Merger)| Lane { worker: Id(worker), spans: merger.finish() };
        workers.iter().zip(lanes).map(lane).collect()
    }

    /// At most `room` messages, and how many are left out. Those on the path come first, then
    /// wakers, then data, each with the longest flights first.
    fn arrows(&self, workers: &[u64], room: usize) -> (Vec<Arrow>, usize) {
        let (mut kept, mut all) = (BinaryHeap::new(), 0);
        for edge in self.graph.edges(self.window) {
            let Charge::Message { activity, from, to } = edge.charge else { continue };
            all += 1;
            if [from, to].iter().all(|worker| workers.binary_search(worker).is_ok()) {
                let ((sent, arrived), flags) = (self.times(&edge), self.flags(&edge));
                let is_data = activity == ActivityType::DataMessage;
                let rank = (flags & flag::ON_PATH, edge.wakes, is_data, arrived - sent);
                let (kind, slack) = (activity as u8, self.slack(&edge));
                let arrow =
                    Arrow(sent, arrived, Id(from), Id(to), kind, flags, edge.records, slack);
                kept.push((Reverse(rank), arrow));
                if kept.len() > room {
                    kept.pop();
                }
            }
        }
        let mut arrows: Vec<_> = kept.into_iter().map(|(_, arrow)| arrow).collect();
        arrows.sort_unstable();
        let left_out = all - arrows.len();
        (arrows, left_out)
    }

    /// The longest `most` of the path's stays on one worker.
    fn visits(&self, path: &[Edge], most: usize) -> Vec<(Id, u64, u64)> {
        let mut visits: Vec<(Id, u64, u64)> = Vec::new();
        for edge in path {
            let (start, end) = self.times(edge);
            let stays = match edge.charge {
                Charge::Local { worker, .. } => vec![(Id(worker), start, end)],
                Charge::Message { from, to, .. } => {
                    vec![(Id(from), start, start), (Id(to), end, end)]
                }
                Charge::Skipped => Vec::new(),
            };
            for stay in stays {
                match visits.last_mut() {
                    Some(last) if last.0 == stay.0 => last.2 = stay.2,
                    _ => visits.push(stay),
                }
            }
        }
        if visits.len() > most {
            visits.sort_by_key(|visit| Reverse(visit.2 - visit.1));
            visits.truncate(most.max(1));
            visits.sort_by_key(|visit| (visit.1, visit.2));
        }
        visits
    }
}
