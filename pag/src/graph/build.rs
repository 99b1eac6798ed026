//! Joining a section's lanes and messages into one graph.
//!
//! Work is split where a window ends, so work from 5 to 15 ms becomes two edges if a window ends at
//! 10 ms. Each message is then tied to the nodes that have the times of its send and its receipt.

use super::labels::Labels;
use super::{EARLIER, Graph, LATER, Message, Node, Span, flag};
use crate::Config;
use crate::problems::Problems;
use crate::sections::{LaneSection, Section};

impl Graph {
    /// Takes the windows, lanes and messages out of `section`, which must have a window.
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
        let lanes = std::mem::take(&mut section.lanes);
        let chunks = lanes.iter().flat_map(|part| &part.nodes);
        let nodes: usize = chunks.map(Vec::len).sum();
        let splits = nodes.min(lanes.len() * graph.windows.len());
        graph.nodes.reserve(nodes + splits + lanes.len());

        // A message that ran backwards leaves its sender at the time of the receipt.
        let mut departures = vec![Vec::new(); lanes.len()];
        let arrivals = || lanes.iter().flat_map(|part| part.arrivals.iter().flatten());
        for message in arrivals().filter(|message| message.skewed) {
            departures[message.sender as usize].push(message.sent);
        }
        let ends: Vec<_> = graph.windows.iter().map(|window| window.end).collect();
        let (mut labels, mut spans) = (Labels::default(), Vec::new());
        for (lane, (part, mut splits)) in lanes.iter().zip(departures).enumerate() {
            if !splits.is_empty() {
                splits.extend(&ends);
                splits.sort_unstable();
            }
            let splits = if splits.is_empty() { &ends } else { &splits };
            graph.add_lane(lane, part, splits, &mut labels);
            graph.find_spans(lane, &ends, &mut spans);
        }
        spans.sort_by_key(|&(window, _)| window);
        let first_span = |window| spans.partition_point(|span| span.0 < window) as u32;
        graph.first_span = (0..=ends.len()).map(first_span).collect();
        graph.spans = spans.into_iter().map(|(_, span)| span).collect();

        section.in_flight.sort_unstable_by_key(|m| (m.link(), m.sent));
        let leaving = section.in_flight.drain(..);
        let leaving = leaving.map(|m| Message::in_flight(m.activity, m.sender, m.receiver, m.sent));
        graph.messages.reserve(
            lanes.iter().flat_map(|s| &s.arrivals).map(Vec::len).sum::<usize>() + leaving.len(),
        );
        graph.add_messages(arrivals().copied().chain(leaving), &mut labels);
        graph.charges = labels.charges;
        graph.finish(&mut section.totals.problems);
        graph
    }

    /// Copies a lane's edges. Work is split at `splits`, and joined again wherever else a slice
    /// had cut it.
    #[inline(never)] // Inlined into its caller, this loop has too few registers.
    fn add_lane(
        &mut self,
        lane: usize,
        part: &LaneSection,
        mut splits: &[u64],
        labels: &mut Labels,
    ) {
        let first = self.nodes.len();
        self.nodes.push(Node::plain(part.start, flag::FIRST));
        labels.begin_lane(self.workers[lane]);
        let (mut previous, mut joins) = (part.start, false);
        for node in part.nodes.iter().flatten() {
            let label = labels.local(node);
            if joins && node.is_work() {
                self.nodes.pop();
            }
            if splits.first().is_some_and(|&split| split < node.time) {
                let (passed, rest) = splits.split_at(splits.partition_point(|&it| it < node.time));
                for &split in if node.is_work() { passed } else { &[] } {
                    if split > previous {
                        self.nodes.push(Node { label, ..node.first_part(split) });
                        previous = split;
                    }
                }
                splits = rest;
            }
            self.nodes.push(Node { label, ..*node });
            (previous, joins) =
                (node.time, node.is(flag::PARTIAL) && splits.first() != Some(&node.time));
        }

        self.add_stacks(first, &part.stacks);
        self.first_nodes.push(first as u32);
        self.last_nodes.push(self.nodes.len() as u32 - 1);
    }

    /// Divides the lane that was added last among the windows that end at `ends`. An idle run
    /// belongs to the window in which it ends.
    fn find_spans(&self, lane: usize, ends: &[u64], spans: &mut Vec<(usize, Span)>) {
        let can_end_span = |node: &usize| !self.nodes[*node].is_inside_idle_run();
        let mut before = self.first_nodes[lane] as usize;
        while let Some(next) = (before + 1..self.nodes.len()).find(can_end_span) {
            let window = ends.partition_point(|&end| end < self.nodes[next].time);
            let due = self.nodes[next..].partition_point(|node| node.time <= ends[window]);
            let last = (next..next + due).rfind(can_end_span).unwrap_or(next);
            spans.push((
                window,
                Span { lane: lane as u32, before: before as u32, last: last as u32 },
            ));
            before = last;
        }
    }

    fn add_messages(&mut self, messages: impl Iterator<Item = Message>, labels: &mut Labels) {
        let (firsts, lasts) = (self.first_nodes.clone(), self.last_nodes.clone());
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
