//! Everything that one analysis found, in memory that does not grow with the run.

mod backlog;
mod breakdown;
mod chain;
mod epochs;
mod fixed_cost;
mod load;
mod operators;
mod pacing;
mod phases;
mod problems;
mod samples;
mod series;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, ensure};
pub use backlog::Backlog;
pub use breakdown::{Breakdown, leader, whole_operator};
pub use chain::{Chain, Step};
pub use epochs::{Epochs, Pause, Spread, iterations, slowness, waiting_ns};
pub use fixed_cost::FixedCost;
pub use load::Load;
pub use operators::{OperatorFacts, is_work};
pub use pacing::Pacing;
pub use phases::{Phase, phases};
pub use problems::{by_kind, no_edges};
pub use samples::{Arrangement, Processor};
pub use series::{Owner, Period};
use tautline_logformat::{ActivityType, Problem, ProblemKind};
use tautline_pag::{Charge, Config, Output, Scenario, Summary, Usage, Window, Windows};

use crate::catalog::Catalog;
use crate::stored::{Session, Shift};
use crate::units;

pub struct Profile {
    pub catalog: Arc<Catalog>,
    pub workers: Vec<u64>,
    pub summary: Summary,
    pub operators: BTreeMap<u64, OperatorFacts>,
    pub epochs: Epochs,
    /// The length of the windows, if they are fixed.
    pub window_ns: Option<u64>,
    /// The only epoch of a run that never advanced, for which fixed windows stand in.
    pub only_epoch: Option<u64>,
    /// Whether the input comes on a schedule of its own.
    pub paced: bool,
    /// Time on the path before a worker had started. It is `Waiting`, but not for input.
    pub late_start: Option<(u64, u64)>,
    /// Whether this is only a short stretch of a long run, which stands in for the whole.
    pub is_sample: bool,
    pub processors: BTreeMap<u64, Processor>,
    pub arrangements: BTreeMap<u64, Arrangement>,
    /// One entry for each kind, the gravest first.
    pub problems: Vec<Problem>,
    pub shifts: Vec<Shift>,
}

/// Sums up windows as they come, from a file or live.
#[derive(Clone, Default)]
pub struct Tally {
    epochs: Epochs,
    pacing: Pacing,
    samples: samples::Samples,
}

impl Tally {
    pub fn add(&mut self, window: &Window) {
        self.epochs.add(window);
        self.pacing.add(window);
        window.samples.iter().for_each(|sample| self.samples.add(sample));
    }

    /// `problems` are those that the source knows of. The summary has the rest.
    pub fn finish(
        self,
        summary: Summary,
        catalog: Arc<Catalog>,
        config: &Config,
        mut problems: Vec<Problem>,
    ) -> Profile {
        problems.extend(summary.problems.iter().cloned());
        if !catalog.properties.logs_every_message {
            let message = no_edges(&summary, &catalog);
            problems.extend(message.map(|message| Problem::new(ProblemKind::NoEdges, 1, message)));
        }
        let (processors, arrangements) = self.samples.finish();
        Profile {
            workers: config.workers().to_vec(),
            operators: operators::facts(&summary),
            paced: self.pacing.is_paced(&summary),
            epochs: self.epochs.finish(summary.duration_ns()),
            window_ns: if let Windows::Fixed(length) = config.windows {
                Some(units::nanos(length))
            } else {
                None
            },
            only_epoch: None,
            late_start: None,
            is_sample: false,
            processors,
            arrangements,
            problems: problems::by_kind(problems),
            shifts: Vec::new(),
            catalog,
            summary,
        }
    }

    /// The profile of a stored trace.
    pub fn finish_session(self, summary: Summary, session: &Session) -> Result<Profile> {
        ensure!(
            summary.duration_ns() > 0 || !session.is_narrowed(),
            "no {} has a window of its own in the chosen part of the run",
            session.catalog.engine.epoch
        );
        let profile = self.finish(
            summary,
            session.catalog.clone(),
            &session.config,
            session.problems.clone(),
        );
        let profile = profile.with_starts(session.shifts.clone(), |id| session.first_record(id));
        Ok(Profile { only_epoch: session.only_epoch, ..profile })
    }
}

impl Profile {
    /// Analyses `session` in one pass. `each` sees every window.
    pub fn of(session: &Session, each: impl FnMut(&Window) -> Result<()>) -> Result<Self> {
        Self::replaying(session, Vec::new(), each)
    }

