//! The program activity graph of one section, in arrays.
//!
//! The lanes' nodes lie one lane after another. A lane's first node only marks where it starts;
//! every other node also describes the local edge that ends at it.
//!
//! A *lane* is a worker's position among the run's workers. Two lanes with three nodes each look
//! like this, where the message leaves node 1 and arrives at node 4:
//!
//! ```text
//! lane 0:  0 ──Map── 1 ──Map── 2
//!                     ╲
//! lane 1:  3 ┄blocked┄ 4 ──Join── 5
//! ```

mod build;
mod edges;
mod labels;
mod node;
mod order;
mod stacks;

use std::ops::Range;

pub use edges::{Edge, Place};
pub(crate) use node::{EARLIER, LATER, Message, Node, flag};
use serde::{Deserialize, Serialize};
pub(crate) use stacks::StackSample;
use tautline_logformat::ActivityType;

use crate::Charge;
use crate::sections::Bounds;

/// The program activity graph of some consecutive windows.
///
/// It can be serialized to spill it to disk, in a form that only the same build can read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Graph {
    /// Where the analysed part of the run starts.
    pub(crate) origin: u64,
    pub(crate) start: u64,
    pub(crate) windows: Vec<Bounds>,
    /// The lane on which the run's path begins, if the run ends here.
    pub(crate) closer: Option<u32>,
    pub(crate) workers: Vec<u64>,
    /// What the nodes' and messages' labels stand for.
    pub(crate) charges: Vec<Charge>,
    pub(crate) nodes: Vec<Node>,
    /// In the order of the nodes that they arrive at, each node's waker first. Those that arrive
    /// after the section come last.
    pub(crate) messages: Vec<Message>,
    /// For each node and one more, where its arrivals begin in `messages`.
    pub(crate) first_arrival: Vec<u32>,
    /// For each lane, the node that marks its start.
    pub(crate) first_nodes: Vec<u32>,
    /// For each lane, its last node.
    pub(crate) last_nodes: Vec<u32>,
    /// In the order of window and lane. A lane has no span in a window in which no edge of it ends.
    spans: Vec<Span>,
    /// For each window and one more, where its spans begin in `spans`.
    first_span: Vec<u32>,
    /// Stretches of nodes, window by window, each after all that it depends on.
    pub(crate) order: Vec<Range<u32>>,
    /// For each window and one more, where its stretches begin in `order`.
    pub(crate) first_stretch: Vec<u32>,
    /// Each node's and then each message's participation, if the graph is handed out.
    pub(crate) participation: Vec<f32>,
    stacks: stacks::Stacks,
    /// For each lane, when it first freed a buffer. Empty if no lane has.
    queued_since: Vec<u64>,
}

/// The edges of one lane that end in one window.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Span {
    pub lane: u32,
    /// The node at which the first of the edges starts.
    pub before: u32,
    /// The node at which the last of the edges ends.
    pub last: u32,
}

impl Span {
    /// The nodes at which the edges end.
    #[inline]
    pub fn nodes(&self) -> Range<u32> {
        self.before + 1..self.last + 1
    }
}

/// Where a walk begins.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Beginning {
    /// At the closing record.
    Record(u32),
    /// At the latest work, since the closing record explains nothing.
    Work(u32),
}

impl Beginning {
    pub fn node(self) -> u32 {
        let (Self::Record(node) | Self::Work(node)) = self;
        node
    }
}

impl Graph {
    /// Where its first window starts, in nanoseconds from the start of the run.
    pub fn start_ns(&self) -> u64 {
        self.start
    }

    /// Where its last window ends.
    pub fn end_ns(&self) -> u64 {
        self.windows.last().map_or(self.start, |window| window.end)
    }

    pub(crate) fn window_start(&self, window: usize) -> u64 {
        window.checked_sub(1).map_or(self.start, |previous| self.windows[previous].end)
    }

    /// A span for each lane that has edges in `window`, in the order of the lanes.
    #[inline]
    pub(crate) fn spans(&self, window: usize) -> &[Span] {
        &self.spans[self.first_span[window] as usize..self.first_span[window + 1] as usize]
    }

    /// The lane that `node` lies on.
    pub(crate) fn lane(&self, node: u32) -> u32 {
        self.first_nodes.partition_point(|&first| first <= node) as u32 - 1
    }

    #[inline]
    pub(crate) fn node(&self, node: u32) -> &Node {
        &self.nodes[node as usize]
    }

    /// The positions in `messages` of those that arrive at `nodes`.
    #[inline]
    pub(crate) fn arrivals(&self, nodes: Range<u32>) -> Range<usize> {
        let first = |node: u32| self.first_arrival[node as usize] as usize;
        first(nodes.start)..first(nodes.end)
    }

    /// The position in `messages` of the waker that ends at `node`.
    #[inline]
    pub(crate) fn waker(&self, node: u32) -> Option<usize> {
        self.node(node).is(flag::WOKEN).then(|| self.first_arrival[node as usize] as usize)
    }

    /// When the wait that `waker` ends began, within the analysed part of the run.
    pub(crate) fn wait_start(&self, waker: &Message) -> Option<u64> {
        (waker.to != LATER).then(|| self.node(waker.to - 1).time.max(self.origin))
    }

    /// Whether any worker has freed a buffer so far.
    pub(crate) fn has_queues(&self) -> bool {
        !self.queued_since.is_empty()
    }

    /// Whether messages of this kind to `receiver` wait in a queue at `time`.
    #[inline]
    pub(crate) fn is_queue(&self, activity: ActivityType, receiver: u32, time: u64) -> bool {
        let since = self.queued_since.get(receiver as usize);
        since.is_some_and(|&since| activity == ActivityType::Capacity || since <= time)
    }

    /// Whether `message` only sat in a queue until it arrived, and so had no flight.
    #[inline]
    pub(crate) fn sat_in_queue(&self, message: &Message) -> bool {
        self.is_queue(message.activity, message.receiver, message.arrival) && !message.wakes
    }

    /// The positions in `messages` of those that arrive after the section.
    pub(crate) fn leaving(&self) -> Range<usize> {
        self.first_arrival[self.nodes.len()] as usize..self.messages.len()
    }

    pub(crate) fn stretches(&self, window: usize) -> &[Range<u32>] {
        &self.order[self.first_stretch[window] as usize..self.first_stretch[window + 1] as usize]
    }

    /// Where the walk from the end of `windows` begins, or `None` if nobody worked in them.
    pub(crate) fn beginning(
        &self,
        windows: Range<usize>,
        closer: Option<u32>,
    ) -> Option<Beginning> {
        let end = self.windows[windows.end - 1].end;
        let spans = self.spans(windows.end - 1);
        let span = closer.and_then(|lane| spans.binary_search_by_key(&lane, |it| it.lane).ok());
        let record = span.map(|span| spans[span].last).filter(|&node| {
            let node = self.node(node);
            node.time == end && (node.is_work() || node.is(flag::WOKEN))
        });
        record.map(Beginning::Record).or_else(|| self.latest_work(windows).map(Beginning::Work))
    }

    /// The node at which the latest work in `windows` ends. On a tie, the lowest worker's.
    pub(crate) fn latest_work(&self, windows: Range<usize>) -> Option<u32> {
        windows.rev().find_map(|window| {
            let last_work = |span: &Span| span.nodes().rfind(|&node| self.node(node).is_work());
            let candidates = self.spans(window).iter().filter_map(last_work);
            candidates.min_by_key(|&node| u64::MAX - self.node(node).time)
        })
    }
}
