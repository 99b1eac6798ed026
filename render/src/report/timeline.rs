//! One window of the graph as the page draws it, thinned to a given number of marks.
//!
//! A long epoch comes in pieces, and a whole run in many windows. A [`Builder`] takes them one at a
//! time and thins as it goes, so its memory depends only on the number of marks.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde::Serialize;
use tautline_pag::{Edge, Graph, Place, Verdicts};

use super::activations::{Continuations, Extent, key};
use super::arrows::{Arrow, Arrows, Visit, Visits};
use super::spans::{Mark, Merger, Span};
use super::{Bounds, Id};

const MOST_LANES: usize = 256;
/// A worker that only waits throughout a window gets a lane while there are fewer than this.
const FEW_LANES: usize = 32;

/// One window's edges. The times of its marks count from its start.
#[derive(Serialize)]
pub struct Timeline {
    #[serde(flatten)]
    window: Bounds,
    /// Where slack stops counting, if the run goes on after that.
    pub(super) slack_until_ns: Option<u64>,
    /// Neighbouring edges shorter than this were merged. Zero if none were.
    resolution_ns: u64,
    lanes: Vec<Lane>,
    lanes_left_out: usize,
    arrows: Vec<Arrow>,
    arrows_left_out: usize,
    /// The window's own path.
    path: Vec<Visit>,
}

#[derive(Serialize)]
struct Lane {
    worker: Id,
    /// They cover the window without a gap.
    spans: Vec<Mark>,
}

impl Timeline {
    /// `window`, which is number `index` of `graph`, with no slack and in about `marks` spans and
    /// arrows at most.
    pub(crate) fn of(window: Bounds, graph: &Graph, index: usize, marks: usize) -> Self {
        let mut builder = Builder::new(window, marks);
        builder.add(&Piece { graph, index, path: graph.path(index), slack: None });
        builder.finish(&Continuations::default())
    }
}

/// Window number `index` of `graph`, as a part of a timeline.
pub(super) struct Piece<'a> {
    pub graph: &'a Graph,
    pub index: usize,
    /// The edges of the timeline's path in it, earliest first.
    pub path: Vec<Edge>,
    pub slack: Option<&'a Verdicts>,
}

impl Piece<'_> {
    fn edges(&self) -> impl Iterator<Item = Edge> + '_ {
        self.graph.edges(self.index)
    }

    fn slack_ns(&self, edge: &Edge) -> Option<u64> {
        self.slack?.slack_ns(edge.place)
    }
}

/// A lane that is being built.
#[derive(Default)]
struct Row {
    /// The latest first.
    spans: Vec<Span>,
    on_path: bool,
    work_ns: u64,
}

pub(super) struct Builder {
    window: Bounds,
    marks: usize,
    resolution_ns: u64,
    rows: BTreeMap<u64, Row>,
    arrows: Arrows,
    visits: Visits,
}

impl Builder {
    pub fn new(window: Bounds, marks: usize) -> Self {
        let arrows = Arrows::new(window.start_ns, marks);
        let visits = Visits::new(window.start_ns, marks / 4);
        Self { window, marks, resolution_ns: 0, rows: BTreeMap::new(), arrows, visits }
    }

    /// Takes the piece that ends where the previous one starts.
    pub fn add(&mut self, piece: &Piece<'_>) {
        let on_path: HashSet<_> = piece.path.iter().map(|edge| edge.place).collect();
        piece.path.iter().rev().for_each(|edge| self.visits.add(edge));
        let mut lanes = loop {
            match self.spans(piece, &on_path) {
                Some(lanes) => break lanes,
                None => self.coarsen(),
            }
        };

        // Only the activations that still have a span of their own need their pieces summed.
        let keys = lanes.iter().flat_map(|(id, spans)| spans.iter().filter_map(|it| it.key(*id)));
        let mut wholes: HashMap<_, _> = keys.map(|key| (key, Extent::default())).collect();
        for edge in piece.edges() {
            let is_on_path = on_path.contains(&edge.place);
            let Some(worker) = edge.charge.worker() else {
                self.arrows.add(&edge, is_on_path, piece.slack_ns(&edge));
                continue;
            };
            let row = self.rows.entry(worker).or_default();
            row.on_path |= is_on_path;
            row.work_ns += if edge.work { edge.end_ns - edge.start_ns } else { 0 };
            if let Some(whole) = key(&edge).and_then(|key| wholes.get_mut(&key)) {
                whole.add(Extent::of(&edge));
            }
        }
        let start_ns = piece.graph.windows().nth(piece.index).map_or(0, |window| window.1);
        for (worker, spans) in &mut lanes {
            for span in spans.iter_mut() {
                if let Some(key) = span.key(*worker) {
                    (span.whole, span.is_counted_from_start) = (wholes[&key], key.2 >= start_ns);
                }
            }
            self.rows.entry(*worker).or_default().spans.extend(spans.iter().rev());
        }
        self.thin();
    }

