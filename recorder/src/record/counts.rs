//! Counts by epoch and place.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

/// A count can be negative for a while, when news of a receipt overtakes news of its send. Only
/// positive ones hold an epoch open.
pub struct Counts<P>(BTreeMap<(u64, P), i64>);

impl<P> Default for Counts<P> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<P: Ord> Counts<P> {
    #[inline]
    pub fn add(&mut self, epoch: u64, place: P, change: i32) {
        let change = i64::from(change);
        match self.0.entry((epoch, place)) {
            Entry::Occupied(count) if *count.get() == -change => drop(count.remove()),
            Entry::Occupied(mut count) => *count.get_mut() += change,
            Entry::Vacant(_) if change == 0 => {}
            Entry::Vacant(count) => drop(count.insert(change)),
        }
    }

    #[inline]
    pub fn least(&self) -> Option<u64> {
        self.0.iter().find(|(_, count)| **count > 0).map(|((epoch, _), _)| *epoch)
    }

    /// The places that hold `epoch` open.
    pub fn at(&self, epoch: u64) -> impl Iterator<Item = &P> {
        let so_far = self.0.iter().take_while(move |((at, _), _)| *at <= epoch);
        so_far.filter(move |((at, _), count)| *at == epoch && **count > 0).map(|((_, at), _)| at)
    }
}
