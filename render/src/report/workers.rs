//! The workers, and who waited for whom.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tautline_analysis::catalog::short;
use tautline_analysis::profile::{Breakdown, Profile};
use tautline_pag::Wait;

use super::Id;

const MOST_WORKERS: usize = 2048;
/// The most rows of the matrix of waits.
const MOST_IN_MATRIX: usize = 40;

#[derive(Serialize)]
pub(super) struct Workers {
    worker_count: usize,
    /// How many of them only direct the others, as Spark's driver does.
    drivers: usize,
    /// With the most time on the path first.
    workers: Vec<Worker>,
    /// The workers in the matrix, in order: those that wait or are waited for the most.
    waiters: Vec<Id>,
    /// Who waited, for whom (nobody while a message was in flight), and how long.
    waits: Vec<(Id, Option<Id>, u64)>,
    /// How long all workers together were blocked, and how much of that behind messages in flight.
    blocked_ns: u64,
    in_flight_ns: u64,
}

#[derive(Serialize)]
struct Worker {
    id: Id,
    name: String,
    host: Option<String>,
    path_ns: u64,
    participation: f64,
    busy_ns: u64,
    caused_waiting_ns: u64,
}

impl Workers {
    pub fn new(profile: &Profile) -> Self {
        let (catalog, summary, busy) =
            (&profile.catalog, &profile.summary, profile.busy_by_worker());
        let path: BTreeMap<_, _> =
            Breakdown::of_path(&summary.usage).by_worker.into_iter().collect();
        let participation: BTreeMap<_, _> =
            Breakdown::of_participation(&summary.usage).by_worker.into_iter().collect();
        let mut caused = BTreeMap::<_, u64>::new();
        for wait in &summary.waits {
            let sum = caused.entry(wait.cause).or_default();
            *sum = sum.saturating_add(wait.ns);
        }
        let worker = |id: &u64| Worker {
            id: Id(*id),
            name: catalog.worker(*id),
            host: catalog.workers.get(id).and_then(|worker| worker.host.as_deref()).map(short),
            path_ns: path.get(id).copied().unwrap_or(0),
            participation: participation.get(id).copied().unwrap_or(0.0),
            busy_ns: busy.get(id).copied().unwrap_or(0),
            caused_waiting_ns: caused.get(&Some(*id)).copied().unwrap_or(0),
        };
        let mut workers: Vec<_> = profile.workers.iter().map(worker).collect();
        workers.sort_by_key(|worker| Reverse((worker.path_ns, worker.busy_ns)));
        workers.truncate(MOST_WORKERS);

        let waiters = most_involved(&workers, &summary.waits);
        let waits = (summary.waits.iter())
            .map(|wait| (Id(wait.waiter), wait.cause.map(Id), wait.ns))
            .filter(|wait| wait.1.iter().chain([&wait.0]).all(|worker| waiters.contains(worker)))
            .collect();

        Self {
            worker_count: profile.workers.len(),
            drivers: catalog.drivers(),
            workers,
            waiters: waiters.into_iter().collect(),
            waits,
            blocked_ns: caused.values().fold(0, |sum, &ns| sum.saturating_add(ns)),
            in_flight_ns: caused.get(&None).copied().unwrap_or(0),
        }
    }
}

/// Those of `workers` that wait or are waited for the most.
fn most_involved(workers: &[Worker], waits: &[Wait]) -> BTreeSet<Id> {
    let mut involved = BTreeMap::<u64, u64>::new();
    for wait in waits {
        for worker in wait.cause.into_iter().chain([wait.waiter]) {
            let sum = involved.entry(worker).or_default();
            *sum = sum.saturating_add(wait.ns);
        }
    }
    let mut ids: Vec<_> = workers.iter().map(|worker| worker.id).collect();
    ids.sort_by_key(|worker| Reverse(involved.get(&worker.0)));
    ids.into_iter().take(MOST_IN_MATRIX).collect()
}
