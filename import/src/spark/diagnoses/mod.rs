//! The causes of slowness that only a task's metrics show, with advice in Spark's terms.
//!
//! Each diagnosis states a fix. The analysis schedules the run with it, and shows those that gain.

mod balance;
mod overhead;
mod waste;

use std::cmp::Reverse;
use std::ops::Range;

use tautline_logformat::fact::{Diagnosis, Properties};

use super::log::Log;
use super::slots::{Placement, most_at_once};
use super::stages::Group;
use super::task::Task;
use crate::spans::Span;
use crate::words::{counted, duration, percent};

/// The most diagnoses of one kind.
const MOST_OF_A_KIND: usize = 3;

pub fn properties() -> Properties {
    let mut properties = Properties::default();
    properties.driver = true;
    properties.next_steps.insert(
        "driver_code".into(),
        "Look at what the program does between actions, such as loops over collect() or \
         toPandas(). Move that work into a DataFrame, or overlap it with the jobs."
            .into(),
    );
    properties
}

/// What the diagnoses look at.
struct Evidence<'a> {
    log: &'a Log,
    run_ns: u64,
    groups: &'a [Group<'a>],
    placement: &'a Placement,
    /// The most tasks that could have run at once.
    slots: usize,
}

/// `driver` is the driver's lane.
pub fn find(
    log: &Log,
    run: &Range<u64>,
    groups: &[Group<'_>],
    placement: &Placement,
    driver: &[Span],
) -> Vec<Diagnosis> {
    let (run_ns, slots) = (run.end - run.start, capacity(log, placement));
    let evidence = Evidence { log, run_ns, groups, placement, slots };
    let mut all = balance::uneven_stages(&evidence);
    all.extend(overhead::too_many_tasks(&evidence));
    all.extend(balance::too_few_slots(&evidence));
    all.extend(overhead::on_the_driver(&evidence, driver));
    all.extend(waste::failed_tasks(&evidence));
    all.extend(waste::spill(&evidence));
    all.extend(waste::garbage_collection(&evidence));
    all
}

/// Slots are counted from the tasks that ran. If no stage ever had to queue, there may be more.
fn capacity(log: &Log, placement: &Placement) -> usize {
    let peak = |mut spans: Vec<(u64, u64)>| {
        spans.sort_unstable();
        most_at_once(spans.into_iter())
    };
    let slots = placement.slots.iter().map(|slot| (slot.from, slot.until.unwrap_or(u64::MAX)));
    let used = peak(slots.collect());
    if log.by_attempt().any(|tasks| tasks.iter().filter(|it| it.succeeded()).count() > used) {
        return used;
    }
    let cpus = log.task_cpus.get(&0).copied().unwrap_or(1.0).max(1.0);
    let mut changes = Vec::new();
    for executor in &log.executors {
        let slots = (executor.cores.min(1 << 10) as f64 / cpus) as i64;
        changes.push((executor.added.unwrap_or(0), slots));
        changes.extend(executor.removed.map(|removed| (removed, -slots)));
    }
    changes.sort_unstable();
    let present = changes.iter().scan(0, |present, change| {
        *present += change.1;
        Some(*present)
    });
    used.max(present.fold(0, i64::max) as usize)
}

/// `kind` of diagnosis about `group`.
fn about(kind: &str, group: &Group<'_>, title: String) -> Diagnosis {
    let mut diagnosis = Diagnosis::default();
    (diagnosis.kind, diagnosis.title) = (kind.into(), title);
    diagnosis.operator_id = Some(group.operator);
    diagnosis
}

/// The few of each kind that have the most time at stake.
fn gravest(mut cases: Vec<(u64, Diagnosis)>) -> Vec<Diagnosis> {
    cases.sort_by_cached_key(|(ns, diagnosis)| (diagnosis.kind.clone(), Reverse(*ns)));
    let kinds = cases.chunk_by(|a, b| a.1.kind == b.1.kind);
    kinds.flat_map(|kind| kind.iter().take(MOST_OF_A_KIND)).map(|case| case.1.clone()).collect()
}

fn total<'a>(tasks: impl IntoIterator<Item = &'a Task>, of: impl Fn(&Task) -> u64) -> u64 {
    tasks.into_iter().map(of).fold(0, u64::saturating_add)
}

/// The lower of the middle values, or zero if there are none.
fn median(values: impl Iterator<Item = u64>) -> u64 {
    let mut values: Vec<_> = values.collect();
    let Some(last) = values.len().checked_sub(1) else { return 0 };
    *values.select_nth_unstable(last / 2).1
}
