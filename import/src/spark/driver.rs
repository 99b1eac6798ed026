//! The driver's lane. It works from each cause to the action that follows, and otherwise waits.
//!
//! The log does not say what that work is. Its name follows from where it lies among the queries,
//! jobs and batches.

use std::collections::BTreeMap;
use std::ops::Range;

use tautline_logformat::fact::Role;

use super::actions::{Action, Kind};
use super::log::{Job, Log};
use super::slots::Placement;
use super::stages::BEYOND_STAGES;
use super::{DRIVER, SECOND};
use crate::spans::{Span, SpanTrace};

/// What the driver's time is called. Each is an operator's id, less `BEYOND_STAGES`.
pub type Label = usize;

const NAMES: [&str; 19] = [
    "(driver)",
    "",
    "setOffsetRange",
    "getEndOffset",
    "getOffset",
    "latestOffset",
    "walCommit",
    "getBatch",
    "queryPlanning",
    "addBatch",
    "commitOffsets",
    "scheduling",
    "waiting for executors",
    "idle shell",
    "start-up",
    "planning",
    "collecting results",
    "commit",
    "broadcast",
];
/// Only this label and `SCHEDULING` say that the driver is at work. The rest rename such time.
const OWN_CODE: Label = 0;
const BETWEEN_BATCHES: Label = 1;
/// The phases of a streaming batch, in the order in which they run.
const PHASES: Range<Label> = 2..11;
const SCHEDULING: Label = 11;
pub const NO_EXECUTOR: Label = 12;
const IDLE_SHELL: Label = 13;
const START_UP: Label = 14;
pub const PLANNING: Label = 15;
const RESULTS: Label = 16;
pub const COMMIT: Label = 17;
pub const BROADCAST: Label = 18;

/// The longest that Spark is taken to need for its context, and again for its first SQL query.
const CONTEXT_START: u64 = 3 * SECOND;
const SQL_START: u64 = 6 * SECOND;
/// Some cluster managers hold the context back until executors have come, for about this long.
const EXECUTORS_START: u64 = 60 * SECOND;

type Labelled = Vec<(Label, Range<u64>)>;

pub fn operator(label: Label) -> u64 {
    BEYOND_STAGES + label as u64
}

pub fn fill(
    log: &Log,
    run: &Range<u64>,
    placement: &Placement,
    actions: &[Action],
    batches: &[Range<u64>],
    trace: &mut SpanTrace,
) {
    let mut spans = Labelled::new();
    for action in actions {
        let is_own = matches!(action.kind, Kind::Border | Kind::Submit(_));
        spans.push((if is_own { OWN_CODE } else { SCHEDULING }, action.begun..action.time));
    }
    // A log that stops in the middle of a job does not end in the program's own code.
    if let Some(last) = actions.last().filter(|_| !log.has_end) {
        let in_a_job = log.jobs.values().any(|job| job.ended.is_none());
        spans.extend(in_a_job.then_some((SCHEDULING, last.begun..last.time)));
    }
    spans.extend(log.is_shell.then_some((IDLE_SHELL, run.clone())));
    start_up(log, run, actions, &mut spans);
    executors(log, run, placement, &mut spans);
    queries(log, run, actions, &mut spans);
    streaming(log, batches, &mut spans);
    paint(spans, run, trace);
}

/// The time of the latest action up to `time`.
fn action_before(actions: &[Action], time: u64) -> u64 {
    let earlier = &actions[..actions.partition_point(|action| action.time <= time)];
    earlier.last().map_or(time, |action| action.time)
}

fn start_up(log: &Log, run: &Range<u64>, actions: &[Action], spans: &mut Labelled) {
    let first_query = log.queries.values().filter_map(|query| query.start).min();
    let first_job = log.jobs.values().filter_map(|job| job.submitted).min();
    let first = first_query.into_iter().chain(first_job).min().unwrap_or(run.end);
    let limit = first.min(run.start.saturating_add(EXECUTORS_START));
    let added = log.executors.iter().filter_map(|executor| executor.added);
    let ready = added.filter(|&added| added <= limit).fold(run.start, u64::max);
    let allowance = if first_query.is_some() { SQL_START } else { CONTEXT_START };
    spans.push((START_UP, run.start..first.min(ready.saturating_add(allowance))));
    // The first query loads the catalog and the optimizer before it is announced.
    if let Some(start) = first_query {
        let from = action_before(actions, start).max(start.saturating_sub(SQL_START));
        spans.extend((!log.is_shell).then_some((START_UP, from..start)));
    }
}

