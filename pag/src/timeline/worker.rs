//! One worker's timeline: which activity owns each edge, and which message ended each idle run.
//!
//! If `Join` runs from 2 to 5 ms inside `Iterate`, which runs from 0 to 9 ms, there are three
//! edges: `Iterate` up to 2 ms, `Join` up to 5 ms, and `Iterate` again.

use tautline_logformat::{ActivityType, Event, EventType};

use super::activity::Activity;
use crate::graph::{Message, Node, flag};
use crate::matching::activities::Mark;
use crate::matching::messages::crosses;
use crate::matching::open_activities::MatchedBatch;

/// How long after an idle run's end its waker may be logged.
const WAKER_DELAY: u64 = 1_000_000_000;

/// An idle run that has ended, and may yet turn out to have a waker.
struct EndedIdleRun {
    /// Its nodes are `nodes[first..=last]`.
    first: usize,
    last: usize,
    start: u64,
    end: u64,
    /// Where the receipts from its end onwards begin in `arrivals`.
    first_arrival: usize,
    holds_waiting: bool,
}

impl EndedIdleRun {
    /// `queued` says whether the worker takes its messages from bounded buffers.
    fn could_be_woken_by(&self, message: &Message, queued: bool) -> bool {
        let Some(since_send) = self.end.checked_sub(message.sent) else { return false };
        if message.activity == ActivityType::Capacity {
            return self.holds_waiting && message.sent > self.start;
        }
        (self.holds_waiting && !queued) || self.end - self.start >= since_send.div_ceil(2)
    }
}

/// The part of a timeline that no later record can change.
pub(crate) struct Settled {
    pub nodes: Vec<Node>,
    pub arrivals: Vec<Message>,
    /// Every arrival and all work up to this time has been handed out.
    pub through: Option<u64>,
}

pub(crate) struct Timeline {
    /// The open activities, outermost first. The first entry stands for the gaps between them.
    open: Vec<Activity>,
    latest_node: u64,
    last_record: Option<u64>,
    /// The first node and the start of the idle run in progress.
    idle_since: Option<(usize, u64)>,
    ended_run: Option<EndedIdleRun>,
    nodes: Vec<Node>,
    arrivals: Vec<Message>,
    through: Option<u64>,
    /// When the worker first freed a buffer, which shows that its messages wait in queues.
    pub queued_since: Option<u64>,
}

impl Default for Timeline {
    fn default() -> Self {
        Self {
            open: vec![Activity::gap(ActivityType::Waiting)],
            latest_node: 0,
            last_record: None,
            idle_since: Some((0, 0)),
            ended_run: None,
            nodes: Vec::new(),
            arrivals: Vec::new(),
            through: None,
            queued_since: None,
        }
    }
}

impl Timeline {
    pub fn extend(&mut self, matched: &MatchedBatch) {
        let (events, worker) = (&matched.batch.events, matched.batch.worker);
        let ends = matched.batch.next_epoch.is_none();
        self.nodes.reserve(events.len());
        self.arrivals.reserve(matched.receipts.len());
        let mut receipts = matched.receipts.iter();
        if let (None, Some(first)) = (self.last_record, events.first()) {
            self.close_edge(first.timestamp);
            self.open[0] = Activity::gap(ActivityType::Busy);
        }
        let (mut junction, mut first_arrival) = (false, self.arrivals.len());
        for (index, (event, &mark)) in events.iter().zip(&matched.marks).enumerate() {
            match event.event_type {
                EventType::Start => {
                    self.close_edge(event.timestamp);
                    let activity = Activity::new(event, mark, self.innermost());
                    self.open.push(activity);
                }
                EventType::End => self.end(event, mark),
                EventType::Sent | EventType::Received => {
                    self.innermost().count(event);
                    if crosses(event, worker) {
                        self.close_edge(event.timestamp);
                        junction = true;
                        if (event.activity_type, event.event_type)
                            == (ActivityType::Capacity, EventType::Sent)
                        {
                            self.queued_since.get_or_insert(event.timestamp);
                        }
                        if event.event_type == EventType::Received
                            && let Some(Some(message)) = receipts.next()
                        {
                            self.arrivals.extend_from_slice(std::slice::from_ref(message));
                        }
                    }
                }
            }
            // All the records of one instant make one node.
            match events.get(index + 1) {
                Some(next) if next.timestamp == event.timestamp => continue,
                None if ends => self.abandon(event.timestamp),
                _ => {}
            }
            self.instant(event.timestamp, junction, first_arrival);
            (junction, first_arrival) = (false, self.arrivals.len());
        }
        self.last_record = events.last().map(|event| event.timestamp).or(self.last_record);
        if ends && self.open.len() > 1 {
            // A live worker can be lost after its activity was handed out up to the last cut.
            let last_cut = self.through.unwrap_or(0);
            self.abandon(last_cut);
            self.instant(last_cut, false, first_arrival);
        }
        self.through = Some(matched.cut.through);
        if matched.cut.last {
            self.finish(matched.cut.through);
        }
    }

