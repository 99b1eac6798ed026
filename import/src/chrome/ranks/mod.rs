//! Joining the files of one distributed job, each of which holds one rank.
//!
//! A trace shows a collective only as a kernel or a slice on each rank, which lasts from that rank's
//! arrival until the data has been exchanged. Most of that can be waiting for another rank:
//!
//! ```text
//! rank 0   load ██ compute ██ ░░░░░░ waiting ░░░░░░ ██ exchange
//!                                                  ╱
//! rank 1   load ████████████████████████ compute ██ ██ exchange
//! ```
//!
//! So the ranks' parts are gathered, their clocks aligned, and the parts of each collective found.

mod clocks;
mod late;
mod matching;
mod parts;

use std::collections::BTreeSet;

use tautline_logformat::ProblemKind;

pub use self::late::late_ranks;
pub use self::matching::Collective;
use super::file::File;
use super::names::Operators;
use crate::spans::{Span, SpanTrace};
use crate::tally::Tally;

/// Aligns the clocks of `files`, and returns the collectives that join them.
pub fn join(
    files: &mut [File],
    operators: &Operators,
    trace: &SpanTrace,
    tally: &mut Tally,
) -> Vec<Collective> {
    let series = parts::gather(files, operators, trace);
    if !series.is_empty() {
        count_missing_ranks(files, tally);
    }
    let mut collectives = Vec::new();
    if files.len() > 1 && are_one_run(files) {
        clocks::align(files, &series, tally);
        collectives = matching::collectives(files, &series, tally);
    }
    let joined: BTreeSet<_> =
        collectives.iter().flat_map(|it| &it.parts).map(|it| it.file).collect();
    let apart: Vec<_> = (0..files.len()).filter(|file| !joined.contains(file)).collect();
    if let ([.., last], true) = (&apart[..], files.len() > 1) {
        let cases = apart.len() - usize::from(joined.is_empty());
        tally.add(ProblemKind::NoEdges, cases as u64, || {
            format!(
                "{} and {} are analysed side by side: no collective joins them, so the path stays \
                 in the one that ends last. If they are different runs, give one at a time.",
                files[usize::from(*last == 0)].name,
                files[*last].name
            )
        });
    }
    collectives
}

/// A rank has several files in one run only if each holds other steps.
fn are_one_run(files: &[File]) -> bool {
    let mut seen = BTreeSet::new();
    files
        .iter()
        .filter(|file| file.rank.is_some())
        .all(|file| seen.insert((file.rank, file.steps.iter().map(|step| step.number).min())))
}

fn count_missing_ranks(files: &[File], tally: &mut Tally) {
    let stated: BTreeSet<_> = files.iter().filter_map(|file| file.rank).collect();
    let given = (stated.len() + files.iter().filter(|file| file.rank.is_none()).count()) as u64;
    let group_sizes = files.iter().flat_map(|file| file.groups.values()).filter_map(|it| it.size);
    let all = files.iter().map(|file| file.ranks).chain(group_sizes).max().unwrap_or(0);
    tally.add(ProblemKind::Unobserved, all.saturating_sub(given), || {
        format!(
            "Only {given} of the job's {all} ranks {} given, so a collective's wait for the others \
             counts as communication. Give all the ranks' files to see which one is late.",
            if given == 1 { "is" } else { "are" }
        )
    });
}

/// Makes each rank wait in each collective for the last rank that arrived while it was there.
pub fn link(collectives: &[Collective], files: &[File], trace: &mut SpanTrace) {
    for collective in collectives {
        let placed = collective.parts.iter().filter_map(|part| {
            let (start, end) = part.times(files);
            Some((start, end, files[part.file].threads[part.thread].lane?))
        });
        let parts: Vec<_> = placed.collect();
        for (index, &(start, end, lane)) in parts.iter().enumerate() {
            let present = parts.partition_point(|other| collective.needs_all || other.0 < end);
            let Some(&(arrival, other_end, other)) = parts[..present].last() else { continue };
            if present <= index + 1 {
                continue;
            }
            // The ranks meet just inside the last one's slice. At its very start, a link from an
            // earlier rank could be taken for what ended the idle time before that slice.
            let meeting = (arrival + 1).min(other_end);
            if meeting.min(end) > start {
                trace.lanes[lane].spans.push(Span::waiting(start, meeting.min(end)));
                trace.link((other, meeting), (lane, meeting.min(end)));
            }
            // The replay needs this link once a change makes another rank the last.
            if collective.needs_all && start < meeting && meeting <= end {
                trace.link((lane, start), (other, meeting));
            }
        }
    }
}
