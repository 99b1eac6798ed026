//! Each window's own path, participation and usage.
//!
//! The path is found by walking back from the window's closing record. The walk stays on one worker
//! until it meets a blocked run, and there follows the waker to its sender. So if worker 1 closes
//! the window at 20 ms and was woken at 12 ms, the path has its last 8 ms and then the waker's
//! flight.

use serde::{Deserialize, Serialize};

use super::participation::Participation;
use crate::graph::{Graph, Place, flag};
use crate::sections::{Section, Totals};
use crate::{Charge, Config, Usage, Window};

/// A section whose windows have been analysed.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Analysed {
    pub index: u64,
    /// `None` after the last window.
    pub graph: Option<Graph>,
    pub windows: Vec<Window>,
    pub totals: Totals,
}

/// One edge that a walk took.
pub(crate) struct Step {
    pub place: Place,
    pub label: u32,
    pub ns: u64,
}

impl Graph {
    /// Walks from the close of `window` back to its start, and returns the time that was skipped.
    pub(crate) fn walk(&self, window: usize, mut step: impl FnMut(Step)) -> u64 {
        let (start, bounds) = (self.window_start(window), &self.windows[window]);
        let Some(beginning) = self.beginning(window..window + 1, bounds.closer) else {
            return bounds.end - start;
        };
        let mut node = beginning.node();
        let mut time = self.node(node).time;
        let skipped = bounds.end - time;
        while time > start {
            let (place, label, earlier);
            if let Some(index) = self.waker(node) {
                let waker = &self.messages[index];
                (place, label, earlier, node) =
                    (self.message_place(index), waker.label, waker.sent, waker.from);
            } else {
                (place, label) = (Place(node as usize), self.node(node).label);
                node -= 1;
                earlier = self.node(node).time;
            }
            step(Step { place, label, ns: time - earlier.max(start) });
            time = earlier;
        }
        skipped
    }
}

pub(crate) fn analyse(mut section: Section, config: &Config) -> Analysed {
    if section.windows.is_empty() {
        return Analysed {
            index: section.index,
            graph: None,
            windows: Vec::new(),
            totals: section.totals,
        };
    }
    let mut graph = Graph::build(&mut section, config);
    let mut samples = section.samples.into_iter().peekable();
    let mut windows = Vec::with_capacity(graph.windows.len());
    for (index, bounds) in graph.windows.iter().enumerate() {
        windows.push(Window {
            epoch: bounds.epoch,
            start_ns: graph.window_start(index),
            end_ns: bounds.end,
            latency_ns: bounds.input.latency_ns,
            queued_ns: bounds.input.queued_ns,
            last_input: bounds.input.last_input,
            input_records: bounds.input.records,
            usage: Vec::new(),
            code: Vec::new(),
            samples: std::iter::from_fn(|| samples.next_if(|s| s.timestamp <= bounds.end))
                .collect(),
            predicted_ns: Vec::new(),
        });
    }
    if config.explain {
        graph.participation = explain(&graph, &mut windows, config.keep_graph);
    }
    if config.explain && graph.has_stacks() {
        let code = super::code::by_window(&graph);
        windows.iter_mut().zip(code).for_each(|(window, code)| window.code = code);
    }
    Analysed { index: section.index, graph: Some(graph), windows, totals: section.totals }
}

/// Fills in each window's usage, and returns each edge's participation if `by_edge`.
fn explain(graph: &Graph, windows: &mut [Window], by_edge: bool) -> Vec<f32> {
    let mut edges = vec![0.0; if by_edge { graph.nodes.len() + graph.messages.len() } else { 0 }];
    let mut table = Table {
        graph,
        slots: vec![UNUSED; graph.charges.len()],
        rows: Vec::new(),
        labels: Vec::new(),
    };
    let (mut participation, mut shares) =
        (Participation::new(graph), vec![0.0; graph.charges.len()]);
    for (index, window) in windows.iter_mut().enumerate() {
        table.add_edges(index);
        let mut note = |label: u32, place: Option<Place>, share: f64| {
            shares[label as usize] += share;
            if by_edge && let Some(place) = place {
                edges[place.0] = share as f32;
            }
        };
        let has_paths = participation.window(index, |label, place, share| {
            if place.is_none() {
                table.row(label);
            }
            note(label, place, share);
        });
        // Where no path spans the window, its own path stands in as the only one.
        let stand_in =
            |ns: u64| if has_paths { 0.0 } else { ns as f64 / window.length_ns() as f64 };
        let skipped = graph.walk(index, |step| {
            table.row(step.label).path_ns += step.ns;
            if !has_paths {
                note(step.label, Some(step.place), stand_in(step.ns));
            }
        });
        for (row, &label) in table.rows.iter_mut().zip(&table.labels) {
            row.participation = std::mem::take(&mut shares[label as usize]);
        }
        let participation = stand_in(skipped);
        let skipped = Usage { path_ns: skipped, participation, ..Usage::new(Charge::Skipped) };
        window.usage = table.take(Some(skipped).filter(|skipped| skipped.path_ns > 0));
    }
    edges
}

const UNUSED: u32 = u32::MAX;

/// The usage of one window, with rows only for the labels that it has.
struct Table<'a> {
    graph: &'a Graph,
    slots: Vec<u32>,
    rows: Vec<Usage>,
    labels: Vec<u32>,
}

impl Table<'_> {
    #[inline]
    fn row(&mut self, label: u32) -> &mut Usage {
        let slot = &mut self.slots[label as usize];
        if *slot == UNUSED {
            *slot = self.rows.len() as u32;
            self.rows.push(Usage::new(self.graph.charges[label as usize]));
            self.labels.push(label);
        }
        &mut self.rows[*slot as usize]
    }

    fn add_edges(&mut self, window: usize) {
        let graph = self.graph;
        for span in graph.spans(window) {
            for [previous, node] in graph.nodes[span.before as usize..=span.last as usize]
                .windows(2)
                .map(|n| [&n[0], &n[1]])
            {
                let row = self.row(node.label);
                row.total_ns += node.time.saturating_sub(previous.time.max(graph.origin));
                row.count += u64::from(node.is(flag::BEGINS));
                row.records_in += u64::from(node.records_in);
                row.records_out += u64::from(node.records_out);
                let own_ns = if node.is_work() { node.own_ns } else { 0 };
                row.longest_ns =
                    row.longest_ns.max(own_ns.min(node.time.saturating_sub(graph.origin)));
            }
            for message in &graph.messages[graph.arrivals(span.nodes())] {
                let queued = graph.sat_in_queue(message);
                let flight = if queued { 0 } else { message.arrival - message.sent };
                let row = self.row(message.label);
                row.total_ns = row.total_ns.saturating_add(flight);
                row.count += 1;
                row.records_in += u64::from(message.records);
                row.longest_ns = row.longest_ns.max(flight);
            }
        }
    }

    fn take(&mut self, skipped: Option<Usage>) -> Vec<Usage> {
        self.labels.drain(..).for_each(|label| self.slots[label as usize] = UNUSED);
        self.rows.extend(skipped);
        let next = Vec::with_capacity(self.rows.len() + self.rows.len() / 4);
        std::mem::replace(&mut self.rows, next)
    }
}
