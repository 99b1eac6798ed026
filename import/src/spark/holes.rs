//! Filling in what the events left out, and deciding which tasks each stage waited for.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use tautline_logformat::ProblemKind;

use super::SECOND;
use super::log::{Attempt, Log};
use super::task::{AttemptId, Outcome, Task, Usage};
use crate::tally::Tally;

/// A task launched this far outside the application has a wrong time.
const GRACE: u64 = 60 * SECOND;
/// By how much a task's own clock may make it longer than the driver saw it to be.
const CLOCK_ERROR: u64 = SECOND / 50;

/// Returns the application's span. Every time of a task, an attempt or a job then lies within it.
pub fn fill(log: &mut Log, tally: &mut Tally) -> Option<Range<u64>> {
    let run = span(log)?;
    let within = |time: u64| time.clamp(run.start, run.end);
    log.tasks.retain(|task| {
        let fits = task.launch.abs_diff(within(task.launch)) <= GRACE;
        tally.add(ProblemKind::BadEvent, u64::from(!fits), || {
            format!("Task {} was skipped: its launch lies outside the application.", task.id)
        });
        fits
    });
    stand_in_for_dropped_tasks(log, tally);
    log.reading = Default::default();
    log.tasks.sort_unstable_by_key(|task| (task.attempt, task.launch, task.id));
    let (mut tasks, mut attempts) = (std::mem::take(&mut log.tasks), BTreeMap::new());
    for tasks in tasks.chunk_by_mut(|a, b| a.attempt == b.attempt) {
        let id = tasks[0].attempt;
        let mut attempt = log.attempts.remove(&id).unwrap_or_default();
        undo_cpu_weights(log, tasks);
        for task in tasks.iter_mut() {
            if task.outcome == Outcome::Unknown {
                task.finish = guess_finish(log, task, &attempt, tally).unwrap_or(run.end);
            }
            (task.launch, task.finish) = (within(task.launch), within(task.finish));
        }
        attempt.completed = attempt.completed.map(within);
        let job_end = log.job_of(id.0).and_then(|job| job.ended).map(within);
        mark_awaited(tasks, &attempt, attempt.completed.or(job_end).unwrap_or(run.end));
        attempt.submitted = Some(attempt.submitted.map_or(run.end, within).min(tasks[0].launch));
        attempt.closed = tasks.iter().filter_map(|task| task.reported).max();
        attempts.insert(id, attempt);
    }
    (log.tasks, log.attempts) = (tasks, attempts);
    for job in log.jobs.values_mut() {
        let attempts =
            || job.stages.iter().flat_map(|&id| log.attempts.range((id, 0)..=(id, u32::MAX)));
        // Spark 1.2 gives jobs no times.
        if job.submitted.is_none() && job.ended.is_none() {
            job.ended = attempts().filter_map(|(_, attempt)| attempt.completed).max();
        }
        job.submitted = job.submitted.or(attempts().filter_map(|(_, it)| it.submitted).min());
        (job.submitted, job.ended) = (job.submitted.map(within), job.ended.map(within));
    }
    Some(run)
}

fn span(log: &Log) -> Option<Range<u64>> {
    let times = || {
        let tasks = log.tasks.iter().flat_map(|task| [task.launch, task.finish]);
        let batches = log.progress.iter().flat_map(|batch| [batch.start, batch.end()]);
        let jobs = log.jobs.values().flat_map(|job| [job.submitted, job.ended]);
        let stages = log.attempts.values().flat_map(|stage| [stage.submitted, stage.completed]);
        let queries = log.queries.values().flat_map(|query| [query.start, query.end]);
        let executors = log.executors.iter().flat_map(|it| [it.added, it.removed]);
        let optional = jobs.chain(stages).chain(queries).chain(executors);
        tasks.chain(batches).chain(optional.chain([log.start, log.end]).flatten())
    };
    let start = log.start.or_else(|| times().min())?;
    Some(start..log.end.or_else(|| times().max()).unwrap_or(start).max(start))
}

