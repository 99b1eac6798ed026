//! The recent windows, and the timelines of the slowest.
//!
//! The history keeps copies of what the analysis hands it. The originals have room to spare, and lie
//! among that thread's short-lived memory, which they would break up for as long as they were kept.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use tautline_analysis::profile::Pacing;
use tautline_pag::{Backpressure, Charge, Graph, Usage, Wait, Window};

use super::graphs::Graphs;
use super::state::View;
use super::stretch::Stretch;
use crate::report::{Bounds, Timeline};

/// The most lines of usage in the history. They take about 35 MB.
const MOST_LINES: usize = 400_000;
/// A window with more lines than this has its links summed by receiver, apart from those on its path.
const MOST_LINES_OF_A_WINDOW: usize = 4096;
/// The slowest window of each such stretch gets a timeline.
const TIMELINE_BEAT: u64 = 1_000_000_000;
const MARKS: usize = 1500;
const KEPT_TIMELINES: usize = 120;
/// How many windows, up to a stretch's end, tell whether the input keeps to a schedule.
const PACING_WINDOWS: usize = 512;

/// Who made whom wait, and by doing what.
#[derive(Default)]
pub(super) struct Waits {
    pub pairs: Vec<Wait>,
    pub causes: Vec<(Charge, u64)>,
    pub backpressure: Option<Box<Backpressure>>,
}

pub(super) struct Entry {
    /// It has an epoch only if that epoch closed.
    pub window: Window,
    pub closed: bool,
    /// The waits of all the windows that closed together are kept with the first of them.
    pub waits: Waits,
}

#[derive(Default)]
pub struct History {
    /// How far back it goes at most.
    reach_ns: u64,
    entries: VecDeque<Arc<Entry>>,
    lines: usize,
    waits: Waits,
    graphs: Graphs,
    /// The graph of the windows that come next, and the place of the first in it.
    graph: Option<(Arc<Graph>, usize)>,
    /// The slowest window since the last timeline was made, as a graph and a place in it.
    candidate: Option<Slow<(Arc<Graph>, usize)>>,
    next_timeline_ns: u64,
    timelines: VecDeque<Slow<Arc<Timeline>>>,
}

/// The details of a window that was slower than its neighbours.
#[derive(Clone)]
pub(super) struct Slow<T> {
    pub window: Bounds,
    pub closed: bool,
    pub details: T,
}

impl Entry {
    /// Its size, in lines of usage. A wait takes less than half of one.
    fn lines(&self) -> usize {
        let waits = self.waits.pairs.len() + self.waits.causes.len();
        3 + self.window.usage.len() + self.window.samples.len() + self.window.code.len() + waits / 2
    }
}

impl History {
    pub fn new(reach_ns: u64) -> Self {
        Self { reach_ns, ..Self::default() }
    }

    pub fn add_graph(&mut self, graph: Arc<Graph>) {
        self.graphs.add(&graph);
        self.graph = Some((graph, 0));
    }

    pub fn add_waits(&mut self, pairs: &[Wait], causes: &[(Charge, u64)]) {
        self.waits = Waits { pairs: pairs.into(), causes: causes.into(), backpressure: None };
    }

    pub fn add_backpressure(&mut self, backpressure: &Backpressure) {
        self.waits.backpressure = Some(Box::new(backpressure.clone()));
    }

    /// `closed` says whether an epoch closed at the window's end.
    pub fn add(&mut self, window: &Window, closed: bool) {
        let mut window = window.clone();
        if !closed {
            (window.epoch, window.latency_ns) = (None, None);
        }
        if window.usage.len() > MOST_LINES_OF_A_WINDOW {
            window.usage = with_fewer_links(&window.usage);
        }
        self.consider(Bounds::of(&window), closed);
        let oldest = window.end_ns.saturating_sub(self.reach_ns);
        let entry = Entry { window, closed, waits: std::mem::take(&mut self.waits) };
        self.lines += entry.lines();
        while let Some(first) = self.entries.front()
            && (self.lines > MOST_LINES || first.window.end_ns < oldest)
        {
            self.lines -= first.lines();
            self.entries.pop_front();
        }
        self.entries.push_back(Arc::new(entry));
    }

    /// Makes the timeline of the slowest window since the last one.
    pub fn add_timeline(&mut self) {
        let Some(Slow { window, closed, details: (graph, place) }) = self.candidate.take() else {
            return;
        };
        let details = Arc::new(Timeline::of(window, &graph, place, MARKS));
        self.timelines.push_back(Slow { window, closed, details });
        self.timelines.drain(..self.timelines.len().saturating_sub(KEPT_TIMELINES));
    }

    /// From the start of the oldest window to the end of the newest.
    pub fn span(&self) -> Option<(u64, u64)> {
        Some((self.entries.front()?.window.start_ns, self.entries.back()?.window.end_ns))
    }

    /// The windows that overlap `view`. A view that lies outside the history gets the nearest one.
    pub fn stretch(&self, view: &View) -> Option<Stretch> {
        let oldest = self.entries.partition_point(|entry| entry.window.end_ns <= view.from);
        let until = view.until.unwrap_or(u64::MAX);
        let last = self.entries.partition_point(|entry| entry.window.start_ns < until);
        let last = last.saturating_sub(1).max(oldest);
        // The stretch is measured from its last window's end, so asking for that end gives it again.
        let end_ns = self.entries.get(last)?.window.end_ns;
        let from = end_ns.saturating_sub(view.span.unwrap_or(end_ns));
        let first = self.entries.partition_point(|entry| entry.window.end_ns <= from);
        let entries: Vec<_> =
            self.entries.range(first.clamp(oldest, last)..=last).cloned().collect();
        let within = entries[0].window.start_ns..end_ns;
        let timelines = self.timelines.iter().filter(|it| within.contains(&it.window.start_ns));
        let timelines = timelines.cloned().collect();
        let mut pacing = Pacing::default();
        let leading_up = self.entries.range(last.saturating_sub(PACING_WINDOWS)..=last);
        leading_up.for_each(|entry| pacing.add(&entry.window));
        Some(Stretch { entries, timelines, pacing, replayable: self.graphs.within(within) })
    }

    fn consider(&mut self, window: Bounds, closed: bool) {
        let Some((graph, next)) = &mut self.graph else { return };
        let rank = |window: &Bounds, closed: bool| (closed, window.slowness());
        if self
            .candidate
            .as_ref()
            .is_none_or(|it| rank(&it.window, it.closed) < rank(&window, closed))
        {
            self.candidate = Some(Slow { window, closed, details: (graph.clone(), *next) });
        }
        *next += 1;
        if window.end_ns >= self.next_timeline_ns {
            self.next_timeline_ns = window.end_ns + TIMELINE_BEAT;
            self.add_timeline();
        }
    }
}

/// `usage` with the links that are off the path summed by their receiver, as if it had sent them
/// itself. The number of links grows with the square of the number of workers.
fn with_fewer_links(usage: &[Usage]) -> Vec<Usage> {
    let mut sums = BTreeMap::new();
    for usage in usage {
        let charge = match usage.charge {
            Charge::Message { activity, to, .. } if usage.path_ns == 0 => {
                Charge::Message { activity, from: to, to }
            }
            charge => charge,
        };
        sums.entry(charge).or_insert(Usage::new(charge)).add(usage, 1.0);
    }
    sums.into_values().collect()
}
