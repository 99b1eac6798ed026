//! Epochs are streaming batches, or else jobs.

use std::collections::BTreeMap;
use std::ops::Range;

use super::log::{Job, Log};
use super::names::call_site;
use crate::spans::{Epoch, SpanTrace};

/// Adds the epochs, and returns the spans of the streaming batches in the order of their starts.
pub fn mark(log: &Log, run: &Range<u64>, trace: &mut SpanTrace) -> Vec<Range<u64>> {
    let batches = batches(log, run);
    if batches.is_empty() {
        trace.epochs = jobs(log, run);
        return Vec::new();
    }
    trace.engine.epoch = "batch".to_owned();
    // Several queries count their batches separately.
    let one_count = batches.is_sorted_by(|a, b| a.0.1 < b.0.1);
    for (index, ((stream, id), span)) in (0..).zip(&batches) {
        let (number, name) = match one_count {
            true => (*id, format!("batch {id}")),
            false => (index, format!("batch {id} of query {stream:.8}")),
        };
        trace.epochs.push(Epoch { number, name, start: span.start, end: span.end });
    }
    batches.into_iter().map(|(_, span)| span).collect()
}

/// Epochs close in the order of their numbers, so jobs that overlap share out their ids in the
/// order of their ends. Those that end in one millisecond are one epoch.
fn jobs(log: &Log, run: &Range<u64>) -> Vec<Epoch> {
    let timed = log.jobs.iter().filter_map(|(&id, job)| {
        Some((job.ended.unwrap_or(run.end), id, job.submitted.or(job.ended)?))
    });
    let mut jobs: Vec<_> = timed.collect();
    let numbers: Vec<u64> = jobs.iter().map(|job| job.1.into()).collect();
    jobs.sort_unstable();
    let (mut epochs, mut closed) = (Vec::new(), 0);
    for together in jobs.chunk_by(|a, b| a.0 == b.0) {
        let (end, id, _) = together[0];
        let name = match (together, about(log, &log.jobs[&id])) {
            ([_], Some(about)) => format!("job {id} ({about:.80})"),
            ([_], None) => format!("job {id}"),
            ([_, other], _) => format!("jobs {id} and {}, which end together", other.1),
            _ => format!("job {id} and {} more that end with it", together.len() - 1),
        };
        let start = together.iter().map(|job| job.2).fold(end, u64::min);
        epochs.push(Epoch { number: numbers[closed], name, start, end });
        closed += together.len();
    }
    epochs
}

fn about(log: &Log, job: &Job) -> Option<String> {
    let last_stage = || Some(call_site(&log.stages[job.stages.last()?].call_site));
    job.description.clone().or_else(last_stage).filter(|about| !about.is_empty())
}

/// Each batch by its query and id. One that has not reported yet is known only from its jobs.
fn batches<'a>(log: &'a Log, run: &Range<u64>) -> Vec<((&'a str, u64), Range<u64>)> {
    let reported = log.progress.iter().map(|own| ((&*own.stream, own.batch), own.start..own.end()));
    let of_jobs = log.jobs.values().filter_map(|job| {
        let (stream, id) = job.batch.as_ref()?;
        Some(((&**stream, *id), job.submitted?..job.ended.unwrap_or(run.end)))
    });
    let mut batches = BTreeMap::new();
    for (key, span) in reported.chain(of_jobs) {
        let [start, end] = [span.start, span.end].map(|time| time.clamp(run.start, run.end));
        let known = batches.entry(key).or_insert(start..end);
        *known = known.start.min(start)..known.end.max(end);
    }
    let mut batches: Vec<_> = batches.into_iter().collect();
    batches.sort_by_key(|(_, span)| span.start);
    batches
}
