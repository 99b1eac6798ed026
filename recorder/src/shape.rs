//! A dataflow's operators and channels.

use std::sync::Arc;

use tautline_logformat::Fact;
use tautline_logformat::fact::Operator;

use crate::lines::Description;

/// One dataflow.
pub struct Shape {
    pub id: u64,
    /// The last id that it used. Operators and channels take theirs from one counter.
    pub last_id: u64,
    pub description: Arc<Description>,
    /// One channel out of each input, whose records are therefore that input's.
    pub input_channels: Vec<u64>,
    /// The operators of its outermost scope, by their index there. Index 0 is the scope itself.
    pub nodes: Vec<Node>,
}

#[derive(Clone, Default)]
pub struct Node {
    pub id: u64,
    pub kind: NodeKind,
    /// The nodes that read its output.
    pub readers: Vec<u32>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum NodeKind {
    #[default]
    Scope,
    /// An input that the program's own code feeds through a handle.
    Handle,
    /// Any other operator that reads no stream.
    Source,
    Inner,
}

impl Shape {
    pub fn operators(&self) -> impl Iterator<Item = &Operator> {
        self.description.facts.iter().filter_map(|fact| match fact {
            Fact::Operator(operator) => Some(operator),
            _ => None,
        })
    }

    /// Whether the node brings data into the dataflow.
    pub fn is_input(&self, node: u32) -> bool {
        matches!(self.kind(node), NodeKind::Handle | NodeKind::Source)
    }

    pub fn is_handle(&self, node: u32) -> bool {
        self.kind(node) == NodeKind::Handle
    }

    pub fn is_scope(&self, node: u32) -> bool {
        self.kind(node) == NodeKind::Scope
    }

    fn kind(&self, node: u32) -> NodeKind {
        self.nodes.get(node as usize).map_or(NodeKind::Scope, |node| node.kind)
    }
}
