//! Stages as operators. A stage's operator id is its id in Spark.

use std::collections::BTreeMap;

use foldhash::HashMap;
use tautline_logformat::fact::Role;

use super::log::{Log, Task};
use crate::spans::SpanTrace;

/// The first operator id that no stage can have.
pub const BEYOND_STAGES: u64 = 10_000_000_000;

/// The operator for the time that `stage`'s tasks wait for shuffle blocks.
pub fn shuffle_wait(stage: u64) -> u64 {
    2 * BEYOND_STAGES + stage
}

/// The operator for the time that `stage`'s tasks lose to garbage collection.
pub fn gc(stage: u64) -> u64 {
    3 * BEYOND_STAGES + stage
}

/// Names the stages that ran, and returns each one's operator. A streaming query runs the same
/// stages in every batch under new ids, and those share the operator of the first.
pub fn name(log: &Log, trace: &mut SpanTrace) -> HashMap<u32, u64> {
    let (mut operators, mut firsts) = (HashMap::default(), HashMap::default());
    let mut tasks: BTreeMap<u32, Vec<&Task>> = BTreeMap::new();
    for task in log.tasks.values() {
        let id = task.attempt.0;
        let first = operators.entry(id).or_insert_with(|| {
            let stage = &log.stages[&id];
            let job = stage.job.map(|job| &log.jobs[&job]);
            let Some(job) = job.filter(|job| job.properties.batch.is_some()) else { return id };
            let place = (job.stages.binary_search(&id), job.stages.len());
            *firsts.entry((&job.properties.query, &stage.name, place)).or_insert(id)
        });
        tasks.entry(*first).or_default().push(task);
    }
    for (id, tasks) in tasks {
        let repeats = tasks.iter().any(|task| task.attempt.0 != id);
        let straggler = straggler(&tasks).map(|index| format!("straggler: task {index}"));
        let details = [straggler.unwrap_or_default(), call_site(&log.stages[&id].name)];
        let details: Vec<_> = details.into_iter().filter(|text| !text.is_empty()).collect();
        let mut name = format!("Stage {id}{}", if repeats { " of each batch" } else { "" });
        if !details.is_empty() {
            name += &format!(" ({})", details.join("; "));
        }
        let id = u64::from(id);
        trace.name(id, name, Role::Operator, None);
        if tasks.iter().any(|task| task.metrics.shuffle_wait() > 0) {
            trace.name(shuffle_wait(id), "shuffle wait", Role::Operator, Some(id));
        }
        if tasks.iter().any(|task| task.metrics.gc.0 > 0) {
            trace.name(gc(id), "GC", Role::Operator, Some(id));
        }
    }
    operators.into_iter().map(|(stage, first)| (stage, u64::from(first))).collect()
}

/// A name such as `count at /some/folder/job.py:7`, without the folder.
fn call_site(name: &str) -> String {
    match name.split_once(" at /") {
        Some((action, path)) => format!("{action} at {}", path.rsplit('/').next().unwrap_or(path)),
        None => name.to_owned(),
    }
}

/// The index whose tasks took longest, if that is over twice the median and a second more.
fn straggler(tasks: &[&Task]) -> Option<i64> {
    let mut totals: BTreeMap<i64, u64> = BTreeMap::new();
    for task in tasks.iter().filter(|task| task.awaited) {
        let total = totals.entry(task.index?).or_default();
        *total = total.saturating_add(task.end() - task.launch);
    }
    let mut totals: Vec<_> = totals.into_iter().map(|(index, total)| (total, index)).collect();
    totals.sort_unstable();
    let &(longest, index) = totals.last()?;
    let median = totals[(totals.len() - 1) / 2].0;
    (longest - median > median.max(1_000_000_000)).then_some(index)
}