/// Spark drops events when its listener's queue is full. A stage that succeeded with too few tasks
/// in the log was still at work, so one task stands in from the last that is known to its end.
fn stand_in_for_dropped_tasks(log: &mut Log, tally: &mut Tally) {
    let mut seen: HashMap<AttemptId, (u64, u64, usize)> = HashMap::default();
    for task in &log.tasks {
        let (count, until, executor) = seen.entry(task.attempt).or_default();
        *count += u64::from(matches!(task.outcome, Outcome::Succeeded | Outcome::Unknown));
        *until = if task.outcome == Outcome::Unknown { u64::MAX } else { task.finish.max(*until) };
        *executor = task.executor;
    }
    let mut missing = Vec::new();
    // A later attempt needs fewer tasks where those of an earlier one finish after all.
    for (&id, attempt) in log.attempts.iter().filter(|(id, it)| id.1 == 0 && !it.failed) {
        let Some((submitted, completed)) = attempt.submitted.zip(attempt.completed) else {
            continue;
        };
        let (count, until, executor) = seen.get(&id).copied().unwrap_or_default();
        let dropped = attempt.partitions.saturating_sub(count);
        tally.add(ProblemKind::DroppedRecords, dropped, || {
            format!(
                "The log lacks {dropped} of the {} tasks of stage {}, whose time counts as one \
                 task. Spark drops events when its queue is full: raise \
                 spark.scheduler.listenerbus.eventqueue.capacity.",
                attempt.partitions, id.0
            )
        });
        if dropped > 0 && until.max(submitted) < completed {
            missing.push((id, until.max(submitted), completed, executor));
        }
    }
    for (attempt, launch, finish, executor) in missing {
        if log.executors.is_empty() {
            log.executor("unknown".into());
        }
        let (outcome, usage) = (Outcome::StandIn, Usage::default());
        let (id, index, reported) = (u64::MAX, None, None);
        log.tasks.push(Task {
            id,
            attempt,
            index,
            executor,
            launch,
            finish,
            reported,
            outcome,
            usage,
        });
    }
}

/// Since Spark 4, a successful task's run time is multiplied by its CPUs. The tasks show whether
/// this log's is, since they then seem to outlast the driver's view of them.
fn undo_cpu_weights(log: &Log, tasks: &mut [Task]) {
    let overrun = |task: &Task| {
        let (seen, measured) = (task.finish - task.launch, task.usage.measured());
        let overruns = task.succeeded() && measured > seen.saturating_add(CLOCK_ERROR);
        overruns.then(|| measured as f64 / seen.max(1) as f64)
    };
    let most = tasks.iter().filter_map(overrun).fold(1.0, f64::max);
    let stated = log.task_cpus.get(&log.stages[&tasks[0].attempt.0].profile).copied();
    let cpus = match stated {
        Some(cpus) if most > 1.25 && cpus > 1.0 => cpus,
        Some(cpus) if log.version >= 4 && cpus > 0.0 && cpus < 1.0 => cpus,
        None if most > 1.25 => (most - 0.05).ceil(),
        _ => return,
    };
    for task in tasks.iter_mut().filter(|task| task.succeeded()) {
        task.usage.run = (task.usage.run as f64 / cpus) as u64;
    }
}

fn guess_finish(log: &Log, task: &Task, attempt: &Attempt, tally: &mut Tally) -> Option<u64> {
    tally.count(ProblemKind::UnmatchedStart, || {
        format!(
            "Task {} of stage {} has no end in the log. It counts until its stage, its executor \
             or the log ends.",
            task.id, task.attempt.0
        )
    });
    let limits = [attempt.completed, log.executors[task.executor].removed];
    limits.into_iter().flatten().filter(|limit| *limit >= task.launch).min()
}

/// Says which tasks the attempt waited for. It stopped waiting at `end`.
fn mark_awaited(tasks: &mut [Task], attempt: &Attempt, end: u64) {
    let succeeded = tasks.iter().filter(|task| task.succeeded());
    let done: HashSet<u32> = succeeded.filter_map(|task| task.index).collect();
    let gave_up = attempt.failed || attempt.completed.is_none();
    for task in tasks.iter_mut().filter(|task| task.finish <= end) {
        let awaited = match task.outcome {
            Outcome::Succeeded | Outcome::StandIn => true,
            Outcome::Failed | Outcome::Killed => gave_up,
            // Where an attempt failed, the failure closed it, and not the tasks that still ran.
            Outcome::Unknown => !attempt.failed && task.index.is_none_or(|it| !done.contains(&it)),
        };
        task.reported = awaited.then_some(task.finish);
    }
    // An attempt that was cancelled from outside waited for its running tasks until then.
    let closed = tasks.iter().filter_map(|task| task.reported).max();
    if gave_up && closed.is_none_or(|closed| end - closed > SECOND) {
        let running = tasks.iter_mut().find(|task| task.launch < end && end <= task.finish);
        running.into_iter().for_each(|task| task.reported = Some(end));
    }
}
