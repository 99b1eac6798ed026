//! Refusing recordings from different hosts whose messages show that they are not one run.
//!
//! Processes that separate commands started have no run id in common, and their clocks may be any
//! distance apart. Behind a proxy not even their connections agree, and only the messages can tell.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use tautline_logformat::ProblemKind;
use tautline_pag::Summary;

use super::outline::Stream;
use crate::units;

/// Two clocks that NTP steers in opposite directions part by at most one part in this many.
const DRIFT: i128 = 1000;
/// What is allowed on top of that, for clocks with coarse ticks.
const TICK_NS: i128 = 1_000_000;

/// `residue` is how far backwards a message runs under the best offsets. `is_whole` says that no
/// records are missing.
pub fn check(streams: &[Stream], summary: &Summary, residue: i128, is_whole: bool) -> Result<()> {
    let ids: BTreeSet<_> = streams.iter().filter_map(|stream| stream.run.as_ref()).collect();
    if ids.len() <= 1 && ids.iter().all(|id| !id.is_empty()) {
        return Ok(());
    }
    let count = |kind| {
        summary.problems.iter().filter(|problem| problem.kind == kind).map(|p| p.count).sum::<u64>()
    };
    // A message that outlasts the horizon leaves one unmatched end of each kind.
    let never_sent =
        count(ProblemKind::UnmatchedReceive).saturating_sub(count(ProblemKind::UnmatchedSend));
    ensure!(
        never_sent == 0 || !is_whole,
        "these are not recordings of one run: of the messages that they received, {} were never \
         sent. Give one run at a time",
        units::count(never_sent)
    );
    let length = streams.iter().filter_map(Stream::length).max().unwrap_or(0);
    ensure!(
        residue <= TICK_NS + i128::from(length) / DRIFT,
        "these are not recordings of one run: whatever their clocks say, messages between them \
         arrive before they left. Give one run at a time"
    );
    Ok(())
}
