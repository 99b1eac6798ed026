//! Finding where a run's bottleneck changed, so that it is not told as the average of two runs.

use super::Profile;
use super::series::{Owner, Period};
use crate::units::share;

/// The least share of the run, and the fewest periods, that make a phase.
const LEAST_SHARE: f64 = 0.2;
const LEAST_PERIODS: usize = 5;
/// The least share of a phase's path that its bottleneck has.
const LEADS: f64 = 0.35;
/// How many times its share of the other phase that must be.
const CONTRAST: f64 = 2.0;
/// The share of a phase's periods in which its bottleneck must lead.
const STEADY: f64 = 0.7;

/// A part of the run with a bottleneck of its own.
pub struct Phase {
    pub start_ns: u64,
    pub end_ns: u64,
    pub last_epoch: Option<u64>,
    pub bottleneck: Owner,
    /// The bottleneck's share of the paths of this phase's epochs.
    pub share: f64,
}

/// The two phases of a run whose bottleneck changed from one epoch on.
pub fn phases(profile: &Profile) -> Option<[Phase; 2]> {
    let series = &profile.epochs.series;
    let leaders: Vec<_> = series.periods.iter().map(Period::leader).collect();
    let last_cut = leaders.len().checked_sub(LEAST_PERIODS)?;
    let agreeing = |cut: &usize| commonest(&leaders[..*cut]).1 + commonest(&leaders[*cut..]).1;
    let cut = (LEAST_PERIODS..=last_cut).max_by_key(agreeing)?;
    let steady = |leaders: &[Option<Owner>]| {
        let (owner, count) = commonest(leaders);
        owner.filter(|_| count as f64 >= STEADY * leaders.len() as f64)
    };
    let owners = [steady(&leaders[..cut])?, steady(&leaders[cut..])?];
    let before = Period::joined([&series.first].into_iter().chain(&series.periods[..cut]));
    let after = Period::joined(&series.periods[cut..]);
    let phase = |bottleneck: Owner, own: &Period, other: &Period| {
        let [here, there] = [own, other].map(|it| share(it.of(bottleneck).path_ns, it.length_ns));
        let stands_out = here >= LEADS.max(CONTRAST * there);
        (stands_out && profile.share(own.length_ns) >= LEAST_SHARE).then(|| Phase {
            start_ns: own.end_ns.saturating_sub(own.length_ns),
            end_ns: own.end_ns,
            last_epoch: own.last_epoch,
            bottleneck,
            share: here,
        })
    };
    let both = [phase(owners[0], &before, &after)?, phase(owners[1], &after, &before)?];
    profile.window_ns.is_none().then_some(both)
}

/// The most frequent of `leaders`, and how often it comes.
fn commonest(leaders: &[Option<Owner>]) -> (Option<Owner>, usize) {
    let mut sorted = leaders.to_vec();
    sorted.sort();
    let longest = sorted.chunk_by(|a, b| a == b).max_by_key(|same| same.len());
    longest.map_or((None, 0), |same| (same[0], same.len()))
}
