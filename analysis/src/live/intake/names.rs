//! The facts that the streams have stated, with repeated dataflows summed as they come.

use std::sync::Arc;

use tautline_import::stream::{Facts, Novelty, Repeats};
use tautline_logformat::{Event, Fact, Problem, ProblemKind, Sample};
use tautline_pag::{Charge, CodeUsage, Summary, Usage};

use super::{Intake, MOST_COMPLAINTS, Presence};
use crate::catalog::Catalog;

/// The most facts that are kept.
const MOST_NAMES: usize = 1 << 20;

#[derive(Default)]
pub struct Names {
    pub catalog: Arc<Catalog>,
    /// The facts as they were stated, without those of the surplus copies of a dataflow.
    pub stated: Facts,
    pub repeats: Repeats,
    /// What has been stated since the last delivery, surplus copies included, for saving.
    pub unsaved: Vec<Fact>,
    /// What the streams say is wrong with them.
    problems: Vec<Problem>,
    /// The facts that came after the limit was reached.
    refused: u64,
}

impl Names {
    /// Takes a group of facts, which is counted as a dataflow's if `sum_repeats`.
    pub fn learn_group(&mut self, group: Vec<Fact>, sum_repeats: bool) {
        let is_counted = sum_repeats && self.stated.as_slice().len() < MOST_NAMES;
        match if is_counted { self.repeats.count(&group) } else { Novelty::New } {
            Novelty::New => group.into_iter().for_each(|fact| self.learn(fact)),
            Novelty::Restated => {}
            Novelty::CopyOf(first) => {
                group.into_iter().for_each(|fact| self.keep_for_saving(fact));
                let scope = self.catalog.operators.get(&first).filter(|scope| !scope.repeated);
                let scope = scope.cloned().map(Fact::Operator);
                if let Some(marked) = scope.and_then(|scope| self.repeats.summed_fact(scope)) {
                    Arc::make_mut(&mut self.catalog).add(marked);
                }
            }
        }
    }

    pub fn learn(&mut self, fact: Fact) {
        let is_problem = matches!(fact, Fact::Problem(_));
        if self.stated.contains(&fact) || (is_problem && self.problems.len() == MOST_COMPLAINTS) {
            return;
        }
        if self.stated.as_slice().len() == MOST_NAMES || self.stated.add(fact.clone()).is_err() {
            self.refused += 1;
            return;
        }
        self.keep_for_saving(fact.clone());
        match fact {
            Fact::Problem(problem) => self.problems.push(problem),
            fact => Arc::make_mut(&mut self.catalog).add(fact),
        }
    }

    pub fn problems(&self) -> impl Iterator<Item = Problem> {
        let message = format!("Names past the limit of {MOST_NAMES} are not kept. Attach again.");
        let refused = Problem::new(ProblemKind::Unobserved, self.refused, message);
        self.problems.iter().cloned().chain((self.refused > 0).then_some(refused))
    }

    fn keep_for_saving(&mut self, fact: Fact) {
        // Each delivery empties the list, so it reaches the limit only while a silent worker holds
        // the deliveries up.
        if self.unsaved.len() < MOST_NAMES {
            self.unsaved.push(fact);
        }
    }
}

impl Intake {
    /// The facts that a recording of the streams must begin with.
    pub fn stated_facts(&self) -> Vec<Fact> {
        self.state().names.stated.as_slice().to_vec()
    }

    /// Gives the operators of a repeated dataflow the ids that they have in its first copy.
    pub fn sum_repeats(&self, events: &mut [Event], samples: &mut [Sample]) {
        let mut state = self.state();
        if state.names.repeats.any() {
            let workers = state.queues.iter().filter(|it| it.presence != Presence::Lost).count();
            state.names.repeats.sum(events, samples);
            state.names.repeats.forget_closed(samples, workers);
        }
    }

    /// Adds to the first copy of each repeated dataflow the copies that were analysed before it was
    /// known to be repeated, both in the run's `summary` and in the catalog.
    pub fn sum_first_repeats(&self, summary: &mut Summary) {
        let Names { catalog, stated, repeats, .. } = &mut self.state().names;
        if !repeats.any() {
            return;
        }
        let mut summed = Catalog::default();
        let facts = stated.as_slice().iter().filter_map(|it| repeats.summed_fact(it.clone()));
        facts.for_each(|fact| summed.add(fact));
        *catalog = Arc::new(summed);

        let original =
            |operator: &mut Option<u64>| *operator = operator.map(|id| repeats.original(id));
        let charges = summary.usage.iter_mut().map(|usage| &mut usage.charge);
        for charge in charges.chain(summary.caused_waiting.iter_mut().map(|cause| &mut cause.0)) {
            if let Charge::Local { operator, .. } = charge {
                original(operator);
            }
        }
        summary.code.iter_mut().for_each(|code| original(&mut code.operator));
        merge(&mut summary.usage, |it| it.charge, |sum: &mut Usage, it| sum.add(it, 1.0));
        merge(&mut summary.caused_waiting, |it| it.0, |sum, it| sum.1 += it.1);
        summary.caused_waiting.sort_by_key(|&(charge, ns)| (std::cmp::Reverse(ns), charge));
        merge(&mut summary.code, |it| (it.stack_id, it.worker, it.operator), add_code);
    }
}

/// Sorts `items` by `key`, and adds up those that have the same.
fn merge<T, K: Ord>(items: &mut Vec<T>, key: impl Fn(&T) -> K, add: impl Fn(&mut T, &T)) {
    items.sort_by_key(&key);
    items.dedup_by(|item, sum| {
        let is_same = key(item) == key(sum);
        if is_same {
            add(sum, item);
        }
        is_same
    });
}

fn add_code(sum: &mut CodeUsage, other: &CodeUsage) {
    sum.path_samples += other.path_samples;
    sum.path_ns += other.path_ns;
    sum.busy_samples += other.busy_samples;
    sum.busy_ns += other.busy_ns;
}
