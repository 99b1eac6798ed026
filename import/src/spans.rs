//! A run as other engines describe it: spans on lanes, and links between them, in any order.
//!
//! The analysis blames a link for an idle stretch that ends where the link arrives. So an importer
//! adds a `Waiting` span only where it knows that the lane had nothing else to do, and leaves a gap
//! where the link may merely have sat in a queue.

use std::cmp::Reverse;
use std::io;

use tautline_logformat::fact::{self, Engine, Operator, Role};
use tautline_logformat::sample::Reading;
use tautline_logformat::{ActivityType, Event, EventType, Fact, Problem, ProblemKind, Sample};

use crate::builder::Builder;

/// How long the analysis lets a message take, unless the trace asks for more.
const DEFAULT_HORIZON: u64 = 60_000_000_000;

/// A lane and a time on it.
pub type Point = (usize, u64);

#[derive(Default)]
pub struct SpanTrace {
    pub engine: Engine,
    /// The lane at index `n` becomes worker `n`.
    pub lanes: Vec<Track>,
    pub operators: Vec<Operator>,
    /// In the order of their numbers.
    pub epochs: Vec<Epoch>,
    links: u64,
    longest_flight: u64,
    backwards: u64,
    most_backwards: u64,
}

#[derive(Default)]
pub struct Track {
    pub name: String,
    pub host: Option<String>,
    pub spans: Vec<Span>,
    /// When each epoch ends here, for a lane that runs behind the others.
    pub epoch_ends: Option<Vec<u64>>,
    /// Its ends of the links.
    messages: Vec<Event>,
}

/// Of spans with equal times, the one added later is the inner one.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: u64,
    pub end: u64,
    pub activity: ActivityType,
    pub operator: Option<u64>,
    pub length: Option<u64>,
}

impl Span {
    pub fn work(start: u64, end: u64, operator: u64) -> Self {
        let activity = ActivityType::Processing;
        Self { start, end: end.max(start), activity, operator: Some(operator), length: None }
    }

    pub fn waiting(start: u64, end: u64) -> Self {
        Self { activity: ActivityType::Waiting, operator: None, ..Self::work(start, end, 0) }
    }
}

pub struct Epoch {
    pub number: u64,
    pub name: String,
    /// Its latency counts from here.
    pub start: u64,
    /// Time after the last epoch's end still belongs to it.
    pub end: u64,
}

impl SpanTrace {
    /// `words` are the engine's for a worker, an operator and an epoch.
    pub fn new(name: &str, words: [&str; 3]) -> Self {
        let mut engine = Engine::new(name);
        [engine.worker, engine.operator, engine.epoch] = words.map(str::to_owned);
        Self { engine, ..Self::default() }
    }

    pub fn add_lane(&mut self, name: String, host: Option<String>) -> usize {
        self.lanes.push(Track { name, host, ..Track::default() });
        self.lanes.len() - 1
    }

    pub fn name(&mut self, id: u64, name: impl Into<String>, role: Role, parent: Option<u64>) {
        let mut operator = Operator::new(id, name);
        (operator.role, operator.parent) = (role, parent);
        self.operators.push(operator);
    }

    /// Names an operator whose id is its index among the operators, and returns that id.
    pub fn add_operator(
        &mut self,
        name: impl Into<String>,
        role: Role,
        parent: Option<u64>,
    ) -> u64 {
        let id = self.operators.len() as u64;
        self.name(id, name, role, parent);
        id
    }

    /// Says that `to` could not happen before `from`.
    pub fn link(&mut self, from: Point, to: Point) {
        if from.0 != to.0 {
            self.message(ActivityType::ControlMessage, from, to, None);
        }
    }

    /// Adds a message. One that arrives before it left is counted, and leaves on arrival.
    pub fn message(&mut self, kind: ActivityType, from: Point, to: Point, length: Option<u64>) {
        self.backwards += u64::from(from.1 > to.1);
        self.most_backwards = self.most_backwards.max(from.1.saturating_sub(to.1));
        self.longest_flight = self.longest_flight.max(to.1.saturating_sub(from.1));
        let ends = [
            (from.0, from.1.min(to.1), to.0, EventType::Sent),
            (to.0, to.1, from.0, EventType::Received),
        ];
        for (lane, time, peer, end) in ends {
            let event = Event::new(time, kind, end).with_remote_worker(peer as u64);
            let event = event.with_correlator_id(self.links).with_length(length);
            self.lanes[lane].messages.push(event);
        }
        self.links += 1;
    }

