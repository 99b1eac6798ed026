//! Puts a dataflow's shape together. Timely logs its parts by address and from the inside out, so
//! they make sense only once the whole dataflow is built.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use tautline_logformat::Fact;
use tautline_logformat::fact::{Channel, Operator, Role};

use crate::lines::{Description, Origin, Stack};
use crate::shape::{Node, NodeKind, Shape};

/// An operator or a scope, as timely logs it.
pub struct LoggedOperator {
    pub id: usize,
    pub addr: Vec<usize>,
    pub name: String,
}

/// A channel, as timely logs it. Its ends are a node and a port, where node 0 is the scope itself.
pub struct LoggedChannel {
    pub id: usize,
    pub scope_addr: Vec<usize>,
    pub source: (usize, usize),
    pub target: (usize, usize),
    pub typ: Option<String>,
}

/// The parts of the dataflows that are being built.
#[derive(Default)]
pub struct Parts {
    pub operators: Vec<LoggedOperator>,
    pub channels: Vec<LoggedChannel>,
    /// The stack on which each channel was built, by the channel's id.
    pub stacks: BTreeMap<usize, Arc<Stack>>,
    /// A scope's progress channel gets its id after everything inside the scope.
    pub last_progress_channel: usize,
}

impl Parts {
    /// Takes out the parts of the dataflow with this index.
    pub fn split_off(&mut self, index: usize) -> Self {
        let inside = |addr: &[usize]| addr.first() == Some(&index);
        let mut operators: Vec<_> = self.operators.extract_if(.., |it| inside(&it.addr)).collect();
        let mut channels: Vec<_> =
            self.channels.extract_if(.., |it| inside(&it.scope_addr)).collect();
        operators.sort_by_key(|operator| operator.id);
        channels.sort_by_key(|channel| channel.id);
        let stacks = channels.iter().filter_map(|it| self.stacks.remove_entry(&it.id)).collect();
        Self { operators, channels, stacks, last_progress_channel: self.last_progress_channel }
    }

    /// The shape of one dataflow's parts. `keeps_trace` tells the operators that have an arrangement.
    pub fn into_shape(self, id: usize, keeps_trace: impl Fn(u64) -> bool) -> Shape {
        let nodes = nodes(&self.operators, &self.channels);
        let is_input = |node: &Node| matches!(node.kind, NodeKind::Handle | NodeKind::Source);
        let from_inputs = self.channels.iter().rev().filter(|channel| {
            channel.scope_addr.len() == 1 && nodes.get(channel.source.0).is_some_and(is_input)
        });
        let first_of_each: BTreeMap<_, _> =
            from_inputs.map(|channel| (channel.source, channel.id as u64)).collect();
        Shape {
            id: id as u64,
            last_id: self.last_progress_channel.max(id) as u64,
            input_channels: first_of_each.into_values().collect(),
            nodes,
            description: Arc::new(self.describe(keeps_trace)),
        }
    }

    fn describe(self, keeps_trace: impl Fn(u64) -> bool) -> Description {
        let ids: HashMap<_, _> =
            self.operators.iter().map(|it| (&*it.addr, it.id as u64)).collect();
        let mut scopes: HashSet<_> = self.operators.iter().map(parent_address).collect();
        scopes.extend(self.channels.iter().map(|channel| &*channel.scope_addr));
        let mut facts = Vec::with_capacity(self.operators.len() + self.channels.len());
        facts.extend(self.operators.iter().map(|logged| {
            let mut operator = Operator::new(logged.id as u64, &logged.name);
            operator.parent = ids.get(parent_address(logged)).copied();
            if operator.parent.is_none() || scopes.contains(&*logged.addr) {
                operator.role = Role::Scope;
            }
            operator.anonymous = operator.parent.is_none() && logged.name == "Dataflow";
            Fact::Operator(operator)
        }));

        let mut origins = BTreeMap::new();
        let mut address = Vec::new();
        for logged in &self.channels {
            let mut end = |(node, _port)| {
                address.clone_from(&logged.scope_addr);
                address.extend((node != 0).then_some(node));
                Some((*ids.get(&*address)?, scopes.contains(&*address)))
            };
            let Some(((from, _), (to, enters_scope))) = end(logged.source).zip(end(logged.target))
            else {
                continue;
            };
            let mut channel = Channel::new(logged.id as u64, from, to);
            channel.arranged = match &logged.typ {
                Some(typ) => typ.contains("differential_dataflow::trace"),
                None => keeps_trace(from),
            };
            channel.data_type.clone_from(&logged.typ);
            facts.push(Fact::Channel(channel));

            let Some(stack) = self.stacks.get(&logged.id) else { continue };
            // An operator's first input is connected by the call that builds it. That of a loop's
            // variable comes only when the loop is closed, after the variable has been read.
            let mut note = |id, origin| {
                origins.entry(id).or_insert_with(|| (origin, Arc::clone(stack)));
            };
            for depth in 1..=logged.scope_addr.len() {
                if let Some(&scope) = ids.get(&logged.scope_addr[..depth]) {
                    note(scope, Origin::Scope { depth });
                }
            }
            note(from, Origin::FirstReader);
            if !enters_scope {
                note(to, Origin::Call);
            }
        }
        Description::new(facts, origins)
    }
}

fn parent_address(operator: &LoggedOperator) -> &[usize] {
    operator.addr.split_last().map_or(&[], |(_, parent)| parent)
}

fn nodes(operators: &[LoggedOperator], channels: &[LoggedChannel]) -> Vec<Node> {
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
