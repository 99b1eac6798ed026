//! Epochs with so few records that their fixed cost outweighs that of the records.

use tautline_logformat::ActivityType;
use tautline_pag::{Change, Target};

use super::savings::Savings;
use super::{Finding, compaction, has_kind, next_step, progress, reduce};
use crate::profile::{FixedCost, Profile};
use crate::units::{counted, duration, percent, plural};

const LEAST_EPOCHS: u64 = 100;
/// Most of the cost of a healthy service can be fixed, as the price of its latency. So that alone is
/// a mistake only where an epoch has no more records than this.
const FEW_RECORDS: u64 = 10;
/// The least share of the cost that must be fixed, for such tiny epochs and for any.
const HALF_FIXED: f64 = 0.5;
const MOSTLY_FIXED: f64 = 0.8;
/// The gain is for epochs that are this many times as large.
const FACTOR: f64 = 100.0;

pub fn small_batches(profile: &Profile, earlier: &[Finding]) -> Vec<Finding> {
    let has_few = profile.epochs.length.count() < LEAST_EPOCHS && !profile.is_sample;
    if profile.window_ns.is_some() || has_few {
        return Vec::new();
    }
    let fixed = fixed_cost(profile, earlier);
    // Without arrangements, progress tracking is nearly all that an epoch costs in itself.
    let is_only_progress =
        || !has_arrangements(profile) && !progress::progress_tracking(profile, &[]).is_empty();
    let sizes = &profile.epochs.input_records;
    let are_tiny = sizes.count() > 0 && sizes.median() <= FEW_RECORDS;
    let least = if are_tiny { HALF_FIXED } else { MOSTLY_FIXED };
    if fixed.share() < least || is_only_progress() {
        return Vec::new();
    }
    let epoch = &profile.catalog.engine.epoch;
    let general =
        "Feed more records before each advance of the input, such as all that have arrived.";
    let mut finding = savings(profile, &fixed, FACTOR).price(Finding {
        kind: progress::SMALL_BATCHES.into(),
        title: format!(
            "The {} are too small: their fixed cost outweighs their records",
            plural(epoch)
        ),
        evidence: evidence(profile, &fixed),
        assumption: format!("each {epoch} took {FACTOR} times as many records"),
        next_step: next_step(profile, progress::SMALL_BATCHES, general),
        ..Finding::default()
    });
    finding.changes.push(Change::Speedup(Target::Messages(ActivityType::ControlMessage), FACTOR));
    // A service that keeps up has small epochs for the sake of latency, and wastes nothing by that.
    finding.wasteful.retain(|_| !profile.paced);
    vec![finding]
}

pub fn has_arrangements(profile: &Profile) -> bool {
    profile.catalog.channels.values().any(|channel| channel.arranged)
}

/// The fixed cost of an epoch, without what `earlier` findings explain.
pub fn fixed_cost(profile: &Profile, earlier: &[Finding]) -> FixedCost {
    let mut fixed = FixedCost::of(profile);
    // Reading history or a large group again costs the same in every epoch too, but has its own cure.
    if has_kind(earlier, compaction::KIND) || has_kind(earlier, reduce::KIND) {
        fixed.line = None;
    }
    fixed
}

/// What epochs that are `factor` times as large would save.
pub fn savings<'a>(profile: &'a Profile, fixed: &FixedCost, factor: f64) -> Savings<'a> {
    // What the line finds beyond the activations is taken from all the other work alike.
    let beyond =
        (fixed.share() - fixed.by_activations) / (1.0 - fixed.by_activations).max(f64::EPSILON);
    let mut savings = Savings::new(profile);
    for (&id, facts) in &profile.operators {
        let first_ns = profile.epochs.series.first.operator(id).busy_ns as f64;
        let variable_ns = fixed.variable_ns(id, facts);
        let fixed_ns =
            facts.busy_ns() as f64 - variable_ns + beyond * (variable_ns - first_ns).max(0.0);
        let growing_ns = (facts.busy_ns() as f64 - fixed_ns - first_ns).max(0.0);
        let cheaper = 1.0 - factor.powf(fixed.power - 1.0);
        savings.save(id, fixed_ns * (1.0 - 1.0 / factor) + growing_ns * cheaper);
    }
    savings
}

fn evidence(profile: &Profile, fixed: &FixedCost) -> String {
    let (epochs, word) = (&profile.epochs, &profile.catalog.engine.epoch);
    let size = match epochs.input_records.count() {
        0 => String::new(),
        _ => format!(" of {}", counted(epochs.input_records.median(), "record")),
    };
    let line = fixed.line.filter(|line| line.fixed_share >= fixed.by_activations).map(|line| {
        let [epoch, record] = [line.epoch_ns, line.record_ns].map(|ns| duration(ns as u64));
        format!(": each costs {epoch}, and {record} more for each record")
    });
    format!(
        "Over {}{size}, {} of the busy time would be spent however few records they had{}.",
        counted(epochs.length.count(), word),
        percent(fixed.share()),
        line.unwrap_or_default()
    )
}
