//! Workers that the operating system kept off the processor.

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
    profile.processors.get(&worker).is_some_and(|processor| processor.starved() >= STARVED)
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
    let starved: Vec<_> =
        profile.processors.iter().filter(|(worker, _)| is_starved(profile, **worker)).collect();
    let touches = |worker: Option<u64>| worker.is_some_and(|worker| is_starved(profile, worker));
    let on_path =
        path_share(profile, |charge| touches(charge.worker().or(charge.link().map(|link| link.1))));
    let worst = starved.iter().max_by_key(|(_, processor)| processor.runnable_ns);
    let Some(&(&worst, processor)) = worst.filter(|_| on_path >= LEAST_SHARE) else {
        return Vec::new();
    };
    let speed_up = |&(&worker, processor): &(&u64, &Processor)| {
        Change::Speedup(Target::Worker(worker), 1.0 / (1.0 - processor.starved()).max(0.01))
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
