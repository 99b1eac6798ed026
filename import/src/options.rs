//! How to open an input.

use std::collections::BTreeSet;

/// How to open an input.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// `(index, count)`: read only the records of this process's share of the workers, when
    /// `count` processes analyse together. A problem that is no one worker's goes to share 0, and
    /// a recording's worker that no share holds is for the caller to report.
    pub share: Option<(usize, usize)>,
    /// The workers of this process's `share`. Without it, they are those whose id leaves `index`
    /// when divided by `count`.
    pub workers: Option<BTreeSet<u64>>,
    /// Where a recording has more than eight dataflows with the same names and channels, read them
    /// all as the first, and add ` (repeated)` to its name.
    pub sum_repeated_dataflows: bool,
}

impl Options {
    pub(crate) fn includes(&self, worker: u64) -> bool {
        match (&self.workers, self.share) {
            (Some(workers), _) => workers.contains(&worker),
            (None, Some((index, count))) => worker % count.max(1) as u64 == index as u64,
            (None, None) => true,
        }
    }

    pub(crate) fn is_first_share(&self) -> bool {
        self.share.is_none_or(|(index, _)| index == 0)
    }
}