fn executors(log: &Log, run: &Range<u64>, placement: &Placement, spans: &mut Labelled) {
    for (id, release) in &placement.releases {
        let submitted = log.attempts[id].submitted.unwrap_or(release.time);
        spans.push((NO_EXECUTOR, submitted..release.executor_added.min(release.time)));
    }
    if log.executors.is_empty() {
        let waits = log.jobs.values().filter(|job| job.failed || job.ended.is_none());
        let span = |job: &Job| Some((NO_EXECUTOR, job.submitted?..job.ended.unwrap_or(run.end)));
        spans.extend(waits.filter_map(span));
    }
}

fn queries(log: &Log, run: &Range<u64>, actions: &[Action], spans: &mut Labelled) {
    let mut jobs: BTreeMap<u64, Vec<&Job>> = BTreeMap::new();
    for (id, job) in log.jobs.values().filter_map(|job| Some((job.query?, job))) {
        let root = log.queries.get(&id).and_then(|query| query.root).filter(|&root| root != id);
        root.into_iter().chain([id]).for_each(|id| jobs.entry(id).or_default().push(job));
    }
    let mut previous_end = 0;
    for (id, query) in &log.queries {
        let Some(start) = query.start else { continue };
        let jobs = jobs.get(id).map_or(&[][..], Vec::as_slice);
        let last_job = jobs.iter().filter_map(|job| job.ended).max();
        let end = query.end.or(last_job.filter(|_| log.has_end)).unwrap_or(run.end);
        // Spark analyses and optimises a query before it announces it.
        let before = action_before(actions, start).max(previous_end).min(start);
        spans.push((PLANNING, if start - before <= SECOND { before..end } else { start..end }));
        previous_end = query.end.unwrap_or(previous_end);
        let after_jobs = if query.writes { COMMIT } else { RESULTS };
        spans.extend(last_job.map(|last_job| (after_jobs, last_job..end)));
        let mut submissions: Vec<_> = jobs.iter().filter_map(|job| job.submitted).collect();
        submissions.sort_unstable();
        for collected in jobs.iter().filter(|job| job.broadcasts).filter_map(|job| job.ended) {
            let next = submissions.get(submissions.partition_point(|&time| time < collected));
            spans.extend(next.map(|&next| (BROADCAST, collected..next)));
        }
    }
}

fn streaming(log: &Log, batches: &[Range<u64>], spans: &mut Labelled) {
    let mut busy_until = batches.first().map_or(0, |batch| batch.start);
    for batch in batches {
        spans.push((BETWEEN_BATCHES, busy_until..batch.start));
        busy_until = busy_until.max(batch.end);
    }
    for batch in &log.progress {
        let mut time = batch.start;
        for label in PHASES {
            let duration = batch.phases.get(NAMES[label]).map_or(0, |duration| duration.0);
            spans.push((label, time..time.saturating_add(duration)));
            time = time.saturating_add(duration);
        }
    }
}

/// The label that wins among those that are open: the one that says most.
fn winner(open: &[i64; NAMES.len()]) -> Label {
    let inside_a_batch_or_job = (BETWEEN_BATCHES..=NO_EXECUTOR).rev();
    let mut ranked = inside_a_batch_or_job.chain((IDLE_SHELL..NAMES.len()).rev());
    ranked.find(|&label| open[label] > 0).unwrap_or(OWN_CODE)
}

/// Cuts the run at every border of `spans`, and gives each piece its label or makes it a wait.
fn paint(spans: Labelled, run: &Range<u64>, trace: &mut SpanTrace) {
    let mut borders = vec![(run.end, OWN_CODE, 0)];
    for (label, span) in spans.into_iter().filter(|(_, span)| span.start <= span.end) {
        borders.extend([(span.start, label, 1), (span.end, label, -1)]);
    }
    borders.sort_unstable();
    let (mut open, mut used, mut from) = ([0i64; NAMES.len()], [false; NAMES.len()], run.start);
    let pieces = &mut trace.lanes[DRIVER].spans;
    let mut at_action = true;
    for (time, label, change) in borders {
        let time = time.min(run.end);
        if time > from {
            let at_work = open[OWN_CODE] > 0 || open[SCHEDULING] > 0;
            let label = Some(winner(&open)).filter(|&label| at_work && label != BETWEEN_BATCHES);
            label.into_iter().for_each(|label| used[label] = true);
            match (pieces.last_mut(), label.map(operator)) {
                (Some(last), operator) if last.operator == operator && !at_action => {
                    last.end = time
                }
                (_, Some(operator)) => pieces.push(Span::work(from, time, operator)),
                (_, None) => pieces.push(Span::waiting(from, time)),
            }
            (from, at_action) = (time, false);
        }
        open[label] += change;
        // An epoch can only close at a record, so every action keeps its own.
        at_action |= matches!(label, OWN_CODE | SCHEDULING);
    }
    for label in (0..NAMES.len()).filter(|&label| used[label]) {
        let role = if label == OWN_CODE { Role::Driver } else { Role::Engine };
        trace.name(operator(label), NAMES[label], role, None);
    }
}
