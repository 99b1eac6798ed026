//! Putting tasks on slots, which the log does not name, and linking them to the driver.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use foldhash::{HashMap, HashSet};
use tautline_logformat::ActivityType;
use tautline_logformat::task::{Part, Slot};

use super::DRIVER;
use super::log::Log;
use super::stages::{self, Operators};
use super::task::{AttemptId, Outcome, Task};
use crate::spans::{Span, SpanTrace};

/// Where the tasks ran.
#[derive(Default)]
pub struct Placement {
    pub slots: Vec<Slot>,
    /// One for each of the log's tasks.
    pub places: Vec<Place>,
    pub releases: BTreeMap<AttemptId, Release>,
}

#[derive(Clone, Copy, Default)]
pub struct Place {
    pub lane: usize,
    /// When the task before it left the slot.
    pub free_since: u64,
}

/// How the driver started one attempt of a stage.
pub struct Release {
    /// When the driver's part was done: at the first launch, unless every slot was taken.
    pub time: u64,
    /// When the executor of the first task was added.
    pub executor_added: u64,
}

pub fn place(log: &Log, operators: &Operators, trace: &mut SpanTrace) -> Placement {
    let mut placement = assign(log, trace);
    let mut places = &placement.places[..];
    for tasks in log.by_attempt() {
        let (own, rest) = places.split_at(tasks.len());
        places = rest;
        let release = release(log, tasks, own);
        for (task, place) in tasks.iter().zip(own) {
            add_spans(log, task, operators, &mut trace.lanes[place.lane].spans);
        }
        link(tasks, own, release.time, trace);
        placement.releases.insert(tasks[0].attempt, release);
    }
    placement
}

fn release(log: &Log, tasks: &[Task], places: &[Place]) -> Release {
    let first = &tasks[0];
    let submitted = log.attempts[&first.attempt].submitted.unwrap_or(first.launch);
    let mut together = tasks.iter().zip(places).take_while(|(task, _)| task.launch == first.launch);
    let found_a_slot = together.any(|(_, place)| place.free_since <= submitted);
    Release {
        time: if found_a_slot { first.launch } else { submitted },
        executor_added: log.executors[first.executor].added.unwrap_or(0),
    }
}

/// Links the tasks of one attempt to their causes, and to the driver that waits for them.
fn link(tasks: &[Task], places: &[Place], release: u64, trace: &mut SpanTrace) {
    let (mut started, mut earlier_tries) = (HashSet::default(), HashMap::default());
    let mut reports = BTreeMap::new();
    for (task, &Place { lane, free_since }) in tasks.iter().zip(places) {
        let earlier = task.index.and_then(|index| earlier_tries.insert(index, (lane, task.end())));
        if let Some((other, end)) = earlier {
            // A retry waited for the failure, and a speculative copy for the original to be slow.
            trace.link((other, end.min(task.launch)), (lane, task.launch));
        } else if started.insert(lane) {
            // Within one millisecond, a slot's report and the driver's answer would form a cycle.
            if free_since < task.launch || release < task.launch {
                trace.link((DRIVER, release), (lane, task.launch));
            }
        }
        if let Some(reported) = task.reported.filter(|&reported| reported > task.launch) {
            let report = reports.entry(lane).or_insert((0, 0));
            *report = (task.end().min(reported), reported.max(report.1));
        }
    }
    for (lane, (end, reported)) in reports {
        trace.link((lane, end), (DRIVER, reported));
    }
}

/// Gives each executor as many lanes as it ever ran tasks at once, and each task the lane that has
/// been free for longest.
fn assign(log: &Log, trace: &mut SpanTrace) -> Placement {
    let mut placement = Placement::default();
    placement.places.resize(log.tasks.len(), Place::default());
    let mut executors: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, task) in log.tasks.iter().enumerate() {
        let name = &log.executors[task.executor].name;
        executors.entry((name.len(), name, task.executor)).or_default().push(index);
    }
    for ((_, name, executor), mut own) in executors {
        own.sort_by_key(|&index| (log.tasks[index].launch, log.tasks[index].end()));
        let (executor, tasks) = (&log.executors[executor], own.iter().map(|&it| &log.tasks[it]));
        let from = executor.added.unwrap_or(0).min(log.tasks[own[0]].launch);
        let last_end = tasks.clone().map(Task::end).max().unwrap_or(from);
        let mut free = BinaryHeap::new();
        for slot in 0..most_at_once(tasks.map(|task| (task.launch, task.end()))) {
            let name = match &**name {
                "driver" => format!("local slot {slot}"),
                _ => format!("executor {name} slot {slot}"),
            };
            let lane = trace.add_lane(name, executor.host.clone());
            let until = executor.removed.map(|removed| removed.max(last_end));
            placement.slots.push(Slot::new(lane as u64, from, until));
            free.push(Reverse((0, lane)));
        }
        for index in own {
            let Some(Reverse((free_since, lane))) = free.pop() else { break };
            free.push(Reverse((log.tasks[index].end(), lane)));
            placement.places[index] = Place { lane, free_since };
        }
    }
    placement
}

/// The most of `spans` that overlap. They come in the order of their starts.
pub fn most_at_once(spans: impl Iterator<Item = (u64, u64)>) -> usize {
    let mut ends = BinaryHeap::new();
    for (start, end) in spans {
        if ends.peek().is_some_and(|&Reverse(earliest)| earliest <= start) {
            ends.pop();
        }
        ends.push(Reverse(end));
    }
    ends.len()
}

/// The place of a task's own work among its parts.
const WORK: usize = 3;

/// What a task did. The log has only the total of each part, so their order here is nominal.
pub fn parts(task: &Task, stage: u64) -> [Part; 5] {
    let (usage, mut left) = (&task.usage, task.length());
    let failed = task.outcome == Outcome::Failed;
    let mut take = |activity, operator, ns: u64| {
        let ns = if failed { 0 } else { ns.min(left) };
        left -= ns;
        Part::new(activity, Some(operator), ns)
    };
    let serialize = take(ActivityType::Serialization, stage, usage.serialize);
    let deserialize = take(ActivityType::Deserialization, stage, usage.deserialize);
    let shuffle = take(ActivityType::Processing, stages::shuffle_wait(stage), usage.shuffle_wait);
    let gc = take(ActivityType::Processing, stages::gc(stage), usage.gc);
    let operator = if failed { stages::failed(stage) } else { stage };
    [deserialize, shuffle, gc, Part::new(ActivityType::Processing, Some(operator), left), serialize]
}

fn add_spans(log: &Log, task: &Task, operators: &Operators, spans: &mut Vec<Span>) {
    let size = task.usage.size(log.stages[&task.attempt.0].pickled);
    let mut start = task.launch;
    for (place, part) in parts(task, operators[&task.attempt.0]).into_iter().enumerate() {
        let (activity, operator, end) = (part.activity_type, part.operator_id, start + part.ns);
        if part.ns > 0 || place == WORK {
            let length = (place == WORK && task.outcome != Outcome::StandIn).then_some(size);
            spans.push(Span { activity, operator, length, ..Span::waiting(start, end) });
        }
        start = end;
    }
}
