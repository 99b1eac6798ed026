//! An arrangement that grows for as long as the program runs.

use super::{Finding, compaction, speed_up};
use crate::profile::{Arrangement, Profile};
use crate::units::count;

const LEAST_RECORDS: u64 = 10_000;
/// A program that loads its data in a few epochs is meant to grow.
const LEAST_EPOCHS: u64 = 10;
/// Steady growth from nothing doubles the size in the second half of the run.
const GROWTH: f64 = 1.5;

pub fn growing_arrangement(profile: &Profile, earlier: &[Finding]) -> Vec<Finding> {
    let growing = (profile.arrangements.iter())
        .filter(|(id, _)| {
            !earlier.iter().any(|it| it.kind == compaction::KIND && it.explains(**id))
        })
        .filter_map(|(&id, arrangement)| Some((id, halfway(profile, arrangement)?, arrangement)));
    let largest = growing.max_by_key(|(.., arrangement)| arrangement.peak_records);
    let is_long = profile.epochs.length.count() >= LEAST_EPOCHS;
    let Some((id, halfway, arrangement)) = largest.filter(|_| is_long) else { return Vec::new() };
    vec![Finding {
        kind: "growing_arrangement".into(),
        title: format!("The arrangement in {} keeps growing", profile.catalog.title(id)),
        evidence: format!(
            "It held {} updates halfway and {} near the end, and merged {} on the way.",
            count(halfway),
            count(arrangement.peak_records),
            count(arrangement.merged)
        ),
        assumption: "keeping it cost half as much".into(),
        next_step: "Retract the data that is no longer needed, and advance or drop every trace \
                    handle so that it can compact."
            .into(),
        operator: Some(id),
        changes: vec![speed_up([id], 2.0)],
        warning: true,
        ..Finding::default()
    }]
}

/// Its size halfway through the run, if it is larger in each third than in the one before. Merges
/// make the size rise and fall, so peaks are compared.
fn halfway(profile: &Profile, arrangement: &Arrangement) -> Option<u64> {
    let peak_by = |sixths: u64| {
        let time = profile.summary.start_ns + profile.duration_ns() / 6 * sixths;
        arrangement.sizes.iter().filter(|size| size.0 <= time).map(|size| size.1).max().unwrap_or(0)
    };
    let (half, end) = (peak_by(3), arrangement.peak_records);
    let steady = 0 < half && peak_by(2) < peak_by(4) && peak_by(4) < end;
    (steady && end >= LEAST_RECORDS && end as f64 >= GROWTH * half as f64).then_some(half)
}
