//! Who made whom wait: each blocked run is charged to the walk from its end back to its start.
//!
//! Suppose that worker 2 waits from 0 to 10 ms for worker 1, which itself waited until 6 ms for
//! worker 0. Then 6 ms of worker 2's wait are charged to worker 0, and 4 ms to worker 1.

use foldhash::HashMap;
use tautline_logformat::{Problem, ProblemKind};

use super::path_tree::{Path, PathTree};
use crate::graph::{EARLIER, Graph, Message, flag};
use crate::{Charge, Wait};

/// The most pairs of a waiter and a cause. Where each of many workers wakes the next, every one
/// waits for all before it, so the pairs grow with the square of the workers.
const MOST_PAIRS: usize = 1_500_000;

/// Nanoseconds by waiter and cause.
type Pairs = HashMap<(u64, Option<u64>), u64>;

#[derive(Default)]
pub(super) struct Waits {
    pairs: Pairs,
    /// The same time by the sender of the waker. It replaces `pairs` if those become too many.
    direct: Pairs,
    has_too_many: bool,
    charges: HashMap<Charge, u64>,
}

impl Waits {
    /// Charges the blocked runs that end in `graph` with a waker that is `chosen`. `paths` must
    /// still be at its start.
    pub fn add(&mut self, graph: &Graph, paths: &PathTree, chosen: impl Fn(&Message) -> bool) {
        let mut chains = Chains::new(graph);
        let may_have_too_many =
            graph.workers.len().saturating_mul(graph.workers.len() + 1) > MOST_PAIRS;
        for (lane, (&first, &last)) in graph.first_nodes.iter().zip(&graph.last_nodes).enumerate() {
            let waiter = graph.workers[lane];
            let arrivals = &graph.messages[graph.arrivals(first + 1..last + 1)];
            for waker in arrivals.iter().filter(|m| m.wakes && chosen(m)) {
                let since = graph.node(waker.to - 1).time.max(graph.origin);
                if may_have_too_many {
                    let sender = Some(graph.workers[waker.sender as usize]);
                    *self.direct.entry((waiter, sender)).or_default() += waker.arrival - since;
                }
                paths.totals(chains.follow(waker.to, since, paths), since, |charge, ns| {
                    self.add_pair(waiter, charge.worker(), ns);
                    *self.charges.entry(charge).or_default() += ns;
                });
            }
            for cause in chains.causes.drain(..) {
                let ns = std::mem::take(&mut chains.by_lane[cause]);
                self.add_pair(waiter, graph.workers.get(cause).copied(), ns);
            }
        }
        for (charge, ns) in graph.charges.iter().zip(chains.by_label()).filter(|&(_, ns)| ns > 0) {
            let sum = self.charges.entry(*charge).or_default();
            *sum = sum.saturating_add(ns);
        }
    }

    #[inline]
    fn add_pair(&mut self, waiter: u64, cause: Option<u64>, ns: u64) {
        if !self.has_too_many {
            *self.pairs.entry((waiter, cause)).or_default() += ns;
            if self.pairs.len() > MOST_PAIRS {
                (self.pairs, self.has_too_many) = (Pairs::default(), true);
            }
        }
    }

    /// Tells the user if the waits name only direct causes.
    pub fn problem(&self) -> Option<Problem> {
        let message = "Over 1.5 million pairs of workers wait for each other, so the list of who \
                       made whom wait names the worker that ended each wait, not those that it \
                       was waiting for in turn. Analyse a part of the run to see those.";
        self.has_too_many.then(|| Problem::new(ProblemKind::Unobserved, 1, message))
    }

    pub fn finish(self) -> (Vec<Wait>, Vec<(Charge, u64)>) {
        let wait = |((waiter, cause), ns)| Wait { waiter, cause, ns };
        let pairs = if self.has_too_many { self.direct } else { self.pairs };
        let mut waits: Vec<_> = pairs.into_iter().map(wait).collect();
        waits.sort_unstable_by_key(|wait| (wait.waiter, wait.cause));
        let mut charges: Vec<_> = self.charges.into_iter().collect();
        charges.sort_unstable();
        (waits, charges)
    }
}

/// Follows chains of wakers a whole stretch of one lane at a time. Many workers often wait for
/// the same work, so its edges are added up once, times the number of chains on them.
struct Chains<'a> {
    graph: &'a Graph,
    /// For each node, the nearest one at or before it where a walk leaves the lane.
    exits: Vec<u32>,
    /// How many more chains cover each node's edge than the next node's.
    steps: Vec<i32>,
    by_label: Vec<u64>,
    /// For the current waiter: each lane's time, and then that of messages.
    by_lane: Vec<u64>,
    /// The entries of `by_lane` that are not zero.
    causes: Vec<usize>,
}

impl<'a> Chains<'a> {
    fn new(graph: &'a Graph) -> Self {
        let mut exit = 0;
        let exits = graph.nodes.iter().zip(0..).map(|(node, index)| {
            exit = if node.is(flag::WOKEN | flag::FIRST) { index } else { exit };
            exit
        });
        Self {
            graph,
            exits: exits.collect(),
            steps: vec![0; graph.nodes.len()],
            by_label: vec![0; graph.charges.len()],
            by_lane: vec![0; graph.workers.len() + 1],
            causes: Vec::new(),
        }
    }

    /// Walks from the woken `node` back to `since`, and returns where that leaves the graph.
    fn follow(&mut self, mut node: u32, since: u64, paths: &PathTree) -> Path {
        let graph = self.graph;
        loop {
            let waker = &graph.messages[graph.waker(node)?];
            let flight = waker.arrival - waker.sent.max(since);
            self.by_label[waker.label as usize] += flight;
            self.blame(graph.workers.len(), flight);
            if waker.sent <= since {
                return None;
            } else if waker.from == EARLIER {
                return paths.of_message(waker.sender, waker.sent);
            }

            node = self.exits[waker.from as usize];
            let reached = graph.node(node).time <= since;
            self.blame(waker.sender as usize, waker.sent - graph.node(node).time.max(since));
            if reached {
                node += graph.nodes[node as usize..waker.from as usize]
                    .partition_point(|n| n.time <= since) as u32;
                self.by_label[graph.node(node).label as usize] += graph.node(node).time - since;
            }
            self.steps[waker.from as usize] += 1;
            self.steps[node as usize] -= 1;
            if reached {
                return None;
            } else if graph.node(node).is(flag::FIRST) {
                return paths.of_lane(waker.sender);
            }
        }
    }

    fn blame(&mut self, lane: usize, ns: u64) {
        if self.by_lane[lane] == 0 && ns > 0 {
            self.causes.push(lane);
        }
        self.by_lane[lane] += ns;
    }

    fn by_label(mut self) -> Vec<u64> {
        let mut chains = 0;
        for (pair, step) in self.graph.nodes.windows(2).zip(&self.steps[1..]).rev() {
            chains += step;
            if chains > 0 {
                let sum = &mut self.by_label[pair[1].label as usize];
                *sum =
                    sum.saturating_add((pair[1].time - pair[0].time).saturating_mul(chains as u64));
            }
        }
        self.by_label
    }
}
