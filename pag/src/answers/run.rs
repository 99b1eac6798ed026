//! The one sequential stage: it takes the sections in order and sums up the run.
//!
//! Sections are analysed in parallel, so section 5 may arrive before section 4, and then waits
//! here. Each section moves the [path tree](super::path_tree), the waits and the replays forwards.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::backpressure::BackpressureSums;
use super::code::CodeSums;
use super::long_window::LongWindow;
use super::path_end::{PathEnd, RECORD, WORK};
use super::path_tree::{PathTree, Timing};
use super::replay::Replay;
use super::sums::Sums;
use super::waits::Waits;
use super::windows::Analysed;
use crate::graph::Graph;
use crate::sections::Totals;
use crate::{Charge, Config, Output, Summary, Usage, Window};

/// The number of the path tree's mark at the latest window's closing record.
const WINDOW_RECORD: usize = 2;

pub(crate) struct RunSummary {
    config: Rc<Config>,
    /// Sections that overtook an earlier one.
    early: BTreeMap<u64, Analysed>,
    next_section: u64,
    span: (u64, u64),
    usage: Sums,
    code: CodeSums,
    path_end: PathEnd,
    long_window: Option<LongWindow>,
    paths: PathTree,
    waits: Waits,
    backpressure: BackpressureSums,
    replays: Vec<Replay>,
    totals: Totals,
}

impl RunSummary {
    pub fn new(config: Rc<Config>) -> Self {
        Self {
            replays: config.scenarios.iter().cloned().map(Replay::new).collect(),
            config,
            early: BTreeMap::new(),
            next_section: 0,
            span: (0, 0),
            usage: Sums::default(),
            code: CodeSums::default(),
            path_end: PathEnd::default(),
            long_window: None,
            paths: PathTree::default(),
            waits: Waits::default(),
            backpressure: BackpressureSums::default(),
            totals: Totals::default(),
        }
    }

    pub fn add(&mut self, section: Analysed, mut emit: impl FnMut(Output)) {
        self.early.insert(section.index, section);
        while let Some(Analysed { graph, mut windows, totals, .. }) =
            self.early.remove(&self.next_section)
        {
            self.next_section += 1;
            self.totals.records += totals.records;
            self.totals.least_flights.extend(totals.least_flights);
            if !totals.problems.is_empty() {
                self.totals.problems.merge(totals.problems);
                emit(Output::Problems(self.totals.problems.list()));
            }
            let Some(graph) = graph else { return emit(Output::Summary(self.finish())) };
            if self.config.keep_graph && self.config.explain {
                let mut own = Waits::default();
                own.add(&graph, &self.paths, |_| true);
                let (waits, caused_waiting) = own.finish();
                emit(Output::Waits(waits, caused_waiting));
                let mut own = BackpressureSums::default();
                own.add(&graph, &self.paths);
                let own = own.finish();
                if !own.blocked.is_empty() {
                    emit(Output::Backpressure(own));
                }
            }
            self.advance(&graph, &mut windows);
            if self.config.keep_graph {
                emit(Output::Graph(Arc::new(graph)));
            }
            windows.into_iter().for_each(|window| emit(Output::Window(window)));
        }
    }

