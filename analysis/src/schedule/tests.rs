//! Small schedules whose answers can be worked out by hand.

use tautline_logformat::ActivityType;
use tautline_logformat::task::{Part, Task};
use tautline_pag::{Change, Target};

use super::*;

const DRIVER: u64 = 0;
const STAGE: u64 = 7;

/// A task that reports as soon as it ends.
fn task(worker: u64, start: u64, ns: u64) -> Task {
    let operator = if worker == DRIVER { 1 } else { STAGE };
    let part = Part::new(ActivityType::Processing, Some(operator), ns);
    Task::new(worker, start, vec![part], Some(start + ns))
}

/// The driver works until 10, and then `stage` runs on slots that join at the `arrivals`.
fn run(arrivals: &[u64], stage: Vec<Task>) -> Tasks {
    let mut tasks = Tasks::default();
    (1..).zip(arrivals).for_each(|(worker, &from)| tasks.add_slot(Slot::new(worker, from, None)));
    tasks.add_set(TaskSet::new(0, vec![], DRIVER, vec![task(DRIVER, 0, 10)]));
    tasks.add_set(TaskSet::new(1, vec![0], DRIVER, stage));
    tasks
}

fn length(tasks: &Tasks, end: u64, changes: impl IntoIterator<Item = Change>) -> u64 {
    let mut scenario = Scenario::new(changes);
    scenario.find_path = true;
    let prediction = Scheduler::new(tasks).predict(&scenario, &(0..end));
    assert_eq!(prediction.path.iter().map(|part| part.1).sum::<u64>(), prediction.duration_ns);
    prediction.duration_ns
}

fn faster(operator: u64, factor: f64) -> Change {
    Change::Speedup(Target::Operators([operator].into()), factor)
}

fn one_long_task() -> Tasks {
    run(&[0, 0], vec![task(1, 10, 60), task(2, 10, 20), task(2, 30, 20), task(2, 50, 20)])
}

#[test]
fn more_slots_help_until_the_longest_task_is_left() {
    let lengths = [1, 2, 3, 100].map(|it| length(&one_long_task(), 70, [Change::Workers(it)]));
    assert_eq!(lengths, [130, 70, 70, 70]);
    let even = run(&[0], (0..4).map(|it| task(1, 10 + 20 * it, 20)).collect());
    assert_eq!([2, 3, 4].map(|it| length(&even, 90, [Change::Workers(it)])), [50, 50, 30]);
}

#[test]
fn a_slot_that_is_freed_sooner_takes_the_next_task() {
    let change = Change::Speedup(Target::OperatorOnWorker(STAGE, 1), 3.0);
    assert_eq!(length(&one_long_task(), 70, [change]), 50);
}

#[test]
fn work_that_is_spread_fills_every_slot() {
    let changes = [Change::Spread([STAGE].into(), 6), Change::Workers(6)];
    assert_eq!(length(&one_long_task(), 70, changes), 30);
}

#[test]
fn a_retry_waits_for_its_failure() {
    let (mut failure, mut retry) = (task(1, 10, 20), task(1, 30, 20));
    (failure.reported, retry.follows) = (None, Some(0));
    let tasks = run(&[0], vec![failure, retry]);
    assert_eq!(length(&tasks, 50, [Change::Workers(2)]), 50);
}

#[test]
fn a_slot_joins_at_the_same_point_of_a_faster_program() {
    let tasks = run(&[0, 20], vec![task(1, 10, 30), task(2, 20, 30)]);
    assert_eq!(length(&tasks, 50, [faster(1, 2.0)]), 45);
}

#[test]
fn facts_that_contradict_each_other_still_give_a_length() {
    let mut looped = task(9, 10, u64::MAX - 10);
    looped.follows = Some(0);
    let mut tasks = run(&[], vec![looped, task(9, 5, 5)]);
    tasks.add_set(TaskSet::new(2, vec![2, 3, 1, 1], DRIVER, vec![]));
    assert_eq!(length(&tasks, 100, []), 100);
}
