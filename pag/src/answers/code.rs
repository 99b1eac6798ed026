//! Counting stack samples by the edges that they fall in.
//!
//! Suppose that `parse` runs for 30 ms beside the critical path, and `join` for 10 ms on it. With a
//! sample each millisecond, `parse` gets 30 busy samples and none on the path, and `join` gets 10
//! of each.

use std::collections::BTreeMap;

use crate::CodeUsage;
use crate::graph::{Graph, StackSample};

/// A stack, and the kind of edge in which it was sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Site {
    stack_id: u64,
    worker: u64,
    operator: Option<u64>,
    idle: bool,
}

impl Site {
    /// The site of `sample`, which falls in the edge that ends at `node`.
    pub fn new(graph: &Graph, node: u32, sample: &StackSample) -> Self {
        let node = graph.node(node);
        let charge = &graph.charges[node.label as usize];
        Self {
            stack_id: sample.stack_id,
            worker: charge.worker().unwrap_or_default(),
            operator: charge.operator(),
            idle: !node.is_work(),
        }
    }
}

/// A number of samples, and the running time that they stand for.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sampled {
    samples: u64,
    ns: u64,
}

impl Sampled {
    pub fn one(sample: &StackSample) -> Self {
        Self { samples: 1, ns: sample.ns }
    }

    pub fn add(&mut self, other: Self) {
        self.samples += other.samples;
        self.ns = self.ns.saturating_add(other.ns);
    }
}

/// The samples of a window or of the run: those on its path, and the busy ones.
#[derive(Clone, Default)]
pub(super) struct CodeSums(BTreeMap<(u64, u64, Option<u64>), (Sampled, Sampled)>);

impl CodeSums {
    /// Counts as busy the samples in `graph` that fall in work after the time `since`.
    pub fn add_all_work(&mut self, graph: &Graph, since: u64) {
        for (node, sample) in graph.stacks_in_work().filter(|(_, sample)| sample.time > since) {
            self.add_work(Site::new(graph, node, sample), Sampled::one(sample));
        }
    }

    pub fn add_work(&mut self, site: Site, sampled: Sampled) {
        self.entry(site).1.add(sampled);
    }

    /// Counts samples on the path. Those in idle edges become busy too, which those in work
    /// already are, so that the path's profile is always a part of the busy one.
    pub fn add_path(&mut self, site: Site, sampled: Sampled) {
        let (path, busy) = self.entry(site);
        path.add(sampled);
        if site.idle {
            busy.add(sampled);
        }
    }

    pub fn finish(self) -> Vec<CodeUsage> {
        let usage =
            |((stack_id, worker, operator), (path, busy)): (_, (Sampled, Sampled))| CodeUsage {
                path_samples: path.samples,
                path_ns: path.ns,
                busy_samples: busy.samples,
                busy_ns: busy.ns,
                ..CodeUsage::new(stack_id, worker, operator)
            };
        self.0.into_iter().map(usage).collect()
    }

    fn entry(&mut self, site: Site) -> &mut (Sampled, Sampled) {
        self.0.entry((site.stack_id, site.worker, site.operator)).or_default()
    }
}

/// The samples of each window of `graph`, with the window's own path.
pub(super) fn by_window(graph: &Graph) -> impl Iterator<Item = Vec<CodeUsage>> + '_ {
    let mut windows = vec![CodeSums::default(); graph.windows.len()];
    for (node, sample) in graph.stacks_in_work() {
        let window = graph.windows.partition_point(|window| window.end < sample.time);
        windows[window].add_work(Site::new(graph, node, sample), Sampled::one(sample));
    }
    windows.into_iter().enumerate().map(|(window, mut sums)| {
        let start = graph.window_start(window);
        graph.walk(window, |step| {
            let Some(node) = graph.local_node(step.place) else { return };
            for sample in graph.stacks_at(node).iter().filter(|sample| sample.time > start) {
                sums.add_path(Site::new(graph, node, sample), Sampled::one(sample));
            }
        });
        sums.finish()
    })
}
