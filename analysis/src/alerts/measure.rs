//! Taking a rule's measure of one window.

use std::collections::BTreeMap;

use foldhash::HashMap;
use tautline_logformat::ActivityType;
use tautline_logformat::fact::Role;
use tautline_pag::{Charge, Usage, Window};

use super::rule::{Measure, Per, Rule};
use crate::catalog::Catalog;
use crate::profile::is_work;
use crate::units::share;

/// The least share of a window that an operator's busiest worker must spend in it to have a skew.
/// Microseconds of housekeeping are always uneven.
const LEAST_FOR_SKEW: f64 = 0.05;

/// What one alert is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Operator(u64),
    Worker(u64),
    Link(u64, u64),
    Total,
}

impl Subject {
    fn of(charge: &Charge, per: Per) -> Option<Self> {
        match per {
            Per::Operator => charge.operator().map(Self::Operator),
            Per::Worker => charge.worker().map(Self::Worker),
            Per::Link => charge.link().map(|(from, to)| Self::Link(from, to)),
            Per::Total => Some(Self::Total),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    pub value: f64,
    /// Where the longest activation or flight was, or the busiest worker.
    pub culprit: Option<Charge>,
    /// The last epoch with which a run that is behind its input kept up.
    pub since_epoch: Option<u64>,
}

pub type Readings = BTreeMap<Subject, Reading>;

/// Measures windows for one rule, and remembers what its selector said of each charge.
#[derive(Default)]
pub struct Gauge {
    selected: HashMap<Charge, bool>,
    /// How many names the catalog had then. Live, they keep coming.
    names: usize,
}

impl Gauge {
    /// One reading for each subject that the rule selects and the window has.
    pub fn read(
        &mut self,
        rule: &Rule,
        window: &Window,
        catalog: &Catalog,
        workers: &[u64],
    ) -> Readings {
        let names = catalog.operators.len() + catalog.workers.len();
        if std::mem::replace(&mut self.names, names) != names {
            self.selected.clear();
        }
        let mut accepts = |charge: Charge| {
            *self.selected.entry(charge).or_insert_with(|| rule.select.accepts(&charge, catalog))
        };
        let parts: Vec<_> = (window.usage.iter())
            .filter(|usage| accepts(usage.charge))
            .filter_map(|usage| Some((Subject::of(&usage.charge, rule.per)?, usage)))
            .collect();
        let work = parts.iter().copied().filter(|(_, usage)| is_work(&usage.charge));
        match rule.measure {
            // A scope's activation only encloses those of its operators.
            Measure::Activation => longest(work.filter(|(_, usage)| {
                usage.charge.operator().is_none_or(|id| catalog.role(id) != Role::Scope)
            })),
            Measure::Flight => {
                longest(parts.into_iter().filter(|part| part.1.charge.link().is_some()))
            }
            Measure::Skew => skew(work, window.length_ns(), |operator| {
                let everywhere = catalog.properties.equal_workers;
                let on =
                    |worker| Charge::Local { worker, operator, activity: ActivityType::Processing };
                workers.iter().filter(|&&worker| everywhere && accepts(on(worker))).count()
            }),
            _ => path_share(&parts, window.length_ns()),
        }
    }
}

fn longest<'a>(parts: impl Iterator<Item = (Subject, &'a Usage)>) -> Readings {
    let mut readings = Readings::new();
    for (subject, usage) in parts {
        let (reading, value) = (readings.entry(subject).or_default(), usage.longest_ns as f64);
        if value > reading.value {
            *reading = Reading { value, culprit: Some(usage.charge), since_epoch: None };
        }
    }
    readings
}

fn path_share(parts: &[(Subject, &Usage)], length_ns: u64) -> Readings {
    let mut sums = BTreeMap::<_, u64>::new();
    parts.iter().for_each(|(subject, usage)| *sums.entry(*subject).or_default() += usage.path_ns);
    let reading = |ns| Reading { value: share(ns, length_ns), ..Reading::default() };
    sums.into_iter().map(|(subject, ns)| (subject, reading(ns))).collect()
}

/// `possible` counts the workers that could have shared an operator's work.
fn skew<'a>(
    work: impl Iterator<Item = (Subject, &'a Usage)>,
    length_ns: u64,
    mut possible: impl FnMut(Option<u64>) -> usize,
) -> Readings {
    let mut times = BTreeMap::<Subject, BTreeMap<Option<u64>, (u64, Charge)>>::new();
    for (subject, usage) in work {
        let workers = times.entry(subject).or_default();
        workers.entry(usage.charge.worker()).or_insert((0, usage.charge)).0 += usage.total_ns;
    }
    let reading = |(subject, workers): (Subject, BTreeMap<_, (u64, Charge)>)| {
        let (most, charge) = workers.values().copied().max_by_key(|time| time.0)?;
        let sum = workers.values().map(|time| time.0).sum();
        let count = possible(charge.operator()).max(workers.len());
        let matters = share(most, length_ns) >= LEAST_FOR_SKEW;
        let value = if matters { share(most, sum) * count as f64 } else { 1.0 };
        Some((subject, Reading { value, culprit: matters.then_some(charge), since_epoch: None }))
    };
    times.into_iter().filter_map(reading).collect()
}
