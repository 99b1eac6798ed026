//! Stating a change to the run so that the replay treats it as this engine would.

use std::collections::BTreeSet;

use tautline_logformat::fact::Role;
use tautline_pag::{Change, Scenario, Target};

use crate::profile::{Profile, is_work};

/// `changes` as a scenario that keeps to the source's schedule, if it has one.
pub fn scenario(profile: &Profile, changes: Vec<Change>) -> Scenario {
    let mut changes: Vec<_> =
        changes.into_iter().flat_map(|change| without_idle_drivers(profile, change)).collect();
    let followers = followers(profile);
    if !followers.is_empty() {
        changes.push(Change::Speedup(Target::Idleness(followers), f64::INFINITY));
    }
    let mut scenario = Scenario::new(changes);
    scenario.paced = profile.paced;
    scenario
}

/// A driver that blocks outside every span is waiting for input, which faster code does not bring sooner.
fn without_idle_drivers(profile: &Profile, change: Change) -> Vec<Change> {
    let Change::Speedup(Target::Operators(operators), factor) = &change else {
        return vec![change];
    };
    let catalog = &profile.catalog;
    let (drivers, others): (BTreeSet<_>, _) = operators.iter().partition(|&&id| {
        catalog.role(id) == Role::Driver && catalog.ancestors(id).next().is_none()
    });
    if drivers.is_empty() {
        return vec![change];
    }
    [Target::Work(drivers), Target::Operators(others)].map(|it| Change::Speedup(it, *factor)).into()
}

/// Profilers of GPUs and threads leave out many of the edges that start a timeline's work. Such a
/// timeline's idle time would pin the replay to the recorded length. So one that never idled on the
/// path is taken to follow the others, and to be ready whenever they are.
fn followers(profile: &Profile) -> BTreeSet<u64> {
    if !profile.catalog.properties.missing_wakers {
        return BTreeSet::new();
    }
    let idle =
        profile.summary.usage.iter().filter(|usage| usage.path_ns > 0 && !is_work(&usage.charge));
    let leaders: BTreeSet<_> = idle.filter_map(|usage| usage.charge.worker()).collect();
    profile.workers.iter().copied().filter(|worker| !leaders.contains(worker)).collect()
}

pub fn speed_up(operators: impl IntoIterator<Item = u64>, factor: f64) -> Change {
    Change::Speedup(Target::Operators(operators.into_iter().collect()), factor)
}

/// An operator and everything inside it, which is what its name stands for in a what-if.
pub fn with_contents(profile: &Profile, operator: u64) -> BTreeSet<u64> {
    let is_inside = |id: &u64| profile.catalog.ancestors(*id).any(|scope| scope == operator);
    profile.operator_ids().into_iter().filter(is_inside).chain([operator]).collect()
}

/// Sharing out the work of an operator and everything inside it, as `what-if --spread` does.
pub fn spread(profile: &Profile, operator: u64) -> Change {
    let operators = with_contents(profile, operator);
    let workers = operators.iter().map(|&id| possible_workers(profile, id)).fold(1, usize::max);
    Change::Spread(operators, workers)
}

/// Among how many workers an operator's work could be shared.
pub fn possible_workers(profile: &Profile, operator: u64) -> usize {
    let (catalog, all) = (&profile.catalog, profile.workers.len());
    match profile.operators.get(&operator).map_or(0, |facts| facts.work.len()) {
        _ if catalog.properties.equal_workers => all,
        // A driver could have handed the only task's work to any of its slots.
        1 if catalog.properties.driver && !catalog.properties.fixed_placement => {
            all.saturating_sub(catalog.drivers()).max(1)
        }
        ran_on => ran_on.max(1),
    }
}
