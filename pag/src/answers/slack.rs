//! The backward pass: each edge's slack, and whether the run's path takes it.
//!
//! Suppose that a result needs 10 ms of work from worker 0 and 7 ms from worker 1. The first is on
//! the path and has no slack. The second has 3 ms, because only a longer delay would delay the
//! result.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::graph::{Beginning, EARLIER, Graph, Place, flag};

const NEVER: u64 = u64::MAX;

/// Looks back over a run. Give it every [`Graph`] of the run, the last one first.
#[derive(Debug, Default)]
pub struct BackwardPass {
    /// How late each lane's last node could be.
    lanes: Vec<u64>,
    /// How late each send could be, by sender and recorded time.
    in_flight: HashMap<(u32, u64), u64>,
    /// When the run's walk begins, once that is known.
    beginning: Option<u64>,
    run_walk: Option<Continuation>,
    /// The walk of the long epoch whose later pieces have been seen.
    window_walk: Option<Continuation>,
}

/// Where a walk goes on in the graph before.
#[derive(Clone, Copy, Debug)]
enum Continuation {
    Lane(u32),
    Message { sender: u32, sent: u64 },
}

/// What [`BackwardPass`] found for the edges of one graph.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Slack {
    slack: Vec<u64>,
    on_path: Vec<bool>,
    on_window_path: Vec<bool>,
}

impl Slack {
    /// How much longer the edge could take without lengthening the replay. `None` for a blocked
    /// run, and where nothing depends on the edge.
    pub fn slack_ns(&self, place: Place) -> Option<u64> {
        self.slack.get(place.0).copied().filter(|&slack| slack != NEVER)
    }

    /// Whether the edge is on the run's critical path.
    pub fn on_path(&self, place: Place) -> bool {
        self.on_path.get(place.0) == Some(&true)
    }

    /// Whether the edge is on its window's own path. For a piece of a long epoch that is the path
    /// of the whole epoch, unlike [`Graph::path`].
    pub fn on_window_path(&self, place: Place) -> bool {
        self.on_window_path.get(place.0) == Some(&true)
    }
}

impl BackwardPass {
    /// Takes the graph that ends where the previous one starts.
    pub fn look_back(&mut self, graph: &Graph) -> Slack {
        let mut from = self.run_walk.and_then(|walk| walk.node(graph));
        if self.beginning.is_none() {
            let closer = graph.closer.filter(|_| self.lanes.is_empty());
            let beginning = graph.beginning(0..graph.windows.len(), closer);
            from = beginning.map(Beginning::node);
            self.beginning = beginning.map(|at| graph.node(at.node()).time);
        }
        let mut on_path = vec![false; graph.nodes.len() + graph.messages.len()];
        self.run_walk = walk(graph, from, None, &mut on_path).or(self.run_walk);
        Slack { slack: self.slack(graph), on_path, on_window_path: self.window_paths(graph) }
    }

    fn window_paths(&mut self, graph: &Graph) -> Vec<bool> {
        let mut on_path = vec![false; graph.nodes.len() + graph.messages.len()];
        for (window, bounds) in graph.windows.iter().enumerate().rev() {
            let later = self.window_walk.filter(|_| bounds.goes_on);
            let from = match later {
                Some(walk) => walk.node(graph),
                None => graph.beginning(window..window + 1, bounds.closer).map(Beginning::node),
            };
            let start = bounds.goes_on_from.unwrap_or(graph.window_start(window));
            self.window_walk = walk(graph, from, Some(start), &mut on_path).or(later);
        }
        on_path
    }

    fn slack(&mut self, graph: &Graph) -> Vec<u64> {
        let mut latest = vec![NEVER; graph.nodes.len()];
        let mut slack = vec![NEVER; graph.nodes.len() + graph.messages.len()];
        graph
            .last_nodes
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
        self.lanes = graph.first_nodes.iter().map(|&node| latest[node as usize]).collect();
        slack
    }
}

impl Continuation {
    /// Its node in `graph`, unless it is a message that was in flight throughout.
    fn node(self, graph: &Graph) -> Option<u32> {
        match self {
            Self::Lane(lane) => Some(graph.last_nodes[lane as usize]),
            Self::Message { sender, sent } => {
                let leaving = &graph.messages[graph.leaving()];
                let message = leaving.iter().find(|m| (m.sender, m.sent) == (sender, sent))?;
                Some(message.from).filter(|&from| from != EARLIER)
            }
        }
    }
}

/// Marks the edges on the way back from the node `from`, as far as the time `until` or the start
/// of the graph, and returns where the walk would go on.
fn walk(
    graph: &Graph,
    from: Option<u32>,
    until: Option<u64>,
    on_path: &mut [bool],
) -> Option<Continuation> {
    let mut node = from?;
    while Some(graph.node(node).time) > until && !graph.node(node).is(flag::FIRST) {
        if let Some(index) = graph.waker(node) {
            let waker = &graph.messages[index];
            on_path[graph.message_place(index).0] = true;
            if waker.from == EARLIER {
                return Some(Continuation::Message { sender: waker.sender, sent: waker.sent });
            }
            node = waker.from;
        } else {
            on_path[node as usize] = true;
            node -= 1;
        }
    }
    Some(Continuation::Lane(graph.lane(node)))
}
