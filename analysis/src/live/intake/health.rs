//! How the streams are doing: who is there, who is silent, and what is missing.

use std::time::Duration;

use tautline_logformat::sample::Frontier;
use tautline_logformat::{Problem, ProblemKind};

use super::{Intake, Presence};
use crate::units::capitalized;

/// After this long without getting further, a worker is shown as waited for.
pub(super) const SILENT: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct Health {
    pub workers: Vec<WorkerHealth>,
    pub connections: usize,
    /// All that have arrived.
    pub records: u64,
}

#[derive(Clone)]
pub struct WorkerHealth {
    pub presence: Presence,
    pub epoch: u64,
    /// Whether it has kept the analysis waiting for long.
    pub silent: bool,
    /// Whether its process still sends, though the worker gets no further.
    pub answers: bool,
    pub frontier: Option<Frontier>,
}

impl Intake {
    /// The state of the streams, `elapsed` after the previous call.
    pub fn health(&self, elapsed: Duration) -> Health {
        let mut state = self.state();
        let mut workers = Vec::new();
        for worker in 0..state.lanes.len() {
            // One whose lane is full is kept silent by the analysis.
            let is_full = state.is_full(&state.lanes[worker]);
            let lane = &mut state.lanes[worker];
            let expected = !is_full && !matches!(lane.presence, Presence::Lost | Presence::Ended);
            for time in [&mut lane.still, &mut lane.unheard] {
                *time = if expected { *time + elapsed } else { Duration::ZERO };
            }
            workers.push(WorkerHealth {
                presence: lane.presence,
                epoch: lane.epoch,
                silent: lane.still >= SILENT,
                answers: lane.unheard < SILENT / 2,
                frontier: lane.frontier.clone(),
            });
        }
        Health { workers, connections: state.connections, records: state.records }
    }

    /// How many records have arrived.
    pub fn records(&self) -> u64 {
        self.state().records
    }

    /// What the user has not been told yet.
    pub fn notices(&self) -> Vec<String> {
        std::mem::take(&mut self.state().notices)
    }

    /// Whether all workers' records are there, from `start` to `end`. Ask in the order of time.
    pub fn is_whole(&self, start: u64, end: u64) -> bool {
        let mut state = self.state();
        state.holes.retain(|&(_, until)| until > start);
        let lasting = state.lanes.iter().filter_map(|lane| lane.missing_since);
        state.holes.iter().map(|hole| hole.0).chain(lasting).all(|from| from > end)
    }

    /// Everything that was wrong with the streams so far.
    pub fn problems(&self) -> Vec<Problem> {
        let state = self.state();
        let lost = state.lanes.iter().zip(0..).filter(|(lane, _)| lane.presence == Presence::Lost);
        let lost = lost.map(|(lane, worker)| {
            let name = capitalized(&state.catalog.worker(worker));
            let message = match lane.header {
                Some(_) => format!(
                    "{name}'s stream ended without a goodbye at {}: its process died, the \
                     connection broke, or another profiler attached.",
                    state.when(lane.latest.unwrap_or(0))
                ),
                None => format!("{name} never came. Connect or attach every process of the run."),
            };
            Problem::new(ProblemKind::LostWorker, 1, message)
        });
        lost.chain(state.losses.values().chain(&state.stated).cloned()).collect()
    }
}