    pub fn write(mut self, builder: &mut Builder) -> io::Result<()> {
        let horizon = self.longest_flight.saturating_add(1);
        self.engine.horizon_ns = (horizon > DEFAULT_HORIZON).then_some(horizon);
        let clock = self.engine.name.clone();
        builder.fact(Fact::Engine(self.engine))?;
        self.operators.into_iter().try_for_each(|named| builder.fact(Fact::Operator(named)))?;
        for epoch in &self.epochs {
            builder.fact(Fact::Epoch(fact::Epoch::new(epoch.number, &epoch.name)))?;
            builder.sample(Sample::new(epoch.start, 0, Reading::InputEnded(epoch.number)))?;
        }
        let ends: Vec<u64> = self.epochs.iter().map(|epoch| epoch.end).collect();
        for (id, mut lane) in (0..).zip(self.lanes) {
            let mut worker = fact::Worker::new(id);
            (worker.name, worker.host) = (Some(std::mem::take(&mut lane.name)), lane.host.take());
            worker.clock = Some(clock.clone());
            builder.fact(Fact::Worker(worker))?;
            let own_ends = lane.epoch_ends.take();
            let (ends, mut current) = (own_ends.as_ref().unwrap_or(&ends), 0);
            for event in lane.into_events() {
                while current + 1 < ends.len() && event.timestamp > ends[current] {
                    current += 1;
                }
                let epoch = self.epochs.get(current).map_or(0, |epoch| epoch.number);
                builder.push(id, event.with_epoch(epoch))?;
            }
        }
        if self.backwards > 0 {
            let message = format!(
                "The trace's clocks disagree: a message arrives up to {:.1?} before it left. Each \
                 such message was given a flight of zero, so do not trust shorter waits.",
                std::time::Duration::from_nanos(self.most_backwards)
            );
            builder.problem(Problem::new(ProblemKind::ClockSkew, self.backwards, message));
        }
        Ok(())
    }
}

/// What comes first at one instant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    End(Reverse<usize>),
    Received(usize),
    Start(usize),
    Sent(usize),
    /// The end of a span of no length.
    InstantEnd(Reverse<usize>),
}

impl Track {
    /// Gives `visit` the operator, start and end of each stretch of work, in order. As in the
    /// analysis, time belongs to the open span that started last.
    pub fn each_stretch_of_work(&self, mut visit: impl FnMut(u64, u64, u64)) {
        let mut spans: Vec<&Span> = self.spans.iter().collect();
        spans.sort_by_key(|span| (span.start, Reverse(span.end)));
        let (mut open, mut now) = (Vec::<&Span>::new(), 0);
        for next in spans.into_iter().map(Some).chain([None]) {
            let until = next.map_or(u64::MAX, |span| span.start);
            while let Some(span) = open.last().filter(|_| now < until) {
                let end = span.end.min(until);
                let is_idle =
                    matches!(span.activity, ActivityType::Waiting | ActivityType::Spinning);
                if let Some(operator) = span.operator.filter(|_| end > now && !is_idle) {
                    visit(operator, now, end);
                }
                now = now.max(end);
                open.pop_if(|span| span.end <= until);
            }
            now = until;
            open.extend(next);
        }
    }

    fn into_events(mut self) -> impl Iterator<Item = Event> {
        self.spans.sort_by_key(|span| (span.start, Reverse(span.end)));
        let mut steps = Vec::with_capacity(2 * self.spans.len() + self.messages.len());
        steps.extend((self.spans.iter().zip(0..)).map(|(span, at)| (span.start, Step::Start(at))));
        steps.extend(self.spans.iter().zip(0..).map(|(span, at)| {
            let end = if span.end > span.start { Step::End } else { Step::InstantEnd };
            (span.end, end(Reverse(at)))
        }));
        steps.extend(self.messages.iter().zip(0..).map(|(message, at)| {
            let end =
                if message.event_type == EventType::Sent { Step::Sent } else { Step::Received };
            (message.timestamp, end(at))
        }));
        steps.sort();
        steps.into_iter().map(move |(time, step)| {
            let of_span = |at: usize, end| {
                Event::new(time, self.spans[at].activity, end)
                    .with_operator_id(self.spans[at].operator)
            };
            match step {
                Step::Start(at) => of_span(at, EventType::Start),
                Step::End(Reverse(at)) | Step::InstantEnd(Reverse(at)) => {
                    of_span(at, EventType::End).with_length(self.spans[at].length)
                }
                Step::Sent(at) | Step::Received(at) => self.messages[at],
            }
        })
    }
}