    fn advance(&mut self, graph: &Graph, windows: &mut Vec<Window>) {
        self.span = (graph.origin, graph.end_ns());
        for replay in &mut self.replays {
            let lengths = windows.iter_mut().zip(replay.windows(graph));
            lengths.for_each(|(window, ns)| window.predicted_ns.push(ns));
        }

        // A section ends after each piece of a long epoch, so only its last window can be a piece.
        let last = graph.windows[graph.windows.len() - 1];
        match (&mut self.long_window, windows.pop()) {
            (Some(long), Some(piece)) => long.add(piece, &self.config),
            (None, Some(piece)) if last.goes_on => {
                self.long_window = Some(LongWindow::new(piece, &self.config));
            }
            (_, whole) => windows.extend(whole),
        }
        let mut window_path_end = self.path_end;
        let [window_record, _] = window_path_end.advance(graph, last.closer);
        let [record, work] = self.path_end.advance(graph, graph.closer);
        if self.config.explain {
            self.code.add_all_work(graph, 0);
            if let Some(long) = &mut self.long_window {
                long.code.add_all_work(graph, long.start_ns());
            }
            self.waits.add(graph, &self.paths, |_| true);
            self.backpressure.add(graph, &self.paths);
            let (marks, boundaries) = ([record, work, window_record], self.boundaries(graph));
            self.paths.advance(graph, &Timing::recorded(graph), &marks, &boundaries);
        }
        if let Some(mut long) = self.long_window.take_if(|_| !last.goes_on) {
            let mark = if window_path_end.mark() == RECORD { WINDOW_RECORD } else { WORK };
            let path = self.path(long.start_ns(), mark, window_path_end);
            self.paths.add_code(long.start_ns(), mark, &mut long.code);
            windows.push(long.finish(path, &self.config));
        }
        windows.iter().for_each(|window| self.usage.add_window(window, &self.config));
    }

    /// The times from which a later section may ask for a path's totals.
    fn boundaries(&self, graph: &Graph) -> Vec<u64> {
        // A worker that is idle now may turn out to be blocked, and its wait starts there.
        let idle_since = graph.last_nodes.iter().map(|&node| graph.node(node).time);
        let mut boundaries: Vec<_> =
            idle_since.chain(self.long_window.as_ref().map(LongWindow::start_ns)).collect();
        boundaries.sort_unstable();
        boundaries.dedup();
        boundaries
    }

    fn path(&self, since: u64, mark: usize, path_end: PathEnd) -> Vec<(Charge, u64)> {
        match self.config.explain {
            true => self.paths.path(since, mark, path_end.skipped(since)),
            false => Vec::new(),
        }
    }

    fn finish(&mut self) -> Summary {
        let (start_ns, end_ns) = self.span;
        let path = self.path(0, self.path_end.mark(), self.path_end);
        let mut usage =
            std::mem::take(&mut self.usage).finish(path, end_ns - start_ns, &self.config);
        limit_longest(&mut usage);
        self.paths.add_code(0, self.path_end.mark(), &mut self.code);
        let problems =
            self.totals.problems.list().into_iter().chain(self.waits.problem()).collect();
        let (waits, caused_waiting) = std::mem::take(&mut self.waits).finish();
        let worker = |lane| self.config.worker(lane);
        let flights = self.totals.least_flights.iter();
        let mut least_flights: Vec<_> =
            flights.map(|&((from, to), ns)| (worker(from), worker(to), ns)).collect();
        least_flights.sort_unstable();
        Summary {
            records: self.totals.records,
            start_ns,
            end_ns,
            usage,
            code: std::mem::take(&mut self.code).finish(),
            waits,
            caused_waiting,
            backpressure: std::mem::take(&mut self.backpressure).finish(),
            predictions: self
                .replays
                .drain(..)
                .map(|replay| replay.finish(start_ns, self.path_end))
                .collect(),
            least_flights,
            problems,
        }
    }
}

/// An activation that began before the analysed part of the run owned time that is not counted, so
/// its length is limited to all the time that its operator has on that worker.
fn limit_longest(usage: &mut [Usage]) {
    let owner = |usage: &Usage| usage.charge.worker().zip(usage.charge.operator());
    let mut totals = BTreeMap::<_, u64>::new();
    for (owner, ns) in usage.iter().filter_map(|usage| Some((owner(usage)?, usage.total_ns))) {
        *totals.entry(owner).or_default() += ns;
    }
    for usage in usage {
        usage.longest_ns = usage.longest_ns.min(owner(usage).map_or(u64::MAX, |key| totals[&key]));
    }
}
