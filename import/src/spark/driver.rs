//! The driver's lane. It works from each cause to the action that follows, and otherwise waits.
//!
//! An action submits a job, starts a stage, or ends a job, a batch or the application. Where the
//! log does not give its cause, that is the latest earlier action or close of a stage.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use tautline_logformat::fact::Role;

use super::DRIVER;
use super::log::{AttemptId, Log};
use super::slots::Release;
use super::stages::BEYOND_STAGES;
use crate::spans::{Span, SpanTrace};

/// What the driver's time is called. Where several apply, the last one wins.
const LABELS: [&str; 13] = [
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
];
/// Only this label and `SCHEDULING` say that the driver is at work. The rest rename such time.
const OWN_CODE: usize = 0;
const BETWEEN_BATCHES: usize = 1;
/// The phases of a streaming batch, in the order in which they run.
const PHASES: Range<usize> = 2..11;
const SCHEDULING: usize = 11;
const NO_EXECUTOR: usize = 12;

/// A job that follows its input within this time is taken to have waited for it.
const PLANNING: u64 = 1_000_000_000;

type Labelled = Vec<(usize, Range<u64>)>;

pub fn fill(
    log: &Log,
    run: &Range<u64>,
    releases: &BTreeMap<AttemptId, Release>,
    batches: &[Range<u64>],
    trace: &mut SpanTrace,
) {
    let causes = Causes::new(log, run, releases, batches);
    let mut spans = vec![(OWN_CODE, causes.latest_before(run.end)..run.end)];
    // A log that stops in the middle of a job leaves the driver waiting.
    if log.end.is_none() && log.jobs.values().any(|job| job.ended.is_none()) {
        spans.clear();
    }
    causes.jobs(&mut spans);
    for (id, release) in releases {
        let submitted = log.attempts[id].submitted.unwrap_or(release.time);
        spans.push((SCHEDULING, causes.of_stage(*id, submitted)..release.time));
        spans.push((NO_EXECUTOR, submitted..release.executor_added.min(release.time)));
    }
    let mut busy_until = batches.first().map_or(0, |batch| batch.start);
    for batch in batches {
        spans.extend([batch.start, batch.end].map(|at| (OWN_CODE, causes.latest_before(at)..at)));
        spans.push((BETWEEN_BATCHES, busy_until..batch.start));
        busy_until = busy_until.max(batch.end);
    }
    for batch in &log.progress {
        let mut time = batch.start;
        for label in PHASES {
            let duration = batch.phases.get(LABELS[label]).map_or(0, |duration| duration.0);
            spans.push((label, time..time.saturating_add(duration)));
            time = time.saturating_add(duration);
        }
    }
    paint(spans, run, trace);
}

struct Causes<'a> {
    log: &'a Log,
    /// Every action and every close of a stage, in order.
    milestones: Vec<u64>,
    closes: Vec<u64>,
    /// The closes of the attempts that computed each RDD or, without one, each stage, in order.
    computed: HashMap<Result<i64, u32>, Vec<u64>>,
}

impl<'a> Causes<'a> {
    fn new(
        log: &'a Log,
        run: &Range<u64>,
        releases: &BTreeMap<AttemptId, Release>,
        batches: &[Range<u64>],
    ) -> Self {
        let mut computed: HashMap<_, Vec<_>> = HashMap::default();
        for (&(stage, _), attempt) in &log.attempts {
            computed.entry(log.stages[&stage].rdd.ok_or(stage)).or_default().extend(attempt.closed);
        }
        computed.values_mut().for_each(|closes| closes.sort_unstable());
        let mut closes: Vec<u64> = computed.values().flatten().copied().collect();
        closes.sort_unstable();
        let mut milestones = [&closes[..], &[run.start]].concat();
        milestones.extend(log.jobs.values().flat_map(|job| [job.submitted, job.ended]).flatten());
        milestones.extend(releases.values().map(|release| release.time));
        milestones.extend(batches.iter().flat_map(|batch| [batch.start, batch.end]));
        milestones.sort_unstable();
        Self { log, milestones, closes, computed }
    }

