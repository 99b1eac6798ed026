//! Gathers the loggers' events into rounds.
//!
//! Only when every logger has been flushed is a step known in full, and their events can be merged
//! by time. That is a **round**. One also ends at a park, and in the middle of a very long step.

use std::time::Duration;

use tautline_logformat::code::Code;
use tautline_logformat::{Fact, Problem, ProblemKind};

use super::calls::Calls;
use super::coverage::Coverage;
use super::parts::{LoggedChannel, LoggedOperator, Parts};
use super::pointstamps::Pointstamps;
use crate::clock::{CLOCK, nanos};
use crate::event::{Kind, LogEvent, Port, Round, TraceChange};
use crate::lines::Unwinder;
use crate::output::Output;
use crate::shape::Shape;

/// With this many events waiting, they are handed over without waiting for the step's end.
const CROWD: usize = 4096;
/// The same for a step that has lasted this long, so that a live analysis sees it.
const PATIENCE_NS: u64 = 20_000_000;

/// An event of timely's main logger, in the terms that all releases share.
pub enum MainEvent {
    Schedule { id: usize, start: bool },
    Message { send: bool, channel: usize, source: usize, target: usize, seq_no: usize, length: i64 },
    NewFrontier(usize),
    Park,
    Unpark,
    Shutdown(usize),
    Operator(Box<LoggedOperator>),
    Channel(Box<LoggedChannel>),
    ProgressChannel(usize),
    Other,
}

/// A progress message, without its updates.
pub struct Progress {
    pub send: bool,
    pub source: usize,
    pub channel: usize,
    pub seq_no: usize,
}

pub struct Collector {
    output: Output,
    /// The time from which the worker's loggers count.
    origin: u64,
    /// The events of each of the two main loggers, which are in order.
    main: [Vec<LogEvent>; 2],
    side: Vec<LogEvent>,
    merged: [Vec<LogEvent>; 2],
    traces: Vec<(u64, TraceChange)>,
    parts: Parts,
    unwinder: Unwinder,
    /// The id and the index of each dataflow that is built, but whose parts may be in another logger.
    finished: Vec<(usize, usize)>,
    built: Vec<Shape>,
    coverage: Option<Coverage>,
    pointstamps: Pointstamps,
    /// When the previous round ended.
    handed_over: u64,
    /// Whether anyone wants activations and messages.
    detailed: bool,
    /// Whether this worker counts the loops' iterations. One does, since each hears from all.
    counts_iterations: bool,
    /// What to say if a dataflow has arrangements that no logger observes.
    pub without_differential: Option<String>,
    /// Whether a step or a park has begun, and not ended.
    pub is_stepping: bool,
    pub is_parked: bool,
}

impl Collector {
    /// `calls` is absent for a release that has one progress logger for all timestamp types.
    pub fn new(output: Output, origin: u64, worker: (usize, usize), calls: Option<Calls>) -> Self {
        Self {
            output,
            origin,
            main: Default::default(),
            side: Vec::new(),
            merged: Default::default(),
            traces: Vec::new(),
            parts: Parts::default(),
            unwinder: Unwinder::default(),
            finished: Vec::new(),
            built: Vec::new(),
            coverage: calls.map(Coverage::new),
            pointstamps: Pointstamps::new(worker.1),
            handed_over: CLOCK.now(),
            detailed: true,
            counts_iterations: worker.0 == 0,
            without_differential: None,
            is_stepping: false,
            is_parked: false,
        }
    }

    /// A logger's time in nanoseconds since 1970.
    #[inline]
    pub fn time(&self, logged: Duration) -> u64 {
        self.origin + nanos(logged)
    }

    /// Reports something that makes the analysis less sure.
    pub fn unobserved(&self, message: &str) {
        let problem = Problem::new(ProblemKind::Unobserved, 1, message);
        self.output.recorder().complain(Fact::Problem(problem));
    }

    /// Reports something that the analysis can do without.
    pub fn missing(&self, sentence: &str) {
        self.output.recorder().complain(Fact::Code(Code::Missing(sentence.into())));
    }

