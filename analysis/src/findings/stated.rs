//! The causes that the source recognised itself, such as a spill or a rank that came late.

use std::cmp::Reverse;

use tautline_logformat::fact::{Diagnosis, Saving};
use tautline_pag::{Change, Target};

use super::{Finding, possible_workers, with_contents};
use crate::catalog::printable;
use crate::profile::Profile;

pub fn diagnoses(profile: &Profile, _: &[Finding]) -> Vec<Finding> {
    let saved = |it: &Diagnosis| it.savings.iter().map(|it| it.ns).fold(0, u64::saturating_add);
    let mut stated: Vec<_> = profile.catalog.diagnoses.iter().collect();
    stated.sort_by_key(|it| (&it.kind, Reverse(saved(it))));
    stated.into_iter().map(|diagnosis| finding(profile, diagnosis)).collect()
}

fn finding(profile: &Profile, diagnosis: &Diagnosis) -> Finding {
    let savings = diagnosis.savings.iter().filter_map(|it| speed_up(profile, it));
    let spread = diagnosis.operator_id.filter(|_| diagnosis.spread).map(|id| {
        let workers = diagnosis.workers.unwrap_or_else(|| possible_workers(profile, id));
        Change::Spread(with_contents(profile, id), workers)
    });
    let workers = diagnosis.workers.filter(|_| !profile.catalog.tasks.is_empty());
    Finding {
        kind: printable(&diagnosis.kind),
        title: printable(&diagnosis.title),
        evidence: printable(&diagnosis.evidence),
        assumption: printable(&diagnosis.assumption),
        next_step: printable(&diagnosis.next_step),
        operator: diagnosis.operator_id,
        worker: diagnosis.worker,
        changes: savings.chain(spread).chain(workers.map(Change::Workers)).collect(),
        warning: diagnosis.warning,
        ..Finding::default()
    }
}

/// The speed-up that takes as much out of the operator's work as `saving` does.
fn speed_up(profile: &Profile, saving: &Saving) -> Option<Change> {
    let (id, facts) = (saving.operator_id, profile.operators.get(&saving.operator_id)?);
    let (target, busy_ns) = match saving.worker {
        Some(worker) => (Target::OperatorOnWorker(id, worker), facts.on(worker)?.total_ns),
        None => (Target::Operators([id].into()), facts.busy_ns()),
    };
    let factor = busy_ns as f64 / busy_ns.saturating_sub(saving.ns) as f64;
    (busy_ns > 0).then_some(Change::Speedup(target, factor))
}
