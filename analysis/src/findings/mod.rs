//! The few things most worth fixing, ranked by what the replay says that each fix would gain.
//!
//! Each `Diagnosis` looks for one cause in the profile and proposes a change. [`Advice`] replays
//! them all, and drops those that gain too little.

mod activation;
mod advice;
mod arrangement;
mod backpressure;
mod balance;
mod batches;
mod category;
mod changes;
mod compaction;
mod dataflow;
mod driver;
mod filter;
mod hot_code;
mod input;
mod link;
mod processor;
mod progress;
mod reduce;
mod repeated;
mod savings;
mod stated;

use std::collections::BTreeSet;

pub use advice::{Advice, Doubling};
pub use category::category_headline;
pub use changes::{possible_workers, scenario, speed_up, with_contents};
pub use processor::overload;
use serde::Serialize;
use tautline_logformat::code::Location;
use tautline_pag::{Change, Charge};

use crate::catalog::printable;
use crate::profile::Profile;

/// The most findings of one kind that are replayed.
const MOST_OF_A_KIND: usize = 3;

/// Looks for one cause of slowness, and returns its gravest cases first. `earlier` is what the
/// diagnoses before it found, so that nothing is blamed twice.
type Diagnosis = fn(profile: &Profile, earlier: &[Finding]) -> Vec<Finding>;

/// A cause that explains another comes before it.
const DIAGNOSES: &[Diagnosis] = &[
    processor::off_cpu,
    stated::diagnoses,
    input::falling_behind,
    input::pause,
    input::waiting_for_input,
    compaction::blocked_compaction,
    repeated::repeated_arrangement,
    repeated::needless_consolidate,
    filter::late_filter,
    reduce::costly_reduce,
    batches::small_batches,
    driver::driver_code,
    category::largest_category,
    by_placement,
    progress::progress_tracking,
    link::slow_link,
    arrangement::growing_arrangement,
    hot_code::hot_code,
    backpressure::backpressure,
];

#[derive(Clone, Debug, Default, Serialize)]
pub struct Finding {
    pub kind: String,
    pub title: String,
    pub evidence: String,
    /// The change that was replayed, to follow the word "if".
    pub assumption: String,
    pub next_step: String,
    pub operator: Option<u64>,
    /// Where the program built that operator.
    pub location: Option<Location>,
    pub worker: Option<u64>,
    /// The run's length with the change. Absent where the trace could not be replayed, or where
    /// the gain cannot be known.
    pub predicted_ns: Option<u64>,
    pub gain_ns: Option<u64>,
    /// For needless work in a run that waits for input, the share of the busy time that it takes.
    pub busy_gain: Option<f64>,
    /// The fix. A finding with none is always shown, and says that its gain cannot be known.
    #[serde(skip)]
    changes: Vec<Change>,
    /// Whether it matters even if it costs no time yet.
    #[serde(skip)]
    warning: bool,
    /// The operators whose work is mostly needless. No later finding blames them.
    #[serde(skip)]
    wasteful: BTreeSet<u64>,
}

impl Finding {
    /// Whether a replay can tell what its fix would gain.
    pub fn has_price(&self) -> bool {
        !self.changes.is_empty()
    }

    fn explains(&self, operator: u64) -> bool {
        let spreads =
            |change: &Change| matches!(change, Change::Spread(all, _) if all.contains(&operator));
        self.operator == Some(operator)
            || self.wasteful.contains(&operator)
            || self.changes.iter().any(spreads)
    }
}

fn diagnose(profile: &Profile) -> Vec<Finding> {
    let mut findings = Vec::new();
    for diagnosis in DIAGNOSES.iter().filter(|_| !profile.lacks_its_operators()) {
        findings.extend(diagnosis(profile, &findings));
    }
    for finding in &mut findings {
        let operator = finding.operator.and_then(|id| profile.catalog.operators.get(&id));
        finding.location = operator.and_then(|operator| operator.location.clone());
    }
    let kinds = findings.chunk_by(|a, b| a.kind == b.kind);
    kinds.flat_map(|kind| kind.iter().take(MOST_OF_A_KIND)).cloned().collect()
}

/// The causes that show in which worker did what. Where tasks go to whichever slot is free, that
/// is chance, and the source judges the tasks themselves.
fn by_placement(profile: &Profile, earlier: &[Finding]) -> Vec<Finding> {
    const CAUSES: [Diagnosis; 5] = [
        activation::long_activation,
        balance::serial_stage,
        balance::data_skew,
        balance::slow_worker,
        balance::uneven_work,
    ];
    let mut findings = earlier.to_vec();
    for cause in CAUSES.into_iter().filter(|_| profile.catalog.tasks.is_empty()) {
        findings.extend(cause(profile, &findings));
    }
    findings.split_off(earlier.len())
}

fn has_kind(findings: &[Finding], kind: &str) -> bool {
    findings.iter().any(|finding| finding.kind == kind)
}

/// The share of the path that is charged to what `test` accepts.
fn path_share(profile: &Profile, test: impl Fn(&Charge) -> bool) -> f64 {
    let parts = profile.summary.usage.iter().filter(|usage| test(&usage.charge));
    profile.share(parts.map(|usage| usage.path_ns).sum())
}

/// The next step for a `kind` of finding in the engine's own terms, or else the `general` one.
fn next_step(profile: &Profile, kind: &str, general: &str) -> String {
    let stated = profile.catalog.properties.next_steps.get(kind);
    stated.map_or_else(|| general.into(), |step| printable(step))
}
