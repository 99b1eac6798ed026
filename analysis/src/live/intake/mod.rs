//! Where the workers' streams meet.
//!
//! Each [`Connection`] adds records to its workers' queues, and waits when one is full. The analysis
//! takes a [`Delivery`] up to the latest time that every living worker has reached. Whoever shows
//! the results asks for the [`Health`] of the streams.
//!
//! A queue keeps its worker's own timestamps. Everything that concerns several workers counts from
//! the start of the run, which [`Intake::start`] finds before the first delivery.

mod connection;
mod delivery;
mod health;
mod names;
mod queue;
mod samples;
mod start;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

pub use connection::{Batch, Connection};
pub use delivery::Delivery;
pub use health::{Health, WorkerHealth};
use names::Names;
use queue::Queue;
pub use queue::{Excerpt, Presence, Segment};
use tautline_import::stream::Tally;
use tautline_logformat::recording::Header;
use tautline_pag::{Config, Summary};

use super::secret::Secret;
use crate::catalog::Catalog;
use crate::options::Options;
use crate::pipeline::clocks::Alignment;
use crate::profile::{self, Profile};
use crate::sync::lock;

/// The records that may wait for a slower worker, over all queues. They take about 150 MB.
const BACKLOG: usize = 2_000_000;
const LEAST_BACKLOG_PER_QUEUE: usize = 8192;
/// The most different problems and complaints that are kept or shown.
const MOST_COMPLAINTS: usize = 64;

pub struct Intake {
    state: Mutex<State>,
    /// Signals that a delivery has made room in the queues.
    room: Condvar,
    token: Option<Secret>,
    /// Set by Ctrl-C, which reaches the program too. A stream that breaks off then is no loss.
    interrupted: Arc<AtomicBool>,
    options: Options,
}

#[derive(Default)]
struct State {
    /// The first stream's header, which the others must agree with.
    run: Option<Header>,
    /// One for each worker.
    queues: Vec<Queue>,
    /// The latest timestamp that any stream has named, on whatever clock.
    latest_timestamp: Option<u64>,
    /// For how long every worker has been there, while the clocks are not yet aligned.
    warm_up: Duration,
    alignment: Option<Alignment>,
    /// The earliest time of the run that no delivery has covered.
    undelivered: u64,
    /// Whether the intake takes no more records.
    is_over: bool,
    /// The time of the run at which it ends, once that is decided.
    end: Option<u64>,
    names: Names,
    /// What went wrong with the streams, apart from the workers that are lost now.
    losses: Tally,
    /// Whether the user has been told that a worker drops records.
    told_of_drops: bool,
    notices: Vec<String>,
    complaints: Vec<String>,
    admitted: u64,
    connections: usize,
    records: u64,
}

impl Intake {
    /// With a `token`, only streams that bring it are let in.
    pub fn new(token: Option<Secret>, interrupted: Arc<AtomicBool>, options: Options) -> Arc<Self> {
        let (state, room) = Default::default();
        Arc::new(Self { state, room, token, interrupted, options })
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::SeqCst)
    }

    /// The first stream's header, once there is one.
    pub fn run(&self) -> Option<Header> {
        self.state().run.clone()
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.state().names.catalog.clone()
    }

    /// The profile of the run, from the `tally` of its windows and its `summary`.
    pub fn profile(&self, tally: profile::Tally, summary: Summary, config: &Config) -> Profile {
        let shifts = self.state().alignment.as_ref().map(|it| it.shifts.clone());
        let profile = tally.finish(summary, self.catalog(), config, self.problems());
        profile.with_starts(shifts.unwrap_or_default(), |worker| self.first_record(worker))
    }

    /// When `worker` logged its first record, from the start of the run.
    fn first_record(&self, worker: u64) -> Option<u64> {
        let state = self.state();
        let queue = state.queues.get(worker as usize)?;
        Some(queue.origin.run_time(queue.span?.0))
    }

    /// Tells the user of something that may happen again and again, but only once.
    pub fn complain(&self, message: String) {
        let mut state = self.state();
        if state.complaints.len() < MOST_COMPLAINTS && !state.complaints.contains(&message) {
            state.complaints.push(message.clone());
            state.notify(message);
        }
    }

    /// Goes on without the workers that have not connected.
    pub fn expect_no_more(&self) {
        let mut state = self.state();
        for queue in state.queues.iter_mut().filter(|queue| queue.presence == Presence::Awaited) {
            (queue.presence, queue.missing_since) = (Presence::Lost, Some(0));
        }
    }

    /// Takes no more records. Those that have come are still delivered.
    pub fn finish(&self) {
        self.expect_no_more();
        self.state().is_over = true;
        self.room.notify_all();
    }

    /// Whether the intake has been told to finish.
    pub fn is_over(&self) -> bool {
        self.state().is_over
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

impl State {
    fn is_full(&self, queue: &Queue) -> bool {
        queue.len() >= LEAST_BACKLOG_PER_QUEUE.max(BACKLOG / self.queues.len())
    }

    fn notify(&mut self, message: String) {
        if self.notices.len() < MOST_COMPLAINTS {
            self.notices.push(message);
        }
    }
}
