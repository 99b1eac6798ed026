//! Shifting each clock by a constant, so that no message arrives before it left.
//!
//! The fastest message from one clock to another bounds their difference from one side, and the
//! fastest back from the other. The estimate is the middle, which assumes that both took as long.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;
use tautline_logformat::{Problem, ProblemKind};
use tautline_pag::{Config, Summary, Windows};

use super::extent::WorkerIndex;
use super::timebase::Timebase;
use crate::catalog::{Catalog, short};
use crate::options::Options;
use crate::units;

/// The processes of a recorded run start together. Clocks that say otherwise by more than this are
/// first brought in line by their first records, so that their messages meet within the horizon.
const LATEST_START: i128 = 20_000_000_000;
/// The most rounds of relaxation. A correction spreads one link further in each.
const ROUNDS: usize = 64;

/// How one clock was corrected.
#[derive(Clone, Debug, Serialize)]
pub struct Shift {
    /// The machine, if the trace names it.
    pub host: Option<String>,
    pub workers: Vec<u64>,
    /// What was added to its timestamps.
    pub offset_ns: i64,
}

/// The workers' clocks, brought in line.
pub struct Alignment {
    pub timebase: Timebase,
    /// Every clock, if any was shifted.
    pub shifts: Vec<Shift>,
    /// What the user is told of the shifts.
    pub problem: Option<Problem>,
    /// What the trial matching showed, if one was needed.
    pub matching: Option<Matching>,
}

/// What is still wrong with the messages, under the best offsets.
pub struct Matching {
    pub problems: Vec<Problem>,
    /// How long before it left a message may still arrive.
    pub backwards_ns: i128,
}

/// Whether the timestamps of `workers` have to be compared before they can be analysed.
pub fn may_differ(
    workers: impl Iterator<Item = u64>,
    catalog: &Catalog,
    options: &Options,
) -> bool {
    !options.no_clock_correction && Clocks::new(workers, catalog).clocks.len() > 1
}

/// Finds the timebase of `workers`, whose records the user calls `name`.
///
/// If they have several clocks, `run` is asked to analyse their records on a first timebase, with a
/// configuration that only matches the messages.
pub fn align(
    workers: &[WorkerIndex],
    (name, catalog): (&str, &Catalog),
    options: &Options,
    run: impl FnOnce(Timebase, Config) -> Result<Summary>,
) -> Result<Alignment> {
    let ids = || workers.iter().map(|worker| worker.worker);
    let timebase =
        |clocks: &Clocks| Timebase::new(workers, &clocks.offsets()).context(name.to_owned());
    let (mut clocks, mut matching) = (Clocks::new(ids(), catalog), None);
    if may_differ(ids(), catalog, options) {
        clocks.align_starts(workers);
        let mut config = options.config(ids(), catalog);
        (config.explain, config.measure_clocks, config.times) = (false, true, 0..=0);
        config.windows = Windows::Fixed(Duration::from_nanos(1));
        let summary = run(timebase(&clocks)?, config)?;
        let backwards_ns = clocks.correct(&summary.least_flights);
        matching = Some(Matching { problems: summary.problems, backwards_ns });
    }
    let timebase = timebase(&clocks)?;
    let is_shifted = clocks.clocks.iter().any(|clock| clock.offset_ns != 0);
    let shifts = if is_shifted { clocks.clocks } else { Vec::new() };
    Ok(Alignment { timebase, problem: problem(&shifts, catalog), shifts, matching })
}

struct Clocks {
    /// For each worker, the position of its clock.
    clock_of: BTreeMap<u64, usize>,
    clocks: Vec<Shift>,
}

impl Clocks {
    /// A worker whose clock the trace does not name has one of its own.
    fn new(workers: impl Iterator<Item = u64>, catalog: &Catalog) -> Self {
        let (mut named, mut clock_of, mut clocks) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        for id in workers {
            let worker = catalog.workers.get(&id);
            let clock = match worker.and_then(|worker| worker.clock.as_ref()) {
                Some(name) => *named.entry(name).or_insert(clocks.len()),
                None => clocks.len(),
            };
            if clock == clocks.len() {
                let host = worker.and_then(|worker| worker.host.clone());
                clocks.push(Shift { host, workers: Vec::new(), offset_ns: 0 });
            }
            clocks[clock].workers.push(id);
            clock_of.insert(id, clock);
        }
        Self { clock_of, clocks }
    }

