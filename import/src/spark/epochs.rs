//! Epochs are streaming batches, or else jobs.

use std::collections::BTreeMap;
use std::ops::Range;

use super::log::Log;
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
    for (index, ((query, id), span)) in (0..).zip(&batches) {
        let (number, name) = match one_count {
            true => (*id, format!("batch {id}")),
            false => (index, format!("batch {id} of query {query:.8}")),
        };
        trace.epochs.push(Epoch { number, name, start: span.start, end: span.end });
    }
    batches.into_iter().map(|(_, span)| span).collect()
}

fn jobs(log: &Log, run: &Range<u64>) -> Vec<Epoch> {
    let epochs = log.jobs.iter().filter_map(|(&id, job)| {
        let last_stage = job.stages.last().map(|stage| &log.stages[stage].name);
        let about = job.properties.description.as_ref().or(last_stage);
        let name = match about.and_then(|text| text.trim().lines().next()) {
            Some(about) => format!("job {id} ({about:.80})"),
            None => format!("job {id}"),
        };
        let start = job.submitted.or(job.ended)?;
        Some(Epoch { number: id.into(), name, start, end: job.ended.unwrap_or(run.end) })
    });
    epochs.collect()
}

/// Each batch by its query and id. One that has not reported yet is known only from its jobs.
fn batches<'a>(log: &'a Log, run: &Range<u64>) -> Vec<((&'a str, u64), Range<u64>)> {
    let reported = log.progress.iter().map(|own| ((&*own.query, own.batch), own.start..own.end()));
    let of_jobs = log.jobs.values().filter_map(|job| {
        let id = job.properties.batch.as_ref()?.parse().ok()?;
        let query = job.properties.query.as_deref().unwrap_or_default();
        Some(((query, id), job.submitted?..job.ended.unwrap_or(run.end)))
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
