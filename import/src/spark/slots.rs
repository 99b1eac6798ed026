//! Putting tasks on slots, which the log does not name, and linking them to the driver.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use foldhash::{HashMap, HashSet};
use tautline_logformat::ActivityType;

use super::events::Reading;
use super::log::{AttemptId, Log, Task};
use super::{DRIVER, stages};
use crate::spans::{Span, SpanTrace};

/// How the driver started one attempt of a stage.
pub struct Release {
    /// When the driver's part was done: at the first launch, unless every slot was taken.
    pub time: u64,
    /// When the executor of the first task was added.
    pub executor_added: u64,
}

struct Placed<'a> {
    task: &'a Task,
    lane: usize,
    /// When the task before it left the slot.
    free_since: u64,
}

pub fn place(
    log: &Log,
    operators: &HashMap<u32, u64>,
    trace: &mut SpanTrace,
) -> BTreeMap<AttemptId, Release> {
    let placed = assign(log, trace);
    let (mut releases, mut started) = (BTreeMap::new(), HashSet::default());
    let (mut earlier_tries, mut reports) = (HashMap::default(), BTreeMap::new());
    for &Placed { task, lane, free_since } in &placed {
        let (stage, pickled) = (operators[&task.attempt.0], log.stages[&task.attempt.0].pickled);
        add_spans(task, stage, pickled, &mut trace.lanes[lane].spans);
        let release = releases.entry(task.attempt).or_insert_with(|| {
            let submitted = log.attempts[&task.attempt].submitted.unwrap_or(task.launch);
            let time = if free_since <= submitted { task.launch } else { submitted };
            Release { time, executor_added: log.added.get(&task.executor).copied().unwrap_or(0) }
        });
        let earlier = task
            .index
            .and_then(|index| earlier_tries.insert((task.attempt, index), (lane, task.end())));
        if let Some((other, end)) = earlier {
            // A retry waited for the failure, and a speculative copy for the original to be slow.
            trace.link((other, end.min(task.launch)), (lane, task.launch));
        } else if started.insert((task.attempt, lane)) {
            // Within one millisecond, a slot's report and the driver's answer would form a cycle.
            if free_since < task.launch || release.time < task.launch {
                trace.link((DRIVER, release.time), (lane, task.launch));
            }
        }
        if task.awaited && task.finish > task.launch {
            let report = reports.entry((task.attempt, lane)).or_insert((0, 0));
            *report = (task.end(), task.finish.max(report.1));
        }
    }
    for ((_, lane), (end, finish)) in reports {
        trace.link((lane, end), (DRIVER, finish));
    }
    releases
}

/// Gives each executor as many lanes as it ever ran tasks at once, and each task the lane that has
/// been free for longest. The result is in the order of launching.
fn assign<'a>(log: &'a Log, trace: &mut SpanTrace) -> Vec<Placed<'a>> {
    let mut executors: BTreeMap<_, Vec<&Task>> = BTreeMap::new();
    for task in log.tasks.values() {
        executors.entry((task.executor.len(), &task.executor)).or_default().push(task);
    }
    let mut placed = Vec::new();
    for ((_, executor), mut tasks) in executors {
        tasks.sort_by_key(|task| (task.launch, task.end()));
        let mut free = BinaryHeap::new();
        for slot in 0..most_at_once(&tasks) {
            let name = match &**executor {
                "driver" => format!("local slot {slot}"),
                _ => format!("executor {executor} slot {slot}"),
            };
            free.push(Reverse((0, trace.add_lane(name, tasks[0].host.clone()))));
        }
        for task in tasks {
            let Some(Reverse((free_since, lane))) = free.pop() else { break };
            free.push(Reverse((task.end(), lane)));
            placed.push(Placed { task, lane, free_since });
        }
    }
    placed.sort_by_key(|placed| (placed.task.launch, placed.free_since));
    placed
}

fn most_at_once(tasks: &[&Task]) -> usize {
    let mut ends = BinaryHeap::new();
    for task in tasks {
        if ends.peek().is_some_and(|&Reverse(end)| end <= task.launch) {
            ends.pop();
        }
        ends.push(Reverse(task.end()));
    }
    ends.len()
}

/// The log has only the total of each part of a task, so their order here is nominal.
fn add_spans(task: &Task, stage: u64, pickled: bool, spans: &mut Vec<Span>) {
    let (metrics, end) = (&task.metrics, task.end());
    let run_end = end.saturating_sub(metrics.serialize.0).max(task.launch);
    let mut time = task.launch;
    for (activity, operator, duration) in [
        (ActivityType::Deserialization, stage, metrics.deserialize.0),
        (ActivityType::Processing, stages::shuffle_wait(stage), metrics.shuffle_wait()),
        (ActivityType::Processing, stages::gc(stage), metrics.gc.0),
    ] {
        let until = time.saturating_add(duration).min(run_end);
        if until > time {
            spans.push(Span { activity, ..Span::work(time, until, operator) });
        }
        time = until;
    }
    let readings = metrics.shuffle.iter().chain(&metrics.input);
    let size = |read: &Reading| match read.local_bytes.saturating_add(read.remote_bytes) {
        bytes @ 1.. if pickled => bytes,
        _ => read.shuffled.max(read.read).max(0),
    };
    let records = readings.map(|read| size(read) as u64).sum();
    spans.push(Span { length: Some(records), ..Span::work(time, run_end, stage) });
    if end > run_end {
        spans.push(Span {
            activity: ActivityType::Serialization,
            ..Span::work(run_end, end, stage)
        });
    }
}
