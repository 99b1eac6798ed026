//! The run's length on other numbers of slots, for an engine whose tasks can be scheduled afresh.

use serde::Serialize;
use tautline_analysis::profile::Profile;
use tautline_analysis::schedule::Scheduler;
use tautline_pag::{Change, Scenario};

/// The numbers of slots that are tried, in eighths of the recorded number.
const EIGHTHS: [usize; 9] = [1, 2, 4, 6, 8, 12, 16, 32, 64];

#[derive(Clone, Serialize)]
pub(crate) struct Slots {
    /// The most that the run had at once.
    recorded: usize,
    /// Numbers of slots in rising order, each with the run's length.
    points: Vec<(usize, u64)>,
    assumptions: Vec<String>,
}

impl Slots {
    pub fn of(profile: &Profile) -> Option<Self> {
        let tasks = Some(&profile.catalog.tasks).filter(|tasks| !tasks.is_empty())?;
        let scheduler = Scheduler::new(tasks);
        let recorded = Some(scheduler.slots()).filter(|&slots| slots > 0)?;
        let mut numbers = EIGHTHS.map(|eighths| (recorded * eighths).div_ceil(8)).to_vec();
        numbers.dedup();
        let span = profile.summary.start_ns..profile.summary.end_ns;
        let points = numbers.into_iter().map(|slots| {
            let mut scenario = Scenario::new([Change::Workers(slots)]);
            scenario.paced = profile.paced;
            (slots, scheduler.predict(&scenario, &span).duration_ns)
        });
        Some(Self { recorded, points: points.collect(), assumptions: scheduler.assumptions() })
    }
}
