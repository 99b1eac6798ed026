//! A dataflow's run on another number of workers, stated as speed-ups of the recorded run.
//!
//! An operator's time on its busiest worker has three parts. The fixed cost of its activations is
//! paid by every worker, and grows with their number. What one worker has beyond the others stays
//! with that worker, as a hot key does. The rest divides evenly, though a worker's smaller batches
//! cost somewhat more for each record.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use tautline_logformat::ActivityType;
use tautline_logformat::fact::Role;
use tautline_pag::{Change, Target};

use crate::profile::{FixedCost, OperatorFacts, Profile};
use crate::schedule::Scheduler;
use crate::units::{counted, duration, percent, share};

/// Each doubling of the workers adds this share of one worker's fixed cost, because operators run
/// again for each peer's messages.
const COORDINATION: f64 = 0.35;
/// A run on one worker sends no messages, so each of its steps is taken to need one of this flight.
const FLIGHT_NS: f64 = 10_000.0;
/// A run on one worker shows no imbalance, so two are taken to wait for each other for this share.
const IMBALANCE: f64 = 0.05;

pub struct Scaling {
    pub changes: Vec<Change>,
    /// What the prediction takes for granted, in whole sentences.
    pub assumptions: Vec<String>,
}

/// One operator's work, in nanoseconds.
struct Work {
    operator: u64,
    /// Its recorded time on its busiest worker, and on the path.
    busiest: f64,
    path: f64,
    /// The parts of its time that the busiest worker would have.
    fixed: f64,
    serial: f64,
    divided: f64,
}

impl Work {
    fn predicted(&self) -> f64 {
        self.fixed + self.serial + self.divided
    }
}

struct Model<'a> {
    profile: &'a Profile,
    fixed: FixedCost,
    /// The numbers of workers, recorded and asked for.
    from: f64,
    to: f64,
}

impl Scaling {
    /// `changes` in terms that the replay can follow. Where the source states its tasks, a change
    /// of workers stays as it is, because the scheduler answers it.
    pub fn of(profile: &Profile, mut changes: Vec<Change>) -> Result<Self> {
        let (properties, tasks) = (&profile.catalog.properties, &profile.catalog.tasks);
        let workers = changes.iter().find_map(|change| match change {
            Change::Workers(workers) => Some(*workers),
            _ => None,
        });
        if workers.is_some() && !tasks.is_empty() {
            return Ok(Self { changes, assumptions: Scheduler::new(tasks).assumptions() });
        }
        let Some(workers) = workers.filter(|&workers| workers != profile.workers.len()) else {
            return Ok(Self { changes, assumptions: Vec::new() });
        };
        ensure!(
            properties.equal_workers,
            "--workers needs a timely run or a Spark log: this trace does not say that any {} \
             could do another's work",
            profile.catalog.engine.worker
        );
        let mut spread = BTreeSet::new();
        changes.retain(|change| {
            let Change::Spread(operators, _) = change else { return true };
            spread.extend(operators.iter().copied());
            false
        });
        let mut scaling = Self::new(profile, workers, &spread);
        scaling.changes.append(&mut changes);
        Ok(scaling)
    }

    /// The run on `workers` workers, with the work of the `spread` operators made even.
    fn new(profile: &Profile, workers: usize, spread: &BTreeSet<u64>) -> Self {
        let (from, to) = (profile.workers.len() as f64, workers as f64);
        let model = Model { profile, fixed: FixedCost::of(profile), from, to };
        let works: Vec<_> = (profile.operators.iter())
            .filter_map(|(&id, facts)| model.work(id, facts, spread.contains(&id)))
            .collect();
        let stretch = model.stretch(&works) * model.with_cores();
        let speed_up = |work: &Work| {
            let factor = work.busiest / (work.predicted() * stretch);
            Change::Speedup(Target::Work([work.operator].into()), factor)
        };
        let mut changes: Vec<_> = works.iter().map(speed_up).collect();
        if workers == 1 {
            let messages = [ActivityType::ControlMessage, ActivityType::DataMessage];
            changes.extend(messages.map(|it| Change::Speedup(Target::Messages(it), f64::INFINITY)));
        }
        Self { changes, assumptions: model.assumptions(&works) }
    }
}

