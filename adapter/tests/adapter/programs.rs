//! Small programs to record.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tautline_timely::Builder;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::{Exchange, Operator, Probe};
use timely::dataflow::{InputHandleVec, ProbeHandle, StreamVec};
use timely::progress::Timestamp;
use timely::worker::Worker;

use crate::recorded::Recorded;

/// Tests take turns, since some of them measure where time goes.
pub fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn record(workers: usize, program: fn(&mut Worker)) -> Vec<Recorded> {
    record_with(workers, |builder| builder, program)
}

pub fn record_with(
    workers: usize,
    configure: fn(Builder) -> Builder,
    program: fn(&mut Worker),
) -> Vec<Recorded> {
    let _turn = alone();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_owned();
    execute(workers, move |worker| {
        configure(Builder::new().record(&path)).attach(worker);
        program(worker);
    });
    Recorded::of_folder(folder.path())
}

pub fn execute(workers: usize, program: impl Fn(&mut Worker) + Send + Sync + 'static) {
    let guards = timely::execute(timely::Config::process(workers), program).unwrap();
    guards.join().into_iter().for_each(Result::unwrap);
}

/// Keeps the processor busy.
pub fn compute(milliseconds: u64) {
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(milliseconds) {}
}

/// An operator that calls `work` for each message.
pub fn stage<'scope, T: Timestamp>(
    stream: StreamVec<'scope, T, u64>,
    name: &str,
    work: fn(),
) -> StreamVec<'scope, T, u64> {
    stream.unary(Pipeline, name, |_, _| {
        move |input, output| {
            input.for_each(|time, records| {
                work();
                output.session(&time).give_container(records);
            });
        }
    })
}

/// An input, an exchange, an operator called `Work`, and a probe.
pub struct Exchanger {
    pub input: InputHandleVec<u64, u64>,
    pub probe: ProbeHandle<u64>,
}

impl Exchanger {
    pub fn new(worker: &mut Worker) -> Self {
        Self::doing(worker, || {})
    }

    pub fn doing(worker: &mut Worker, work: fn()) -> Self {
        let mut input = InputHandleVec::new();
        let probe = worker.dataflow(|scope| {
            stage(input.to_stream(scope).exchange(|record| *record), "Work", work).probe().0
        });
        Self { input, probe }
    }

    /// Sends a record to each of two workers, and ends the epoch.
    pub fn feed(&mut self) {
        (0..2).for_each(|record| self.input.send(record));
        self.input.advance_to(self.input.time() + 1);
    }

    pub fn wait(&self, worker: &mut Worker) {
        worker.step_or_park_while(None, || self.probe.less_than(self.input.time()));
    }

    pub fn run(&mut self, worker: &mut Worker, epochs: u64) {
        for _ in 0..epochs {
            self.feed();
            self.wait(worker);
        }
    }
}

/// Parks, or steps without parking, for a while.
pub fn idle(worker: &mut Worker, milliseconds: u64, park: bool) {
    let deadline = Instant::now() + Duration::from_millis(milliseconds);
    while let Some(left) = deadline.checked_duration_since(Instant::now()) {
        worker.step_or_park(Some(if park { left } else { Duration::ZERO }));
    }
}
