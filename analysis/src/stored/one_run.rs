//! Refusing recordings from different hosts whose messages show that they are not one run.
//!
//! Processes that separate commands started have no run id in common, and their clocks may be any
//! distance apart. Behind a proxy not even their connections agree, and only the messages can tell.

use anyhow::{Result, ensure};
use tautline_logformat::ProblemKind;

use super::index::Index;
use crate::pipeline::clocks::Matching;
use crate::units;

/// Two clocks that NTP steers in opposite directions part by at most one part in this many.
const DRIFT: i128 = 1000;
/// What is allowed on top of that, for clocks with coarse ticks.
const TICK_NS: i128 = 1_000_000;

/// Refuses `index` if the trial `matching` of its messages shows several runs.
pub fn check(index: &Index, matching: &Matching) -> Result<()> {
    let ids = &index.run_ids;
    if ids.len() <= 1 && ids.iter().all(|id| !id.is_empty()) {
        return Ok(());
    }
    let count = |kind| {
        matching
            .problems
            .iter()
            .filter(|problem| problem.kind == kind)
            .map(|p| p.count)
            .sum::<u64>()
    };
    // A message that outlasts the horizon leaves one unmatched end of each kind.
    let never_sent =
        count(ProblemKind::UnmatchedReceive).saturating_sub(count(ProblemKind::UnmatchedSend));
    let is_whole = !index.problems.iter().any(|problem| problem.kind.makes_incomplete());
    ensure!(
        never_sent == 0 || !is_whole,
        "these are not recordings of one run: of the messages that they received, {} were never \
         sent. Give one run at a time",
        units::count(never_sent)
    );
    let spans = index.workers.iter().filter_map(|worker| worker.span());
    let length = spans.map(|(first, last)| last - first).max().unwrap_or(0);
    ensure!(
        matching.backwards_ns <= TICK_NS + i128::from(length) / DRIFT,
        "these are not recordings of one run: whatever their clocks say, messages between them \
         arrive before they left. Give one run at a time"
    );
    Ok(())
}