    /// The cause of an action at `time`, when nothing more is known.
    fn latest_before(&self, time: u64) -> u64 {
        if self.closes.binary_search(&time).is_ok() {
            return time;
        }
        let earlier = self.milestones.partition_point(|&milestone| milestone < time);
        self.milestones[..earlier].last().copied().unwrap_or(time)
    }

    /// The latest close, up to `time`, of any of `stages` under whichever id it ran.
    fn latest_close(&self, stages: &[u32], time: u64) -> Option<u64> {
        let closes = stages.iter().filter_map(|&id| {
            let rdd = self.log.stages.get(&id).and_then(|stage| stage.rdd);
            let closes = self.computed.get(&rdd.ok_or(id))?;
            closes[..closes.partition_point(|&close| close <= time)].last().copied()
        });
        closes.max()
    }

    fn of_stage(&self, (id, attempt): AttemptId, submitted: u64) -> u64 {
        let stage = &self.log.stages[&id];
        let job = stage.job.and_then(|job| self.log.jobs[&job].submitted);
        match (&stage.parents, job) {
            (Some(parents), Some(job)) if attempt == 0 && job <= submitted => {
                self.latest_close(parents, submitted).map_or(job, |parent| parent.max(job))
            }
            _ => {
                self.latest_before(submitted).max(job.filter(|&job| job <= submitted).unwrap_or(0))
            }
        }
    }

    /// Adds the driver's work before each job's submission and end.
    fn jobs(&self, spans: &mut Labelled) {
        let (mut previous, mut executions) = (0, HashMap::<_, Vec<u64>>::default());
        for job in self.log.jobs.values() {
            let siblings =
                job.properties.execution.as_ref().map(|id| executions.entry(id).or_default());
            if let Some(time) = job.submitted {
                // Earlier jobs of one query feed it by broadcast, which no stage lists as a parent.
                let ended = siblings.iter().flat_map(|ends| ends.iter().rev().take(64));
                let sibling = ended.copied().filter(|&end| end <= time).max();
                let input = self.latest_close(&job.stages, time).max(sibling);
                let input = input.filter(|&input| input >= previous && time - input <= PLANNING);
                spans.push((OWN_CODE, input.unwrap_or_else(|| self.latest_before(time))..time));
                previous = time;
            }
            if let Some(time) = job.ended {
                let close = self
                    .latest_close(&job.stages, time)
                    .filter(|&close| Some(close) >= job.submitted);
                let ran = job.stages.iter().any(|&id| self.log.attempts.contains_key(&(id, 0)));
                // A job that was cancelled before any task ended has no cause in the log.
                let cause =
                    close.unwrap_or_else(|| if ran { time } else { self.latest_before(time) });
                spans.push((SCHEDULING, cause..time));
                siblings.into_iter().for_each(|ends| ends.push(time));
            }
        }
    }
}

/// Cuts the run at every border of `spans`, and gives each piece its label or makes it a wait.
fn paint(spans: Labelled, run: &Range<u64>, trace: &mut SpanTrace) {
    let mut borders = vec![(run.end, OWN_CODE, 0)];
    for (label, span) in spans.into_iter().filter(|(_, span)| span.start <= span.end) {
        borders.extend([(span.start, label, 1), (span.end, label, -1)]);
    }
    borders.sort_unstable();
    let (mut open, mut used, mut from) = ([0i64; LABELS.len()], [false; LABELS.len()], run.start);
    for (time, label, change) in borders {
        let time = time.min(run.end);
        if time > from {
            let at_work = open[OWN_CODE] > 0 || open[SCHEDULING] > 0;
            let span = match open.iter().rposition(|&count| count > 0) {
                Some(label) if at_work && label != BETWEEN_BATCHES => {
                    used[label] = true;
                    Span::work(from, time, BEYOND_STAGES + label as u64)
                }
                _ => Span::waiting(from, time),
            };
            trace.lanes[DRIVER].spans.push(span);
            from = time;
        }
        open[label] += change;
    }
    for label in (0..LABELS.len()).filter(|&label| used[label]) {
        trace.name(BEYOND_STAGES + label as u64, LABELS[label], Role::Driver, None);
    }
}
