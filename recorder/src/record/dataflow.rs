//! One dataflow's frontier, from the same counts that timely keeps for its outermost scope.

use std::collections::BTreeSet;

use tautline_logformat::sample::Frontier;

use super::counts::Counts;
use crate::event::Port;
use crate::shape::Shape;

pub struct Dataflow {
    pub shape: Shape,
    /// Messages and capabilities on all workers, as far as this one has heard.
    everywhere: Counts<Port>,
    /// The capabilities of this worker's inputs, by node.
    inputs: Counts<u32>,
    /// Those of its other operators.
    inner: Counts<u32>,
    /// The epoch in which it began, once that is known.
    first_epoch: Option<u64>,
    /// Whether the counts have been settled once. Until then they are the initial capabilities.
    started: bool,
}

impl Dataflow {
    pub fn new(shape: Shape) -> Self {
        let (everywhere, inputs, inner) = Default::default();
        Self { shape, everywhere, inputs, inner, first_epoch: None, started: false }
    }

    #[inline]
    pub fn pointstamp(&mut self, port: Port, epoch: u64, change: i32) {
        self.everywhere.add(epoch, port, change);
        if !self.started && port.is_output {
            // Each worker starts with one capability for each output, and tells nobody.
            self.first_epoch.get_or_insert(epoch);
            self.capability(port.node, epoch, change.signum());
        }
    }

    #[inline]
    pub fn capability(&mut self, node: u32, epoch: u64, change: i32) {
        let own = if self.shape.is_input(node) { &mut self.inputs } else { &mut self.inner };
        own.add(epoch, node, change);
    }

    pub fn start(&mut self) {
        self.started = true;
    }

    /// The least epoch that is not complete.
    pub fn frontier(&self) -> Option<u64> {
        self.everywhere.least()
    }

    /// The least epoch for which this worker may still bring input.
    pub fn input_frontier(&self) -> Option<u64> {
        self.inputs.least()
    }

    /// Whether it is working on the epoch at its `frontier`, rather than waiting for more input.
    pub fn is_busy(&self, frontier: u64) -> bool {
        if self.input_frontier().is_some_and(|input| input > frontier) {
            return true;
        }
        let is_input = |port: &Port| port.is_output && self.shape.is_input(port.node);
        // One that sits in its first epoch with no input to follow may well stay there for ever.
        self.first_epoch != Some(frontier) && !self.everywhere.at(frontier).any(is_input)
    }

    /// Adds who keeps `report.epoch` open.
    pub fn explain(&self, report: &mut Frontier) {
        let epoch = report.epoch;
        let ports = || self.everywhere.at(epoch);
        let id = |node: u32| self.shape.nodes.get(node as usize).map(|node| node.id);
        report.unread.extend(ports().filter(|port| !port.is_output).filter_map(|p| id(p.node)));
        report.unread.dedup();

        // Timely holds back news of a dropped capability while one upstream makes it moot, so only
        // the holders furthest upstream are sure. On a cycle that is none, and all are named.
        let holders: BTreeSet<_> = ports().filter(|port| port.is_output).map(|p| p.node).collect();
        let downstream = self.downstream_of(&holders);
        let on_cycle = holders.is_subset(&downstream);
        let here: BTreeSet<_> = self.inputs.at(epoch).chain(self.inner.at(epoch)).collect();
        let named = holders.iter().filter(|node| {
            // A nested scope holds its capabilities for all workers together.
            (on_cycle || !downstream.contains(node))
                && (here.contains(node) || self.shape.is_scope(**node))
        });
        report.holding.extend(named.filter_map(|&node| id(node)));
    }

    fn downstream_of(&self, nodes: &BTreeSet<u32>) -> BTreeSet<u32> {
        let mut found = BTreeSet::new();
        let mut todo: Vec<_> = nodes.iter().copied().collect();
        while let Some(node) = todo.pop() {
            let readers = self.shape.nodes.get(node as usize).map_or(&[][..], |node| &node.readers);
            todo.extend(readers.iter().filter(|&&reader| found.insert(reader)));
        }
        found
    }
}