    /// Takes an event of the main logger with this index.
    #[inline]
    pub fn main_event(&mut self, logger: usize, time: Duration, event: MainEvent) {
        let kind = match event {
            MainEvent::Schedule { id, start } => {
                self.is_stepping = true;
                match (self.detailed, start) {
                    (false, _) => return,
                    (true, true) => Kind::Start(id as u64),
                    (true, false) => Kind::Stop(id as u64),
                }
            }
            MainEvent::Message { send, channel, source, target, seq_no, length }
                if self.detailed =>
            {
                Kind::Data {
                    send,
                    channel: channel as u64,
                    remote: if send { target } else { source } as u16,
                    seq_no: seq_no as u64,
                    length: length.clamp(0, u32::MAX.into()) as u32,
                }
            }
            MainEvent::NewFrontier(id) if self.is_watching_scopes() => Kind::NewFrontier(id as u64),
            MainEvent::Message { .. } | MainEvent::NewFrontier(_) | MainEvent::Other => return,
            rare => match self.rare_event(rare) {
                Some(kind) => kind,
                None => return,
            },
        };
        let time = self.time(time);
        self.main[logger].push(LogEvent { time, kind });
    }

    fn rare_event(&mut self, event: MainEvent) -> Option<Kind> {
        match event {
            MainEvent::Park => {
                (self.is_stepping, self.is_parked) = (true, true);
                return Some(Kind::Park);
            }
            MainEvent::Unpark => {
                self.is_parked = false;
                return Some(Kind::Unpark);
            }
            MainEvent::Shutdown(id) => return Some(Kind::Shutdown(id as u64)),
            MainEvent::Operator(operator) => {
                let root = (operator.addr.len() == 1).then(|| (operator.id, operator.addr[0]));
                self.parts.operators.push(*operator);
                self.finished.push(root?);
                return Some(Kind::Built);
            }
            MainEvent::Channel(channel) => self.parts.channels.push(*channel),
            MainEvent::ProgressChannel(id) => {
                self.parts.last_progress_channel = id.max(self.parts.last_progress_channel);
            }
            _ => {}
        }
        None
    }

    /// Notes the stack on which the latest channel is being built. Says whether that code has built
    /// dataflows before, whose scopes have all shown which loggers they use.
    pub fn locate_channel(&mut self) -> bool {
        let Some(channel) = self.parts.channels.last() else { return false };
        let place = (channel.scope_addr.get(1..), channel.source, channel.target);
        let (stack, is_familiar) =
            self.unwinder.stack((place, channel.typ.as_ref().map(String::len)));
        self.parts.stacks.insert(channel.id, stack);
        is_familiar && !self.is_watching_scopes()
    }

    /// Makes the shapes of the dataflows that are built. Both main loggers must have been flushed.
    pub fn finish_dataflows(&mut self) {
        for (id, index) in std::mem::take(&mut self.finished) {
            self.unwinder.start_dataflow();
            let parts = self.parts.split_off(index);
            if self.coverage.is_none() {
                self.pointstamps.add(id as u64, &parts, CLOCK.now(), &mut self.side);
            }
            let keeps_trace = |id| self.traces.iter().any(|&(operator, _)| operator == id);
            let shape = parts.into_shape(id, keeps_trace);
            let is_arranged = |fact: &Fact| matches!(fact, Fact::Channel(it) if it.arranged);
            let arranges = |_: &mut String| shape.description.facts.iter().any(is_arranged);
            if let Some(sentence) = self.without_differential.take_if(arranges) {
                self.missing(&sentence);
            }
            if let Some(coverage) = &mut self.coverage {
                coverage.watch(&shape);
                self.detailed = true;
            }
            self.built.push(shape);
        }
    }

    /// Takes an event from anywhere but the main loggers.
    #[inline]
    pub fn side_event(&mut self, time: u64, kind: Kind) {
        self.side.push(LogEvent { time, kind });
    }

    pub fn progress(&mut self, time: u64, scope: u64, message: &Progress) {
        let (channel, seq_no) = (message.channel as u64, message.seq_no as u64);
        let (send, source) = (message.send, message.source as u16);
        self.side_event(time, Kind::Progress { send, channel, source, seq_no, scope });
    }

