//! Putting the nodes in an order in which every edge runs forwards.
//!
//! A lane is followed until it needs a send that has not been reached; then the sender's lane is
//! followed up to that send. That takes linear time, and finds the cycles of equal timestamps.
//!
//! For example, lane 0 stops before a receipt at 12 ms, lane 1 is followed up to the send at 10 ms,
//! and lane 0 goes on. Each part of a lane that is followed without a stop is a *stretch*.

use std::collections::BTreeSet;

use tautline_logformat::ProblemKind;

use super::{EARLIER, Graph, Message};
use crate::problems::Problems;

/// How far one lane has been put in order.
#[derive(Clone, Copy)]
struct Cursor {
    node: u32,
    arrival: usize,
    /// Whether it is on the stack, held up by its next arrival.
    waiting: bool,
}

impl Graph {
    /// Fills `order`, and returns the positions of the messages that must go to break cycles.
    pub(super) fn sort(&mut self, problems: &mut Problems) -> BTreeSet<usize> {
        let cursor = |&first: &u32| Cursor {
            node: first + 1,
            arrival: self.messages.partition_point(|message| message.to <= first),
            waiting: false,
        };
        let mut cursors: Vec<_> = self.first_nodes.iter().map(cursor).collect();
        let (mut order, mut broken, mut stack) = (Vec::new(), BTreeSet::new(), Vec::new());
        self.first_stretch.push(0);
        for window in 0..self.windows.len() {
            for span in self.spans(window) {
                stack.push((span.lane as usize, span.last));
                while let Some(&(lane, target)) = stack.last() {
                    let needed = self.advance(&mut cursors, lane, target, &broken);
                    let cursor = &mut cursors[lane];
                    let end = needed.map_or(target + 1, |message| message.to);
                    if cursor.node < end {
                        order.push(std::mem::replace(&mut cursor.node, end)..end);
                    }
                    cursor.waiting = needed.is_some();
                    match needed.map(|message| (message.sender as usize, message.from)) {
                        None => drop(stack.pop()),
                        Some((sender, _)) if cursors[sender].waiting => {
                            broken.insert(self.break_cycle(
                                &mut stack,
                                &mut cursors,
                                sender,
                                problems,
                            ));
                        }
                        Some(departure) => stack.push(departure),
                    }
                }
            }
            self.first_stretch.push(order.len() as u32);
        }
        self.order = order;
        broken
    }

    /// Passes the arrivals up to `target` whose sends are in order, and returns the first other.
    #[inline]
    fn advance(
        &self,
        cursors: &mut [Cursor],
        lane: usize,
        target: u32,
        broken: &BTreeSet<usize>,
    ) -> Option<&Message> {
        loop {
            let index = cursors[lane].arrival;
            let message = self.messages.get(index).filter(|message| message.to <= target)?;
            let sent =
                message.from == EARLIER || message.from < cursors[message.sender as usize].node;
            if !sent && !broken.contains(&index) {
                return Some(message);
            }
            cursors[lane].arrival += 1;
        }
    }

    /// The lanes on the stack from `sender` up wait for each other. Picks one of their messages,
    /// a waker only if all are, and unwinds the stack to its receiver.
    #[cold]
    fn break_cycle(
        &self,
        stack: &mut Vec<(usize, u32)>,
        cursors: &mut [Cursor],
        sender: usize,
        problems: &mut Problems,
    ) -> usize {
        let bottom = stack.iter().rposition(|&(lane, _)| lane == sender).unwrap_or(0);
        let awaited = |depth: usize| cursors[stack[depth].0].arrival;
        let choice = |&depth: &usize| (self.messages[awaited(depth)].wakes, awaited(depth));
        let depth = (bottom..stack.len()).min_by_key(choice).unwrap_or(bottom);
        let index = awaited(depth);
        stack.drain(depth + 1..).for_each(|(lane, _)| cursors[lane].waiting = false);
        let Message { activity, sender, receiver, sent, .. } = self.messages[index];
        problems.add(ProblemKind::Cycle, sent, || {
            let (from, to) = (self.workers[sender as usize], self.workers[receiver as usize]);
            format!(
                "a {activity} from worker {from} to worker {to} is part of a cycle that takes no \
                 time"
            )
        });
        index
    }
}
