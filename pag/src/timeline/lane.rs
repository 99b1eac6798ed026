//! One worker's timeline: which activity owns each edge, and which message ended each idle run.

use tautline_logformat::{ActivityType, Event, EventType};

use crate::graph::{Message, Node, flag};
use crate::matching::activities::{Mark, remove_below_top};
use crate::matching::messages::crosses;
use crate::matching::open_activities::MatchedRun;

/// How long after an idle run's end its waker may be logged.
const WAKER_DELAY: u64 = 1_000_000_000;

/// An open activity.
#[derive(Clone, Copy)]
struct Activity {
    /// Tells it from every other activity of the worker. Zero is a gap.
    serial: u64,
    /// What its next edge will say, apart from the time.
    node: Node,
    /// Data records that its messages have brought so far.
    received: u64,
}

impl Activity {
    fn idle(activity: ActivityType, serial: u64) -> Self {
        Self { serial, node: Node::new(activity, None, flag::IDLE, 0), received: 0 }
    }
}

/// An idle run that has ended, and may yet turn out to have a waker.
struct Ended {
    /// Its nodes are `nodes[first..=last]`.
    first: usize,
    last: usize,
    start: u64,
    end: u64,
    /// Where the receipts from its end onwards begin in `arrivals`.
    first_arrival: usize,
    holds_waiting: bool,
}

impl Ended {
    fn could_be_woken_by(&self, message: &Message) -> bool {
        let Some(since_send) = self.end.checked_sub(message.sent) else { return false };
        self.holds_waiting || self.end - self.start >= since_send.div_ceil(2)
    }
}

/// What of a timeline is final.
pub(crate) struct Settled {
    pub nodes: Vec<Node>,
    pub arrivals: Vec<Message>,
    /// Every arrival and all work up to this time has been handed out.
    pub through: Option<u64>,
}

pub(crate) struct Lane {
    /// Outermost first, on top of a gap that never ends.
    open: Vec<Activity>,
    started: u64,
    /// The activity that owns the edge from the latest node onwards, and its place in `open`.
    owner: Activity,
    owner_depth: usize,
    latest_node: u64,
    last_record: Option<u64>,
    /// The first node and the start of the idle run in progress.
    idle_since: Option<(usize, u64)>,
    ended_run: Option<Ended>,
    nodes: Vec<Node>,
    arrivals: Vec<Message>,
    through: Option<u64>,
}

impl Default for Lane {
    fn default() -> Self {
        Self {
            open: vec![Activity::idle(ActivityType::Busy, 0)],
            started: 1,
            owner: Activity::idle(ActivityType::Waiting, 1),
            owner_depth: usize::MAX,
            latest_node: 0,
            last_record: None,
            idle_since: Some((0, 0)),
            ended_run: None,
            nodes: Vec::new(),
            arrivals: Vec::new(),
            through: None,
        }
    }
}

impl Lane {
    pub fn extend(&mut self, matched: &MatchedRun) {
        let (events, worker) = (&matched.run.events, matched.run.worker);
        let ends = matched.run.next_epoch.is_none();
        self.nodes.reserve(events.len());
        self.arrivals.reserve(matched.receipts.len());
        let mut receipts = matched.receipts.iter();
        let (mut junction, mut first_arrival) = (false, self.arrivals.len());
        for (index, (event, &mark)) in events.iter().zip(&matched.marks).enumerate() {
            match event.event_type {
                EventType::Start => self.start(event, mark),
                EventType::End => self.end(event, mark),
                EventType::Sent | EventType::Received => {
                    self.count(event);
                    if crosses(event, worker) {
                        junction = true;
                        if event.event_type == EventType::Received {
                            self.arrivals.extend(receipts.next().copied().flatten());
                        }
                    }
                }
            }
            // All the records of one instant make one node.
            match events.get(index + 1) {
                Some(next) if next.timestamp == event.timestamp => continue,
                None if ends => self.abandon(),
                _ => {}
            }
            self.instant(event.timestamp, junction, first_arrival);
            (junction, first_arrival) = (false, self.arrivals.len());
        }
        self.last_record = events.last().map(|event| event.timestamp).or(self.last_record);
        if ends && self.open.len() > 1 {
            // A live worker can be lost after its activity was handed out up to the last cut.
            self.abandon();
            self.instant(self.through.unwrap_or(0), false, first_arrival);
        }
        self.through = Some(matched.cut.through);
        if matched.cut.last {
            self.finish(matched.cut.through);
        }
    }

