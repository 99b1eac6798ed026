//! Which analysis process reads which workers.
//!
//! Each process first reads the workers whose id leaves its own number when divided by the number
//! of processes. That shares the work evenly where all can see every file. Where each has only its
//! own host's folder, it leaves some workers unread, and those go to a process that has their files.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use crate::stored::index::Index;

/// For each process, the workers that it must read instead of those that it has, if they differ.
pub fn corrected(indexes: &[Index]) -> Result<Vec<Option<BTreeSet<u64>>>> {
    let holders = holders(indexes)?;
    let mut shares: Vec<_> = indexes.iter().map(Index::workers_read).collect();
    for (process, share) in shares.iter_mut().enumerate() {
        share.retain(|worker| holders.get(worker).is_some_and(|all| all.contains(&process)));
    }
    let read: BTreeSet<_> = shares.iter().flatten().copied().collect();
    for (worker, holders) in holders.into_iter().filter(|(worker, _)| !read.contains(worker)) {
        if let Some(least_busy) = holders.into_iter().min_by_key(|&process| shares[process].len()) {
            shares[least_busy].insert(worker);
        }
    }
    let changed =
        |(share, index): (BTreeSet<u64>, &Index)| (share != index.workers_read()).then_some(share);
    Ok(shares.into_iter().zip(indexes).map(changed).collect())
}

/// The processes that have each worker's records. One that only describes a worker counts when
/// no process has more.
fn holders(indexes: &[Index]) -> Result<BTreeMap<u64, Vec<usize>>> {
    let mut holders = BTreeMap::<u64, (u64, Vec<usize>)>::new();
    for (process, index) in indexes.iter().enumerate() {
        for (&worker, &checksum) in &index.checksums {
            let (known, processes) = holders.entry(worker).or_default();
            if checksum == *known {
                processes.push(process);
            } else if checksum != 0 {
                ensure!(
                    *known == 0,
                    "{} of analysis process {} and {} of process {process} have different records \
                     for worker {worker}: give all the files to every process",
                    indexes[processes[0]].name,
                    processes[0],
                    index.name
                );
                (*known, *processes) = (checksum, vec![process]);
            }
        }
    }
    Ok(holders.into_iter().map(|(worker, (_, processes))| (worker, processes)).collect())
}
