//! Pricing a fix by the work that it takes out of each operator.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use tautline_pag::{Change, Target};

use super::Finding;
use super::dataflow::Dataflow;
use crate::profile::Profile;
use crate::units::share;

/// A fix that saves less than this share of all work is not worth a replay.
const LEAST_SHARE: f64 = 0.02;
/// By how much of the run two estimates of one fix may differ in all, and operator by operator.
const MOST_NET_DIFFERENCE: f64 = 0.03;
const MOST_DIFFERENCE: f64 = 0.1;

pub struct Savings<'a> {
    profile: &'a Profile,
    ns: BTreeMap<u64, f64>,
    /// For each scope, the activations inside it that would no longer happen.
    activations: BTreeMap<u64, u64>,
}

impl<'a> Savings<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        Self { profile, ns: BTreeMap::new(), activations: BTreeMap::new() }
    }

    pub fn save(&mut self, operator: u64, ns: f64) {
        *self.ns.entry(operator).or_default() += ns.max(0.0);
    }

    /// Takes an operator out of the dataflow, so that its scope no longer schedules it either.
    pub fn remove(&mut self, operator: u64) {
        let Some(facts) = self.profile.operators.get(&operator) else { return };
        self.save(operator, facts.busy_ns() as f64);
        if let Some(scope) = self.profile.catalog.ancestors(operator).next() {
            *self.activations.entry(scope).or_default() += facts.total.count;
        }
    }

    /// Whether the operators' own savings are enough to look into.
    pub fn matter(&self, all_work_ns: u64) -> bool {
        self.total_ns() as f64 >= LEAST_SHARE * all_work_ns as f64 && self.total_ns() > 0
    }

    pub fn total_ns(&self) -> u64 {
        self.ns.values().sum::<f64>() as u64
    }

    /// `finding`, with these savings as its fix.
    pub fn price(mut self, mut finding: Finding) -> Finding {
        let (profile, flow) = (self.profile, Dataflow(self.profile));
        for (scope, removed) in std::mem::take(&mut self.activations) {
            let inside = profile.operators.iter();
            let inside =
                inside.filter(|(id, _)| profile.catalog.ancestors(**id).next() == Some(scope));
            let all = inside.map(|(_, facts)| facts.total.count).sum();
            self.save(scope, flow.busy_ns(scope) as f64 * share(removed, all));
        }
        for (operator, ns) in self.ns.into_iter().filter(|it| it.1 > 0.0 && flow.busy_ns(it.0) > 0)
        {
            let left = (1.0 - ns / flow.busy_ns(operator) as f64).max(0.0);
            finding.changes.push(Change::Speedup(Target::Work([operator].into()), 1.0 / left));
            finding.wasteful.extend((left <= 0.5).then_some(operator));
        }
        finding.wasteful.extend(finding.operator);
        finding
    }
}

/// The few of `cases` that save the most, as findings.
pub fn largest<'a>(
    profile: &Profile,
    cases: impl Iterator<Item = (Savings<'a>, Finding)>,
) -> Vec<Finding> {
    let all_work_ns = profile.busy_ns();
    let mut cases: Vec<_> = cases.filter(|(savings, _)| savings.matter(all_work_ns)).collect();
    cases.sort_by_key(|(savings, _)| Reverse(savings.total_ns()));
    cases.truncate(super::MOST_OF_A_KIND);
    cases.into_iter().map(|(savings, finding)| savings.price(finding)).collect()
}

/// Whether two findings are one fix, whose savings take about the same time off `profile`'s path.
pub fn are_alike(profile: &Profile, one: &Finding, other: &Finding) -> bool {
    let (mut differences, mut rests) = (BTreeMap::<u64, f64>::new(), [Vec::new(), Vec::new()]);
    for ((finding, sign), rest) in [(one, 1.0), (other, -1.0)].into_iter().zip(&mut rests) {
        for change in &finding.changes {
            let Change::Speedup(Target::Work(operators), factor) = change else {
                rest.push(change);
                continue;
            };
            for id in operators {
                let path_ns = profile.operators.get(id).map_or(0, |facts| facts.total.path_ns);
                *differences.entry(*id).or_default() +=
                    sign * profile.share(path_ns) * (1.0 - 1.0 / factor);
            }
        }
    }
    (&one.kind, one.operator, &rests[0]) == (&other.kind, other.operator, &rests[1])
        && differences.values().sum::<f64>().abs() <= MOST_NET_DIFFERENCE
        && differences.values().map(|it| it.abs()).sum::<f64>() <= MOST_DIFFERENCE
}
