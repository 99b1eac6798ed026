//! Time that Spark itself takes: for each task, and on the driver.

use tautline_logformat::fact::{Diagnosis, Saving};

use super::{Evidence, about, counted, duration, gravest, median, percent, total};
use crate::spans::Span;
use crate::spark::SECOND;
use crate::spark::driver::{self, Label};
use crate::spark::task::Task;

/// The driver's work that a user can shorten: its label, its title and the next step.
const ON_THE_DRIVER: [(Label, &str, &str); 4] = [
    (
        driver::NO_EXECUTOR,
        "Waiting for executors",
        "Check the cluster's queue and the time that an executor takes to start. With dynamic \
         allocation, raise spark.dynamicAllocation.minExecutors.",
    ),
    (
        driver::PLANNING,
        "Planning queries",
        "Run fewer and simpler queries: replace chains of withColumn by one select, cut long plans \
         with checkpoint(), and read tables with fewer files and partitions.",
    ),
    (
        driver::COMMIT,
        "Committing output",
        "Write fewer files and partitions. On an object store, use a committer that needs no \
         renames, or a table format such as Delta or Iceberg.",
    ),
    (
        driver::BROADCAST,
        "Broadcasting tables",
        "Broadcast fewer rows and columns, or lower spark.sql.autoBroadcastJoinThreshold so that \
         large tables are shuffled instead.",
    ),
];

pub fn on_the_driver(evidence: &Evidence<'_>, lane: &[Span]) -> Vec<Diagnosis> {
    let diagnose = |(label, what, next_step): (Label, &str, &str)| {
        let operator = driver::operator(label);
        let spans = lane.iter().filter(|span| span.operator == Some(operator));
        let ns: u64 = spans.map(|span| span.end - span.start).sum();
        let mut diagnosis = Diagnosis::default();
        diagnosis.kind = "driver_overhead".into();
        diagnosis.title = format!("{what} holds up the run");
        let share = percent(ns, evidence.run_ns);
        diagnosis.evidence =
            format!("The driver spends {} on it, {share} of the run.", duration(ns));
        diagnosis.assumption = "it took half as long".into();
        (diagnosis.next_step, diagnosis.operator_id) = (next_step.into(), Some(operator));
        diagnosis.savings = vec![Saving::new(operator, None, ns / 2)];
        (ns > evidence.run_ns / 5).then_some(diagnosis)
    };
    ON_THE_DRIVER.into_iter().filter_map(diagnose).collect()
}

/// Stages whose tasks are so short that starting them takes much of the slots' time.
pub fn too_many_tasks(evidence: &Evidence<'_>) -> Vec<Diagnosis> {
    let (log, placement) = (evidence.log, evidence.placement);
    let overheads = |tasks: &[Task]| {
        let first = log.tasks.partition_point(|task| task.attempt < tasks[0].attempt);
        let release = placement.releases[&tasks[0].attempt].time;
        let each = tasks.iter().zip(&placement.places[first..]).map(|(task, place)| {
            let queued = place.free_since > release;
            let gap = if queued { task.launch.saturating_sub(place.free_since) } else { 0 };
            gap.saturating_add(task.length().saturating_sub(task.usage.run))
        });
        // The mean would count each slot's first task, which also loads classes.
        median(each).saturating_mul(tasks.len() as u64)
    };
    let cases = evidence.groups.iter().filter_map(|group| {
        let tasks = group.tasks().count() / group.attempts.len();
        let usual = median(group.tasks().map(|task| task.usage.run));
        if tasks < 10 * evidence.slots || usual > SECOND / 10 {
            return None;
        }
        let overhead = group.attempts.iter().map(|it| overheads(it)).fold(0, u64::saturating_add);
        let work = total(group.tasks(), |task| task.usage.run);
        let title = format!("{} has too many small tasks", group.name);
        let mut diagnosis = about("too_many_tasks", group, title);
        diagnosis.evidence = format!(
            "It has {tasks} tasks of about {} for {}, and starting them takes {} of its time.",
            duration(usual),
            counted(evidence.slots, "slot"),
            percent(overhead, overhead.saturating_add(work))
        );
        diagnosis.assumption = "it had a tenth as many".into();
        diagnosis.next_step = "Use fewer partitions: lower spark.sql.shuffle.partitions, turn on \
                               spark.sql.adaptive.coalescePartitions.enabled, call coalesce(), or \
                               compact small files."
            .into();
        diagnosis.savings = vec![Saving::new(group.operator, None, overhead / 10 * 9)];
        (overhead > work / 5).then_some((overhead, diagnosis))
    });
    gravest(cases.collect())
}
