//! Joining a section's strands and messages into one graph.

use super::labels::Labels;
use super::{EARLIER, Graph, LATER, Message, Node, flag};
use crate::Config;
use crate::problems::Problems;
use crate::sections::{Section, Strand};

impl Graph {
    /// Takes the windows, strands and messages out of `section`, which must have a window.
    pub(crate) fn build(section: &mut Section, config: &Config) -> Self {
        let mut graph = Self {
            origin: section.origin,
            start: section.start,
            windows: std::mem::take(&mut section.windows),
            closer: section.closer,
            queued_since: std::mem::take(&mut section.queued_since),
            workers: config.workers().to_vec(),
            ..Self::default()
        };
        let strands = std::mem::take(&mut section.strands);
        let chunks = strands.iter().flat_map(|strand| &strand.nodes);
        graph.nodes.reserve(
            chunks.map(Vec::len).sum::<usize>() + strands.len() * (1 + graph.windows.len().min(64)),
        );
        graph.borders = vec![0; (graph.windows.len() + 1) * strands.len()];

        // A message that ran backwards leaves its sender at the time of the receipt.
        let mut departures = vec![Vec::new(); strands.len()];
        let arrivals = || strands.iter().flat_map(|strand| strand.arrivals.iter().flatten());
        for message in arrivals().filter(|message| message.skewed) {
            departures[message.sender as usize].push(message.sent);
        }
        let mut labels = Labels::default();
        for (lane, (strand, mut splits)) in strands.iter().zip(departures).enumerate() {
            splits.extend(graph.windows.iter().map(|window| window.end));
            splits.sort_unstable();
            graph.add_lane(lane, strand, &splits, &mut labels);
        }

        section.in_flight.sort_unstable_by_key(|m| (m.link(), m.sent));
        let leaving = section.in_flight.drain(..);
        let leaving = leaving.map(|m| Message::in_flight(m.activity, m.sender, m.receiver, m.sent));
        graph.messages.reserve(
            strands.iter().flat_map(|s| &s.arrivals).map(Vec::len).sum::<usize>() + leaving.len(),
        );
        graph.add_messages(arrivals().copied().chain(leaving), &mut labels);
        graph.charges = labels.charges;
        graph.finish(&mut section.totals.problems);
        graph
    }

    /// Copies a strand, with its work split at `splits` and nowhere else that it was cut.
    fn add_lane(&mut self, lane: usize, strand: &Strand, mut splits: &[u64], labels: &mut Labels) {
        let first = self.nodes.len();
        self.nodes.push(Node::plain(strand.start, flag::FIRST));
        labels.begin_lane(self.workers[lane]);
        let (mut previous, mut joins) = (strand.start, false);
        for node in strand.nodes.iter().flatten() {
            let label = labels.local(node);
            if joins && node.is_work() {
                self.nodes.pop();
            }
            while let Some((&split, rest)) = splits.split_first()
                && split < node.time
            {
                if node.is_work() && split > previous {
                    self.nodes.push(Node { label, ..node.first_part(split) });
                    previous = split;
                }
                splits = rest;
            }
            self.nodes.push(Node { label, ..*node });
            (previous, joins) =
                (node.time, node.is(flag::PARTIAL) && splits.first() != Some(&node.time));
        }

        self.add_stacks(first, &strand.stacks);

        let (mut next, mut border) = (first + 1, first);
        self.borders[lane] = first as u32;
        for (window, bounds) in self.windows.iter().enumerate() {
            while let Some(node) = self.nodes.get(next).filter(|node| node.time <= bounds.end) {
                border = if node.is_inside_idle_run() { border } else { next };
                next += 1;
            }
            self.borders[(window + 1) * self.workers.len() + lane] = border as u32;
        }
    }

    fn add_messages(&mut self, messages: impl Iterator<Item = Message>, labels: &mut Labels) {
        let (firsts, lasts) = (self.border(0).to_vec(), self.last_nodes().to_vec());
        // Each search starts at the previous hit on its lane, which is seldom far away.
        let (mut departures, mut arrivals) = (firsts.clone(), firsts.clone());
        let times: Vec<_> = self.nodes.iter().map(|node| node.time).collect();
        let find = |hints: &mut [u32], lane: u32, time: u64| {
            let (first, last) = (firsts[lane as usize], lasts[lane as usize]);
            let hint = &mut hints[lane as usize];
            *hint = first
                + gallop(&times[first as usize..=last as usize], (*hint - first) as usize, time)
                    as u32;
            (times[*hint as usize] == time).then_some(*hint)
        };
        for mut message in messages.filter(|message| message.arrival > self.start) {
            if message.arrival != u64::MAX {
                let Some(to) = find(&mut arrivals, message.receiver, message.arrival) else {
                    continue;
                };
                message.to = to;
            }
            if message.sent > self.start {
                let from = find(&mut departures, message.sender, message.sent);
                match from.filter(|&from| {
                    !message.skewed || !self.nodes[from as usize].is_inside_idle_run()
                }) {
                    Some(from) => message.from = from,
                    // Its sender was idle at the time that the skewed clock points to.
                    None => {
                        unblock(&mut self.nodes, &message);
                        continue;
                    }
                }
            }
            message.label = labels.message(&self.workers, &message);
            self.messages.push(message);
        }
    }

    fn finish(&mut self, problems: &mut Problems) {
        let broken = self.sort(problems);
        if !broken.is_empty() {
            broken.iter().for_each(|&index| unblock(&mut self.nodes, &self.messages[index]));
            let mut keep = (0..).map(|index| !broken.contains(&index));
            self.messages.retain(|_| keep.next() == Some(true));
        }
        self.first_arrival = vec![0; self.nodes.len() + 1];
        for message in self.messages.iter().filter(|message| message.to != LATER) {
            self.first_arrival[message.to as usize + 1] += 1;
        }
        let mut sum = 0;
        for first in &mut self.first_arrival {
            sum += *first;
            *first = sum;
        }
        debug_assert!(self.messages.iter().all(|m| (m.from == EARLIER) == (m.sent <= self.start)));
    }
}

/// A run whose waker cannot be an edge is plain waiting.
fn unblock(nodes: &mut [Node], message: &Message) {
    if message.wakes {
        nodes[message.to as usize].flags &= !(flag::BLOCKED | flag::WOKEN);
    }
}

/// The position of the first of `times` that is not before `time`, or else of the last.
#[inline]
fn gallop(times: &[u64], hint: usize, time: u64) -> usize {
    let (mut low, mut high, mut step) = (hint, hint, 2);
    while times[low] > time && low > 0 {
        (high, low, step) = (low, low.saturating_sub(step), step * 2);
    }
    while times[high] < time && high + 1 < times.len() {
        (low, high, step) = (high, (high + step).min(times.len() - 1), step * 2);
    }
    low + times[low..high].partition_point(|&other| other < time)
}
