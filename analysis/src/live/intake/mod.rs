//! Where the workers' streams meet.
//!
//! Each [`Connection`] adds to its workers' lanes, and waits when one is full. The analysis takes a
//! [`Cut`] at the latest time that every living worker has reached. Whoever shows the results asks
//! for the [`Health`] of the streams.

mod clocks;
mod connection;
mod cut;
mod health;
mod lane;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};

pub use connection::{Batch, Connection};
pub use cut::Cut;
pub use health::{Health, WorkerHealth};
use lane::Lane;
pub use lane::{Piece, Presence, Share};
use tautline_logformat::recording::Header;
use tautline_logformat::{Fact, Problem, ProblemKind};

use super::secret::Secret;
use crate::catalog::Catalog;
use crate::stored::Shift;
use crate::sync::lock;
use crate::units;

/// The records that may wait for a slower worker, over all lanes. They take about 150 MB.
const BACKLOG: usize = 2_000_000;
const LEAST_BACKLOG_PER_LANE: usize = 8192;
/// The most operators, channels, epochs and workers whose names are kept.
const MOST_NAMES: usize = 1 << 20;
/// The most different problems and complaints that are kept or shown.
const MOST_COMPLAINTS: usize = 64;

pub struct Intake {
    state: Mutex<State>,
    /// Signals that a cut has made room in the lanes.
    room: Condvar,
    token: Option<Secret>,
    /// Set by Ctrl-C, which reaches the program too. A stream that breaks off then is no loss.
    interrupted: Arc<AtomicBool>,
}

#[derive(Default)]
struct State {
    /// The first stream's header, which the others must agree with.
    run: Option<Header>,
    lanes: Vec<Lane>,
    /// The earliest time that no cut has covered.
    uncut: u64,
    /// The earliest and the latest time that any stream has named.
    span: Option<(u64, u64)>,
    /// The length of the windows that fill time in which no epoch closes.
    window_ns: u64,
    /// Where the run ends, once that is decided.
    end: Option<u64>,
    /// How the clocks were shifted, once that is decided.
    shifts: Option<Vec<Shift>>,
    catalog: Arc<Catalog>,
    /// What the catalog has learnt since the last cut.
    new_facts: Vec<Fact>,
    /// What the streams say of themselves.
    stated: Vec<Problem>,
    /// The first loss of each kind stands for the rest.
    losses: BTreeMap<ProblemKind, Problem>,
    /// Stretches of time from which some worker's records are missing.
    holes: Vec<(u64, u64)>,
    notices: Vec<String>,
    complaints: Vec<String>,
    admitted: u64,
    connections: usize,
    records: u64,
}

impl Intake {
    /// With a `token`, only streams that bring it are let in.
    pub fn new(token: Option<Secret>, interrupted: Arc<AtomicBool>, window_ns: u64) -> Arc<Self> {
        let state = Mutex::new(State { window_ns, ..State::default() });
        Arc::new(Self { state, room: Condvar::new(), token, interrupted })
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::SeqCst)
    }

    /// The first stream's header, once there is one.
    pub fn run(&self) -> Option<Header> {
        self.state().run.clone()
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.state().catalog.clone()
    }

    /// Takes the timestamps as they are. Call it before any stream comes.
    pub fn keep_clocks(&self) {
        self.state().shifts = Some(Vec::new());
    }

    pub fn shifts(&self) -> Vec<Shift> {
        self.state().shifts.clone().unwrap_or_default()
    }

    /// Tells the user of something that may happen again and again, but only once.
    pub fn complain(&self, message: String) {
        let mut state = self.state();
        if state.complaints.len() < MOST_COMPLAINTS && !state.complaints.contains(&message) {
            state.complaints.push(message.clone());
            state.notify(message);
        }
    }

    /// Whether the run's end has been decided.
    pub fn is_over(&self) -> bool {
        self.state().end.is_some()
    }

    /// Goes on without the workers that have not connected.
    pub fn expect_no_more(&self) {
        let mut state = self.state();
        for lane in state.lanes.iter_mut().filter(|lane| lane.presence == Presence::Awaited) {
            (lane.presence, lane.missing_since) = (Presence::Lost, Some(0));
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

impl State {
    fn is_full(&self, lane: &Lane) -> bool {
        lane.len() >= LEAST_BACKLOG_PER_LANE.max(BACKLOG / self.lanes.len())
    }

    fn notify(&mut self, message: String) {
        if self.notices.len() < MOST_COMPLAINTS {
            self.notices.push(message);
        }
    }

    fn lose(&mut self, kind: ProblemKind, count: u64, message: impl FnOnce(&Self) -> String) {
        if let Some(problem) = self.losses.get_mut(&kind) {
            problem.count = problem.count.saturating_add(count);
        } else {
            self.losses.insert(kind, Problem::new(kind, count, message(self)));
        }
    }

    /// `time` as the user counts it, from the first record.
    fn when(&self, time: u64) -> String {
        units::duration(time.saturating_sub(self.span.map_or(time, |span| span.0)))
    }

    fn learn(&mut self, fact: Fact) {
        let catalog = &self.catalog;
        let known = match &tautline_import::with_implied(fact.clone()) {
            Fact::Engine(engine) => catalog.engine == *engine,
            Fact::Worker(worker) => catalog.workers.get(&worker.worker) == Some(worker),
            Fact::Operator(it) => catalog.operators.get(&it.operator_id) == Some(it),
            Fact::Channel(channel) => catalog.channels.get(&channel.channel_id) == Some(channel),
            Fact::Epoch(epoch) => catalog.epochs.get(&epoch.epoch) == Some(&epoch.name),
            Fact::Diagnosis(it) => {
                catalog.diagnoses.len() == MOST_COMPLAINTS || catalog.diagnoses.contains(it)
            }
            Fact::Problem(it) => self.stated.len() == MOST_COMPLAINTS || self.stated.contains(it),
            _ => true,
        };
        let names = [catalog.operators.len(), catalog.channels.len(), catalog.epochs.len()];
        if known {
            return;
        } else if names.iter().sum::<usize>() + catalog.workers.len() >= MOST_NAMES {
            return self.lose(ProblemKind::Unobserved, 1, |_| {
                format!("Names past the limit of {MOST_NAMES} are not kept. Attach again.")
            });
        }
        // Cuts take these away, unless a silent worker holds them up.
        if self.new_facts.len() < MOST_NAMES {
            self.new_facts.push(fact.clone());
        }
        match fact {
            Fact::Problem(problem) => self.stated.push(problem),
            fact => Arc::make_mut(&mut self.catalog).add(fact),
        }
    }
}
