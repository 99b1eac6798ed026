//! The backward pass: each edge's slack, and whether the run's path takes it.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::graph::{Beginning, EARLIER, Graph, Place, flag};

const NEVER: u64 = u64::MAX;

/// Looks back over a run. Give it every [`Graph`] of the run, the last one first.
#[derive(Debug, Default)]
pub struct Hindsight {
    /// How late each lane's last node could be.
    lanes: Vec<u64>,
    /// How late each send could be, by sender and recorded time.
    in_flight: HashMap<(u32, u64), u64>,
    /// When the run's walk begins, once that is known.
    beginning: Option<u64>,
    walk: Option<Walk>,
}

/// Where the run's walk goes on in the graph before.
#[derive(Clone, Copy, Debug)]
enum Walk {
    Lane(u32),
    Message { sender: u32, sent: u64 },
}

/// What [`Hindsight`] found for the edges of one graph.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdicts {
    slack: Vec<u64>,
    on_path: Vec<bool>,
}

impl Verdicts {
    /// How much longer the edge could take without lengthening the replay. `None` for a blocked
    /// run, and where nothing depends on the edge.
    pub fn slack_ns(&self, place: Place) -> Option<u64> {
        self.slack.get(place.0).copied().filter(|&slack| slack != NEVER)
    }

    /// Whether the edge is on the run's critical path.
    pub fn on_path(&self, place: Place) -> bool {
        self.on_path.get(place.0) == Some(&true)
    }
}

impl Hindsight {
    /// Takes the graph that ends where the previous one starts.
    pub fn look_back(&mut self, graph: &Graph) -> Verdicts {
        let mut walk = self.walk.and_then(|walk| match walk {
            Walk::Lane(lane) => Some(graph.last_nodes()[lane as usize]),
            Walk::Message { sender, sent } => {
                let leaving = &graph.messages[graph.leaving()];
                leaving.iter().find(|m| (m.sender, m.sent) == (sender, sent)).map(|m| m.from)
            }
        });
        if self.beginning.is_none() {
            let closer = graph.closer.filter(|_| self.lanes.is_empty());
            let beginning = graph.beginning(0..graph.windows.len(), closer);
            walk = beginning.map(Beginning::node);
            self.beginning = beginning.map(|at| graph.node(at.node()).time);
        }
        Verdicts { slack: self.slack(graph), on_path: self.walk(graph, walk.unwrap_or(EARLIER)) }
    }

    fn walk(&mut self, graph: &Graph, mut node: u32) -> Vec<bool> {
        let mut on_path = vec![false; graph.nodes.len() + graph.messages.len()];
        while node != EARLIER {
            if let Some(index) = graph.waker(node) {
                let waker = &graph.messages[index];
                on_path[graph.message_place(index).0] = true;
                self.walk = Some(Walk::Message { sender: waker.sender, sent: waker.sent });
                node = waker.from;
            } else if graph.node(node).is(flag::FIRST) {
                self.walk = Some(Walk::Lane(graph.lane(node)));
                break;
            } else {
                on_path[node as usize] = true;
                node -= 1;
            }
        }
        on_path
    }

    fn slack(&mut self, graph: &Graph) -> Vec<u64> {
        let mut latest = vec![NEVER; graph.nodes.len()];
        let mut slack = vec![NEVER; graph.nodes.len() + graph.messages.len()];
        graph
            .last_nodes()
            .iter()
            .zip(&self.lanes)
            .for_each(|(&node, &time)| latest[node as usize] = time);
        for message in
            graph.messages[graph.leaving()].iter().filter(|message| message.from != EARLIER)
        {
            let time = self.in_flight.remove(&(message.sender, message.sent)).unwrap_or(NEVER);
            latest[message.from as usize] = time.min(latest[message.from as usize]);
        }
        let end = self.beginning.unwrap_or(0);
        for index in graph.order.iter().rev().flat_map(|stretch| stretch.clone().rev()) {
            let node = graph.node(index);
            let ends_run = node.is_work() || (node.is(flag::WOKEN) && node.time <= end);
            let time = latest[index as usize].min(if ends_run { end } else { NEVER });
            if time == NEVER {
                continue;
            }
            for position in graph.arrivals(index..index + 1) {
                let message = &graph.messages[position];
                let sent = time - if message.wakes { message.arrival - message.sent } else { 0 };
                slack[graph.message_place(position).0] = sent - message.sent;
                let known = match latest.get_mut(message.from as usize) {
                    Some(known) => known,
                    None => self.in_flight.entry((message.sender, message.sent)).or_insert(NEVER),
                };
                *known = sent.min(*known);
            }
            let mut before = time;
            if !node.is(flag::BLOCKED) {
                before -= node.time - graph.node(index - 1).time;
                slack[index as usize] = time - node.time;
            }
            latest[index as usize - 1] = before.min(latest[index as usize - 1]);
        }
        self.lanes = graph.border(0).iter().map(|&node| latest[node as usize]).collect();
        slack
    }
}