    /// Hands out what is final. `earliest_send` is that of the messages on their way here.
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
            self.nodes.push(self.owner.node.first_part(now));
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

    #[inline]
    fn start(&mut self, event: &Event, mark: Mark) {
        let operator = event.operator_id();
        let (activity, flags) =
            match if let Mark::Resolved(to) = mark { to } else { event.activity_type } {
                ActivityType::Spinning if operator.is_none() => (ActivityType::Waiting, flag::IDLE),
                idle @ (ActivityType::Spinning | ActivityType::Waiting) => (idle, flag::IDLE),
                work => (work, 0),
            };
        let mut node = Node::new(activity, operator, flags | flag::BEGINS, event.timestamp);
        let outer = &self.innermost().node;
        if operator.is_some() && outer.operator() == operator {
            // An operator's serialization is part of its activation, not another one.
            (node.began, node.flags) = (outer.began, node.flags & !flag::BEGINS);
        }
        self.started += 1;
        self.open.push(Activity { serial: self.started, node, received: 0 });
    }

    #[inline]
    fn end(&mut self, event: &Event, mark: Mark) {
        let Mark::Closes(depth) = mark else { return };
        let mut ended = remove_below_top(&mut self.open, depth.into());
        ended.node.add_records(event.length().unwrap_or(0).saturating_sub(ended.received), 0);
        if ended.serial == self.owner.serial || ended.node.operator() == self.owner.node.operator()
        {
            self.owner.node.take_counts(&mut ended.node);
        }
        if depth > 0 && self.open.len() - usize::from(depth) < self.owner_depth {
            self.owner_depth -= 1;
        }
    }

    #[inline]
    fn count(&mut self, event: &Event) {
        if event.activity_type == ActivityType::DataMessage {
            let (length, innermost) = (event.length().unwrap_or(0), self.innermost());
            if event.event_type == EventType::Sent {
                innermost.node.add_records(0, length);
            } else {
                innermost.node.add_records(length, 0);
                innermost.received = innermost.received.saturating_add(length);
            }
        }
    }

    fn abandon(&mut self) {
        self.open.truncate(1);
    }

    /// Closes the instant `time`. Its receipts are `arrivals[first_arrival..]`.
    #[inline]
    fn instant(&mut self, time: u64, junction: bool, first_arrival: usize) {
        let next = self.open.len() - 1;
        if !junction && self.open[next].serial == self.owner.serial {
            return;
        }
        if let Some(open) = self.open.get_mut(self.owner_depth)
            && open.serial == self.owner.serial
        {
            self.owner.node.take_counts(&mut open.node);
        }
        if self.latest_node < time {
            self.nodes.push(Node { time, ..self.owner.node });
            self.latest_node = time;
        }
        (self.owner, self.owner_depth) = (self.open[next], next);
        self.owner.node = self.owner.node.without_counts();
        let idle = self.owner.node.is(flag::IDLE);
        if junction || !idle {
            self.end_idle_run(time, first_arrival);
        }
        if self.ended_run.is_some() {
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
            self.ended_run = Some(Ended { first, last, start, end, first_arrival, holds_waiting });
        }
    }

    fn look_for_waker(&mut self, time: u64, first_arrival: usize) {
        let Some(run) = self.ended_run.take_if(|run| time - run.end <= WAKER_DELAY) else {
            self.ended_run = None;
            return;
        };
        let waker = (first_arrival..self.arrivals.len())
            .filter(|&index| run.could_be_woken_by(&self.arrivals[index]))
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
            self.nodes
                .extend((self.latest_node < end).then_some(Node { time: end, ..self.owner.node }));
            let last = self.nodes.len() - 1;
            self.nodes[last].flags |= flag::ENDS_RUN;
        }
        self.latest_node = end;
    }
}
