//! How long each producer was blocked for lack of room, and by whom.
//!
//! Suppose that a source feeds a map, which feeds a slow sink. The source is blocked by the map,
//! and the map by the sink. Following the wakers back shows that the sink caused both waits.

use std::collections::BTreeMap;

use tautline_logformat::ActivityType::Capacity;

use super::path_tree::PathTree;
use super::waits::Waits;
use crate::graph::Graph;
use crate::{Backpressure, Wait};

#[derive(Default)]
pub(super) struct BackpressureSums {
    /// By producer and consumer.
    blocked: BTreeMap<(u64, u64), u64>,
    causes: Waits,
}

impl BackpressureSums {
    /// Adds the waits for room that end in `graph`. `paths` must still be at its start.
    pub fn add(&mut self, graph: &Graph, paths: &PathTree) {
        if !graph.has_queues() {
            return;
        }
        for waker in graph.messages.iter().filter(|m| m.wakes && m.activity == Capacity) {
            if let Some(start) = graph.wait_start(waker) {
                let worker = |lane: u32| graph.workers[lane as usize];
                let link = (worker(waker.receiver), worker(waker.sender));
                *self.blocked.entry(link).or_default() += waker.arrival - start;
            }
        }
        self.causes.add(graph, paths, |waker| waker.activity == Capacity);
    }

    pub fn finish(self) -> Backpressure {
        let wait = |((waiter, consumer), ns)| Wait { waiter, cause: Some(consumer), ns };
        let (waits, caused_waiting) = self.causes.finish();
        Backpressure {
            blocked: self.blocked.into_iter().map(wait).collect(),
            waits,
            caused_waiting,
        }
    }
}
