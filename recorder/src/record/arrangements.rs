//! The sizes of differential's arrangements.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use tautline_logformat::sample::Arrangement;

use crate::event::TraceChange;

#[derive(Default)]
pub struct Arrangements {
    by_operator: BTreeMap<u64, Arrangement>,
    changed: BTreeSet<u64>,
}

impl Arrangements {
    pub fn change(&mut self, operator: u64, change: TraceChange) {
        let it = self.by_operator.entry(operator).or_default();
        let was_quiet = it.added + it.merged == 0;
        it.operator_id = operator;
        match change {
            TraceChange::Added(updates) => {
                it.records += updates as u64;
                it.added += updates as u64;
                it.batches += 1;
            }
            TraceChange::Merged { read, written } => {
                it.records = (it.records + written as u64).saturating_sub(read as u64);
                it.merged += read as u64;
                it.cancelled += read.saturating_sub(written) as u64;
                it.batches = it.batches.saturating_sub(1);
            }
            // A trace is dropped with its last handle, and its last sample should show its size.
            TraceChange::Dropped(_) if it.handles == 0 => return,
            TraceChange::Dropped(updates) => it.records = it.records.saturating_sub(updates as u64),
            TraceChange::Shared(more) => it.handles = it.handles.saturating_add_signed(more as i64),
        }
        if was_quiet && it.added + it.merged > 0 {
            self.changed.insert(operator);
        }
    }

    /// Samples of those that changed since their previous one.
    pub fn changed(&mut self) -> impl Iterator<Item = Arrangement> {
        std::mem::take(&mut self.changed).into_iter().filter_map(|operator| {
            let arrangement = self.by_operator.get_mut(&operator)?;
            let sample = arrangement.clone();
            (arrangement.added, arrangement.merged, arrangement.cancelled) = (0, 0, 0);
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
