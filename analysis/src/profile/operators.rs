//! What each operator did, in all and on each worker.

use std::collections::BTreeMap;

use tautline_logformat::ActivityType;
use tautline_pag::{Charge, Summary, Usage};

/// Whether the charge is a worker at work.
pub fn is_work(charge: &Charge) -> bool {
    match (charge.worker(), charge.activity()) {
        (None, _) | (_, ActivityType::Waiting | ActivityType::Spinning) => false,
        (_, ActivityType::Busy) => charge.operator().is_some(),
        _ => true,
    }
}

pub struct OperatorFacts {
    /// Over all workers and activities, idle ones too.
    pub total: Usage,
    /// Its work on each worker where it did any.
    pub work: Vec<(u64, Usage)>,
    /// The time that other workers were blocked because of it.
    pub caused_waiting_ns: u64,
}

impl OperatorFacts {
    pub fn busy_ns(&self) -> u64 {
        self.work.iter().fold(0, |sum, (_, usage)| sum.saturating_add(usage.total_ns))
    }

    pub fn on(&self, worker: u64) -> Option<&Usage> {
        self.work.iter().find(|(id, _)| *id == worker).map(|(_, usage)| usage)
    }

    /// The worker on which it has the most of `measure`.
    pub fn heaviest(&self, measure: impl Fn(&Usage) -> u64) -> Option<(u64, &Usage)> {
        self.work
            .iter()
            .rev()
            .max_by_key(|(_, usage)| measure(usage))
            .map(|(worker, usage)| (*worker, usage))
    }

    /// The heaviest worker's `measure` over the mean of all `workers`. 1 is even.
    pub fn skew(&self, workers: usize, measure: impl Fn(&Usage) -> u64) -> Option<f64> {
        let values = self.work.iter().map(|(_, usage)| measure(usage) as f64);
        let sum: f64 = values.clone().sum();
        (sum > 0.0).then(|| values.fold(0.0, f64::max) * workers as f64 / sum)
    }
}

pub(super) fn facts(summary: &Summary) -> BTreeMap<u64, OperatorFacts> {
    let mut operators = BTreeMap::new();
    for usage in &summary.usage {
        let Charge::Local { worker, operator: Some(operator), .. } = usage.charge else { continue };
        let empty = || OperatorFacts {
            total: Usage::new(usage.charge),
            work: Vec::new(),
            caused_waiting_ns: 0,
        };
        let facts = operators.entry(operator).or_insert_with(empty);
        facts.total.add(usage, 1.0);
        // The summary lists each worker's charges together.
        match facts.work.last_mut() {
            _ if !is_work(&usage.charge) => {}
            Some((last, sum)) if *last == worker => sum.add(usage, 1.0),
            _ => {
                facts.work.reserve_exact(usize::from(facts.work.len() < 2));
                facts.work.push((worker, *usage));
            }
        }
    }
    for (charge, ns) in &summary.caused_waiting {
        if let Some(facts) = charge.operator().and_then(|operator| operators.get_mut(&operator)) {
            facts.caused_waiting_ns = facts.caused_waiting_ns.saturating_add(*ns);
        }
    }
    operators
}
