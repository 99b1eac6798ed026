//! The part of an epoch's cost that does not grow with its records.
//!
//! Where the epochs differ in size, a line through their costs gives it. Most programs feed epochs
//! of one size, so it is also estimated from the activations: each costs a few times what the
//! cheapest operator's does, which has next to nothing to do.

use std::collections::BTreeMap;

use tautline_logformat::ActivityType;
use tautline_logformat::fact::Role;

use super::{OperatorFacts, Profile};
use crate::units::share;

/// An operator needs this many activations for its mean to stand for an empty one.
const LEAST_ACTIVATIONS: u64 = 50;
/// An empty activation takes no longer than this, even in a build without optimisation.
const LONGEST_EMPTY_NS: f64 = 1_000.0;
/// The fixed cost of an activation, in empty ones. An ordinary operator takes a message and sends
/// one. An operator with an arrangement also builds a batch, or opens a cursor on each of many.
const ORDINARY: f64 = 2.0;
const ARRANGED: f64 = 14.0;
const DRIVER: f64 = 10.0;
/// A larger epoch takes a loop through more iterations, so only this share of its activations is fixed.
const IN_LOOPS: f64 = 0.88;
/// Sorted records share their searches and merges. So work on an arrangement grows only with this
/// power of a batch's size.
const ARRANGED_POWER: f64 = 0.75;

const LEAST_POINTS: usize = 30;
/// How many times as large as the smallest third of the epochs the largest third must be.
const LEAST_RANGE: f64 = 1.5;
/// How far a usual epoch may lie from the line, as a share of its cost.
const MOST_SCATTER: f64 = 0.25;

/// An epoch's cost against its size.
#[derive(Clone, Copy)]
pub struct Line {
    pub epoch_ns: f64,
    pub record_ns: f64,
    /// The share of the epochs' cost that `epoch_ns` makes up.
    pub fixed_share: f64,
}

pub struct FixedCost {
    /// For each operator, the share of its work that its activations' number explains.
    pub by_operator: BTreeMap<u64, f64>,
    /// Their time on the path, with the flight of control messages.
    pub path_ns: u64,
    /// The same for all but the first epoch, as a share of the time that they were not waiting.
    pub by_activations: f64,
    pub line: Option<Line>,
    /// The rest of the cost grows with this power of an epoch's size.
    pub power: f64,
}

impl FixedCost {
    pub fn of(profile: &Profile) -> Self {
        let operators = profile.operators.iter();
        let by_operator: BTreeMap<_, _> = match empty_activation_ns(profile) {
            Some(empty) => operators.map(|(&id, it)| (id, fixed(profile, id, it, empty))).collect(),
            None => BTreeMap::new(),
        };
        let loops = profile.epochs.loops();
        let fixed_ns = |usage: &tautline_pag::Usage| {
            let share = match (usage.charge.activity(), usage.charge.operator()) {
                (ActivityType::Waiting, _) => 0.0,
                (ActivityType::ControlMessage | ActivityType::Spinning, _) => 1.0,
                (_, None) => 0.0,
                (_, Some(id)) => {
                    let is_in_loop = profile.catalog.ancestors(id).any(|it| loops.contains(&it));
                    by_operator.get(&id).unwrap_or(&0.0) * if is_in_loop { IN_LOOPS } else { 1.0 }
                }
            };
            (usage.path_ns as f64 * share) as u64
        };
        let path_ns = match by_operator.is_empty() {
            true => 0,
            false => profile.summary.usage.iter().map(fixed_ns).sum(),
        };
        let (length_ns, waiting_ns) = profile.epochs.steady_ns();
        let by_activations = share(path_ns, length_ns - waiting_ns).min(1.0);
        let arranged = profile.operators.iter().filter(|(id, _)| is_arranged(profile, **id));
        let arranged = share(arranged.map(|(_, facts)| facts.busy_ns()).sum(), profile.busy_ns());
        let power = 1.0 - (1.0 - ARRANGED_POWER) * arranged;
        Self { by_operator, path_ns, by_activations, line: line(profile.epochs.costs()), power }
    }

    /// The fixed share of an epoch's cost. Either estimate can miss a part, so the larger counts.
    pub fn share(&self) -> f64 {
        self.line.map_or(0.0, |line| line.fixed_share).max(self.by_activations)
    }

    /// The work of an operator that grows with its records.
    pub fn variable_ns(&self, operator: u64, facts: &OperatorFacts) -> f64 {
        facts.busy_ns() as f64 * (1.0 - self.by_operator.get(&operator).unwrap_or(&0.0))
    }
}

fn activations(facts: &OperatorFacts) -> u64 {
    facts.work.iter().map(|(_, usage)| usage.count).sum()
}

/// `None` for an engine whose activations are whole tasks or calls.
fn empty_activation_ns(profile: &Profile) -> Option<f64> {
    let frequent = profile.operators.iter().filter(|(id, facts)| {
        profile.catalog.role(**id) == Role::Operator && activations(facts) >= LEAST_ACTIVATIONS
    });
    let means = frequent.map(|(_, facts)| share(facts.busy_ns(), activations(facts)));
    profile.catalog.properties.equal_workers.then(|| means.fold(LONGEST_EMPTY_NS, f64::min))
}

/// Whether an operator builds or reads an arrangement.
fn is_arranged(profile: &Profile, operator: u64) -> bool {
    let mut channels = profile.catalog.inputs(operator).chain(profile.catalog.outputs(operator));
    profile.catalog.role(operator) == Role::Operator && channels.any(|channel| channel.arranged)
}

fn fixed(profile: &Profile, operator: u64, facts: &OperatorFacts, empty_ns: f64) -> f64 {
    let weight = match profile.catalog.role(operator) {
        Role::Scope => return 1.0,
        Role::Driver => DRIVER,
        _ if is_arranged(profile, operator) => ARRANGED,
        _ => ORDINARY,
    };
    (activations(facts) as f64 * weight * empty_ns / facts.busy_ns().max(1) as f64).min(1.0)
}

/// The line through the medians of the smallest and the largest third, which hiccups do not move.
fn line(mut points: Vec<(f64, f64)>) -> Option<Line> {
    if points.len() < LEAST_POINTS {
        return None;
    }
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    let centre = |part: &[(f64, f64)]| {
        (median(part.iter().map(|it| it.0)), median(part.iter().map(|it| it.1)))
    };
    let third = points.len() / 3;
    let (low, high) = (centre(&points[..third]), centre(&points[points.len() - third..]));
    if high.0 <= LEAST_RANGE * low.0 {
        return None;
    }
    let record_ns = ((high.1 - low.1) / (high.0 - low.0)).max(0.0);
    let epoch_ns = (low.1 - record_ns * low.0).max(0.0);
    let cost = |records: f64| epoch_ns + record_ns * records;
    let scatter = median(points.iter().map(|it| (it.1 / cost(it.0).max(1.0) - 1.0).abs()));
    let mean_size = points.iter().map(|it| it.0).sum::<f64>() / points.len() as f64;
    let fixed_share = epoch_ns / cost(mean_size).max(1.0);
    (scatter <= MOST_SCATTER).then_some(Line { epoch_ns, record_ns, fixed_share })
}

/// The middle one of `values`, which must not be empty.
pub(super) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
