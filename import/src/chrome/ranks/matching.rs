//! Finding the parts of each collective.
//!
//! Ranks call a group's collectives in one order, so the k-th part of each rank is one collective.
//! That fails if a trace lacks some parts or mixes several groups. Parts then go together if they
//! end together.

use foldhash::HashSet;
use tautline_logformat::ProblemKind;

use super::parts::{Part, Series, Shape};
use crate::chrome::file::File;
use crate::tally::Tally;

/// How far two ranks' clocks may still be apart once they are aligned.
const CLOCK_ERROR: i128 = 1_000_000;
/// How far apart the shortest kernels of one collective may end.
pub const END_SPREAD: i128 = 100_000;

pub struct Collective {
    /// Whether no rank could finish before all had come.
    pub needs_all: bool,
    /// At least two, in the order of their starts.
    pub parts: Vec<Part>,
}

pub fn collectives(files: &[File], all: &[Series], tally: &mut Tally) -> Vec<Collective> {
    let mut collectives = Vec::new();
    for series in all {
        for mut parts in by_order(files, series).unwrap_or_else(|| by_time(files, series)) {
            if parts.len() > 1 {
                parts.sort_by_key(|part| part.signed_times(files));
                collectives.push(Collective { needs_all: series.shape == Shape::AllToAll, parts });
                continue;
            }
            tally.count(ProblemKind::Unobserved, || {
                format!(
                    "A collective on {} has no part in any other file, so all its time counts as \
                     communication.",
                    files[parts[0].file].title()
                )
            });
        }
    }
    collectives
}

fn by_order(files: &[File], series: &Series) -> Option<Vec<Vec<Part>>> {
    let count = series.by_file.first()?.len();
    if series.by_file.iter().any(|own| own.len() != count) {
        return None;
    }
    let collective = |index: usize| {
        let parts: Vec<_> = series.by_file.iter().map(|own| own[index]).collect();
        let first_out = parts.iter().min_by_key(|part| part.signed_times(files).1)?;
        let may_be_apart = series.shape != Shape::AllToAll && !series.is_mixed;
        let fits = may_be_apart || parts.iter().all(|it| go_together(files, series, first_out, it));
        fits.then_some(parts)
    };
    (0..count).map(collective).collect()
}

fn by_time(files: &[File], series: &Series) -> Vec<Vec<Part>> {
    let mut parts = series.by_file.concat();
    parts.sort_by_key(|part| part.signed_times(files).1);
    let (mut collectives, mut present) = (Vec::<Vec<Part>>::new(), HashSet::default());
    for part in parts {
        match collectives.last_mut() {
            Some(last)
                if go_together(files, series, &last[0], &part) && present.insert(part.file) =>
            {
                last.push(part);
            }
            _ => {
                present = HashSet::from_iter([part.file]);
                collectives.push(vec![part]);
            }
        }
    }
    collectives
}

/// Whether `other` can be of one collective with `first_out`, which ends no later.
fn go_together(files: &[File], series: &Series, first_out: &Part, other: &Part) -> bool {
    let ((start, end), (other_start, other_end)) =
        (first_out.signed_times(files), other.signed_times(files));
    if series.is_mixed {
        let shorter = (end - start).min(other_end - other_start);
        other_start <= end + END_SPREAD && other_end - end <= END_SPREAD.max(shorter / 4)
    } else {
        other_start <= end + CLOCK_ERROR
    }
}
