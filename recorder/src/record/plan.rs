//! A first look at a round, which settles how its time is to be logged.

use std::ops::Range;

use super::dataflows::Dataflows;
use super::interval::{self, Class, Interval, LONG_NS, SPIN_NS};
use super::meter::{Meter, OffCpu};
use crate::event::Round;
use crate::event::{Kind, LogEvent};

/// What the worker was doing when a round began.
#[derive(Clone, Copy, Default)]
pub struct WorkerState {
    /// Its latest step did nothing, or parked.
    pub idle: bool,
    pub parked: bool,
    pub just_woke: bool,
    /// Idle rounds in a row that took no time to speak of.
    pub polls: u32,
    /// The round begins inside a step.
    pub stepping: bool,
}

pub struct Plan {
    /// What to call the time before the step.
    pub class: Class,
    /// When that time ends.
    pub step_start: u64,
    /// Where in it the program slept.
    pub sleep: Range<u64>,
    /// Whether the step did something, so that its activations are logged.
    pub works: bool,
    /// The state after the round.
    pub state: WorkerState,
}

impl Plan {
    /// Plans `round`, which began at `start` on `worker`.
    pub fn new(
        round: &Round,
        (start, worker, state): (u64, u16, WorkerState),
        meter: &mut Meter,
        dataflows: &Dataflows,
    ) -> Self {
        let mut plan =
            Self { class: Class::Negligible, step_start: start, sleep: 0..0, works: true, state };
        if state.stepping {
            return plan;
        }
        let begins_step = |event: &LogEvent| matches!(event.kind, Kind::Start(_) | Kind::Park);
        let split = round.events.iter().position(begins_step).unwrap_or(round.events.len());
        let (before, step) = round.events.split_at(split);
        if state.parked && step.is_empty() {
            meter.was_parked(round.end);
            let state = WorkerState { idle: true, just_woke: true, ..WorkerState::default() };
            return Self { class: Class::Idle, works: false, state, ..plan };
        }

        let parks = matches!(step.first(), Some(LogEvent { kind: Kind::Park, .. }));
        let end = step.first().map_or(round.end, |event| event.time);
        let mut reading = None;
        let mut away = || *reading.get_or_insert_with(|| meter.read(round.end));
        plan.works = !(parks || step.is_empty() || round.whole && polls(step, state, &mut away));
        plan.step_start = end.max(start);

        let mut interval = Interval {
            length: end.saturating_sub(start),
            acted: !round.whole && step.is_empty() || before.iter().any(is_act),
            spanned: before
                .iter()
                .any(|event| matches!(event.kind, Kind::Enter(_) | Kind::Leave(_))),
            after_idle: state.idle,
            after_park: state.just_woke,
            polls: state.polls,
            before_work: plan.works,
            away: OffCpu::default(),
        };
        interval.acted =
            interval.acted || plan.works && step.iter().any(|event| moves_handle(event, dataflows));
        let pause = longest_pause(start, before, plan.step_start);
        if interval.length >= LONG_NS {
            let length = pause.end - pause.start;
            let rest = round.end.saturating_sub(start + length);
            interval.away = away();
            interval.away.asleep = interval::asleep_in(length, rest, interval.away.asleep);
        }

        plan.class = interval.class();
        if plan.class == Class::Driver && interval.away.asleep >= LONG_NS {
            plan.sleep = pause.start..pause.start + interval.away.asleep;
        }
        if parks {
            let last = before.last().map_or(start, |event| event.time).max(plan.sleep.end);
            plan.step_start = end.saturating_sub(SPIN_NS).max(last);
        } else if plan.works && matches!(plan.class, Class::Idle | Class::Unsure) {
            plan.step_start = first_receipt(step, worker).unwrap_or(plan.step_start);
        }
        let polled = !plan.works && plan.class == Class::Idle && interval.is_short();
        let polls = if polled && !parks { state.polls.saturating_add(1) } else { 0 };
        let idle = !plan.works && round.whole;
        plan.state = WorkerState { idle, parked: parks, polls, ..WorkerState::default() };
        plan
    }
}

fn is_act(event: &LogEvent) -> bool {
    matches!(event.kind, Kind::Data { .. } | Kind::Built | Kind::Shutdown(_) | Kind::Epoch(_))
}

/// Whether the event shows that the program advanced an input before the step.
fn moves_handle(event: &LogEvent, dataflows: &Dataflows) -> bool {
    matches!(event.kind, Kind::Capability { scope, node, .. } if dataflows.is_handle(scope, node))
}

/// Whether the step only looked for work.
fn polls(step: &[LogEvent], state: WorkerState, away: &mut impl FnMut() -> OffCpu) -> bool {
    let silent = step.iter().all(|event| matches!(event.kind, Kind::Start(_) | Kind::Stop(_)));
    let ([first, .., last], true) = (step, silent) else { return false };
    let mut ran = last.time.saturating_sub(first.time);
    if ran >= LONG_NS && state.idle {
        ran = ran.saturating_sub(away().runnable);
    }
    interval::is_poll(ran, step.len() as u64 / 2, state.polls)
}

fn longest_pause(start: u64, events: &[LogEvent], end: u64) -> Range<u64> {
    let (mut longest, mut from) = (start..start, start);
    for time in events.iter().map(|event| event.time).chain([end]) {
        if time.saturating_sub(from) > longest.end - longest.start {
            longest = from..time;
        }
        from = from.max(time);
    }
    longest
}

/// When a step that began as a poll found a message from another worker.
///
/// That message may have been sent after the step began. It can still be what ended the wait only
/// if the wait is logged as lasting until then.
fn first_receipt(step: &[LogEvent], worker: u16) -> Option<u64> {
    let index =
        step.iter().position(|event| !matches!(event.kind, Kind::Start(_) | Kind::Stop(_)))?;
    let (Kind::Data { send: false, remote: source, .. }
    | Kind::Progress { send: false, source, .. }) = step[index].kind
    else {
        return None;
    };
    let ran = step[index].time.saturating_sub(step[0].time);
    (source != worker && interval::is_poll(ran, index as u64, 0)).then_some(step[index].time)
}