impl Model<'_> {
    fn work(&self, operator: u64, facts: &OperatorFacts, is_even: bool) -> Option<Work> {
        let (_, heaviest) =
            facts.heaviest(|usage| usage.total_ns).filter(|it| it.1.total_ns > 0)?;
        let (busiest, all) = (heaviest.total_ns as f64, facts.busy_ns() as f64);
        let variable = self.fixed.variable_ns(operator, facts) / all;
        let serial = match self.from > 1.0 && !is_even {
            true => ((busiest * self.from - all) / (self.from - 1.0)).max(0.0),
            false => 0.0,
        };
        let coordination = |workers: f64| 1.0 + COORDINATION * workers.log2();
        let catalog = &self.profile.catalog;
        let is_dataflow =
            catalog.role(operator) == Role::Scope && catalog.ancestors(operator).next().is_none();
        let flights = match is_dataflow && self.from == 1.0 {
            true => heaviest.count as f64 * FLIGHT_NS,
            false => 0.0,
        };
        let fixed = busiest * (1.0 - variable) * coordination(self.to) / coordination(self.from);
        Some(Work {
            operator,
            busiest,
            path: facts.work.iter().map(|(_, usage)| usage.path_ns as f64).sum(),
            fixed: fixed + flights,
            serial: variable * serial,
            divided: variable * (all - serial) / self.from
                * (self.from / self.to).powf(self.fixed.power),
        })
    }

    /// The path is longer than the busiest workers' times where workers wait for each other, and
    /// shorter where their operators overlap. One worker does neither, and more workers wait more.
    /// The replay keeps the recorded ratio of the two, so this is the factor that corrects it.
    fn stretch(&self, works: &[Work]) -> f64 {
        if self.from == 1.0 {
            return 1.0 + IMBALANCE * (self.to - 1.0).sqrt();
        }
        let on_path: f64 = works.iter().map(|it| it.predicted() * it.path / it.busiest).sum();
        if on_path == 0.0 {
            return 1.0;
        }
        let recorded = on_path / works.iter().map(Work::predicted).sum::<f64>();
        let growth = ((self.to - 1.0) / (self.from - 1.0)).sqrt();
        (1.0 + (recorded - 1.0) * if recorded < 1.0 { growth.min(1.0) } else { growth }) / recorded
    }

    /// The share of the recorded work that is left when no worker waits for a core.
    fn with_cores(&self) -> f64 {
        let processors = &self.profile.processors;
        let starved: f64 = processors.values().map(|processor| processor.starved()).sum();
        (1.0 - starved / self.from).max(0.01)
    }

    fn assumptions(&self, works: &[Work]) -> Vec<String> {
        let (catalog, word) = (&self.profile.catalog, &self.profile.catalog.engine.worker);
        let mut assumptions =
            vec![format!("Each {word} has a core of its own, and the input stays as it was.")];
        if self.from == 1.0 {
            assumptions.push(format!(
                "One {word} shows no hot key and no serial stage, so all work on records is taken \
                 to divide, that of the driver too. Each step adds {} for messages. A recording \
                 of {} predicts better.",
                duration(FLIGHT_NS as u64),
                counted(2, word)
            ));
        }
        let all = works.iter().map(Work::predicted).sum::<f64>() as u64;
        let part = |of: fn(&Work) -> f64| share(works.iter().map(of).sum::<f64>() as u64, all);
        let most_serial = works.iter().max_by(|a, b| a.serial.total_cmp(&b.serial));
        let culprit = most_serial.filter(|it| share(it.serial as u64, all) >= 0.1);
        if self.to > 1.0 {
            assumptions.push(format!(
                "Of the busiest {word}'s time, {} would be work that divides, {} would stay with \
                 one key or one {word}{}, and {} would be fixed cost and coordination.",
                percent(part(|it| it.divided)),
                percent(part(|it| it.serial)),
                culprit.map_or(String::new(), |it| format!(
                    " (most in {})",
                    catalog.title(it.operator)
                )),
                percent(part(|it| it.fixed)),
            ));
        }
        assumptions
    }
}
