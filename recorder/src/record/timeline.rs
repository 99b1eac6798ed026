//! A worker's records. Every nanosecond belongs to an activity, and time never runs backwards.

use tautline_logformat::ActivityType::{self, Processing, Spinning, Waiting};
use tautline_logformat::sample::Reading;

use super::dataflows::{Dataflows, InputEnded};
use super::interval::Class;
use super::meter::Meter;
use super::plan::{Plan, WorkerState};
use super::queue::{Entry, Queue};
use super::spans::Spans;
use crate::event::Round;
use crate::event::{Kind, LogEvent};

type Activity = (ActivityType, Option<u64>);

const IDLE: Activity = (Waiting, None);

pub struct Timeline {
    pub queue: Queue,
    worker: u16,
    has_peers: bool,
    /// No later record is earlier than this.
    now: u64,
    state: WorkerState,
    /// The activations that are open, outermost first.
    open: Vec<u64>,
    /// The open activity between steps.
    between: Option<Activity>,
    spans: Spans,
    /// When the round's step began, once it has.
    step_start: Option<u64>,
    /// A dataflow whose activation is over. Its end waits until the round has been handled, so that
    /// the cost of recording is not taken for the program's own code.
    stopped: Option<u64>,
}

impl Timeline {
    pub fn new(worker: u16, has_peers: bool, now: u64) -> Self {
        let (mut queue, spans) = (Queue::default(), Spans::default());
        queue.facts(spans.facts());
        let mut timeline = Self {
            queue,
            worker,
            has_peers,
            now,
            state: WorkerState::default(),
            open: Vec::new(),
            between: None,
            spans,
            step_start: None,
            stopped: None,
        };
        // Timely often starts one process a second after another, whose messages queue meanwhile.
        timeline.wake_unaided(now + 2);
        timeline
    }

    pub fn now(&self) -> u64 {
        self.now
    }

    /// Whether the program's own code is running, or an operator of a dataflow's outermost scope.
    #[inline]
    pub fn is_outside_loops(&self) -> bool {
        self.open.len() <= 2
    }

    pub fn is_parked(&self) -> bool {
        self.state.parked
    }

    /// A time that no later record precedes. Only of a parked worker is it known that nothing sits
    /// in timely's buffers, since a round follows as soon as it wakes.
    pub fn promise(&mut self, now: u64) -> u64 {
        if self.state.parked {
            self.advance(now);
        }
        self.now
    }

    #[inline]
    pub fn plan(&self, round: &Round, meter: &mut Meter, dataflows: &Dataflows) -> Plan {
        Plan::new(round, (self.now, self.worker, self.state), meter, dataflows)
    }

    #[inline]
    pub fn begin(&mut self, plan: &Plan) {
        self.step_start = self.state.stepping.then_some(self.now);
        match plan.class {
            Class::Idle => self.switch(Some(IDLE)),
            Class::Negligible => {}
            Class::Unsure => self.switch(Some((Spinning, Some(self.spans.innermost())))),
            Class::Driver => self.drive(plan),
        }
    }

    #[inline]
    pub fn event(&mut self, event: &LogEvent, plan: &Plan) {
        match event.kind {
            Kind::Start(operator) if plan.works => {
                if !self.open.is_empty() {
                    self.advance(event.time);
                } else if self.step_start.is_none() {
                    if plan.class != Class::Negligible {
                        self.advance(plan.step_start);
                    }
                    self.step_start = Some(self.now);
                    self.switch(None);
                } else {
                    self.end_dataflow(event.time);
                }
                self.open.push(operator);
                self.activity(true, (Processing, Some(operator)));
            }
            Kind::Stop(operator) if self.open.iter().rev().any(|&open| open == operator) => {
                self.advance(event.time);
                // Two loggers' events can swap places where a coarse clock gives them one time.
                while let Some(inner) = self.open.pop().filter(|&open| open != operator) {
                    self.activity(false, (Processing, Some(inner)));
                }
                if self.open.is_empty() {
                    self.stopped = Some(operator);
                } else {
                    self.activity(false, (Processing, Some(operator)));
                }
            }
            Kind::Data { send, channel, remote, seq_no, length } => {
                let time = self.advance(event.time);
                self.queue.entries.push(Entry::Data {
                    time,
                    send,
                    channel,
                    remote,
                    seq_no,
                    length,
                });
                self.go_on_driving(plan);
            }
            Kind::Progress { send, channel, source, seq_no, .. }
                if self.has_peers && (send || source != self.worker) =>
            {
                let time = self.advance(event.time);
                self.queue.entries.push(Entry::Progress { time, send, channel, source, seq_no });
            }
            Kind::Start(_) | Kind::Stop(_) | Kind::Progress { .. } | Kind::NewFrontier(_) => {}
            _ => {
                self.follow_spans(event);
                if self.step_start.is_none() && plan.class == Class::Driver {
                    self.advance(event.time.min(plan.step_start));
                    self.drive(plan);
                }
            }
        }
    }