    pub fn finish(mut self, later: &Continuations) -> Timeline {
        let Bounds { start_ns, end_ns, .. } = self.window;
        let idle = later.idle_over(end_ns).iter();
        let idle: BTreeMap<_, _> = idle.filter_map(|it| Some((it.charge.worker()?, it))).collect();
        for &worker in idle.keys() {
            if self.rows.len() < FEW_LANES {
                self.rows.entry(worker).or_default();
            }
        }
        let lanes_left_out = self.keep_most_involved();
        self.merge_again();
        self.thin();

        let lane = |(&worker, row): (&u64, &Row)| {
            let (mut spans, mut time) = (Vec::with_capacity(row.spans.len() + 2), start_ns);
            let covered = start_ns + row.spans.iter().map(|span| span.ns).sum::<u64>();
            let last = idle.get(&worker).map(|it| (it.start_ns.clamp(covered, end_ns), *it));
            let unknown = Span::idle(last.map_or(end_ns, |last| last.0).saturating_sub(covered));
            let last = last.map(|(from, edge)| Span::new(edge, end_ns - from, false, None));
            let rest = [unknown].into_iter().chain(last).filter(|span| span.ns > 0);
            for span in row.spans.iter().rev().copied().chain(rest) {
                let continued = span.key(worker).and_then(|key| later.work(&key));
                spans.push(span.mark(time, start_ns, continued));
                time += span.ns;
            }
            Lane { worker: Id(worker), spans }
        };
        let lanes = self.rows.iter().map(lane).collect();
        let room = self.marks.saturating_sub(self.count());
        let (arrows, arrows_left_out) = self.arrows.finish(room, |id| self.rows.contains_key(&id));
        Timeline {
            window: self.window,
            slack_until_ns: None,
            resolution_ns: self.resolution_ns,
            lanes,
            lanes_left_out,
            arrows,
            arrows_left_out,
            path: self.visits.finish(),
        }
    }

    /// Each worker's spans in `piece`, or `None` if the present resolution makes too many.
    fn spans(&self, piece: &Piece<'_>, on_path: &HashSet<Place>) -> Option<Vec<(u64, Vec<Span>)>> {
        let (mut lanes, mut count) = (Vec::<(u64, Merger)>::new(), 0);
        for edge in piece.edges() {
            let Some(worker) = edge.charge.worker() else { continue };
            if lanes.last().is_none_or(|last| last.0 != worker) {
                count += lanes.last().map_or(0, |last| last.1.count());
                lanes.push((worker, Merger::new(self.resolution_ns)));
            }
            let (workers, (_, merger)) = (lanes.len(), lanes.last_mut()?);
            let ns = edge.end_ns.saturating_sub(edge.start_ns.max(self.window.start_ns));
            merger.add(Span::new(&edge, ns, on_path.contains(&edge.place), piece.slack_ns(&edge)));
            if self.is_crowded(count + merger.count(), workers) {
                return None;
            }
        }
        Some(lanes.into_iter().map(|(worker, merger)| (worker, merger.finish())).collect())
    }

    /// Whether `spans` are too many. Lanes that will be left out do not use up the others' marks.
    fn is_crowded(&self, spans: usize, workers: usize) -> bool {
        spans > self.marks * 3 / 4 * workers.div_ceil(MOST_LANES)
            && self.resolution_ns < self.window.length_ns()
    }

    fn coarsen(&mut self) {
        let finest = self.window.length_ns() / 4 / self.marks.max(1) as u64;
        self.resolution_ns = (self.resolution_ns * 2).max(finest).max(1);
    }

    fn count(&self) -> usize {
        self.rows.values().map(|row| row.spans.len()).sum()
    }

    fn merge_again(&mut self) {
        for row in self.rows.values_mut() {
            row.spans = Merger::merge(&row.spans, self.resolution_ns);
        }
    }

    fn thin(&mut self) {
        while self.is_crowded(self.count(), self.rows.len()) {
            self.coarsen();
            self.merge_again();
        }
    }

    /// Keeps the workers on the path, and then the busiest. Returns how many others there were.
    fn keep_most_involved(&mut self) -> usize {
        let mut rows: Vec<_> = std::mem::take(&mut self.rows).into_iter().collect();
        rows.sort_by_key(|(_, row)| Reverse((row.on_path, row.work_ns)));
        let left_out = rows.drain(rows.len().min(MOST_LANES)..).count();
        self.rows = rows.into_iter().collect();
        left_out
    }
}
