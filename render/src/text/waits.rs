//! Who made whom wait.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{Result, Write};

use tautline_analysis::profile::{Breakdown, Profile, leader};
use tautline_analysis::units::duration;
use tautline_pag::Wait;

use super::style::{note, or_dash};
use super::table::{elided, table};

/// The most workers on each side of the matrix. The JSON has them all.
const MOST_WORKERS: usize = 8;
const MOST_CAUSES: usize = 5;
/// The most columns of a worker's name above its figures.
const LONGEST_HEADING: usize = 18;

pub fn wait_table(out: &mut dyn Write, profile: &Profile) -> Result<()> {
    writeln!(out)?;
    if profile.summary.waits.is_empty() {
        return writeln!(out, "No {} ever waited for another.", profile.catalog.engine.worker);
    }
    matrix(out, profile)?;
    if profile.workers.len() > MOST_WORKERS {
        let shown = format!("These {MOST_WORKERS} waited most, and were waited for most.");
        note(out, &format!("{shown} The JSON has all."))?;
    }
    writeln!(out)?;
    causes(out, profile)
}

fn matrix(out: &mut dyn Write, profile: &Profile) -> Result<()> {
    let (catalog, waits) = (&profile.catalog, &profile.summary.waits);
    let causes = most_involved(profile, |wait| wait.cause).into_iter().map(Some).chain([None]);
    let heading = |cause: Option<u64>| {
        cause.map_or("in flight".into(), |worker| elided(&catalog.worker(worker), LONGEST_HEADING))
    };
    let header: Vec<_> =
        ["Waited for:".into()].into_iter().chain(causes.clone().map(heading)).collect();
    let rows = most_involved(profile, |wait| Some(wait.waiter)).into_iter().map(|waiter| {
        let cell = |cause| {
            let found = waits.binary_search_by_key(&(waiter, cause), |it| (it.waiter, it.cause));
            or_dash(found.ok(), |index| duration(waits[index].ns))
        };
        [catalog.worker(waiter)].into_iter().chain(causes.clone().map(cell)).collect()
    });
    table(out, 1, &header, rows)
}

/// The workers with the most time on one `side` of the waits, in order.
fn most_involved(profile: &Profile, side: fn(&Wait) -> Option<u64>) -> Vec<u64> {
    let mut sums = BTreeMap::<_, u64>::new();
    for wait in &profile.summary.waits {
        let sum = sums.entry(side(wait)).or_default();
        *sum = sum.saturating_add(wait.ns);
    }
    let mut workers = profile.workers.clone();
    workers.sort_by_key(|&worker| Reverse(sums.get(&Some(worker))));
    workers.truncate(MOST_WORKERS);
    workers.sort_unstable();
    workers
}

/// The operators that others waited for the most.
fn causes(out: &mut dyn Write, profile: &Profile) -> Result<()> {
    let (catalog, caused) = (&profile.catalog, profile.summary.caused_waiting.iter().copied());
    let row = |(operator, ns)| {
        let own = caused.clone().filter(|(charge, _)| charge.operator() == Some(operator));
        let worker = leader(own).and_then(|(charge, _)| charge.worker());
        vec![catalog.title(operator), or_dash(worker, |it| catalog.worker(it)), duration(ns)]
    };
    let operators = Breakdown::new(caused.clone()).by_operator.into_iter().take(MOST_CAUSES);
    table(out, 2, &["Cause", "Mostly on", "Waiting"], operators.map(row))
}
