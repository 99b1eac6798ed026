//! Which analysis process reads which workers.
//!
//! Each process first reads the workers whose id leaves its own number when divided by the number
//! of processes. That shares the work evenly where all can see every file. Where each has only its
//! own host's folder, it leaves some workers unread, and those go to a process that has their files.

use std::collections::{BTreeMap, BTreeSet};

use crate::stored::index::Index;

/// For each process, the workers that it must read instead of those that it has, if they differ.
pub fn corrected(indexes: &[Index]) -> Vec<Option<BTreeSet<u64>>> {
    let mut shares: Vec<_> = indexes.iter().map(Index::workers_read).collect();
    let mut holders = BTreeMap::<_, Vec<_>>::new();
    for (process, index) in indexes.iter().enumerate() {
        index.workers_at_hand().for_each(|worker| holders.entry(worker).or_default().push(process));
    }
    shares.iter().flatten().for_each(|worker| drop(holders.remove(worker)));
    for (worker, holders) in holders {
        if let Some(least_busy) = holders.into_iter().min_by_key(|&process| shares[process].len()) {
            shares[least_busy].insert(worker);
        }
    }
    let changed = |(share, index): (BTreeSet<u64>, &Index)| {
        (share.len() > index.workers.len()).then_some(share)
    };
    shares.into_iter().zip(indexes).map(changed).collect()
}
