//! An operator that fills the bounded buffers before it, and so holds up everything upstream.
//!
//! The operators that it holds up are blocked too, and so look as overloaded as it does. Only the
//! end of the chain is named, since nothing is gained by changing the others.

use std::collections::BTreeSet;

use tautline_logformat::fact::Role;

use super::{Finding, next_step, speed_up, with_contents};
use crate::profile::{Breakdown, Profile, is_work};
use crate::units::{counted, duration, percent};

const KIND: &str = "backpressure";
/// The least share of the run for which the operator must be on the path, and block producers.
const LEAST_SHARE: f64 = 0.1;

pub fn backpressure(profile: &Profile, _: &[Finding]) -> Vec<Finding> {
    let causes = profile.summary.backpressure.caused_waiting.iter().copied();
    let causes = Breakdown::new(causes.filter(|(charge, _)| is_work(charge))).by_operator;
    causes.into_iter().filter_map(|(id, blocked_ns)| examine(profile, id, blocked_ns)).collect()
}

fn examine(profile: &Profile, id: u64, blocked_ns: u64) -> Option<Finding> {
    let (catalog, facts) = (&profile.catalog, profile.operators.get(&id)?);
    let on_path = profile.share(facts.total.path_ns);
    if catalog.role(id) != Role::Operator || on_path.min(profile.share(blocked_ns)) < LEAST_SHARE {
        return None;
    }
    let waits = profile.summary.backpressure.waits.iter();
    let caused = waits.filter(|wait| wait.cause.is_some_and(|worker| facts.on(worker).is_some()));
    let producers: BTreeSet<_> = caused.map(|wait| wait.waiter).collect();
    let held_up = match producers.first() {
        Some(&only) if producers.len() == 1 => catalog.worker(only),
        _ => counted(producers.len() as u64, &catalog.engine.worker),
    };
    Some(Finding {
        kind: KIND.into(),
        title: format!("Backpressure starts at {}", catalog.title(id)),
        evidence: format!(
            "It kept {held_up} waiting for room for {} in all, and is {} of the path.",
            duration(blocked_ns),
            percent(on_path)
        ),
        assumption: "it ran twice as fast".into(),
        next_step: next_step(
            profile,
            KIND,
            "Make it cheaper, or share its work more widely. Larger buffers only delay the wait.",
        ),
        operator: Some(id),
        worker: facts.heaviest(|usage| usage.path_ns).map(|(worker, _)| worker),
        changes: vec![speed_up(with_contents(profile, id), 2.0)],
        ..Finding::default()
    })
}
