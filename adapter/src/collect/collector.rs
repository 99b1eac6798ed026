//! Gathers the loggers' events into rounds.
//!
//! At the end of each step timely flushes every logger, in no fixed order. Only when all have
//! flushed is the step known in full, and their events can be merged by time. That is a **round**.
//! The main logger is also flushed alone: before a park, and after a dataflow is built.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use tautline_logformat::{Problem, ProblemKind};
use timely::logging::{CommChannelKind, ParkEvent, StartStop, TimelyEvent};

use super::shape::Parts;
use super::{Raw, Shape, What};
use crate::clock::{CLOCK, nanos};
use crate::output::Output;
use crate::record::Round;

/// With this many events waiting, they are handed over without waiting for the step's end.
const CROWD: usize = 4096;
/// The same for a step that has lasted this long, so that a live analysis sees it.
const PATIENCE_NS: u64 = 20_000_000;

pub struct Collector {
    output: Output,
    origin: u64,
    buffers: RefCell<Buffers>,
    side_loggers: Cell<usize>,
    /// Counts the rounds, so that a logger can tell whether it has flushed in this one.
    round: Cell<u64>,
    sides_flushed: Cell<usize>,
    main: Cell<Main>,
    /// Set while we flush the side loggers ourselves, which ends no step.
    draining: Cell<bool>,
}

/// Where the main logger stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Main {
    Due,
    Flushed,
    /// It was dropped this many rounds ago.
    Gone(u8),
}

struct Buffers {
    main: Vec<Raw>,
    side: Vec<Raw>,
    merged: Vec<Raw>,
    parts: Parts,
    built: Vec<Shape>,
    /// When the previous round ended.
    handed_over: u64,
    /// Whether anyone wants activations and messages.
    detailed: bool,
    /// Whether the main logger's latest event makes timely flush it alone.
    alone: bool,
}

impl Collector {
    pub fn new(output: Output) -> Self {
        let buffers = Buffers {
            main: Vec::new(),
            side: Vec::new(),
            merged: Vec::new(),
            parts: Parts::default(),
            built: Vec::new(),
            handed_over: CLOCK.now(),
            detailed: true,
            alone: false,
        };
        Self {
            output,
            origin: CLOCK.origin_ns,
            buffers: RefCell::new(buffers),
            side_loggers: Cell::new(0),
            round: Cell::new(0),
            sides_flushed: Cell::new(0),
            main: Cell::new(Main::Due),
            draining: Cell::new(false),
        }
    }

    pub fn expect_side_logger(&self) {
        self.side_loggers.set(self.side_loggers.get() + 1);
    }

    pub fn report(&self, problem: Problem) {
        self.output.recorder().report(problem);
    }

    /// Takes events from anywhere but the main logger.
    #[inline]
    pub fn add(&self, fill: impl FnOnce(&mut Vec<Raw>)) {
        if let Ok(mut buffers) = self.buffers.try_borrow_mut() {
            fill(&mut buffers.side);
        }
    }

    pub fn is_crowded(&self) -> bool {
        self.buffers.try_borrow().is_ok_and(|all| all.main.len() + all.side.len() >= CROWD)
    }

    pub fn main_events(
        &self,
        time: Duration,
        events: &mut Vec<(Duration, TimelyEvent)>,
        flush_others: &dyn Fn(),
    ) {
        let time = self.origin + nanos(time);
        // A full buffer arrives in the middle of a step, and any other with a flush.
        let is_full = events.len() == events.capacity();
        let Ok(mut buffers) = self.buffers.try_borrow_mut() else { return };
        buffers.convert(self.origin, events);
        let is_slow = time > buffers.handed_over + PATIENCE_NS;
        let alone = buffers.alone;
        drop(buffers);
        if is_full && !alone && (is_slow || self.is_crowded()) {
            self.hand_over_early(time, flush_others);
        }
    }

    pub fn main_flushed(&self, time: Duration, flush_others: &dyn Fn()) {
        let time = self.origin + nanos(time);
        let Ok(mut buffers) = self.buffers.try_borrow_mut() else { return };
        let alone = std::mem::take(&mut buffers.alone);
        let parks = matches!(buffers.main.last(), Some(Raw { what: What::Park, .. }));
        // A round that ended without these events took a flush by the program for a step's.
        let late = buffers.main.first().is_some_and(|raw| raw.time < buffers.handed_over);
        let idle_sides = self.sides_flushed.get() == 0;
        drop(buffers);
        if parks {
            self.hand_over(time, true);
        } else if idle_sides && self.is_crowded() {
            // This may be a step's flush or not. If it is, the next round is merely longer.
            self.hand_over_early(time, flush_others);
            self.main.set(if alone { Main::Due } else { Main::Flushed });
        } else if !alone {
            self.main.set(Main::Flushed);
            if late || self.sides_flushed.get() == self.side_loggers.get() {
                self.end_round(time);
            }
        }
    }

