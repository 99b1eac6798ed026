//! How the run changed as it went: its windows, summed in a bounded number of consecutive periods.

use std::ops::RangeInclusive;

use foldhash::HashMap;
use tautline_logformat::ActivityType;
use tautline_pag::{Charge, Window};

use super::is_work;

/// When there would be more periods than this, each joins its neighbour.
const MOST_PERIODS: usize = 64;
/// The windows that show a run's cost after it has warmed up and before anything has piled up.
const EARLY: RangeInclusive<u64> = 4..=19;

/// What time is charged to, on all workers together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Owner {
    Operator(u64),
    /// An activity outside every operator. Waiting counts as one, wherever it happened.
    Activity(ActivityType),
}

impl Owner {
    fn of(charge: &Charge) -> Self {
        let operator = charge.operator().filter(|_| charge.activity() != ActivityType::Waiting);
        operator.map_or(Self::Activity(charge.activity()), Self::Operator)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Sums {
    /// Its time on the windows' own paths.
    pub path_ns: u64,
    pub busy_ns: u64,
    pub records_in: u64,
    pub records_out: u64,
}

impl Sums {
    fn add(&mut self, more: Self) {
        self.path_ns = self.path_ns.saturating_add(more.path_ns);
        self.busy_ns = self.busy_ns.saturating_add(more.busy_ns);
        self.records_in = self.records_in.saturating_add(more.records_in);
        self.records_out = self.records_out.saturating_add(more.records_out);
    }
}

/// Consecutive windows, summed.
#[derive(Clone, Default)]
pub struct Period {
    pub windows: u64,
    pub length_ns: u64,
    /// The end of its last window, and that window's epoch.
    pub end_ns: u64,
    pub last_epoch: Option<u64>,
    sums: HashMap<Owner, Sums>,
}

impl Period {
    /// The sum of `periods`, which are in order.
    pub fn joined<'a>(periods: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        for period in periods {
            sum.extend(period.windows, period.length_ns, period.end_ns, period.last_epoch);
            period.sums.iter().for_each(|(owner, more)| sum.sums_of(*owner).add(*more));
        }
        sum
    }

    pub fn of(&self, owner: Owner) -> Sums {
        self.sums.get(&owner).copied().unwrap_or_default()
    }

    pub fn operator(&self, operator: u64) -> Sums {
        self.of(Owner::Operator(operator))
    }

    /// What has the most time on the path.
    pub fn leader(&self) -> Option<Owner> {
        self.sums.iter().max_by_key(|(owner, sums)| (sums.path_ns, **owner)).map(|it| *it.0)
    }

    fn add(&mut self, window: &Window) {
        self.extend(1, window.length_ns(), window.end_ns, window.epoch);
        for usage in &window.usage {
            self.sums_of(Owner::of(&usage.charge)).add(Sums {
                path_ns: usage.path_ns,
                busy_ns: if is_work(&usage.charge) { usage.total_ns } else { 0 },
                records_in: usage.records_in,
                records_out: usage.records_out,
            });
        }
    }

    fn extend(&mut self, windows: u64, length_ns: u64, end_ns: u64, epoch: Option<u64>) {
        (self.windows, self.length_ns) = (self.windows + windows, self.length_ns + length_ns);
        (self.end_ns, self.last_epoch) = (end_ns, epoch);
    }

    fn sums_of(&mut self, owner: Owner) -> &mut Sums {
        self.sums.entry(owner).or_default()
    }
}

#[derive(Clone, Default)]
pub struct Series {
    /// The first window is kept apart, because it usually starts the program and loads its data.
    pub first: Period,
    /// A few of the windows that follow it.
    pub early: Period,
    /// All the windows that follow it. Each period but the last has `2^joins` of them.
    pub periods: Vec<Period>,
    joins: u32,
    windows: u64,
}

impl Series {
    pub(super) fn add(&mut self, window: &Window) {
        self.windows += 1;
        if self.windows == 1 {
            return self.first.add(window);
        }
        if EARLY.contains(&self.windows) {
            self.early.add(window);
        }
        if let Some(last) = self.periods.last_mut().filter(|it| it.windows < 1 << self.joins) {
            return last.add(window);
        }
        if self.periods.len() == MOST_PERIODS {
            self.periods = self.periods.chunks(2).map(Period::joined).collect();
            self.joins += 1;
        }
        let mut next = Period::default();
        next.add(window);
        self.periods.push(next);
    }

    /// All the windows but the first.
    pub fn after_first(&self) -> Period {
        Period::joined(&self.periods)
    }

    /// The first, second, third or fourth quarter of those, counted from 0.
    pub fn quarter(&self, index: usize) -> Period {
        let bound = |index: usize| self.periods.len() * index / 4;
        Period::joined(&self.periods[bound(index)..bound(index + 1)])
    }
}
