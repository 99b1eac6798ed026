//! Stages as operators, and their parents as channels. A stage's operator id is its id in Spark.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use tautline_logformat::fact::{Channel, Operator, Role};

use super::log::Log;
use super::task::{Outcome, Task};
use super::{SECOND, names};
use crate::spans::SpanTrace;

/// The first operator id that no stage can have.
pub const BEYOND_STAGES: u64 = 10_000_000_000;

/// The operator of each stage that ran.
pub type Operators = HashMap<u32, u64>;

/// The operator for the time that `stage`'s tasks wait for shuffle blocks.
pub fn shuffle_wait(stage: u64) -> u64 {
    2 * BEYOND_STAGES + stage
}

/// The operator for the time that `stage`'s tasks lose to garbage collection.
pub fn gc(stage: u64) -> u64 {
    3 * BEYOND_STAGES + stage
}

/// The operator for the time of those of `stage`'s tasks that failed.
pub fn failed(stage: u64) -> u64 {
    4 * BEYOND_STAGES + stage
}

/// All that ran as one operator.
pub struct Group<'a> {
    pub operator: u64,
    pub name: String,
    /// The tasks of each attempt.
    pub attempts: Vec<&'a [Task]>,
}

impl<'a> Group<'a> {
    pub fn tasks(&self) -> impl Iterator<Item = &'a Task> {
        self.attempts.iter().copied().flatten()
    }
}

/// A streaming query runs the same stages in every batch under new ids, and those share the
/// operator of the first. All of a query's jobs have one call site, so their order tells them apart.
pub fn operators(log: &Log) -> Operators {
    let mut operators: Operators = log.attempts.keys().map(|id| (id.0, id.0.into())).collect();
    let (mut counts, mut firsts) = (HashMap::<_, usize>::default(), HashMap::default());
    for (id, job) in &log.jobs {
        let Some((stream, batch)) = &job.batch else { continue };
        for (place, stage_id) in job.stages.iter().enumerate() {
            let stage = &log.stages[stage_id];
            let Some(operator) = operators.get_mut(stage_id).filter(|_| stage.job == Some(*id))
            else {
                continue;
            };
            let shape = (stream, &stage.call_site, place, job.stages.len());
            let count = counts.entry((shape, batch)).or_default();
            *count += 1;
            *operator = *firsts.entry((shape, *count)).or_insert(*operator);
        }
    }
    operators
}

/// Names the stages that ran, and the operators inside them.
pub fn name<'a>(log: &'a Log, operators: &Operators, trace: &mut SpanTrace) -> Vec<Group<'a>> {
    let mut attempts: BTreeMap<u64, Vec<&[Task]>> = BTreeMap::new();
    for tasks in log.by_attempt() {
        attempts.entry(operators[&tasks[0].attempt.0]).or_default().push(tasks);
    }
    let mut groups = Vec::new();
    for (operator, attempts) in attempts {
        let mut group = Group { operator, name: String::new(), attempts };
        let (id, stage) = (operator as u32, &log.stages[&(operator as u32)]);
        let repeats = group.attempts.iter().any(|tasks| tasks[0].attempt.0 != id);
        group.name = names::of_stage(log, id, repeats, straggler(&group));
        let mut named = Operator::new(operator, &group.name);
        if !stage.steps.is_empty() {
            (named.location, named.plan) = (names::location(&stage.call_site), stage.steps.clone());
        }
        // The metrics are those of the first batch alone.
        named.plan.iter_mut().filter(|_| repeats).for_each(|it| (it.rows, it.ns) = (None, None));
        trace.operators.push(named);
        let has = |failed: bool, test: fn(&Task) -> bool| {
            group.tasks().any(|task| (task.outcome == Outcome::Failed) == failed && test(task))
        };
        for (inner, name, occurs) in [
            (shuffle_wait(operator), "shuffle wait", has(false, |it| it.usage.shuffle_wait > 0)),
            (gc(operator), "GC", has(false, |task| task.usage.gc > 0)),
            (failed(operator), "failed tasks", has(true, |_| true)),
        ] {
            if occurs {
                trace.name(inner, name, Role::Operator, Some(operator));
            }
        }
        groups.push(group);
    }
    groups
}

/// A channel from each stage to those that read its shuffle, under whichever id the parent ran.
pub fn channels(log: &Log, operators: &Operators) -> impl Iterator<Item = Channel> + use<> {
    let (mut computed, mut ends) = (HashMap::<i64, u64>::default(), BTreeSet::new());
    for (id, stage) in &log.stages {
        let Some(&operator) = operators.get(id) else { continue };
        for parent in stage.parents.iter().flatten() {
            let by_rdd = || computed.get(&log.stages.get(parent)?.rdd?);
            ends.extend(operators.get(parent).or_else(by_rdd).map(|&from| (from, operator)));
        }
        computed.extend(stage.rdd.map(|rdd| (rdd, operator)));
    }
    let ends = ends.into_iter().filter(|(from, to)| from != to);
    (0..).zip(ends).map(|(id, (from, to))| Channel::new(id, from, to))
}

/// The index whose tasks took longest, if that is over twice the median and a second more.
fn straggler(group: &Group<'_>) -> Option<u32> {
    let mut totals: BTreeMap<u32, u64> = BTreeMap::new();
    for task in group.tasks().filter(|task| task.succeeded()) {
        let total = totals.entry(task.index?).or_default();
        *total = total.saturating_add(task.length());
    }
    let mut totals: Vec<_> = totals.into_iter().map(|(index, total)| (total, index)).collect();
    totals.sort_unstable();
    let &(longest, index) = totals.last()?;
    let median = totals[(totals.len() - 1) / 2].0;
    (longest - median > median.max(SECOND)).then_some(index)
}
