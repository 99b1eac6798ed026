//! One activation that keeps its worker from everything else while the others wait.

use tautline_logformat::fact::Role;

use super::changes::spread;
use super::{Finding, next_step, processor};
use crate::profile::{OperatorFacts, Profile};
use crate::units::{self, duration};

/// How many times longer than the operator's other activations it must be.
const OUTLIER: u64 = 20;
const LEAST_ACTIVATIONS: u64 = 10;
const LEAST_SHARE: f64 = 0.1;

pub fn long_activation(profile: &Profile, _: &[Finding]) -> Vec<Finding> {
    let operators = profile.ranked_operators().into_iter();
    operators.filter_map(|(id, facts)| examine(profile, id, facts)).collect()
}

fn examine(profile: &Profile, id: u64, facts: &OperatorFacts) -> Option<Finding> {
    let (worker, usage) = facts.heaviest(|usage| usage.longest_ns)?;
    let (longest, catalog) = (usage.longest_ns, &profile.catalog);
    let usual = usage.total_ns.saturating_sub(longest) / usage.count.saturating_sub(1).max(1);
    let starves = usage.count >= LEAST_ACTIVATIONS
        && longest / OUTLIER >= usual
        && profile.share(longest) >= LEAST_SHARE
        && usage.path_ns.min(facts.caused_waiting_ns) >= longest / 2
        && catalog.role(id) == Role::Operator
        && !processor::is_starved(profile, worker);
    starves.then(|| Finding {
        kind: "long_activation".into(),
        title: format!("One long activation of {} starves the others", catalog.title(id)),
        evidence: format!(
            "It held {} for {}, where its others take {}. The other {} waited {} for it in all.",
            catalog.worker(worker),
            duration(longest),
            duration(usual),
            units::plural(&catalog.engine.worker),
            duration(facts.caused_waiting_ns)
        ),
        assumption: "its work were shared out".into(),
        next_step: next_step(
            profile,
            "long_activation",
            "Split that piece of work into smaller ones.",
        ),
        operator: Some(id),
        worker: Some(worker),
        changes: vec![spread(profile, id)],
        ..Finding::default()
    })
}