    /// Hands out the edges that are final. `earliest_send` is when the oldest message that is
    /// still on its way to this worker left, since it might yet be the waker of an idle run.
    pub fn settle(&mut self, earliest_send: u64) -> Settled {
        let now = self.through.unwrap_or(0);
        self.ended_run.take_if(|run| run.end < earliest_send || now - run.end >= WAKER_DELAY);
        let (mut nodes, mut arrivals) = (self.nodes.len(), self.arrivals.len());
        let mut through = self.through;
        if let Some(run) = &mut self.ended_run {
            (nodes, arrivals, through) = (run.first, run.first_arrival, Some(run.end - 1));
            (run.first, run.last, run.first_arrival) = (0, run.last - nodes, 0);
        } else if let Some((first, _)) = &mut self.idle_since {
            nodes = std::mem::take(first);
        } else if self.latest_node < now {
            let ns = now - self.latest_node;
            self.innermost().add_time(ns);
            let part = self.innermost().edge(now).first_part(now);
            self.nodes.push(part);
            (self.latest_node, nodes) = (now, nodes + 1);
        }
        let (later_nodes, later_arrivals) =
            (self.nodes.split_off(nodes), self.arrivals.split_off(arrivals));
        Settled {
            nodes: std::mem::replace(&mut self.nodes, later_nodes),
            arrivals: std::mem::replace(&mut self.arrivals, later_arrivals),
            through,
        }
    }

    /// The messages that were received but not handed out.
    pub fn held_messages(&self) -> &[Message] {
        &self.arrivals
    }

    #[inline]
    fn innermost(&mut self) -> &mut Activity {
        let top = self.open.len() - 1;
        &mut self.open[top]
    }

    /// Ends the edge in progress at `time`. The innermost activity has owned all of it.
    #[inline(always)]
    fn close_edge(&mut self, time: u64) {
        if self.latest_node < time {
            let top = self.open.len() - 1;
            self.open[top].add_time(time - self.latest_node);
            self.nodes.push(self.open[top].edge(time));
            self.open[top].clear_counts();
            self.latest_node = time;
        }
    }

    #[inline]
    fn end(&mut self, event: &Event, mark: Mark) {
        let Mark::Closes(depth) = mark else { return };
        let index = self.open.len() - 1 - usize::from(depth);
        self.open[index].count_length(event);
        if depth == 0 {
            self.close_edge(event.timestamp);
        }
        if self.open[index].has_counts()
            && let Some(node) = self.nodes.last_mut().filter(|node| node.time == event.timestamp)
        {
            self.open[index].hand_counts_to(node);
        }
        // `remove` would call `memmove` even for the innermost.
        if depth == 0 {
            if let [.., outer, ended] = &mut self.open[..] {
                outer.resume_after(ended);
            }
            self.open.truncate(index);
        } else {
            self.open.remove(index);
        }
    }

    fn abandon(&mut self, time: u64) {
        self.close_edge(time);
        self.open.truncate(1);
    }

    /// Closes the instant `time`. Its receipts are `arrivals[first_arrival..]`.
    #[inline(always)]
    fn instant(&mut self, time: u64, junction: bool, first_arrival: usize) {
        let idle = self.innermost().is_idle();
        if self.idle_since.is_some() && (junction || !idle) {
            self.end_idle_run(time, first_arrival);
        }
        if first_arrival < self.arrivals.len() && self.ended_run.is_some() {
            self.look_for_waker(time, first_arrival);
        }
        if idle {
            self.ended_run = None;
            self.idle_since.get_or_insert((self.nodes.len(), time));
        }
    }

    #[inline]
    fn end_idle_run(&mut self, end: u64, first_arrival: usize) {
        let Some((first, start)) = self.idle_since.take() else { return };
        let run = &mut self.nodes[first..];
        let holds_waiting = run.iter().any(|node| node.activity == ActivityType::Waiting);
        if let Some(node) = run.last_mut() {
            node.flags |= flag::ENDS_RUN;
            let last = self.nodes.len() - 1;
            self.ended_run =
                Some(EndedIdleRun { first, last, start, end, first_arrival, holds_waiting });
        }
    }

    fn look_for_waker(&mut self, time: u64, first_arrival: usize) {
        let Some(run) = self.ended_run.take_if(|run| time - run.end <= WAKER_DELAY) else {
            self.ended_run = None;
            return;
        };
        let queued = self.queued_since.is_some();
        let waker = (first_arrival..self.arrivals.len())
            .filter(|&index| run.could_be_woken_by(&self.arrivals[index], queued))
            .min_by_key(|&index| {
                (u64::MAX - self.arrivals[index].sent, self.arrivals[index].sender)
            });
        let Some(waker) = waker else {
            self.ended_run = Some(run);
            return;
        };
        self.arrivals[run.first_arrival..=waker].rotate_right(1);
        let waker = &mut self.arrivals[run.first_arrival];
        (waker.arrival, waker.wakes) = (run.end, true);
        self.nodes[run.last] = Node::blocked(run.end, flag::WOKEN);
        self.nodes.drain(run.first..run.last);
    }

    fn finish(&mut self, end: u64) {
        self.ended_run = None;
        let Some((first, start)) = self.idle_since.take() else { return };
        if self.last_record != Some(end) && start < end {
            self.nodes.truncate(first);
            self.nodes.push(Node::blocked(end, 0));
        } else if start < end {
            self.close_edge(end);
            let last = self.nodes.len() - 1;
            self.nodes[last].flags |= flag::ENDS_RUN;
        }
        self.latest_node = end;
    }
}
