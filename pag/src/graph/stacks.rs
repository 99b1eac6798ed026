//! The stack samples of one graph, each tied to the edge that it falls in.
//!
//! An edge from 10 to 20 holds the samples taken after 10 and up to 20. A graph with no samples
//! keeps two empty lists here and does no work for them.

use serde::{Deserialize, Serialize};

use super::Graph;

/// One look at a worker's call stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct StackSample {
    pub time: u64,
    pub stack_id: u64,
    /// The running time that the sample stands for.
    pub ns: u64,
}

/// A graph's samples, in the order of the nodes at which their edges end.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Stacks {
    samples: Vec<StackSample>,
    /// For each sample, the node at which its edge ends.
    nodes: Vec<u32>,
    /// For each node, the position of the first sample of its edge or of a later one.
    first_sample: Vec<u32>,
}

impl Graph {
    /// Ties one worker's `samples`, which are in order, to its nodes from `first_node` on.
    pub(super) fn add_stacks(&mut self, first_node: usize, samples: &[StackSample]) {
        let mut node = first_node;
        for sample in samples.iter().filter(|sample| sample.time > self.origin) {
            node += self.nodes[node..].partition_point(|node| node.time < sample.time);
            self.stacks.first_sample.resize(node + 1, self.stacks.samples.len() as u32);
            self.stacks.samples.push(*sample);
            self.stacks.nodes.push(node as u32);
        }
    }

    pub(crate) fn has_stacks(&self) -> bool {
        !self.stacks.samples.is_empty()
    }

    /// The samples of the edge that ends at `node`.
    #[inline]
    pub(crate) fn stacks_at(&self, node: u32) -> &[StackSample] {
        let Stacks { samples, first_sample, .. } = &self.stacks;
        let first = |node| first_sample.get(node).map_or(samples.len(), |&first| first as usize);
        &samples[first(node as usize)..first(node as usize + 1)]
    }

    /// Every sample that falls in work, with the node at which its edge ends.
    pub(crate) fn stacks_in_work(&self) -> impl Iterator<Item = (u32, &StackSample)> {
        let samples = self.stacks.nodes.iter().copied().zip(&self.stacks.samples);
        samples.filter(|&(node, _)| self.node(node).is_work())
    }
}
