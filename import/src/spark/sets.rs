//! Stating the tasks and what they wait for, so that a prediction can schedule them afresh.
//!
//! Each of the driver's actions is one set. A close holds the attempt's tasks, and any other action
//! holds the driver's work towards it.

use std::io;

use foldhash::HashMap;
use tautline_logformat::Fact;
use tautline_logformat::task::{self, Part, TaskSet};

use super::DRIVER;
use super::actions::{Action, Kind};
use super::log::Log;
use super::slots::{self, Placement};
use super::stages::Operators;
use super::task::AttemptId;
use crate::builder::Builder;
use crate::spans::Span;

/// The most tasks in one fact, which keeps it well within a line of JSON or a block.
const MOST_TASKS: usize = 1024;

/// `driver` is the driver's lane, in order.
pub fn state(
    log: &Log,
    operators: &Operators,
    placement: &Placement,
    actions: &[Action],
    driver: &[Span],
    builder: &mut Builder,
) -> io::Result<()> {
    placement.slots.iter().try_for_each(|slot| builder.fact(Fact::Slot(slot.clone())))?;
    for (id, action) in (0..).zip(actions) {
        let tasks = match action.kind {
            Kind::Close(attempt) => tasks_of(log, operators, placement, attempt),
            _ => {
                let inputs = action.after.iter().map(|&input| actions[input].time);
                vec![driver_task(driver, inputs.fold(action.begun, u64::max), action.time)]
            }
        };
        let mut after: Vec<_> = action.after.iter().map(|&input| input as u64).collect();
        let (offsets, mut tasks) = ((0..tasks.len()).step_by(MOST_TASKS), tasks.into_iter());
        for offset in offsets {
            let tasks = tasks.by_ref().take(MOST_TASKS).collect();
            let mut set = TaskSet::new(id, std::mem::take(&mut after), DRIVER as u64, tasks);
            set.offset = offset;
            builder.fact(Fact::TaskSet(set))?;
        }
    }
    Ok(())
}

fn tasks_of(
    log: &Log,
    operators: &Operators,
    placement: &Placement,
    attempt: AttemptId,
) -> Vec<task::Task> {
    let first = log.tasks.partition_point(|task| task.attempt < attempt);
    let own = first..log.tasks.partition_point(|task| task.attempt <= attempt);
    let mut earlier_tries = HashMap::default();
    let tasks = log.tasks[own.clone()].iter().zip(&placement.places[own]).zip(0u32..);
    let stated = tasks.map(|((task, place), number)| {
        let all = slots::parts(task, operators[&attempt.0]);
        let mut parts: Vec<_> = all.into_iter().filter(|part| part.ns > 0).collect();
        parts.shrink_to_fit();
        let mut stated = task::Task::new(place.lane as u64, task.launch, parts, task.reported);
        let earlier = task.index.and_then(|it| earlier_tries.insert(it, (number, task.end())));
        stated.follows = earlier.filter(|&(_, end)| end <= task.launch).map(|(number, _)| number);
        stated
    });
    stated.collect()
}

fn driver_task(lane: &[Span], start: u64, end: u64) -> task::Task {
    let spans = &lane[lane.partition_point(|span| span.end <= start)..];
    let part = |span: &Span| {
        Part::new(span.activity, span.operator, span.end.min(end) - span.start.max(start))
    };
    let parts = spans.iter().take_while(|span| span.start < end && start < end).map(part);
    task::Task::new(DRIVER as u64, start, parts.collect(), Some(end))
}
