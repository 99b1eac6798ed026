//! Critical participation: the share of a window's start-to-end paths that cross each edge.
//!
//! A forward sweep counts the paths into each node and a backward sweep those out of it. Their
//! product is the number through an edge.
//!
//! For example, if 2 paths lead to an edge, 3 lead on from it and the window has 12, then half of
//! the paths cross it. If the edge lasts a fifth of the window, its participation is 0.1.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::count::{Count, Total};
use crate::graph::{EARLIER, Graph, LATER, Message, Place, flag};

/// Works through the windows of one graph, in order.
pub(super) struct Participation<'a> {
    graph: &'a Graph,
    into: Vec<Count>,
    out_of: Vec<Count>,
    /// The messages that are still in flight at the end of the window in which they left. Each
    /// entry is that window and the message's position, and the last window comes first.
    outlasting: Vec<(usize, usize)>,
    in_flight: InFlight,
}

/// How many messages have left in an earlier window and not arrived, by link and label. Labels
/// differ with the cuts, so the link comes first and floats are always added in the same order.
#[derive(Default)]
struct InFlight(BTreeMap<(u64, u32), u64>);

impl InFlight {
    /// The label and the count of each link that is no queue in the window that ends at `end`.
    fn flying(&self, graph: &Graph, end: u64) -> impl Iterator<Item = (u32, u64)> {
        self.0.iter().filter_map(move |(&(link, label), &count)| {
            let activity = graph.charges[label as usize].activity();
            (!graph.is_queue(activity, Message::receiver_of(link), end)).then_some((label, count))
        })
    }

    fn depart(&mut self, message: &Message) {
        *self.0.entry((message.link(), message.label)).or_default() += 1;
    }

    fn land(&mut self, message: &Message) {
        if let Entry::Occupied(mut count) = self.0.entry((message.link(), message.label)) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
    }
}

impl<'a> Participation<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let (mut outlasting, mut in_flight) = (Vec::new(), InFlight::default());
        let window_of = |time: u64| graph.windows.partition_point(|window| window.end < time);
        let mut window = 0;
        for (index, message) in graph.messages.iter().enumerate() {
            if message.from == EARLIER {
                in_flight.depart(message);
                continue;
            }
            if message.sent <= graph.window_start(window)
                || message.sent > graph.windows[window].end
            {
                window = window_of(message.sent);
            }
            if message.to == LATER || message.arrival > graph.windows[window].end {
                outlasting.push((window, index));
            }
        }
        outlasting.sort_unstable_by_key(|&(window, index)| {
            Reverse((window, graph.messages[index].link(), graph.messages[index].sent))
        });
        let counts = vec![Count::ZERO; graph.nodes.len()];
        Self { graph, into: counts.clone(), out_of: counts, outlasting, in_flight }
    }

    /// Calls `add` with the label, the place if it ends here, and the participation of each edge.
    /// Returns `false`, without calling it, if no path spans the window.
    pub fn window(&mut self, window: usize, mut add: impl FnMut(u32, Option<Place>, f64)) -> bool {
        let graph = self.graph;
        let (start, end) = (graph.window_start(window), graph.windows[window].end);
        let leaving =
            self.outlasting.iter().rev().take_while(|message| message.0 == window).count();
        let leaving = self.outlasting.split_off(self.outlasting.len() - leaving);
        let leaving = || leaving.iter().rev().map(|&(_, index)| &graph.messages[index]);
        // A message in a queue counts only as a waker, which is known only where it arrives.
        let flying =
            || leaving().filter(|m| m.sent < end && !graph.is_queue(m.activity, m.receiver, end));

        self.count_into(window, start, end);
        let mut paths = Count::new(self.in_flight.flying(graph, end).map(|(_, count)| count).sum());
        let lasts = graph.spans(window).iter().map(|span| span.last);
        for last in lasts.filter(|&last| graph.node(last).time == end) {
            paths += self.into[last as usize];
            self.out_of[last as usize] = Count::ONE;
        }
        for message in flying() {
            paths += self.into[message.from as usize];
            self.out_of[message.from as usize] += Count::ONE;
        }

        if !paths.is_zero() {
            let (total, per_ns) = (Total::new(paths), 1.0 / (end - start) as f64);
            self.count_out(window, start, end, |label, place, before, after, ns| {
                add(label, Some(place), total.share(before, after) * ns as f64 * per_ns);
            });
            for message in flying() {
                let share = total.share(self.into[message.from as usize], Count::ONE);
                add(message.label, None, share * (end - message.sent) as f64 * per_ns);
            }
            for (label, count) in self.in_flight.flying(graph, end) {
                add(label, None, total.share(Count::new(count), Count::ONE));
            }
        }
        leaving().for_each(|message| self.in_flight.depart(message));
        !paths.is_zero()
    }

    fn count_into(&mut self, window: usize, start: u64, end: u64) {
        let graph = self.graph;
        let into = &mut self.into[..];
        graph.spans(window).iter().for_each(|span| into[span.before as usize] = Count::ONE);
        for stretch in graph.stretches(window) {
            let mut paths = into[stretch.start as usize - 1];
            for index in stretch.clone() {
                if graph.node(index).is(flag::BLOCKED) {
                    paths = Count::ZERO;
                }
                for message in &graph.messages[graph.arrivals(index..index + 1)] {
                    if message.sent <= start {
                        self.in_flight.land(message);
                    }
                    if graph.sat_in_queue(message) {
                        continue;
                    } else if message.sent <= start {
                        paths += Count::ONE;
                    } else if message.sent < end {
                        paths += into[message.from as usize];
                    }
                }
                into[index as usize] = paths;
            }
        }
    }

    /// Calls `edge` with each edge's paths before and after it, and its time within the window.
    fn count_out(
        &mut self,
        window: usize,
        start: u64,
        end: u64,
        mut edge: impl FnMut(u32, Place, Count, Count, u64),
    ) {
        let graph = self.graph;
        let (into, out_of) = (&self.into[..], &mut self.out_of[..]);
        for stretch in graph.stretches(window).iter().rev() {
            // These are the paths that leave a node by its local edge.
            let mut onwards = Count::ZERO;
            for index in stretch.clone().rev() {
                let (node, mut after) = (graph.node(index), std::mem::take(&mut onwards));
                if !out_of[index as usize].is_zero() {
                    after += out_of[index as usize];
                }
                if after.is_zero() || node.time <= start {
                    continue;
                }
                for position in graph.arrivals(index..index + 1) {
                    let message = &graph.messages[position];
                    let before = if graph.sat_in_queue(message) {
                        continue;
                    } else if message.sent <= start {
                        Count::ONE
                    } else if message.sent < end {
                        out_of[message.from as usize] += after;
                        into[message.from as usize]
                    } else {
                        continue;
                    };
                    let ns = node.time - message.sent.max(start);
                    edge(message.label, graph.message_place(position), before, after, ns);
                }
                if !node.is(flag::BLOCKED) {
                    let previous = index as usize - 1;
                    onwards = after;
                    let ns = node.time - graph.nodes[previous].time.max(start);
                    edge(node.label, Place(index as usize), into[previous], after, ns);
                }
            }
            out_of[stretch.start as usize - 1] += onwards;
        }
    }
}
