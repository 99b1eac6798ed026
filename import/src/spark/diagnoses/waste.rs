//! Work that gave no result: failures, spills and garbage collection.

use std::cmp::Reverse;

use tautline_logformat::fact::{Diagnosis, Saving};

use super::{Evidence, about, counted, duration, percent, total};
use crate::spark::stages::{self, Group};
use crate::spark::task::{Outcome, Task};

/// The most stages whose savings one fix lists.
const MOST_STAGES: usize = 100;
/// The log does not time a spill. These nanoseconds for each byte stand for writing it and reading
/// it back, at 500 MB a second to disk and at 4 GB a second to other memory.
const DISK_NS_PER_BYTE: f64 = 4.0;
const MEMORY_NS_PER_BYTE: f64 = 0.5;
/// A spill of this size is worth knowing of, whatever the estimate of its cost.
const LARGE_SPILL: u64 = 1 << 30;

/// The stages that have some `cost`, with the most first.
fn by_cost<'a>(
    evidence: &Evidence<'a>,
    cost: impl Fn(&Group<'a>) -> Option<u64>,
) -> Vec<(&'a Group<'a>, u64)> {
    let costs = evidence.groups.iter().filter_map(|group| Some((group, cost(group)?)));
    let mut costs: Vec<_> = costs.collect();
    costs.sort_by_key(|&(_, ns)| Reverse(ns));
    costs
}

