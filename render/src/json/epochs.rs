//! What explains an epoch's length besides its path: its input, its loops, and the run's phases.

use serde::Serialize;
use tautline_analysis::profile::{self, Owner, Profile, iterations, phases};
use tautline_logformat::ActivityType;
use tautline_pag::Window;

/// What the source does not state is left out.
#[derive(Clone, Default, Serialize)]
pub struct Input {
    #[serde(skip_serializing_if = "Option::is_none")]
    queued_ns: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    input_records: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    iterations: Vec<Loop>,
}

#[derive(Clone, Serialize)]
struct Loop {
    scope: u64,
    count: u64,
}

impl Input {
    pub fn new(window: &Window) -> Self {
        let loops = iterations(window).into_iter().map(|(scope, count)| Loop { scope, count });
        Self {
            queued_ns: window.queued_ns,
            input_records: window.input_records,
            iterations: loops.collect(),
        }
    }
}

#[derive(Serialize)]
pub struct Phase {
    start_ns: u64,
    end_ns: u64,
    last_epoch: Option<u64>,
    /// The bottleneck is an operator, or else an activity outside every operator.
    operator: Option<u64>,
    name: Option<String>,
    activity: Option<ActivityType>,
    share: f64,
}

impl Phase {
    /// Empty for a run whose bottleneck did not change.
    pub fn all(profile: &Profile) -> Vec<Self> {
        let phase = |profile::Phase { start_ns, end_ns, last_epoch, bottleneck, share }| {
            let (operator, activity) = match bottleneck {
                Owner::Operator(operator) => (Some(operator), None),
                Owner::Activity(activity) => (None, Some(activity)),
            };
            let name = operator.map(|operator| profile.catalog.name(operator));
            Self { start_ns, end_ns, last_epoch, operator, name, activity, share }
        };
        phases(profile).into_iter().flatten().map(phase).collect()
    }
}
