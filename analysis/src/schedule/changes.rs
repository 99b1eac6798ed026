//! A set's tasks as they would be under a scenario.

use std::collections::BTreeMap;

use tautline_logformat::ActivityType;
use tautline_logformat::task::Part;
use tautline_pag::{Change, Charge, Scenario};

use super::recorded::{Set, Timed};
use super::scaled;

/// A task's wait beyond this is no overhead of the scheduler. It depends on the other tasks, as a
/// speculative copy's does, and so shrinks with them.
const LONGEST_OVERHEAD: u64 = 1_000_000_000;

/// A task with the scenario's changes.
#[derive(Clone)]
pub struct Planned {
    /// The worker that it had, to which its time is still charged.
    pub worker: u64,
    pub needs_slot: bool,
    /// Of the tasks that wait for a slot, the one with the least gets it.
    pub priority: u64,
    pub follows: Option<usize>,
    pub lag: u64,
    pub gap: u64,
    pub steps: Vec<Step>,
    pub report: Option<Report>,
}

#[derive(Clone, Copy)]
pub struct Step {
    pub charge: Charge,
    pub ns: u64,
    /// A wait for input that keeps to a schedule lasts until this time instead.
    pub until: Option<u64>,
}

/// When the driver hears of a task.
#[derive(Clone, Copy)]
pub enum Report {
    AfterEnd(u64),
    /// The driver gave the task up while it ran.
    AfterStart(u64),
}

pub fn control(from: u64, to: u64) -> Charge {
    Charge::Message { activity: ActivityType::ControlMessage, from, to }
}

pub fn between_tasks(worker: u64) -> Charge {
    Charge::Local { worker, activity: ActivityType::Busy, operator: None }
}

pub fn plan(set: &Set<'_>, scenario: &Scenario) -> Vec<Planned> {
    let mut tasks: Vec<_> = set.tasks.iter().map(|it| sped_up(it, set.driver, scenario)).collect();
    let before = total(set.tasks.iter().map(|task| task.end - task.start));
    let mut after = total(tasks.iter().flat_map(|task| &task.steps).map(|step| step.ns));
    for change in &scenario.changes {
        if let Change::Spread(operators, slots) = change
            && spread(&mut tasks, |id| operators.contains(&id), *slots)
        {
            after = 0;
        }
    }
    for task in tasks.iter_mut().filter(|task| task.needs_slot && before > 0) {
        for wait in [&mut task.lag, &mut task.gap] {
            let beyond = wait.saturating_sub(LONGEST_OVERHEAD);
            *wait = (*wait - beyond).saturating_add(scaled(beyond, after, before));
        }
    }
    tasks
}

fn total(times: impl Iterator<Item = u64>) -> u64 {
    times.fold(0, u64::saturating_add)
}

fn sped_up(timed: &Timed<'_>, driver: u64, scenario: &Scenario) -> Planned {
    let faster = |charge: Charge, ns: u64| {
        let factors = scenario.changes.iter().filter_map(|change| match change {
            Change::Speedup(target, factor) if target.covers(&charge) => Some(*factor),
            _ => None,
        });
        factors.reduce(|a, b| a * b).map_or(ns, |factor| (ns as f64 / factor).round() as u64)
    };
    let (worker, mut time) = (timed.task.worker, timed.start);
    let step = |&Part { activity_type: activity, operator_id: operator, ns, .. }| {
        let charge = Charge::Local { worker, activity, operator };
        time = time.saturating_add(ns);
        let is_paced = scenario.paced && activity == ActivityType::Waiting;
        Step { charge, ns: faster(charge, ns), until: is_paced.then_some(time) }
    };
    let steps: Vec<_> = timed.task.parts.iter().map(step).collect();
    let report = timed.reported.map(|reported| match reported.checked_sub(timed.end) {
        Some(flight) => Report::AfterEnd(faster(control(worker, driver), flight)),
        None => {
            let length = total(steps.iter().map(|step| step.ns));
            Report::AfterStart(scaled(reported - timed.start, length, timed.end - timed.start))
        }
    });
    Planned {
        worker,
        needs_slot: worker != driver,
        priority: timed.start - timed.gap,
        follows: timed.follows,
        lag: faster(control(driver, worker), timed.lag),
        gap: faster(between_tasks(worker), timed.gap),
        steps,
        report,
    }
}

/// Shares the time of the `chosen` operators evenly among the tasks that the set waits for, and
/// adds tasks until they fill whole rounds of `slots`. Returns whether there was any such time.
fn spread(tasks: &mut Vec<Planned>, chosen: impl Fn(u64) -> bool, slots: usize) -> bool {
    let takes_part = |task: &Planned| task.needs_slot && task.report.is_some();
    let mut pool = BTreeMap::<_, u64>::new();
    for task in tasks.iter_mut().filter(|task| takes_part(task)) {
        for step in task.steps.extract_if(.., |step| step.charge.operator().is_some_and(&chosen)) {
            let ns = pool.entry((step.charge.activity(), step.charge.operator())).or_default();
            *ns = ns.saturating_add(step.ns);
        }
    }
    let Some(first) = tasks.iter().find(|task| takes_part(task) && !pool.is_empty()) else {
        return false;
    };
    let had = tasks.iter().filter(|task| takes_part(task)).count();
    let count = had.next_multiple_of(slots.max(1));
    tasks.resize(tasks.len() + count - had, Planned { steps: Vec::new(), ..first.clone() });
    for task in tasks.iter_mut().filter(|task| takes_part(task)) {
        task.steps.extend(pool.iter().map(|(&(activity, operator), ns)| {
            let charge = Charge::Local { worker: task.worker, activity, operator };
            Step { charge, ns: ns / count as u64, until: None }
        }));
        task.report.take_if(|report| matches!(report, Report::AfterStart(_)));
        task.report.get_or_insert(Report::AfterEnd(0));
    }
    true
}
