//! How the streams are doing: who is there, who is silent, and what is missing.

use std::time::Duration;

use tautline_import::stream::{self, Loss, Medium};
use tautline_logformat::sample::Frontier;
use tautline_logformat::{Problem, ProblemKind};

use super::{Intake, Presence, State};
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
        if state.records > 0 && state.queues.iter().all(|it| it.presence != Presence::Awaited) {
            state.warm_up = state.warm_up.saturating_add(elapsed);
        }
        let mut workers = Vec::new();
        for worker in 0..state.queues.len() {
            // A worker whose queue is full is kept silent by the analysis, which is not its fault.
            let is_full = state.is_full(&state.queues[worker]);
            let State { queues, names, .. } = &mut *state;
            let queue = &mut queues[worker];
            queue.unsampled += elapsed;
            let mut frontier = queue.frontier.clone();
            for operators in frontier.iter_mut().flat_map(|it| [&mut it.holding, &mut it.unread]) {
                operators.iter_mut().for_each(|id| *id = names.repeats.original(*id));
            }
            let expected = !is_full && !matches!(queue.presence, Presence::Lost | Presence::Ended);
            for time in [&mut queue.still, &mut queue.unheard] {
                *time = if expected { *time + elapsed } else { Duration::ZERO };
            }
            workers.push(WorkerHealth {
                presence: queue.presence,
                epoch: queue.epoch,
                silent: queue.still >= SILENT,
                answers: queue.unheard < SILENT / 2,
                frontier,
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

    /// Whether all workers' records are there, between two times of the run. Ask in the order of
    /// time.
    pub fn is_whole(&self, start: u64, end: u64) -> bool {
        let mut is_whole = true;
        for queue in &mut self.state().queues {
            let origin = queue.origin;
            queue.holes.retain(|&(_, until)| origin.run_time(until) > start);
            let mut missing = queue.holes.iter().map(|hole| hole.0).chain(queue.missing_since);
            is_whole &= missing.all(|from| origin.run_time(from) > end);
        }
        is_whole
    }

    /// Everything that was wrong with the streams so far.
    pub fn problems(&self) -> Vec<Problem> {
        let state = self.state();
        let lost = (0..).zip(&state.queues).filter(|(_, queue)| queue.presence == Presence::Lost);
        let lost = lost.map(|(worker, queue)| match queue.header {
            Some(_) => {
                Loss::NoGoodbye.problem(worker, Medium::Socket, &stream::between(queue.span, None))
            }
            None => {
                let name = capitalized(&state.names.catalog.worker(worker));
                let message =
                    format!("{name} never came. Connect or attach every process of the run.");
                Problem::new(ProblemKind::LostWorker, 1, message)
            }
        });
        let skew = state.alignment.as_ref().and_then(|alignment| alignment.problem.clone());
        let losses = state.losses.clone().into_problems();
        lost.chain(losses).chain(skew).chain(state.names.problems()).collect()
    }
}
