//! Shifting each clock by a constant, so that no message arrives before it left.
//!
//! The fastest message from one clock to another bounds their difference from one side, and the
//! fastest back from the other. The estimate is the middle, which assumes that both took as long.

use std::collections::BTreeMap;

use serde::Serialize;
use tautline_logformat::{Problem, ProblemKind};

use super::outline::Stream;
use crate::catalog::{Catalog, short};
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

pub struct Clocks {
    /// Each worker's clock, in the order of the workers.
    clock_of: BTreeMap<u64, usize>,
    clocks: Vec<Shift>,
    correct: bool,
}

impl Clocks {
    /// A worker whose clock the trace does not name has one of its own.
    pub fn new(streams: &[Stream], catalog: &Catalog, as_they_are: bool) -> Self {
        let (mut named, mut clock_of, mut clocks) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        let mut starts = BTreeMap::new();
        for stream in streams {
            let worker = catalog.workers.get(&stream.worker);
            let clock = match worker.and_then(|worker| worker.clock.as_ref()) {
                Some(name) => *named.entry(name).or_insert(clocks.len()),
                None => clocks.len(),
            };
            if clock == clocks.len() {
                let host = worker.and_then(|worker| worker.host.clone());
                clocks.push(Shift { host, workers: Vec::new(), offset_ns: 0 });
            }
            clocks[clock].workers.push(stream.worker);
            clock_of.insert(stream.worker, clock);
            if let (Some(_), Some(block), false) = (&stream.run, stream.blocks.first(), as_they_are)
            {
                starts.entry(clock).or_insert(i128::from(block.times.0));
            }
        }
        let first = starts.values().next().copied().unwrap_or(0);
        for (clock, start) in
            starts.into_iter().filter(|(_, start)| (start - first).abs() > LATEST_START)
        {
            clocks[clock].offset_ns = i64::try_from(first - start).unwrap_or(0);
        }
        Self { clock_of, clocks, correct: !as_they_are }
    }

    pub fn may_differ(&self) -> bool {
        self.correct && self.clocks.len() > 1
    }

    /// What to add to each worker's timestamps.
    pub fn offsets(&self) -> Vec<i64> {
        self.clock_of.values().map(|&clock| self.clocks[clock].offset_ns).collect()
    }

    /// Shifts the clocks, and returns how far backwards a message may still run.
    pub fn correct(&mut self, least_flights: &[(u64, u64, i64)]) -> i128 {
        let (offsets, residue) = self.solve(least_flights);
        for (clock, offset) in self.clocks.iter_mut().zip(offsets) {
            clock.offset_ns = clock
                .offset_ns
                .saturating_add(offset.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
        }
        residue
    }

    /// Every clock, if any was shifted.
    pub fn shifts(self) -> Vec<Shift> {
        if self.clocks.iter().any(|clock| clock.offset_ns != 0) { self.clocks } else { Vec::new() }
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

/// The correction for a live run, from its least flights so far, and what the user is told of it.
pub fn shifts(
    workers: impl Iterator<Item = u64>,
    catalog: &Catalog,
    least_flights: &[(u64, u64, i64)],
) -> (Vec<Shift>, Option<Problem>) {
    let stream = |worker| Stream { worker, process: 0, run: None, blocks: Vec::new() };
    let mut clocks = Clocks::new(&workers.map(stream).collect::<Vec<_>>(), catalog, false);
    clocks.correct(least_flights);
    let shifts = clocks.shifts();
    let problem = problem(&shifts, catalog);
    (shifts, problem)
}

/// Says which clocks were shifted, and by how much.
pub fn problem(shifts: &[Shift], catalog: &Catalog) -> Option<Problem> {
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