    /// Says that the main logger's latest flush was our own. Taken for a step's, it would let the
    /// next round end before that logger has handed over the step.
    pub fn no_step_ended(&self) {
        if self.main.get() == Main::Flushed {
            self.main.set(Main::Due);
        }
    }

    pub fn main_dropped(&self) {
        self.main.set(Main::Gone(0));
    }

    /// Notes a side logger's flush. `latest` is the round in which it last flushed.
    #[inline]
    pub fn side_flushed(&self, time: &Duration, latest: &mut u64) {
        if self.draining.get() {
            return;
        }
        if *latest == self.round.get() {
            // Some logger has left the registry, and will never flush again.
            self.end_round(self.origin + nanos(*time));
        }
        *latest = self.round.get();
        self.sides_flushed.set(self.sides_flushed.get() + 1);
        if self.sides_flushed.get() == self.side_loggers.get() && self.main.get() == Main::Flushed {
            self.end_round(self.origin + nanos(*time));
        }
    }

    fn end_round(&self, time: u64) {
        self.round.set(self.round.get() + 1);
        self.sides_flushed.set(0);
        match self.main.get() {
            // Dropping the worker flushes each logger once more, but only steps do so again.
            Main::Gone(2) => {
                let message = "The program replaced the \"timely\" logger after \
                               tautline_timely::attach, so its operators are missing. Leave yours \
                               out while you record.";
                crate::warn(message);
                self.report(Problem::new(ProblemKind::Unobserved, 1, message));
                self.main.set(Main::Gone(3));
            }
            Main::Gone(rounds) => self.main.set(Main::Gone(rounds.saturating_add(1))),
            Main::Due | Main::Flushed => self.main.set(Main::Due),
        }
        self.hand_over(time, true);
    }

    fn hand_over_early(&self, time: u64, flush_others: &dyn Fn()) {
        self.draining.set(true);
        flush_others();
        self.draining.set(false);
        self.hand_over(time, false);
    }

    fn hand_over(&self, end: u64, whole: bool) {
        let Ok(mut buffers) = self.buffers.try_borrow_mut() else { return };
        let Buffers { main, side, merged, built, handed_over, detailed, .. } = &mut *buffers;
        let events = if side.is_empty() { &*main } else { merge(main, side, merged) };
        *detailed = self.output.round(&Round { events, end, whole }, built);
        *handed_over = end;
        main.clear();
        side.clear();
    }
}

impl Drop for Collector {
    fn drop(&mut self) {
        self.hand_over(CLOCK.now(), false);
    }
}

impl Buffers {
    fn convert(&mut self, origin: u64, events: &[(Duration, TimelyEvent)]) {
        self.alone = match events.last() {
            Some((_, TimelyEvent::Operates(operator))) => operator.addr.len() == 1,
            Some((_, TimelyEvent::Park(event))) => *event != ParkEvent::Unpark,
            _ => false,
        };
        self.main.reserve(events.len());
        for (time, event) in events {
            let what = match event {
                TimelyEvent::Schedule(event) if self.detailed => match event.start_stop {
                    StartStop::Start => What::Start(event.id as u64),
                    StartStop::Stop => What::Stop(event.id as u64),
                },
                TimelyEvent::Messages(event) if self.detailed => What::Data {
                    send: event.is_send,
                    channel: event.channel as u64,
                    remote: if event.is_send { event.target } else { event.source } as u16,
                    seq_no: event.seq_no as u64,
                    length: event.record_count.clamp(0, u32::MAX.into()) as u32,
                },
                TimelyEvent::PushProgress(event) if self.detailed => {
                    What::NewFrontier(event.op_id as u64)
                }
                TimelyEvent::Park(ParkEvent::Park(_)) => What::Park,
                TimelyEvent::Park(ParkEvent::Unpark) => What::Unpark,
                TimelyEvent::Shutdown(event) => What::Shutdown(event.id as u64),
                TimelyEvent::Operates(operator) => match self.parts.operator(operator.clone()) {
                    Some(shape) => {
                        self.built.push(shape);
                        What::Built
                    }
                    None => continue,
                },
                TimelyEvent::Channels(channel) => {
                    self.parts.channel(channel.clone());
                    continue;
                }
                TimelyEvent::CommChannels(event) if event.kind == CommChannelKind::Progress => {
                    self.parts.last_progress_channel = event.identifier;
                    continue;
                }
                _ => continue,
            };
            self.main.push(Raw { time: origin + nanos(*time), what });
        }
    }
}

fn merge<'a>(mut main: &[Raw], side: &mut [Raw], merged: &'a mut Vec<Raw>) -> &'a Vec<Raw> {
    side.sort_by_key(|raw| raw.time);
    merged.clear();
    for raw in side {
        while let [first, rest @ ..] = main
            && first.time <= raw.time
        {
            merged.push(*first);
            main = rest;
        }
        merged.push(*raw);
    }
    merged.extend_from_slice(main);
    merged
}