fn savings(costs: &[(&Group<'_>, u64)], operator: fn(u64) -> u64) -> Vec<Saving> {
    let costs = costs.iter().take(MOST_STAGES);
    costs.map(|&(group, ns)| Saving::new(operator(group.operator), None, ns)).collect()
}

fn sum(costs: &[(&Group<'_>, u64)]) -> u64 {
    costs.iter().map(|cost| cost.1).fold(0, u64::saturating_add)
}

/// `Stage 3 (…)`, or `Stage 3 (…) and 2 other stages`.
fn named(costs: &[(&Group<'_>, u64)]) -> String {
    match costs.len() - 1 {
        0 => costs[0].0.name.clone(),
        others => format!("{} and {}", costs[0].0.name, counted(others, "other stage")),
    }
}

pub fn failed_tasks(evidence: &Evidence<'_>) -> Option<Diagnosis> {
    let (log, failed) = (evidence.log, |task: &&Task| task.outcome == Outcome::Failed);
    let costs = by_cost(evidence, |group| {
        group.tasks().filter(failed).map(Task::length).reduce(u64::saturating_add)
    });
    let (worst, count) = (costs.first()?.0, log.tasks.iter().filter(failed).count());
    let (kind, (alike, text)) = log.failures.iter().max_by_key(|(_, failure)| failure.0)?;
    let title = format!("{} failed in {}", counted(count, "task"), named(&costs));
    let mut diagnosis = about("failed_tasks", worst, title);
    let jobs = match log.jobs.values().filter(|job| job.failed).count() {
        0 => String::new(),
        jobs => format!(", and {} failed", counted(jobs, "job")),
    };
    let reason = if text.is_empty() { kind.clone() } else { format!("{kind} ({text})") };
    diagnosis.evidence = format!(
        "The failures held slots for {} in all{jobs}. The reason for {alike} of them: {reason}.",
        duration(sum(&costs))
    );
    diagnosis.assumption = "the failures had taken no time".into();
    diagnosis.next_step = advice_on_failure(&reason).into();
    (diagnosis.savings, diagnosis.warning) = (savings(&costs, stages::failed), true);
    Some(diagnosis)
}

fn advice_on_failure(reason: &str) -> &'static str {
    let mentions = |words: &[&str]| words.iter().any(|word| reason.contains(word));
    if mentions(&["OOM", "OutOfMemory", "out of memory", "memory limit", "MemoryError", " 137"]) {
        "The tasks ran out of memory. Make them smaller with more partitions, run fewer at once \
         on each executor, or give executors more memory and spark.executor.memoryOverhead."
    } else if mentions(&["FetchFailed"]) {
        "Shuffle output was lost or out of reach. Find out why its executor went away, and keep \
         the output with spark.shuffle.service.enabled or spark.decommission.enabled."
    } else if mentions(&["ExecutorLostFailure"]) {
        "Executors were lost. Look in the cluster manager's log for a memory limit or a machine \
         that was taken back. For the latter, turn on spark.decommission.enabled."
    } else {
        "Read the stack trace of the first failure in the stage's page of the Spark UI, and fix \
         the code or the rows that raise it."
    }
}

pub fn spill(evidence: &Evidence<'_>) -> Option<Diagnosis> {
    let spills = |task: &&Task| task.usage.spilled > 0 || task.usage.spilled_to_disk > 0;
    let cost = |task: &Task| {
        let ns = match task.usage.spilled_to_disk {
            _ if task.outcome == Outcome::Failed => 0.0,
            0 => task.usage.spilled as f64 * MEMORY_NS_PER_BYTE,
            bytes => bytes as f64 * DISK_NS_PER_BYTE,
        };
        (ns as u64).min(task.length() / 2)
    };
    let costs = by_cost(evidence, |group| {
        group.tasks().filter(spills).map(cost).reduce(u64::saturating_add)
    });
    let (worst, tasks) = (costs.first()?.0, &evidence.log.tasks);
    let in_memory = total(tasks, |task| task.usage.spilled);
    let on_disk = total(tasks, |task| task.usage.spilled_to_disk);
    let (amount, detail) = match on_disk {
        0 => (size(in_memory), "The spill stayed off the disk.".into()),
        _ => (
            format!("{} to disk", size(on_disk)),
            format!("It took {} in memory.", size(in_memory)),
        ),
    };
    let mut diagnosis = about("spill", worst, format!("{} spilled {amount}", named(&costs)));
    diagnosis.evidence = format!(
        "{} had more data than memory. {detail} The log does not time a spill: its size suggests \
         {} of the slots' time.",
        counted(tasks.iter().filter(spills).count(), "task"),
        duration(sum(&costs))
    );
    diagnosis.assumption = "nothing had spilled".into();
    diagnosis.next_step = "Give each task less data or more memory: raise \
                           spark.sql.shuffle.partitions, lower spark.sql.files.maxPartitionBytes, \
                           or raise spark.executor.memory for each core."
        .into();
    diagnosis.savings = savings(&costs, |stage| stage);
    diagnosis.warning = in_memory.max(on_disk) >= LARGE_SPILL;
    Some(diagnosis)
}

pub fn garbage_collection(evidence: &Evidence<'_>) -> Option<Diagnosis> {
    let gc = |task: &Task| match task.outcome {
        Outcome::Failed => 0,
        _ => task.usage.gc.min(task.length()),
    };
    let costs = by_cost(evidence, |group| {
        let (gc, all) = (total(group.tasks(), gc), total(group.tasks(), Task::length));
        (gc > all / 10).then_some(gc / 4 * 3)
    });
    let worst = costs.first()?.0;
    let title = format!("Garbage collection slows {}", named(&costs));
    let mut diagnosis = about("garbage_collection", worst, title);
    let (gc, all) = (total(worst.tasks(), gc), total(worst.tasks(), Task::length));
    let (paused, share) = (duration(gc), percent(gc, all));
    diagnosis.evidence =
        format!("It pauses that stage's tasks for {paused}, {share} of their time.");
    diagnosis.assumption = "it took a quarter as long".into();
    diagnosis.next_step = "Raise spark.executor.memory or lower spark.executor.cores, cache less \
                           or in serialized form, and use DataFrames in place of RDDs of objects."
        .into();
    diagnosis.savings = savings(&costs, stages::gc);
    Some(diagnosis)
}

fn size(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(4);
    let unit = ["B", "KiB", "MiB", "GiB", "TiB"][power as usize];
    let value = bytes as f64 / (1u64 << (10 * power)) as f64;
    format!("{value:.*} {unit}", usize::from(value < 10.0))
}
