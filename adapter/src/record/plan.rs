//! A first look at a round, which settles how its time is to be logged.

use std::ops::Range;

use super::Round;
use super::dataflows::Dataflows;
use super::meter::{Away, Meter};
use super::stretch::{self, LONG_NS, SPIN_NS, Stretch, Verdict};
use crate::collect::{Raw, What};

/// What the worker was doing when a round began.
#[derive(Clone, Copy, Default)]
pub struct Mood {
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
    pub verdict: Verdict,
    /// When that time ends.
    pub step_start: u64,
    /// Where in it the program slept.
    pub sleep: Range<u64>,
    /// Whether the step did something, so that its activations are logged.
    pub works: bool,
    /// The mood after the round.
    pub mood: Mood,
}

impl Plan {
    /// Plans `round`, which began at `start` on `worker`.
    pub fn new(
        round: &Round,
        (start, worker, mood): (u64, u16, Mood),
        meter: &mut Meter,
        dataflows: &Dataflows,
    ) -> Self {
        let mut plan =
            Self { verdict: Verdict::Turn, step_start: start, sleep: 0..0, works: true, mood };
        if mood.stepping {
            return plan;
        }
        let begins_step = |raw: &Raw| matches!(raw.what, What::Start(_) | What::Park);
        let split = round.events.iter().position(begins_step).unwrap_or(round.events.len());
        let (before, step) = round.events.split_at(split);
        if mood.parked && step.is_empty() {
            meter.was_parked(round.end);
            let mood = Mood { idle: true, just_woke: true, ..Mood::default() };
            return Self { verdict: Verdict::Idle, works: false, mood, ..plan };
        }

        let parks = matches!(step.first(), Some(Raw { what: What::Park, .. }));
        let end = step.first().map_or(round.end, |raw| raw.time);
        let mut reading = None;
        let mut away = || *reading.get_or_insert_with(|| meter.read(round.end));
        plan.works = !(parks || step.is_empty() || round.whole && polls(step, mood, &mut away));
        plan.step_start = end.max(start);

        let mut stretch = Stretch {
            length: end.saturating_sub(start),
            acted: !round.whole && step.is_empty() || before.iter().any(is_act),
            spanned: before.iter().any(|raw| matches!(raw.what, What::Enter(_) | What::Leave(_))),
            after_idle: mood.idle,
            after_park: mood.just_woke,
            polls: mood.polls,
            before_work: plan.works,
            away: Away::default(),
        };
        stretch.acted =
            stretch.acted || plan.works && step.iter().any(|raw| moves_handle(raw, dataflows));
        let pause = longest_pause(start, before, plan.step_start);
        if stretch.length >= LONG_NS {
            let length = pause.end - pause.start;
            let rest = round.end.saturating_sub(start + length);
            stretch.away = away();
            stretch.away.asleep = stretch::asleep_in(length, rest, stretch.away.asleep);
        }

        plan.verdict = stretch.verdict();
        if plan.verdict == Verdict::Driver && stretch.away.asleep >= LONG_NS {
            plan.sleep = pause.start..pause.start + stretch.away.asleep;
        }
        if parks {
            let last = before.last().map_or(start, |raw| raw.time).max(plan.sleep.end);
            plan.step_start = end.saturating_sub(SPIN_NS).max(last);
        } else if plan.works && matches!(plan.verdict, Verdict::Idle | Verdict::Unsure) {
            plan.step_start = first_receipt(step, worker).unwrap_or(plan.step_start);
        }
        let polled = !plan.works && plan.verdict == Verdict::Idle && stretch.is_short();
        let polls = if polled && !parks { mood.polls.saturating_add(1) } else { 0 };
        let idle = !plan.works && round.whole;
        plan.mood = Mood { idle, parked: parks, polls, ..Mood::default() };
        plan
    }
}

fn is_act(raw: &Raw) -> bool {
    matches!(raw.what, What::Data { .. } | What::Built | What::Shutdown(_) | What::Epoch(_))
}

/// Whether the event shows that the program advanced an input before the step.
fn moves_handle(raw: &Raw, dataflows: &Dataflows) -> bool {
    matches!(raw.what, What::Capability { scope, node, .. } if dataflows.is_handle(scope, node))
}

/// Whether the step only looked for work.
fn polls(step: &[Raw], mood: Mood, away: &mut impl FnMut() -> Away) -> bool {
    let silent = step.iter().all(|raw| matches!(raw.what, What::Start(_) | What::Stop(_)));
    let ([first, .., last], true) = (step, silent) else { return false };
    let mut ran = last.time.saturating_sub(first.time);
    if ran >= LONG_NS && mood.idle {
        ran = ran.saturating_sub(away().runnable);
    }
    stretch::is_poll(ran, step.len() as u64 / 2, mood.polls)
}

fn longest_pause(start: u64, events: &[Raw], end: u64) -> Range<u64> {
    let (mut longest, mut from) = (start..start, start);
    for time in events.iter().map(|raw| raw.time).chain([end]) {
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
fn first_receipt(step: &[Raw], worker: u16) -> Option<u64> {
    let index = step.iter().position(|raw| !matches!(raw.what, What::Start(_) | What::Stop(_)))?;
    let (What::Data { send: false, remote: source, .. }
    | What::Progress { send: false, source, .. }) = step[index].what
    else {
        return None;
    };
    let ran = step[index].time.saturating_sub(step[0].time);
    (source != worker && stretch::is_poll(ran, index as u64, 0)).then_some(step[index].time)
}
