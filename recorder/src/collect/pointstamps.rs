//! A dataflow's pointstamps, worked out from its progress messages, since timely 0.12 logs no others.
//!
//! A nested scope tells its parent what it consumed and produced without any message. So its own
//! messages are counted instead: those at its boundary as timely would pass them on, and those
//! inside it as capabilities of the outermost scope that holds it.

use std::collections::{BTreeMap, HashMap};

use super::parts::Parts;
use crate::event::{Kind, LogEvent, Port};

pub struct Pointstamps {
    workers: i64,
    /// The live dataflows by their index, which is the first part of an address.
    dataflows: BTreeMap<usize, Dataflow>,
    /// The index of each, by its id.
    indexes: BTreeMap<u64, usize>,
}

struct Dataflow {
    id: u64,
    scopes: BTreeMap<Vec<usize>, Scope>,
}

#[derive(Default)]
struct Scope {
    id: u64,
    /// The inputs that read each output.
    readers: HashMap<Port, Vec<Port>>,
    /// The port of the outermost scope under which each of this scope's ports is counted.
    counted_as: HashMap<Port, Port>,
}

impl Pointstamps {
    pub fn new(workers: usize) -> Self {
        Self { workers: workers as i64, dataflows: BTreeMap::new(), indexes: BTreeMap::new() }
    }

    /// Adds a dataflow, and logs the capability with which every worker starts at each output.
    pub fn add(&mut self, id: u64, parts: &Parts, time: u64, log: &mut Vec<LogEvent>) {
        let Some(&index) = parts.operators.first().and_then(|root| root.addr.first()) else {
            return;
        };
        let mut scopes = BTreeMap::<_, Scope>::new();
        let mut inner_ports = 0_u16;
        for channel in &parts.channels {
            let port = |(node, index), is_output| Port::new(node, index, is_output);
            let (from, to) = (port(channel.source, true), port(channel.target, false));
            let scope = scopes.entry(channel.scope_addr.clone()).or_default();
            scope.readers.entry(from).or_default().push(to);
            for port in [from, to] {
                scope.counted_as.entry(port).or_insert_with(|| match channel.scope_addr.get(1) {
                    None => port,
                    Some(&outermost) => {
                        inner_ports = inner_ports.wrapping_add(1);
                        Port::new(outermost, inner_ports.into(), true)
                    }
                });
            }
        }
        scopes.entry(vec![index]).or_default();
        for operator in &parts.operators {
            scopes.get_mut(&operator.addr).into_iter().for_each(|it| it.id = operator.id as u64);
        }
        let dataflow = Dataflow { id, scopes };
        for (address, scope) in &dataflow.scopes {
            let is_operator = |node| {
                node != 0
                    && !dataflow.scopes.contains_key(&[&address[..], &[node as usize]].concat())
            };
            for &output in scope.readers.keys().filter(|output| is_operator(output.node)) {
                dataflow.update(address, output, (time, 0, self.workers), log);
            }
        }
        self.indexes.insert(id, index);
        self.dataflows.insert(index, dataflow);
    }

    /// The id of the scope at `address`.
    pub fn id(&self, address: &[usize]) -> Option<u64> {
        Some(self.dataflows.get(address.first()?)?.scopes.get(address)?.id)
    }

    /// Logs what a change at `port` of the scope at `address` means for the outermost scope.
    /// `update` is a time, an epoch and the change.
    pub fn update(&self, address: &[usize], port: Port, update: Update, log: &mut Vec<LogEvent>) {
        if let Some(dataflow) = address.first().and_then(|index| self.dataflows.get(index)) {
            dataflow.update(address, port, update, log);
        }
    }

    pub fn forget_closed(&mut self, events: &[LogEvent]) {
        for event in events {
            if let Kind::Shutdown(id) = event.kind
                && let Some(index) = self.indexes.remove(&id)
            {
                self.dataflows.remove(&index);
            }
        }
    }
}

type Update = (u64, u64, i64);

impl Dataflow {
    fn update(&self, address: &[usize], port: Port, update: Update, log: &mut Vec<LogEvent>) {
        if let (0, [parent @ .., node]) = (port.node, address) {
            let outside = Port::new(*node, port.index.into(), !port.is_output);
            if port.is_output {
                // The scope took messages from one of its inputs.
                return self.update(parent, outside, update, log);
            }
            let readers = self.scopes.get(parent).and_then(|scope| scope.readers.get(&outside));
            for &reader in readers.into_iter().flatten() {
                self.update(parent, reader, update, log);
            }
        } else if let Some(&port) = self.scopes.get(address).and_then(|it| it.counted_as.get(&port))
        {
            let (time, epoch, change) = update;
            let kind = Kind::Pointstamp { scope: self.id, port, epoch, change: change as i32 };
            log.push(LogEvent { time, kind });
        }
    }
}