    #[inline]
    pub fn end(&mut self, round: &Round, plan: &Plan, clock: impl FnOnce() -> u64) {
        if self.stopped.is_some() {
            // What is left of a step that comes in parts may be empty, and must not read as idle.
            if round.whole {
                self.end_dataflow(clock());
            }
        } else if !plan.works
            && plan.state.idle
            && (plan.state.parked || plan.step_start < round.end)
        {
            self.advance(plan.step_start);
            self.switch(Some(IDLE));
        }
        self.advance(round.end);
        let stepping = !self.open.is_empty() || self.stopped.is_some();
        self.state = WorkerState { stepping, ..plan.state };
    }

    /// Keeps up with a round that nobody reads.
    pub fn skip(&mut self, round: &Round) {
        round.events.iter().for_each(|event| self.follow_spans(event));
        let parked = matches!(round.events.last(), Some(LogEvent { kind: Kind::Park, .. }));
        self.state = WorkerState { idle: parked, parked, ..WorkerState::default() };
        self.between = parked.then_some(IDLE);
        (self.step_start, self.stopped) = (None, None);
        self.open.clear();
        self.advance(round.end);
    }

    /// Notes the end of an epoch's input. Through a handle, that was before the step began.
    pub fn input_ended(&mut self, ended: InputEnded, records: u64) {
        let InputEnded { epoch, seen_at, by_source_at } = ended;
        let time = by_source_at.max(self.step_start).unwrap_or(seen_at.max(self.now));
        let entries = &mut self.queue.entries;
        let is_earlier = |entry: &Entry| entry.record_time().is_some_and(|other| other <= time);
        let index = entries.iter().rposition(is_earlier).map_or(0, |index| index + 1);
        entries.insert(index, Entry::InputEnded { time, epoch, records });
    }

    /// Starts again what is open, for a reader that has missed the records so far.
    pub fn restate(&mut self, now: u64) {
        self.queue.facts(self.spans.facts());
        self.queue.restate_epoch();
        let time = self.promise(now);
        self.queue.sample(time, Reading::Resumed);
        for activity in self.open_activities() {
            self.activity(true, activity);
        }
    }

    pub fn close_all(&mut self) {
        for activity in self.open_activities().into_iter().rev() {
            self.activity(false, activity);
        }
        self.open.clear();
        (self.between, self.stopped) = (None, None);
        self.state = WorkerState::default();
    }

    fn open_activities(&self) -> Vec<Activity> {
        let operators = self.stopped.iter().chain(&self.open);
        let activations = operators.map(|&operator| (Processing, Some(operator)));
        self.between.into_iter().chain(activations).collect()
    }

    fn follow_spans(&mut self, event: &LogEvent) {
        match event.kind {
            Kind::Enter(name) => {
                if let Some(new) = self.spans.enter(name) {
                    self.queue.facts([new].into());
                }
            }
            Kind::Leave(name) => self.spans.leave(name),
            _ => {}
        }
    }

    #[inline]
    fn go_on_driving(&mut self, plan: &Plan) {
        if self.step_start.is_none() && plan.class == Class::Driver {
            self.drive(plan);
        }
    }

    /// Logs the program's own code from now on, after its sleep if that begins here.
    fn drive(&mut self, plan: &Plan) {
        let operator = Some(self.spans.innermost());
        if plan.sleep.start == self.now && !plan.sleep.is_empty() {
            self.switch(Some((Waiting, operator)));
            self.wake_unaided(plan.sleep.end);
        }
        self.switch(Some((Processing, operator)));
    }

    /// Ends a wait that the outside world ended at `time`, not a message that came meanwhile.
    ///
    /// The search for a waker stops where the worker is next idle. So one nanosecond of work and
    /// one of spinning keep such a message from being blamed.
    fn wake_unaided(&mut self, time: u64) {
        let operator = Some(self.spans.innermost());
        for (early, activity) in [(2, Processing), (1, Spinning), (0, Processing)] {
            self.advance(time - early);
            self.switch(Some((activity, operator)));
        }
    }

    fn end_dataflow(&mut self, time: u64) {
        self.advance(time);
        if let Some(dataflow) = self.stopped.take() {
            self.activity(false, (Processing, Some(dataflow)));
        }
    }

    #[inline]
    fn switch(&mut self, next: Option<Activity>) {
        if self.between != next {
            if let Some(previous) = std::mem::replace(&mut self.between, next) {
                self.activity(false, previous);
            }
            if let Some(next) = next {
                self.activity(true, next);
            }
        }
    }

    #[inline]
    fn activity(&mut self, start: bool, (activity, operator): Activity) {
        self.queue.entries.push(Entry::Activity { time: self.now, start, activity, operator });
    }

    #[inline]
    fn advance(&mut self, time: u64) -> u64 {
        self.now = self.now.max(time);
        self.now
    }
}