    /// Takes a change of this worker's own capabilities in a dataflow's outermost scope.
    pub fn capability(&mut self, time: u64, scope: u64, node: usize, epoch: u64, change: i64) {
        let (node, change) = (node as u32, change as i32);
        self.side_event(time, Kind::Capability { scope, node, epoch, change });
    }

    pub fn pointstamp(&mut self, time: u64, scope: u64, port: Port, epoch: u64, change: i64) {
        self.side_event(time, Kind::Pointstamp { scope, port, epoch, change: change as i32 });
    }

    /// Takes the furthest iteration that a progress message of a loop mentions.
    pub fn iteration(&mut self, time: u64, scope: u64, number: Option<u64>) {
        if let Some(number) = number.filter(|_| self.counts_iterations && self.detailed) {
            self.side_event(time, Kind::Iteration { scope, number });
        }
    }

    /// Takes a progress message of timely 0.12, which names its scope by address, and has no other
    /// log of its pointstamps. An update is a port, its time's epoch and iteration, and a change.
    pub fn untyped_progress(
        &mut self,
        time: Duration,
        address: &[usize],
        message: &Progress,
        updates: &mut dyn Iterator<Item = (Port, (u64, Option<u64>), i64)>,
    ) {
        let (time, Some(scope)) = (self.time(time), self.pointstamps.id(address)) else { return };
        self.progress(time, scope, message);
        if !message.send {
            let mut furthest = None;
            for (port, (epoch, iteration), change) in updates {
                furthest = furthest.max(iteration);
                self.pointstamps.update(address, port, (time, epoch, change), &mut self.side);
            }
            self.iteration(time, scope, furthest);
        } else if address.len() == 1 {
            for (port, (epoch, _), change) in updates.filter(|(port, ..)| port.is_output) {
                self.capability(time, scope, port.node as usize, epoch, change);
            }
        }
    }

    #[inline]
    pub fn trace_change(&mut self, operator: usize, change: TraceChange) {
        self.traces.push((operator as u64, change));
    }

    pub fn is_crowded(&self) -> bool {
        self.main[0].len() + self.main[1].len() + self.side.len() + self.traces.len() >= CROWD
    }

    /// Whether the events so far should be handed over, though no step has ended.
    pub fn is_overdue(&self, now: Duration) -> bool {
        self.is_crowded() || self.time(now) > self.handed_over + PATIENCE_NS
    }

    #[inline]
    fn is_watching_scopes(&self) -> bool {
        self.coverage.as_ref().is_some_and(Coverage::is_watching)
    }

    /// Whether a scope may have sent progress to a logger that has not been used before.
    pub fn may_use_new_logger(&self) -> bool {
        let main = self.main.iter().flatten();
        self.coverage.as_ref().is_some_and(|it| it.has_silent_scope(main, &self.side))
    }

    /// Ends a round. All loggers must have been flushed.
    pub fn hand_over(&mut self, end: u64, whole: bool) {
        self.finish_dataflows();
        self.side.sort_by_key(|event| event.time);
        let [mains, all] = &mut self.merged;
        let events = merge(merge(&self.main[0], &self.main[1], mains), &self.side, all);
        let round = Round { events, traces: &self.traces, end, whole };
        let is_read = self.output.round(&round, &mut self.built);
        let complaints = match &mut self.coverage {
            Some(coverage) => coverage.check(&round),
            None => {
                self.pointstamps.forget_closed(events);
                Vec::new()
            }
        };
        complaints.iter().for_each(|message| self.unobserved(message));
        self.detailed = is_read || self.is_watching_scopes();
        self.handed_over = end;
        self.main.iter_mut().chain([&mut self.side]).for_each(Vec::clear);
        self.traces.clear();
    }
}

/// Merges two lists that are in order of time.
fn merge<'a>(
    mut one: &'a [LogEvent],
    other: &'a [LogEvent],
    merged: &'a mut Vec<LogEvent>,
) -> &'a [LogEvent] {
    if one.is_empty() || other.is_empty() {
        return if one.is_empty() { other } else { one };
    }
    merged.clear();
    for event in other {
        while let [first, rest @ ..] = one
            && first.time <= event.time
        {
            merged.push(*first);
            one = rest;
        }
        merged.push(*event);
    }
    merged.extend_from_slice(one);
    merged
}
