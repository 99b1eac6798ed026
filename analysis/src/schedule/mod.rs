//! Predictions for engines that hand each task to whichever slot is free.
//!
//! The replay of the graph keeps every activity on its worker. In such an engine a change moves
//! tasks between slots, so the tasks that the source stated are scheduled afresh instead.

mod changes;
mod recorded;
mod simulation;

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use tautline_logformat::task::{Slot, TaskSet};
use tautline_pag::{Config, Output, Prediction, Scenario, Summary};

use self::recorded::Recorded;
use self::simulation::Outcome;
use crate::units::{percent, share};

/// The share of the run by which the unchanged schedule must differ for the user to be told.
const LEAST_MISFIT: f64 = 0.02;

/// The slots and tasks that a source has stated.
#[derive(Clone, Debug, Default)]
pub struct Tasks {
    slots: BTreeMap<u64, Slot>,
    /// By id and offset, so that a fact which several processes state counts once.
    sets: BTreeMap<(u64, usize), TaskSet>,
}

impl Tasks {
    pub fn add_slot(&mut self, slot: Slot) {
        self.slots.insert(slot.worker, slot);
    }

    pub fn add_set(&mut self, set: TaskSet) {
        self.sets.insert((set.id, set.offset), set);
    }

    pub fn is_empty(&self) -> bool {
        self.sets.is_empty()
    }

    /// Runs `pass`, and answers the scenarios of `config` in its place if there are tasks.
    pub(crate) fn around(
        &self,
        mut config: Config,
        pass: impl FnOnce(Config, &mut dyn FnMut(Output) -> Result<()>) -> Result<Summary>,
        mut sink: impl FnMut(Output) -> Result<()>,
    ) -> Result<Summary> {
        if self.is_empty() || config.scenarios.is_empty() {
            return pass(config, &mut sink);
        }
        let (scheduler, scenarios) = (Scheduler::new(self), std::mem::take(&mut config.scenarios));
        let outcomes: Vec<_> = scenarios.iter().map(|it| scheduler.run(it)).collect();
        let mut summary = pass(config, &mut |mut output| {
            if let Output::Window(window) = &mut output {
                let span = window.start_ns..window.end_ns;
                window.predicted_ns =
                    outcomes.iter().map(|it| scheduler.length(it, &span)).collect();
            }
            sink(output)
        })?;
        let span = summary.start_ns..summary.end_ns;
        summary.predictions = outcomes.iter().map(|it| scheduler.prediction(it, &span)).collect();
        Ok(summary)
    }
}

/// Schedules one run's tasks under any scenario.
pub struct Scheduler<'a> {
    recorded: Recorded<'a>,
    /// The schedule with no change. It differs from the recorded one where the engine left a slot
    /// free, as it does to keep a task near its data, so each prediction is relative to it.
    unchanged: Outcome,
}

impl<'a> Scheduler<'a> {
    pub fn new(tasks: &'a Tasks) -> Self {
        let recorded = Recorded::new(tasks);
        Self { unchanged: simulation::run(&recorded, &Scenario::default()), recorded }
    }

    /// The most slots that the run had at once.
    pub fn slots(&self) -> usize {
        self.recorded.most_slots
    }

    /// What a prediction for another number of slots takes for granted, in whole sentences.
    pub fn assumptions(&self) -> Vec<String> {
        let mut all = vec![
            "Each task takes as long as it did, and no stage gets more tasks than it had.".into(),
        ];
        if !self.recorded.slots.is_sorted_by_key(|change| change.1) {
            let most = self.slots();
            all.push(format!(
                "Slots come and go as they did, in proportion to the peak of {most}."
            ));
        }
        let end = self.recorded.sets.iter().map(|set| set.done).max().unwrap_or(0);
        let misfit = share(self.unchanged.span(&(0..end)).end.abs_diff(end), end);
        if misfit >= LEAST_MISFIT {
            all.push(format!(
                "With no change, the new schedule misses the run's length by {}, as when tasks \
                 wait for a slot near their data. The prediction is scaled to make up for that.",
                percent(misfit)
            ));
        }
        all
    }

    /// What becomes of the `span` of the run under `scenario`.
    pub fn predict(&self, scenario: &Scenario, span: &Range<u64>) -> Prediction {
        self.prediction(&self.run(scenario), span)
    }

    fn run(&self, scenario: &Scenario) -> Outcome {
        simulation::run(&self.recorded, scenario)
    }

    fn length(&self, outcome: &Outcome, span: &Range<u64>) -> u64 {
        let [changed, unchanged] = [outcome, &self.unchanged].map(|it| it.span(span));
        match unchanged.end - unchanged.start {
            0 => span.end - span.start,
            ns => scaled(changed.end - changed.start, span.end - span.start, ns),
        }
    }

    fn prediction(&self, outcome: &Outcome, span: &Range<u64>) -> Prediction {
        let (length, within) = (self.length(outcome, span), outcome.span(span));
        let mut totals = BTreeMap::new();
        for (charge, step) in &outcome.path {
            let ns = step.end.min(within.end).saturating_sub(step.start.max(within.start));
            *totals.entry(*charge).or_insert(0) += ns;
        }
        // Scaling the running total makes the parts add up to the length exactly.
        let (all, mut sum, mut given) = (totals.values().sum(), 0, 0);
        let path = totals.into_iter().filter(|part| part.1 > 0).map(|(charge, ns)| {
            sum += ns;
            let before = std::mem::replace(&mut given, scaled(sum, length, all));
            (charge, given - before)
        });
        Prediction::new(length, path.collect())
    }
}

/// `ns` times `over`, divided by `under`.
fn scaled(ns: u64, over: u64, under: u64) -> u64 {
    (u128::from(ns) * u128::from(over) / u128::from(under.max(1))).try_into().unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests;
