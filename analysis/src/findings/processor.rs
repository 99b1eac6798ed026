//! Workers that the operating system kept off the processor.

use std::collections::BTreeMap;

use tautline_pag::{Change, Target};

use super::{Finding, path_share};
use crate::profile::{Processor, Profile};
use crate::units::{self, percent};

pub const KIND: &str = "off_cpu";
/// Of the time that a worker wanted a processor, the share without one that counts as starved.
const STARVED: f64 = 0.2;
const LEAST_SHARE: f64 = 0.1;

/// Whether the worker's times say more about the machine than about the program.
pub fn is_starved(profile: &Profile, worker: u64) -> bool {
    starved_workers(profile).contains_key(&worker)
}

/// Each starved worker, with the share of its time that it lost. An operator that blocks on another
/// service wants a processor only for a part of its time, so it can lose no more than that part.
fn starved_workers(profile: &Profile) -> BTreeMap<u64, f64> {
    let busy = profile.busy_by_worker();
    let lost = |(&worker, processor): (&u64, &Processor)| {
        let of_work = busy.get(&worker).map(|&ns| units::share(processor.runnable_ns, ns));
        (worker, processor.starved().min(of_work.unwrap_or(1.0)))
    };
    profile.processors.iter().map(lost).filter(|&(_, lost)| lost >= STARVED).collect()
}

/// A sentence that says that the machine was overloaded, if that held the run up.
pub fn overload(profile: &Profile) -> Option<String> {
    let worst = off_cpu(profile, &[]).pop()?.worker?;
    Some(format!(
        "The machine was overloaded: {} had no core for {} of the time that it was ready to run.",
        profile.catalog.worker(worst),
        percent(profile.processors.get(&worst)?.starved())
    ))
}

pub fn off_cpu(profile: &Profile, _: &[Finding]) -> Vec<Finding> {
    let starved = starved_workers(profile);
    let touches = |worker: Option<u64>| worker.is_some_and(|worker| starved.contains_key(&worker));
    let on_path =
        path_share(profile, |charge| touches(charge.worker().or(charge.link().map(|link| link.1))));
    let worst = profile.processors.iter().filter(|(worker, _)| starved.contains_key(worker));
    let worst = worst.max_by_key(|(_, processor)| processor.runnable_ns);
    let Some((&worst, processor)) = worst.filter(|_| on_path >= LEAST_SHARE) else {
        return Vec::new();
    };
    let speed_up = |(&worker, lost): (&u64, &f64)| {
        Change::Speedup(Target::Worker(worker), 1.0 / (1.0 - lost).max(0.01))
    };
    let (catalog, word) = (&profile.catalog, &profile.catalog.engine.worker);
    vec![Finding {
        kind: KIND.into(),
        title: format!(
            "The machine is overloaded: {} had to wait for a processor",
            units::counted(starved.len() as u64, word)
        ),
        evidence: format!(
            "{} was ready to run but had no processor for {}, {} of the time it wanted one. \
             Its work and its messages look slower than they are.",
            units::capitalized(&catalog.worker(worst)),
            units::duration(processor.runnable_ns),
            percent(processor.starved())
        ),
        assumption: format!("every {word} had a processor"),
        next_step: format!(
            "Run no more {} than there are free cores, and record again.",
            units::plural(word)
        ),
        worker: Some(worst),
        changes: starved.iter().map(speed_up).collect(),
        ..Finding::default()
    }]
}