    /// Shifts the clocks whose first records are further apart than [`LATEST_START`].
    fn align_starts(&mut self, workers: &[WorkerIndex]) {
        let mut starts = BTreeMap::new();
        for worker in workers.iter().filter(|worker| worker.is_recorded) {
            if let Some((start, _)) = worker.span() {
                starts.entry(self.clock_of[&worker.worker]).or_insert(i128::from(start));
            }
        }
        let first = starts.values().next().copied().unwrap_or(0);
        for (clock, start) in starts {
            if (start - first).abs() > LATEST_START {
                self.clocks[clock].offset_ns = i64::try_from(first - start).unwrap_or(0);
            }
        }
    }

    /// What to add to each worker's timestamps.
    fn offsets(&self) -> Vec<i64> {
        self.clock_of.values().map(|&clock| self.clocks[clock].offset_ns).collect()
    }

    /// Shifts the clocks, and returns how far backwards a message may still run.
    fn correct(&mut self, least_flights: &[(u64, u64, i64)]) -> i128 {
        let (offsets, backwards_ns) = self.solve(least_flights);
        for (clock, offset) in self.clocks.iter_mut().zip(offsets) {
            let offset = offset.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
            clock.offset_ns = clock.offset_ns.saturating_add(offset);
        }
        backwards_ns
    }

    /// Offsets from the first clock, and how far backwards a message may still run with them.
    fn solve(&self, least_flights: &[(u64, u64, i64)]) -> (Vec<i128>, i128) {
        let mut links = BTreeMap::new();
        for (from, to, flight) in least_flights {
            let least = links.entry((self.clock_of[from], self.clock_of[to])).or_insert(i128::MAX);
            *least = i128::from(*flight).min(*least);
        }
        links.retain(|(from, to), _| from != to);
        let unshifted = vec![0; self.clocks.len()];
        if links.values().all(|&flight| flight >= 0) {
            return (unshifted, 0);
        }
        // Where clocks drift, no constants satisfy every link, so allow ever more until some do.
        let tolerances = std::iter::successors(Some(0), |tolerance| Some(1.max(tolerance * 2)));
        let solved = tolerances.take(66).find_map(|tolerance| {
            let links: Vec<_> =
                links.iter().map(|(&(from, to), flight)| (from, to, flight + tolerance)).collect();
            Some((offsets(&links, self.clocks.len())?, tolerance))
        });
        solved.unwrap_or((unshifted, 0))
    }
}

/// Offsets with `offset[to] >= offset[from] - flight` on every link, if there are any.
fn offsets(links: &[(usize, usize, i128)], clocks: usize) -> Option<Vec<i128>> {
    let backwards: Vec<_> = links.iter().map(|&(from, to, flight)| (to, from, flight)).collect();
    let first_only: Vec<_> = (0..clocks).map(|clock| (clock == 0).then_some(0)).collect();
    let (least, negated_most) = (raise(first_only.clone(), links)?, raise(first_only, &backwards)?);
    let middle = |bounds| match bounds {
        (Some(least), Some(negated_most)) => Some((least - negated_most) / 2),
        (_, most) => Some(most.map_or(0, |negated: i128| (-negated).min(0))),
    };
    let offsets = raise(least.into_iter().zip(negated_most).map(middle).collect(), links)?;
    let first = offsets[0]?;
    offsets.into_iter().map(|offset| Some(offset? - first)).collect()
}

/// Raises offsets just enough to satisfy every link. `None` if that never ends.
fn raise(
    mut offsets: Vec<Option<i128>>,
    links: &[(usize, usize, i128)],
) -> Option<Vec<Option<i128>>> {
    for _ in 0..=offsets.len().min(ROUNDS) {
        let mut settled = true;
        for &(from, to, flight) in links {
            let needed = offsets[from].map(|offset| offset - flight);
            if needed > offsets[to] {
                (offsets[to], settled) = (needed, false);
            }
        }
        if settled {
            return Some(offsets);
        }
    }
    None
}

/// Says which clocks were shifted, and by how much.
fn problem(shifts: &[Shift], catalog: &Catalog) -> Option<Problem> {
    let shifted: Vec<_> = shifts.iter().filter(|shift| shift.offset_ns != 0).collect();
    let describe = |shift: &&Shift| {
        let host =
            shift.host.as_ref().map(|host| format!(" on {}", short(host))).unwrap_or_default();
        let way = if shift.offset_ns > 0 { "forwards" } else { "back" };
        format!(
            "{}{host} {way} by {}",
            catalog.worker(shift.workers[0]),
            units::duration(shift.offset_ns.unsigned_abs())
        )
    };
    let listed = shifted.iter().take(4).map(describe).collect::<Vec<_>>().join(", that of ");
    let message = format!(
        "Messages arrived before they left, so clocks were shifted: that of {listed}. \
         Synchronise them, or keep them as they are with --no-clock-correction."
    );
    (!shifted.is_empty())
        .then(|| Problem::new(ProblemKind::ClockSkew, shifted.len() as u64, message))
}
