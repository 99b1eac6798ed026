//! Numbering the charges of one graph, so that everything later can add to arrays.
//!
//! If `Map` on worker 0 is the first charge that the graph meets, all its edges get the label 0.

use foldhash::HashMap;

use super::{Message, Node, flag};
use crate::Charge;

/// Operators with smaller ids, which is nearly all, are found without hashing.
const SMALL_IDS: u64 = 256;

pub(super) struct Labels {
    pub charges: Vec<Charge>,
    worker: u64,
    /// The first label of the lane in hand.
    first: u32,
    /// One more than the latest label of each small operator and activity, on whichever lane.
    small: Vec<u32>,
    /// One more than the label of each other operator and activity on the present lane.
    large: HashMap<(u64, u8), u32>,
    links: HashMap<u64, u32>,
}

impl Default for Labels {
    fn default() -> Self {
        let (charges, large, links) = Default::default();
        Self { charges, worker: 0, first: 0, small: vec![0; SMALL_IDS as usize * 32], large, links }
    }
}

impl Labels {
    pub fn begin_lane(&mut self, worker: u64) {
        (self.worker, self.first) = (worker, self.charges.len() as u32);
        self.large.clear();
    }

    #[inline]
    pub fn local(&mut self, node: &Node) -> u32 {
        let kind = (node.activity as u8) << 1 | u8::from(node.is(flag::HAS_OPERATOR));
        let known = if node.operator_id < SMALL_IDS {
            &mut self.small[node.operator_id as usize * 32 + usize::from(kind)]
        } else {
            self.large.entry((node.operator_id, kind)).or_default()
        };
        if *known <= self.first {
            self.charges.push(Charge::Local {
                worker: self.worker,
                activity: node.activity,
                operator: node.operator(),
            });
            *known = self.charges.len() as u32;
        }
        *known - 1
    }

    #[inline]
    pub fn message(&mut self, workers: &[u64], message: &Message) -> u32 {
        *self.links.entry(message.link()).or_insert_with(|| {
            let (from, to) = (workers[message.sender as usize], workers[message.receiver as usize]);
            self.charges.push(Charge::Message { activity: message.activity, from, to });
            self.charges.len() as u32 - 1
        })
    }
}
