//! Aligning the clocks of ranks on different machines. Ranks leave a collective at nearly one instant.

use std::time::Duration;

use tautline_logformat::ProblemKind;

use super::matching::END_SPREAD;
use super::parts::{Series, Shape};
use crate::chrome::file::File;
use crate::tally::Tally;

/// GPUs whose kernels end steadily this far apart are on different clocks.
const LEAST_SHIFT: i128 = 500_000;

/// The start and end of one collective on an aligned rank, and on the rank in hand.
type Pair = [(i128, i128); 2];

/// Shifts each file's clock by a constant, if its collectives show that it is off.
pub fn align(files: &mut [File], series: &[Series], tally: &mut Tally) {
    let mut comparisons = vec![Vec::new(); files.len()];
    for series in series.iter().filter(|series| series.shape != Shape::Rooted) {
        let Some((reference, others)) = series.by_file.split_first() else { continue };
        for own in others.iter().filter(|own| own.len() == reference.len()) {
            comparisons[own[0].file].push((series, reference, own));
        }
    }
    // Each file is compared with earlier ones, which are aligned by then.
    let mut shifts = Vec::new();
    for (file, mut own) in comparisons.into_iter().enumerate() {
        if own.iter().any(|(series, ..)| series.shape == Shape::AllToAll) {
            own.retain(|(series, ..)| series.shape == Shape::AllToAll);
        }
        let on_gpu = own.iter().all(|(series, ..)| series.on_gpu);
        // A send to the CPU's buffers ends without its receiver, and says nothing about the clocks.
        own.retain(|(series, ..)| series.on_gpu || series.shape == Shape::AllToAll);
        let pairs = own.iter().flat_map(|(_, reference, own)| reference.iter().zip(own.iter()));
        let pairs: Vec<Pair> =
            pairs.map(|(a, b)| [a, b].map(|it| it.signed_times(files))).collect();
        if let Some(shift) = shift(&pairs, on_gpu).and_then(|shift| i64::try_from(shift).ok()) {
            files[file].offset = files[file].offset.saturating_add(shift);
            shifts.push((shift.unsigned_abs(), file));
        }
    }
    if let Some(&(most, file)) = shifts.iter().max() {
        tally.add(ProblemKind::ClockSkew, shifts.len() as u64, || {
            format!(
                "The ranks' clocks disagree, so they were shifted until the collectives end \
                 together: that of {} the most, by {:.1?}. Nothing needs doing if the files are \
                 from one run.",
                files[file].title(),
                Duration::from_nanos(most)
            )
        });
    }
}

fn shift(pairs: &[Pair], on_gpu: bool) -> Option<i128> {
    if end_together(pairs) {
        return None;
    }
    let differences = || pairs.iter().map(|[reference, own]| reference.1 - own.1);
    let shift = median(differences().collect())?;
    let spread = median(differences().map(|difference| (difference - shift).abs()).collect())?;
    let overlapping = |shift: i128| {
        let overlap = |[a, b]: &&Pair| a.0.max(b.0 + shift) <= a.1.min(b.1 + shift);
        pairs.iter().filter(overlap).count()
    };
    let is_steady = shift.abs() > 4 * spread;
    let mends_the_order = overlapping(shift) > overlapping(0).max(pairs.len() / 2);
    let is_evident = on_gpu && pairs.len() >= 3 && shift.abs() > LEAST_SHIFT;
    (is_steady && (mends_the_order || is_evident)).then_some(shift)
}

/// Whether the clocks agree as they are. The ranks' profilers may have begun a step apart, which
/// looks like a steady shift if the collectives are paired by their order.
fn end_together(pairs: &[Pair]) -> bool {
    let mut ends: Vec<_> = pairs.iter().map(|[reference, _]| reference.1).collect();
    ends.sort_unstable();
    let is_met = |[_, own]: &&Pair| {
        let nearest = ends.get(ends.partition_point(|&end| end < own.1 - END_SPREAD));
        nearest.is_some_and(|&end| end <= own.1 + END_SPREAD)
    };
    2 * pairs.iter().filter(is_met).count() >= pairs.len()
}

fn median(mut values: Vec<i128>) -> Option<i128> {
    values.sort_unstable();
    values.get(values.len() / 2).copied()
}
