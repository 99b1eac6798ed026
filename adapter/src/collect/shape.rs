//! A dataflow's names and channels. Timely logs them by address and from the inside out, so they
//! make sense only once the whole dataflow is built.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tautline_logformat::Fact;
use tautline_logformat::fact::{Channel, Operator, Role};
use timely::logging::{ChannelsEvent, OperatesEvent};

/// One dataflow.
pub struct Shape {
    pub id: u64,
    /// The last id that it used. Operators and channels take theirs from one counter.
    pub last_id: u64,
    pub facts: Arc<[Fact]>,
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
        self.facts.iter().filter_map(|fact| match fact {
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

/// The parts of the dataflows that are being built.
#[derive(Default)]
pub struct Parts {
    operators: Vec<OperatesEvent>,
    channels: Vec<ChannelsEvent>,
    /// A scope's progress channel gets its id after everything inside the scope.
    pub last_progress_channel: usize,
}

impl Parts {
    pub fn channel(&mut self, channel: ChannelsEvent) {
        self.channels.push(channel);
    }

    /// Adds an operator. If that is a dataflow, it is complete.
    pub fn operator(&mut self, operator: OperatesEvent) -> Option<Shape> {
        let root = (operator.addr.len() == 1).then(|| (operator.id, operator.addr[0]));
        self.operators.push(operator);
        let (id, index) = root?;
        let mut operators: Vec<_> =
            self.operators.extract_if(.., |part| part.addr.first() == Some(&index)).collect();
        operators.sort_by_key(|operator| operator.id);
        let channels = self.channels.extract_if(.., |part| part.scope_addr.first() == Some(&index));
        let channels: Vec<_> = channels.collect();
        Some(Shape {
            id: id as u64,
            last_id: self.last_progress_channel.max(id) as u64,
            nodes: nodes(&operators, &channels),
            facts: facts(&operators, channels),
        })
    }
}

fn parent_address(operator: &OperatesEvent) -> &[usize] {
    operator.addr.split_last().map_or(&[], |(_, parent)| parent)
}

fn facts(operators: &[OperatesEvent], channels: Vec<ChannelsEvent>) -> Arc<[Fact]> {
    let ids: HashMap<_, _> = operators.iter().map(|op| (&op.addr[..], op.id as u64)).collect();
    let mut scopes: HashSet<_> = operators.iter().map(parent_address).collect();
    let outlines: Vec<_> = channels.iter().map(|channel| channel.scope_addr.clone()).collect();
    scopes.extend(outlines.iter().map(Vec::as_slice));
    let operators = operators.iter().map(|event| {
        let mut operator = Operator::new(event.id as u64, &event.name);
        operator.parent = ids.get(parent_address(event)).copied();
        if operator.parent.is_none() || scopes.contains(&event.addr[..]) {
            operator.role = Role::Scope;
        }
        operator.anonymous = operator.parent.is_none() && event.name == "Dataflow";
        Fact::Operator(operator)
    });
    let channels = channels.into_iter().filter_map(|event| {
        let end = |(node, _port)| match node {
            0 => ids.get(&event.scope_addr[..]).copied(),
            _ => ids.get(&[&event.scope_addr[..], &[node]].concat()[..]).copied(),
        };
        let mut channel = Channel::new(event.id as u64, end(event.source)?, end(event.target)?);
        channel.arranged = event.typ.contains("differential_dataflow::trace");
        channel.data_type = Some(event.typ);
        Some(Fact::Channel(channel))
    });
    operators.chain(channels).collect()
}

fn nodes(operators: &[OperatesEvent], channels: &[ChannelsEvent]) -> Vec<Node> {
    let outermost = || operators.iter().filter(|operator| operator.addr.len() == 2);
    let mut nodes = vec![Node::default(); 1 + outermost().count()];
    for operator in outermost() {
        if let Some(node) = nodes.get_mut(operator.addr[1]) {
            node.id = operator.id as u64;
            node.kind = match &*operator.name {
                "Input" | "UnorderedInput" => NodeKind::Handle,
                // Its data is all there from the start, but it says so a step after the last went.
                "ToStreamBuilder" => NodeKind::Inner,
                _ => NodeKind::Source,
            };
        }
    }
    for channel in channels.iter().filter(|channel| channel.scope_addr.len() == 1) {
        if let Ok([from, to]) = nodes.get_disjoint_mut([channel.source.0, channel.target.0]) {
            from.readers.push(channel.target.0 as u32);
            to.kind = NodeKind::Inner;
        }
    }
    for operator in operators.iter().filter(|operator| operator.addr.len() == 3) {
        if let Some(node) = nodes.get_mut(operator.addr[1]) {
            node.kind = NodeKind::Scope;
        }
    }
    nodes
}
