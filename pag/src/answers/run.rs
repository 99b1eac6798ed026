//! The one sequential stage: it takes the sections in order and sums up the run.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::replay::Replay;
use super::sums::Sums;
use super::trails::{Ending, Timing, Trails};
use super::waits::Waits;
use super::windows::Analysed;
use crate::graph::Graph;
use crate::sections::Totals;
use crate::{Config, Output, Summary, Usage, Window};

pub(crate) struct RunSummary {
    config: Rc<Config>,
    /// Sections that overtook an earlier one.
    early: BTreeMap<u64, Analysed>,
    next_section: u64,
    span: (u64, u64),
    /// Until the end, participation is weighted by each window's length.
    usage: Sums,
    ending: Ending,
    trails: Trails,
    waits: Waits,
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
            ending: Ending::default(),
            trails: Trails::default(),
            waits: Waits::default(),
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
                own.add(&graph, &self.trails);
                let (waits, caused_waiting) = own.finish();
                emit(Output::Waits(waits, caused_waiting));
            }
            self.advance(&graph, &mut windows);
            if self.config.keep_graph {
                emit(Output::Graph(Arc::new(graph)));
            }
            windows.into_iter().for_each(|window| emit(Output::Window(window)));
        }
    }

    fn advance(&mut self, graph: &Graph, windows: &mut [Window]) {
        self.span = (graph.origin, graph.end_ns());
        let marks = self.ending.advance(graph);
        self.replays.iter_mut().for_each(|replay| replay.advance(graph, windows));
        if !self.config.explain {
            return;
        }
        self.waits.add(graph, &self.trails);
        // A worker that is idle now may turn out to be blocked, and its wait starts there.
        let mut seams: Vec<_> =
            graph.last_nodes().iter().map(|&node| graph.node(node).time).collect();
        seams.sort_unstable();
        seams.dedup();
        self.trails.advance(graph, &Timing::recorded(graph), &marks, &seams);
        for window in windows.iter() {
            for usage in &window.usage {
                let sum = self.usage.of(usage.charge, &self.config);
                sum.add(&Usage { path_ns: 0, ..*usage }, window.length_ns() as f64);
            }
        }
    }

    fn finish(&mut self) -> Summary {
        let (start_ns, end_ns) = self.span;
        if self.config.explain {
            let mark = usize::from(!self.ending.at_record);
            for (charge, ns) in self.trails.path(Some(mark), self.ending.skipped()) {
                self.usage.of(charge, &self.config).path_ns = ns;
            }
        }
        let mut usage = std::mem::take(&mut self.usage).sorted();
        usage.iter_mut().for_each(|usage| usage.participation /= (end_ns - start_ns) as f64);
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
            waits,
            caused_waiting,
            predictions: self
                .replays
                .drain(..)
                .map(|replay| replay.finish(start_ns, self.ending))
                .collect(),
            least_flights,
            problems: self.totals.problems.list(),
        }
    }
}
