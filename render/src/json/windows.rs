//! Epochs and fixed windows.

use serde::Serialize;
use tautline_analysis::catalog::Catalog;
use tautline_analysis::profile::{self, Pause, Profile, Spread};
use tautline_logformat::ActivityType;
use tautline_pag::Window;

use super::Lists;
use super::epochs::{Input, Phase};

/// One epoch, or one fixed window.
#[derive(Clone, Serialize)]
pub struct Epoch {
    epoch: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    start_ns: u64,
    end_ns: u64,
    latency_ns: Option<u64>,
    #[serde(flatten)]
    input: Input,
    critical_path: Lists,
    #[serde(skip_serializing_if = "Option::is_none")]
    participation: Option<Lists>,
}

impl Epoch {
    pub fn new(window: &Window, catalog: &Catalog) -> Self {
        Self {
            participation: Some(Lists::participation(&window.usage, catalog)),
            ..Self::path_only(window, catalog)
        }
    }

    fn path_only(window: &Window, catalog: &Catalog) -> Self {
        Self {
            epoch: window.epoch,
            name: window.epoch.and_then(|epoch| catalog.epochs.get(&epoch).cloned()),
            start_ns: window.start_ns,
            end_ns: window.end_ns,
            latency_ns: window.latency_ns,
            input: Input::new(window),
            critical_path: Lists::path(&window.usage, catalog),
            participation: None,
        }
    }

    /// The only epoch of a run that never advanced: its window and its path are the run's.
    pub fn whole_run(profile: &Profile) -> Option<Self> {
        let (summary, catalog) = (&profile.summary, &profile.catalog);
        let epoch = profile.only_epoch.filter(|_| summary.duration_ns() > 0)?;
        Some(Self {
            epoch: Some(epoch),
            name: catalog.epochs.get(&epoch).cloned(),
            start_ns: summary.start_ns,
            end_ns: summary.end_ns,
            latency_ns: None,
            input: Input::default(),
            critical_path: Lists::path(&summary.usage, catalog),
            participation: Some(Lists::participation(&summary.usage, catalog)),
        })
    }
}

#[derive(Clone, Copy, Serialize)]
pub struct Quantiles {
    median_ns: u64,
    p99_ns: u64,
    max_ns: u64,
}

impl Quantiles {
    pub fn new(spread: &Spread) -> Option<Self> {
        (spread.count() > 0).then(|| Self {
            median_ns: spread.median(),
            p99_ns: spread.p99(),
            max_ns: spread.max(),
        })
    }
}

/// How long the windows took.
#[derive(Serialize)]
pub struct Timing {
    count: u64,
    length: Option<Quantiles>,
    latency: Option<Quantiles>,
    slowest: Vec<Epoch>,
    typical: Option<Epoch>,
    queued: Option<Quantiles>,
    pauses: Vec<Pause>,
    phases: Vec<Phase>,
}

impl Timing {
    pub fn new(profile: &Profile) -> Self {
        let (epochs, brief) =
            (&profile.epochs, |window| Epoch::path_only(window, &profile.catalog));
        Self {
            count: epochs.length.count(),
            length: Quantiles::new(&epochs.length),
            latency: Quantiles::new(&epochs.latency),
            slowest: epochs.slowest.iter().map(brief).collect(),
            typical: epochs.typical().map(brief),
            queued: Quantiles::new(&epochs.queued),
            pauses: epochs.pauses.clone(),
            phases: Phase::all(profile),
        }
    }
}

/// One epoch's path, step by step.
#[derive(Serialize)]
pub struct Chain {
    epoch: u64,
    start_ns: u64,
    end_ns: u64,
    steps: Vec<Step>,
}

#[derive(Serialize)]
struct Step {
    start_ns: u64,
    end_ns: u64,
    /// What took most of the step, and how long.
    activity: ActivityType,
    operator: Option<u64>,
    name: Option<String>,
    worker: Option<u64>,
    from: Option<u64>,
    to: Option<u64>,
    ns: u64,
    typical_ns: u64,
}

impl Chain {
    pub fn new(chain: &profile::Chain, catalog: &Catalog) -> Self {
        let step = |step: &profile::Step| Step {
            start_ns: step.start_ns,
            end_ns: step.end_ns,
            activity: step.charge.activity(),
            operator: step.charge.operator(),
            name: step.charge.operator().map(|operator| catalog.name(operator)),
            worker: step.charge.worker(),
            from: step.charge.link().map(|link| link.0),
            to: step.charge.link().map(|link| link.1),
            ns: step.ns,
            typical_ns: step.typical_ns,
        };
        Self {
            epoch: chain.epoch,
            start_ns: chain.start_ns,
            end_ns: chain.end_ns,
            steps: chain.steps.iter().map(step).collect(),
        }
    }
}
