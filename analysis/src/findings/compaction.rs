//! An arrangement whose history piles up, because a handle on its trace is never advanced.
//!
//! A handle holds back two things. Without physical compaction no batches merge, which their number
//! shows. Without logical compaction they merge but nothing cancels. Data that really grows does
//! not cancel either, so there a reader must also get steadily slower for each record of output.

use super::Finding;
use super::dataflow::Dataflow;
use super::savings::Savings;
use crate::profile::{Arrangement, Period, Profile};
use crate::units::{count, counted, share};

pub const KIND: &str = "blocked_compaction";
/// A trace that merges holds at most two batches for each power of two in its size.
const LEAST_BATCHES: u64 = 100;
const LEAST_EPOCHS: u64 = 50;
/// Merges that cancel less than this share of the updates do not shrink.
const LEAST_CANCELLED: f64 = 0.01;
/// How many times its early cost a reader must reach, and how many times that of the run's second
/// quarter. A deeper index and colder caches level off, and history does not.
const SLOWDOWN: f64 = 2.0;
const LATE_SLOWDOWN: f64 = 1.25;
/// No index or cache explains this much, so it counts even if noise hides the late growth.
const CERTAIN_SLOWDOWN: f64 = 4.0;
/// How many times as much as its output a reader's cost must have grown, by the third quarter and
/// by the last. One disturbance seldom covers both.
const BEYOND_OUTPUT: [f64; 2] = [1.5, 1.8];
/// With less work than this in the last quarter, one lost time slice looks like a trend.
const LEAST_LATE_NS: u64 = 40_000_000;

/// The parts of the run whose costs are compared.
struct Trend<'a> {
    early: &'a Period,
    first_quarter: Period,
    second_quarter: Period,
    third_quarter: Period,
    last_quarter: Period,
    after_first: Period,
}

pub fn blocked_compaction(profile: &Profile, _: &[Finding]) -> Vec<Finding> {
    if profile.arrangements.is_empty() {
        return Vec::new();
    }
    let series = &profile.epochs.series;
    let trend = Trend {
        early: &series.early,
        first_quarter: series.quarter(0),
        second_quarter: series.quarter(1),
        third_quarter: series.quarter(2),
        last_quarter: series.quarter(3),
        after_first: series.after_first(),
    };
    let arrangements = profile.arrangements.iter();
    let mut cases: Vec<_> =
        arrangements.filter_map(|(&id, it)| examine(Dataflow(profile), &trend, id, it)).collect();
    cases.sort_by_key(|(savings, _)| std::cmp::Reverse(savings.total_ns()));
    cases.into_iter().map(|(savings, finding)| savings.price(finding)).collect()
}

fn examine<'a>(
    flow: Dataflow<'a>,
    trend: &Trend,
    id: u64,
    arrangement: &Arrangement,
) -> Option<(Savings<'a>, Finding)> {
    let (profile, catalog, mut readers) = (flow.0, &flow.0.catalog, flow.readers(id));
    let per_record = |period: &Period, amount: u64| share(amount, period.operator(id).records_in);
    let cost = |reader, period: &Period| per_record(period, period.operator(reader).busy_ns);
    let has_trend =
        trend.after_first.windows >= LEAST_EPOCHS && trend.early.operator(id).records_in > 0;
    let slowdown_in =
        |reader, period: &Period| cost(reader, period) / cost(reader, trend.early).max(1.0);
    let slowdown = |&reader: &u64| slowdown_in(reader, &trend.last_quarter);
    let rereads_history = |reader: &u64| {
        let output = |period: &Period| per_record(period, period.operator(*reader).records_out);
        // State that really grows gives its readers more to say, in step with their cost.
        let beyond_output = |period: &Period| {
            let growth = (output(period) / output(&trend.first_quarter)).max(1.0);
            slowdown_in(*reader, period) / growth
        };
        let goes_on = cost(*reader, &trend.last_quarter)
            >= LATE_SLOWDOWN * cost(*reader, &trend.second_quarter);
        slowdown(reader) >= if goes_on { SLOWDOWN } else { CERTAIN_SLOWDOWN }
            && beyond_output(&trend.third_quarter) >= BEYOND_OUTPUT[0]
            && beyond_output(&trend.last_quarter) >= BEYOND_OUTPUT[1]
            && trend.last_quarter.operator(*reader).busy_ns >= LEAST_LATE_NS
            && output(&trend.last_quarter) > 0.0
    };
    // Each join and reduce holds a handle that it advances itself, and a reduce one on its output.
    // A join drops its handle once its other input has ended, as a table that is loaded once does.
    let has_ended = |it: u64| flow.arranges(it) && trend.after_first.operator(it).records_in == 0;
    let holds = |it: u64| {
        let mut inputs = catalog.arranged_inputs(it);
        flow.reduces(it) || (flow.joins(it) && !inputs.any(|input| has_ended(input.from)))
    };
    let holders = readers.iter().chain([&id]).filter(|&&it| holds(it));
    let is_held = arrangement.handles > holders.count() as u64;
    let never_shrinks =
        arrangement.merged > 0 && share(arrangement.cancelled, arrangement.added) < LEAST_CANCELLED;

    let mut evidence = if arrangement.batches >= LEAST_BATCHES {
        format!("It holds {} batches that were never merged.", count(arrangement.batches))
    } else if is_held && never_shrinks && has_trend && readers.iter().any(rereads_history) {
        format!(
            "Its merges cancel nothing, so it has grown to {}.",
            counted(arrangement.peak_records, "update")
        )
    } else {
        return None;
    };
    readers.sort_unstable();
    readers.dedup();
    let mut savings = Savings::new(profile);
    // If history had piled up before the recording began, no epoch shows the cost without it.
    if has_trend && arrangement.peak_records <= arrangement.added.saturating_mul(2) {
        let records = trend.after_first.operator(id).records_in as f64;
        for &reader in &readers {
            let healthy_ns = cost(reader, trend.early) * records;
            savings.save(reader, trend.after_first.operator(reader).busy_ns as f64 - healthy_ns);
        }
        let slowed = readers.iter().filter(|reader| slowdown(reader) >= SLOWDOWN);
        if let Some(reader) = slowed.max_by_key(|&&reader| flow.busy_ns(reader)) {
            let (name, times) = (catalog.title(*reader), slowdown(reader));
            evidence += &format!(" {name} reads it, and has become {times:.1} times as slow.");
        }
    }
    let finding = Finding {
        kind: KIND.into(),
        title: format!("The arrangement in {} cannot compact its history", catalog.title(id)),
        evidence,
        assumption: "its readers stayed as fast as they began".into(),
        next_step: "Find the handle that the program keeps on its trace. After each epoch, call \
                    set_logical_compaction and set_physical_compaction on it, or else drop it."
            .into(),
        operator: Some(id),
        warning: true,
        ..Finding::default()
    };
    Some((savings, finding))
}