    /// The same, with a prediction for each of `scenarios` in the summary.
    pub fn replaying(
        session: &Session,
        scenarios: Vec<Scenario>,
        mut each: impl FnMut(&Window) -> Result<()>,
    ) -> Result<Self> {
        let (mut tally, mut config) = (Tally::default(), session.config.clone());
        config.scenarios = scenarios;
        let summary = session.pass(&config, |output| {
            let Output::Window(window) = output else { return Ok(()) };
            tally.add(&window);
            each(&window)
        })?;
        tally.finish_session(summary, session)
    }

    /// A guess at the profile of a long run, from a short stretch of it.
    pub fn of_sample(session: &Session) -> Result<Option<Self>> {
        let mut tally = Tally::default();
        let summary = session.sample(|output| {
            if let Output::Window(window) = output {
                tally.add(&window);
            }
            Ok(())
        })?;
        let profile = summary.map(|summary| tally.finish_session(summary, session)).transpose()?;
        Ok(profile.map(|profile| Self { is_sample: true, ..profile }))
    }

    /// Adds how the workers' clocks were shifted, and when each worker logged its first record.
    pub(crate) fn with_starts(
        self,
        shifts: Vec<Shift>,
        first_record: impl Fn(u64) -> Option<u64>,
    ) -> Self {
        // Where records are missing, a worker may have started long before its first.
        let is_known = self.is_complete() && self.catalog.properties.logs_from_the_start;
        let late_start = late_start(&self.summary, first_record).filter(|_| is_known);
        Self { late_start, shifts, ..self }
    }

    pub fn duration_ns(&self) -> u64 {
        self.summary.duration_ns()
    }

    /// `ns` as a fraction of the run.
    pub fn share(&self, ns: u64) -> f64 {
        units::share(ns, self.duration_ns())
    }

    /// A fixed window has no closing record, so where the user asks for them, participation leads.
    pub fn is_led_by_participation(&self) -> bool {
        self.window_ns.is_some() && self.only_epoch.is_none()
    }

    /// Whether no records are missing.
    pub fn is_complete(&self) -> bool {
        !self.problems.iter().any(|problem| problem.kind.makes_incomplete())
    }

    /// Whether the source could see only the program's own code, which would then get all the blame.
    pub fn lacks_its_operators(&self) -> bool {
        let mut operators = self.catalog.operators.values();
        self.catalog.properties.logs_every_message
            && self.problems.iter().any(|problem| problem.kind == ProblemKind::Unobserved)
            && operators.all(|operator| operator.role == tautline_logformat::fact::Role::Driver)
    }

    /// The time that all workers together spent at work.
    pub fn busy_ns(&self) -> u64 {
        self.busy_by_worker().into_values().fold(0, u64::saturating_add)
    }

    pub fn busy_by_worker(&self) -> BTreeMap<u64, u64> {
        let work = self.summary.usage.iter().filter(|usage| is_work(&usage.charge));
        Breakdown::new(work.map(|usage| (usage.charge, usage.total_ns)))
            .by_worker
            .into_iter()
            .collect()
    }

    /// An operator's work over the records that it read. If it reads arrangements, which hand on
    /// whole batches, those are the records that went into them.
    pub fn ns_per_record(&self, operator: u64) -> Option<f64> {
        let records = |id| self.operators.get(&id).map_or(0, |facts| facts.total.records_in);
        let arranged = self.catalog.arranged_inputs(operator).map(|channel| records(channel.from));
        let records = arranged.reduce(u64::saturating_add).unwrap_or(records(operator));
        Some(units::share(self.operators.get(&operator)?.busy_ns(), records))
            .filter(|_| records > 0)
    }

    /// The operators that are named or that ran.
    pub fn operator_ids(&self) -> BTreeSet<u64> {
        self.catalog.operators.keys().chain(self.operators.keys()).copied().collect()
    }

    /// The operators, with the most time on the path first, and then the busiest.
    pub fn ranked_operators(&self) -> Vec<(u64, &OperatorFacts)> {
        let mut ranked: Vec<_> = self.operators.iter().map(|(&id, facts)| (id, facts)).collect();
        ranked.sort_by_key(|(_, facts)| std::cmp::Reverse((facts.total.path_ns, facts.busy_ns())));
        ranked
    }
}

/// Timely's processes poll for each other once a second, so one often starts that much later.
fn late_start(summary: &Summary, first_record: impl Fn(u64) -> Option<u64>) -> Option<(u64, u64)> {
    let late = |usage: &Usage| match usage.charge {
        Charge::Local { worker, activity: ActivityType::Waiting, operator: None } => Some((
            worker,
            first_record(worker)?.saturating_sub(summary.start_ns).min(usage.path_ns),
        )),
        _ => None,
    };
    let latest = summary.usage.iter().filter_map(late).max_by_key(|late| late.1);
    latest.filter(|late| late.1 > 0)
}
