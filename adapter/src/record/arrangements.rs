//! The sizes of differential's arrangements.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use tautline_logformat::sample::Arrangement;

#[derive(Default)]
pub struct Arrangements {
    by_operator: BTreeMap<u64, Arrangement>,
    changed: BTreeSet<u64>,
}

impl Arrangements {
    /// Notes a new batch: fresh updates if none were `read`, else the result of a merge.
    pub fn batch(&mut self, operator: u64, read: u64, written: u64) {
        let arrangement = self.by_operator.entry(operator).or_default();
        if arrangement.added + arrangement.merged == 0 {
            arrangement.operator_id = operator;
            self.changed.insert(operator);
        }
        arrangement.records = (arrangement.records + written).saturating_sub(read);
        arrangement.added += if read == 0 { written } else { 0 };
        arrangement.merged += read;
    }

    /// Samples of those that changed since their previous one.
    pub fn changed(&mut self) -> impl Iterator<Item = Arrangement> {
        std::mem::take(&mut self.changed).into_iter().filter_map(|operator| {
            let arrangement = self.by_operator.get_mut(&operator)?;
            let sample = arrangement.clone();
            (arrangement.added, arrangement.merged) = (0, 0);
            Some(sample)
        })
    }

    /// Has all of them sampled again, for a new reader.
    pub fn touch_all(&mut self) {
        self.changed.extend(self.by_operator.keys());
    }

    /// Forgets a dataflow's arrangements, and returns the last samples of those that changed.
    pub fn remove(&mut self, operators: RangeInclusive<u64>) -> Vec<Arrangement> {
        let operators: Vec<_> = self.by_operator.range(operators).map(|(&id, _)| id).collect();
        let last = |id| self.by_operator.remove(&id).filter(|_| self.changed.remove(&id));
        operators.into_iter().filter_map(last).collect()
    }
}
