//! Naming the ranks that the others wait for, and what those ranks spend the time on.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use tautline_logformat::fact::{Diagnosis, Saving};

use super::Collective;
use crate::chrome::categories::{Categories, Category};
use crate::chrome::file::File;
use crate::spans::SpanTrace;
use crate::words::duration;

/// The most ranks that get a diagnosis, and the most operators that one blames.
const MOST_RANKS: usize = 3;
const MOST_OPERATORS: usize = 16;
/// The others must wait for a rank for one part in this many of the run.
const LEAST_PART: u64 = 20;
/// How many other ranks show what is usual.
const MOST_PEERS: usize = 15;

/// By operator, one rank's time in it on each lane.
type Times = BTreeMap<u64, BTreeMap<usize, u64>>;

pub fn late_ranks(
    collectives: &[Collective],
    files: &[File],
    categories: &Categories,
    trace: &SpanTrace,
) -> Vec<Diagnosis> {
    let mut leads = vec![Vec::new(); files.len()];
    let mut attended = vec![0; files.len()];
    for collective in collectives {
        collective.parts.iter().for_each(|part| attended[part.file] += 1);
        if let [.., second, last] = &collective.parts[..] {
            let (start, end) = second.times(files);
            leads[last.file].push((start, last.times(files).0.min(end)));
        }
    }
    let mut late: Vec<_> = leads.iter_mut().map(|own| (covered(own), own.len())).zip(0..).collect();
    late.sort_unstable_by_key(|&((waited, _), file)| (Reverse(waited), file));
    late.retain(|&((waited, _), file)| waited > 0 && waited >= length(&files[file]) / LEAST_PART);
    let diagnose = |&((waited, times_last), file): &((u64, usize), usize)| {
        let peers = (0..files.len()).filter(|&peer| peer != file && attended[peer] > 0);
        let peers: Vec<_> = peers.take(MOST_PEERS).map(|peer| times(&files[peer], trace)).collect();
        let excesses = excesses(&times(&files[file], trace), &peers, categories);
        let (top, rank) = (excesses.first()?, files[file].title());
        let (category, name) =
            (categories.of(top.operator), &trace.operators[top.operator as usize].name);
        let mut diagnosis = Diagnosis::default();
        diagnosis.kind = "late_rank".into();
        diagnosis.title =
            format!("The other ranks wait for {rank}, which is slow in {}", category.name());
        diagnosis.evidence = format!(
            "It is the last to arrive at {times_last} of its {} collectives, and the others wait \
             {} for it alone. It spends {} in {name:.200}, where they spend {}.",
            attended[file],
            duration(waited),
            duration(top.own),
            duration(top.usual),
        );
        diagnosis.assumption = "it were as fast as the others there".into();
        diagnosis.next_step = next_step(category).into();
        diagnosis.operator_id = Some(top.operator);
        diagnosis.worker = top.lanes.iter().max_by_key(|lane| lane.1).map(|lane| *lane.0 as u64);
        diagnosis.savings = excesses.iter().flat_map(Excess::savings).collect();
        Some(diagnosis)
    };
    late.iter().take(MOST_RANKS).filter_map(diagnose).collect()
}

fn next_step(category: Category) -> &'static str {
    match category {
        Category::Loading => {
            "Check that rank's storage, its share of the data and the cores that its DataLoader \
             workers get. More workers and prefetching hide a slow batch."
        }
        Category::Kernels | Category::Transfers => {
            "Check whether its batches are larger, such as by sequence length, and whether its GPU \
             is throttled or shared."
        }
        _ => {
            "Look for work that only this rank does, such as logging or checkpoints, and for other \
             load on its machine."
        }
    }
}

/// How much time lies in at least one of `stretches`.
fn covered(stretches: &mut [(u64, u64)]) -> u64 {
    stretches.sort_unstable();
    let mut reached = 0;
    let new = |&(start, end): &(u64, u64)| {
        let before = reached;
        reached = end.max(reached);
        end.saturating_sub(start.max(before))
    };
    stretches.iter().map(new).sum()
}

fn length(file: &File) -> u64 {
    let extents = || file.threads.iter().filter_map(|thread| thread.extent());
    let (first, last) = (extents().map(|it| it.0).min(), extents().map(|it| it.1).max());
    first.zip(last).map_or(0, |(first, last)| last.abs_diff(first))
}

fn times(file: &File, trace: &SpanTrace) -> Times {
    let mut times = Times::new();
    for (lane, _) in file.lanes() {
        trace.lanes[lane].each_stretch_of_work(|operator, start, end| {
            *times.entry(operator).or_default().entry(lane).or_default() += end - start;
        });
    }
    times
}

/// An operator in which one rank spends more time than the others usually do.
struct Excess {
    operator: u64,
    own: u64,
    usual: u64,
    lanes: BTreeMap<usize, u64>,
}

impl Excess {
    fn savings(&self) -> impl Iterator<Item = Saving> {
        self.lanes.iter().map(|(&lane, &ns)| {
            let saved = u128::from(ns) * u128::from(self.own - self.usual) / u128::from(self.own);
            Saving::new(self.operator, Some(lane as u64), saved as u64)
        })
    }
}

/// The largest first, without those that are small beside it.
fn excesses(own: &Times, peers: &[Times], categories: &Categories) -> Vec<Excess> {
    let total = |lanes: &BTreeMap<usize, u64>| {
        lanes.values().fold(0, |sum: u64, ns| sum.saturating_add(*ns))
    };
    let computing = own.iter().filter(|it| categories.of(*it.0) != Category::Communication);
    let excesses = computing.filter_map(|(&operator, lanes)| {
        let mut others: Vec<_> =
            peers.iter().map(|peer| peer.get(&operator).map_or(0, total)).collect();
        others.sort_unstable();
        let (own, usual) = (total(lanes), *others.get(others.len() / 2)?);
        (own > usual).then(|| Excess { operator, own, usual, lanes: lanes.clone() })
    });
    let mut excesses: Vec<_> = excesses.collect();
    excesses.sort_by_key(|it| Reverse(it.own - it.usual));
    let least = excesses.first().map_or(0, |top| (top.own - top.usual) / 10);
    excesses.retain(|it| it.own - it.usual >= least);
    excesses.truncate(MOST_OPERATORS);
    excesses
}
