//! One of the runs: its profile, and how its figures vary from epoch to epoch.

use std::collections::BTreeMap;

use anyhow::Result;
use tautline_logformat::ActivityType;
use tautline_pag::{Charge, Usage, Window};

use crate::profile::{Profile, Spread};
use crate::stored::Session;
use crate::units::share;

/// When there are more batches than this, each joins its neighbour.
const MOST_BATCHES: usize = 32;

/// A part of a path. The operators and the activities outside them add up to its length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Whole,
    Operator(u64),
    Unowned(ActivityType),
    Worker(u64),
}

type Times = BTreeMap<Part, u64>;

fn add_path(times: &mut Times, usage: &[Usage]) {
    let parts = |charge: Charge| {
        let owner = charge.operator().map_or(Part::Unowned(charge.activity()), Part::Operator);
        [Part::Whole, owner].into_iter().chain(charge.worker().map(Part::Worker))
    };
    for usage in usage.iter().filter(|usage| usage.path_ns > 0) {
        parts(usage.charge).for_each(|part| *times.entry(part).or_default() += usage.path_ns);
    }
}

/// The paths of consecutive epochs, summed in batches. Memory stays flat, and a slow spell counts
/// as one event and not as many.
#[derive(Default)]
struct Batches {
    epochs: u64,
    /// A full batch has `2^merges` epochs.
    merges: u32,
    sums: Vec<Times>,
}

impl Batches {
    fn add(&mut self, window: &Window) {
        if self.epochs >> self.merges == MOST_BATCHES as u64 {
            let mut sums = std::mem::take(&mut self.sums).into_iter();
            while let (Some(mut sum), Some(next)) = (sums.next(), sums.next()) {
                next.into_iter().for_each(|(part, ns)| *sum.entry(part).or_default() += ns);
                self.sums.push(sum);
            }
            self.merges += 1;
        }
        let batch = (self.epochs >> self.merges) as usize;
        self.sums.resize_with(batch + 1, Times::new);
        add_path(&mut self.sums[batch], &window.usage);
        self.epochs += 1;
    }
}

pub struct Side {
    pub name: String,
    pub profile: Profile,
    /// The run's own path.
    pub path: Times,
    batches: Batches,
}

impl Side {
    pub fn has_repeats(&self) -> bool {
        self.profile.catalog.has_repeats()
    }

    pub fn new(session: &Session) -> Result<Self> {
        let (mut batches, mut path) = (Batches::default(), Times::new());
        let profile = Profile::of(session, |window| {
            window.epoch.inspect(|_| batches.add(window));
            Ok(())
        })?;
        add_path(&mut path, &profile.summary.usage);
        Ok(Self { name: session.name.clone(), profile, path, batches })
    }

    /// Zero for fixed windows.
    pub fn epochs(&self) -> u64 {
        self.batches.epochs
    }

    /// Its epochs' latencies, or else their lengths.
    pub fn spread(&self, latency: bool) -> &Spread {
        if latency { &self.profile.epochs.latency } else { &self.profile.epochs.length }
    }

    /// For each batch, its number of epochs and the part's time on their paths.
    pub fn series(&self, part: Option<Part>) -> Vec<(f64, f64)> {
        let Batches { epochs, merges, sums } = &self.batches;
        let batch = |(sum, index): (&Times, u64)| {
            let ns = part.and_then(|part| sum.get(&part)).copied().unwrap_or(0);
            ((epochs - (index << merges)).min(1 << merges) as f64, ns as f64)
        };
        sums.iter().zip(0..).map(batch).collect()
    }

    /// The workers' time on a processor.
    pub fn running_ns(&self) -> u64 {
        self.profile.processors.values().map(|it| it.running_ns).fold(0, u64::saturating_add)
    }

    /// The time that they wanted one and had none.
    pub fn runnable_ns(&self) -> u64 {
        self.profile.processors.values().map(|it| it.runnable_ns).fold(0, u64::saturating_add)
    }

    /// That time, as a share of both.
    pub fn starved(&self) -> Option<f64> {
        let (running, runnable) = (self.running_ns(), self.runnable_ns());
        (running > 0).then(|| share(runnable, runnable.saturating_add(running)))
    }
}
