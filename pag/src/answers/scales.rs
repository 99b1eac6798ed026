//! How a scenario changes the durations of one graph.
//!
//! A speedup by 2 halves each edge that it covers. A spread of 9 ms on one worker and 1 ms on
//! another scales the first worker's edges by 5/9, and moves the 4 ms that are cut to the second.

use crate::graph::Graph;
use crate::{Change, Charge, Scenario};

/// When more workers than this share what a spread takes off the others, each gets too little
/// to matter, and placing it would take longer than the rest of the replay.
const MOST_RECEIVERS: usize = 64;

/// How many of a light worker's edges are searched for one that the moved work can join.
const LOOK_BACK: usize = 64;

pub(super) struct Scales<'a> {
    graph: &'a Graph,
    fixed: Vec<f64>,
    /// What each label's durations are multiplied by in the window in hand.
    pub current: Vec<f64>,
    /// See [`Timing::moved`](super::path_tree::Timing::moved).
    pub moved: Vec<(u32, u64)>,
    /// For each spread: whether it covers each label, and among how many workers.
    spreads: Vec<(Vec<bool>, usize)>,
    changed: Vec<u32>,
}

/// One worker's time in the operators of a spread, in one window.
struct Load {
    /// Its last node before the window, and its last within it.
    border: (u32, u32),
    ns: f64,
    /// The label of one of those edges.
    label: Option<u32>,
}

impl<'a> Scales<'a> {
    pub fn new(graph: &'a Graph, scenario: &Scenario) -> Self {
        let (mut fixed, mut spreads) = (vec![1.0; graph.charges.len()], Vec::new());
        for change in &scenario.changes {
            match change {
                Change::Speedup(target, factor) => {
                    let covered = fixed
                        .iter_mut()
                        .zip(&graph.charges)
                        .filter(|(_, charge)| target.covers(charge));
                    covered.for_each(|(scale, _)| *scale /= factor);
                }
                Change::Workers(_) => {}
                Change::Spread(operators, workers) => {
                    let covers = |charge: &Charge| {
                        charge.operator().is_some_and(|id| operators.contains(&id))
                    };
                    spreads.push((graph.charges.iter().map(covers).collect(), *workers));
                }
            }
        }
        let moved = vec![(0, 0); if spreads.is_empty() { 0 } else { graph.nodes.len() }];
        Self { graph, current: fixed.clone(), fixed, moved, spreads, changed: Vec::new() }
    }

    /// Moves on to `window`. What is cut from an edge of a heavy worker goes to the light ones, at
    /// the time when the part that is cut began.
    pub fn spread(&mut self, window: usize) {
        let graph = self.graph;
        self.changed
            .drain(..)
            .for_each(|label| self.current[label as usize] = self.fixed[label as usize]);
        for (covers, workers) in &self.spreads {
            let edges = |(first, last): (u32, u32)| {
                let pairs = graph.nodes[first as usize..=last as usize].windows(2);
                let covered =
                    pairs.filter(|pair| pair[1].is_work() && covers[pair[1].label as usize]);
                covered
                    .map(|pair| (pair[1].label, pair[0].time, (pair[1].time - pair[0].time) as f64))
            };
            let borders = graph.spans(window).iter().map(|span| (span.before, span.last));
            let loads: Vec<_> = borders
                .map(|border| Load {
                    border,
                    ns: edges(border).map(|edge| edge.2).sum(),
                    label: edges(border).next().map(|edge| edge.0),
                })
                .collect();
            let share = loads.iter().map(|load| load.ns).sum::<f64>() / (*workers).max(1) as f64;
            // Where not every timeline can run the operators, only those that did are known to.
            let all_can_run = *workers >= graph.workers.len();
            let is_light = |load: &&Load| (load.ns > 0.0 || all_can_run) && load.ns < share;
            let mut light: Vec<_> = loads.iter().filter(is_light).collect();
            let without_edges = if all_can_run { graph.workers.len() - loads.len() } else { 0 };
            if light.len() + without_edges > MOST_RECEIVERS {
                light.clear();
            }
            let excess: f64 = loads.iter().map(|load| (load.ns - share).max(0.0)).sum();

            for heavy in loads.iter().filter(|load| load.ns > share) {
                let (kept, known) = (share / heavy.ns, self.changed.len());
                for (label, start, ns) in edges(heavy.border) {
                    if !self.changed[known..].contains(&label) {
                        self.changed.push(label);
                        self.current[label as usize] *= kept;
                    }
                    let cut = ns * self.fixed[label as usize] * (1.0 - kept);
                    let cut_at = start + (ns * kept) as u64;
                    for load in &light {
                        let (first, last) =
                            (load.border.0 as usize + 1, load.border.1 as usize + 1);
                        let node = first
                            + graph.nodes[first..last].partition_point(|node| node.time <= cut_at);
                        // If it ran the operator at the same time, that activation grows instead.
                        let earlier = (first..last.min(node + 1)).rev().take(LOOK_BACK);
                        let mut earlier =
                            earlier.take_while(|&node| graph.nodes[node].time > start);
                        let own = earlier.find(|&node| {
                            graph.nodes[node].is_work() && covers[graph.nodes[node].label as usize]
                        });
                        let node = own.unwrap_or(node);
                        if node < last {
                            let moved = &mut self.moved[node];
                            *moved = (
                                load.label.unwrap_or(label),
                                moved.1 + (cut * (share - load.ns) / excess) as u64,
                            );
                        }
                    }
                }
            }
        }
    }
}
