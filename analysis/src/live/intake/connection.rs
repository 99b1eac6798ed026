//! What one connection may add to the run, and what it means when it ends.

use std::sync::{Arc, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tautline_import::stream::{self, Loss, Medium};
use tautline_logformat::fact::{Gap, Worker};
use tautline_logformat::recording::Header;
use tautline_logformat::{Event, Fact, Problem, ProblemKind, Sample};

use super::{Intake, Presence, Queue, State};
use crate::catalog::short;
use crate::units::{self, counted};

/// The most workers in a live run. Each may take a connection and a thread.
const MOST_WORKERS: u64 = 1024;
/// A week. A stream that leaps further has wrong timestamps, and would make millions of windows.
const LONGEST_LEAP: u64 = 7 * 86_400 * 1_000_000_000;
/// The longest leap in windows, which matters with a short `--window`.
const MOST_WINDOWS_IN_A_LEAP: u64 = 200_000;
/// The length of the windows that fill a time in which no epoch closes.
const STAND_IN_WINDOW: Duration = Duration::from_secs(1);

/// What one worker has sent.
#[derive(Default)]
pub struct Batch {
    pub events: Vec<Event>,
    pub samples: Vec<Sample>,
    /// The least time and epoch of any later record.
    pub watermark: Option<(u64, u64)>,
}

/// An admitted stream. The workers that it has not ended when it is dropped are lost.
pub struct Connection {
    intake: Arc<Intake>,
    number: u64,
    header: Header,
}

impl Intake {
    /// Lets a stream in, if it has the token and belongs to the run.
    pub fn admit(self: &Arc<Self>, mut header: Header) -> Result<Connection> {
        let offered = header.token.take().unwrap_or_default();
        ensure!(
            self.token.as_ref().is_none_or(|token| token.is(&offered)),
            "it has no token, or the wrong one: give both sides the same TAUTLINE_TOKEN"
        );
        ensure!(
            (1..=MOST_WORKERS).contains(&header.workers),
            "it has {} workers, and a live run has from 1 to {MOST_WORKERS}",
            header.workers
        );
        let mut state = self.state();
        if state.run.is_none() {
            state.queues.resize_with(header.workers as usize, Queue::default);
        }
        let run = state.run.get_or_insert_with(|| header.clone());
        let named = !run.run.is_empty() && !header.run.is_empty();
        ensure!(
            (run.workers, &run.program) == (header.workers, &header.program)
                && (!named || run.run == header.run),
            "it is from another run, of {:?} with {}",
            short(&header.program),
            counted(header.workers, "worker")
        );
        state.admitted += 1;
        state.connections += 1;
        Ok(Connection { intake: self.clone(), number: state.admitted, header })
    }
}

impl Connection {
    /// Makes this the connection of `worker`. A `lossless` sender waits when it is not read.
    pub fn claim(&self, worker: u64, lossless: bool) -> Result<()> {
        let (own, mut state) = (&self.header, self.intake.state());
        ensure!(!state.is_over, "the watching is over");
        let queue = usize::try_from(worker).ok().and_then(|worker| state.queues.get_mut(worker));
        let queue = queue.with_context(|| {
            format!("worker {worker} is not among the run's {}, counted from 0", own.workers)
        })?;
        let returns = match (&queue.header, queue.presence) {
            (None, _) => false,
            (Some(known), presence) if known.attempt.is_some() && known.attempt < own.attempt => {
                presence != Presence::Ended
            }
            (Some(_), Presence::Lost) if lossless && queue.lossless => true,
            (Some(known), Presence::Lost | Presence::Connected(_))
                if (&known.host, known.pid) == (&own.host, own.pid) && known.part < own.part =>
            {
                true
            }
            (Some(_), Presence::Ended) if lossless && queue.lossless => {
                let why = format!(
                    "worker {worker} ended when its connection closed, and cannot come back"
                );
                state.losses.count(ProblemKind::DroppedRecords, || {
                    format!("Records were refused: {why}. Keep the connection open.")
                });
                bail!(why)
            }
            _ => bail!("it is from another run: this one already has a worker {worker}"),
        };
        let mut header = own.clone();
        header.worker = worker;
        (queue.presence, queue.header) = (Presence::Connected(self.number), Some(header));
        (queue.lossless, queue.still, queue.unheard) = (lossless, Duration::ZERO, Duration::ZERO);
        if returns {
            state.lose(worker, Loss::BeforePart(own.part));
            let name = state.names.catalog.worker(worker);
            state.notify(format!("{name} is back, after a gap in its records"));
        } else if !own.host.is_empty() || !own.clock.is_empty() {
            let stated = state.names.stated.worker(worker).cloned();
            let fact = state.with_header(stated.unwrap_or(Fact::Worker(Worker::new(worker))));
            state.names.learn(fact);
        }
        Ok(())
    }

    /// Adds to a worker's queue, once that has room.
    pub fn add(&self, worker: u64, Batch { events, samples, watermark }: Batch) -> Result<()> {
        let is_full =
            |state: &mut State| !state.is_over && state.is_full(&state.queues[worker as usize]);
        let state = self.intake.room.wait_while(self.intake.state(), is_full);
        drop(state.unwrap_or_else(PoisonError::into_inner));
        let Some(mut state) = self.owning(worker)? else { return Ok(()) };

        let first = events.first().map(|event| event.timestamp);
        let last = events.iter().map(|event| event.timestamp).max();
        let times = [first, last, watermark.map(|mark| mark.0)].into_iter().flatten();
        state.check_leaps(worker, times, self.intake.options.window.unwrap_or(STAND_IN_WINDOW))?;
        let State { queues, losses, names, records, undelivered, .. } = &mut *state;
        *records += events.len() as u64;
        let queue = &mut queues[worker as usize];
        let late = queue.add_records(events, queue.origin.timestamp(*undelivered));
        samples.into_iter().for_each(|sample| queue.add_sample(sample));
        watermark.into_iter().for_each(|(time, epoch)| queue.reach(time, epoch));
        queue.unheard = Duration::ZERO;
        losses.add(ProblemKind::LateRecord, late, || {
            let since_first = first.zip(queue.span).map(|(at, span)| at.saturating_sub(span.0));
            format!(
                "At {}, records of {} came after their time or epoch had been analysed, and were \
                 moved to the present. Send each worker's records in order.",
                units::duration(since_first.unwrap_or(0)),
                names.catalog.worker(worker)
            )
        });
        Ok(())
    }

    /// Takes any fact but a gap.
    pub fn learn(&self, fact: Fact) {
        let mut state = self.intake.state();
        let fact = state.with_header(fact);
        state.names.learn(fact);
    }

    /// Takes a group of a recorder's facts, which may be a copy of a repeated dataflow.
    pub fn learn_group(&self, group: Option<Vec<Fact>>) {
        let Some(group) = group else { return };
        let mut state = self.intake.state();
        let group = group.into_iter().map(|fact| state.with_header(fact)).collect();
        state.names.learn_group(group, !self.intake.options.each_dataflow);
    }

    /// Counts something that was wrong with the stream, and cost no records.
    pub fn report(&self, problem: Option<Problem>) {
        problem.into_iter().for_each(|problem| self.intake.state().losses.add_problem(problem));
    }

    /// Notes that some of a worker's records are missing at this point of its stream.
    pub fn lose(&self, worker: u64, loss: Loss) -> Result<()> {
        let Some(mut state) = self.owning(worker)? else { return Ok(()) };
        // An analysis that is always too slow would otherwise say so all the time.
        if let Loss::Dropped(gap) = &loss
            && !std::mem::replace(&mut state.told_of_drops, true)
        {
            let notice = format!(
                "{} dropped {} over {}, because they were not read in time",
                state.names.catalog.worker(worker),
                counted(gap.records, "record"),
                units::duration(gap.until.saturating_sub(gap.from))
            );
            state.notify(notice);
        }
        state.lose(worker, loss);
        Ok(())
    }

    /// Ends the connection's workers cleanly.
    pub fn goodbye(self) {
        let mut state = self.intake.state();
        if !state.is_over {
            let own = |queue: &&mut Queue| queue.presence == Presence::Connected(self.number);
            state.queues.iter_mut().filter(own).for_each(|queue| queue.presence = Presence::Ended);
        }
    }

    /// The state, unless the run is over.
    fn owning(&self, worker: u64) -> Result<Option<MutexGuard<'_, State>>> {
        let state = self.intake.state();
        if state.is_over {
            return Ok(None);
        }
        ensure!(
            state.queues[worker as usize].presence == Presence::Connected(self.number),
            "worker {worker} has a newer connection"
        );
        Ok(Some(state))
    }
}

impl State {
    /// Completes a fact about a worker from the header of that worker's stream.
    fn with_header(&self, fact: Fact) -> Fact {
        let Fact::Worker(worker) = fact else { return fact };
        let queue = usize::try_from(worker.worker).ok().and_then(|at| self.queues.get(at));
        Fact::Worker(match queue.and_then(|queue| queue.header.as_ref()) {
            Some(header) => stream::with_header(worker, header),
            None => worker,
        })
    }

    fn lose(&mut self, worker: u64, loss: Loss) {
        let queue = &mut self.queues[worker as usize];
        let from = queue.latest().unwrap_or(0);
        let (gap, after) = match &loss {
            Loss::Dropped(gap) => (
                Gap::new(worker, gap.from, gap.until, gap.records),
                queue.span.map(|_| (gap.until, gap.until)),
            ),
            _ => (Gap::new(worker, from, from, 0), None),
        };
        let when = stream::between(queue.span, after);
        self.losses.add_problem(loss.problem(worker, Medium::Socket, &when));
        queue.break_off(Some(gap));
    }

    /// Refuses the next `times` of a worker if one leaps too far, for windows of length `window`.
    fn check_leaps(
        &mut self,
        worker: u64,
        times: impl Iterator<Item = u64>,
        window: Duration,
    ) -> Result<()> {
        let queue = &self.queues[worker as usize];
        let mut previous = queue.span.map(|_| queue.reached);
        for time in times {
            let most = self.latest_timestamp.unwrap_or(time);
            ensure!(
                time.abs_diff(most) <= LONGEST_LEAP && time < u64::MAX / 2,
                "its timestamp {time} is more than a week from the run's {most}: give all \
                 timestamps in nanoseconds, on one clock"
            );
            let windows =
                time.saturating_sub(previous.unwrap_or(time)) / units::nanos(window).max(1);
            ensure!(
                windows <= MOST_WINDOWS_IN_A_LEAP,
                "its timestamp {time} is more than {MOST_WINDOWS_IN_A_LEAP} windows after the one \
                 before: check the timestamps, or choose a longer --window"
            );
            self.latest_timestamp = Some(most.max(time));
            previous = Some(time);
        }
        Ok(())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let mut state = self.intake.state();
        state.connections -= 1;
        if state.is_over || self.intake.is_interrupted() {
            return;
        }
        for worker in 0..state.queues.len() {
            let queue = &mut state.queues[worker];
            if queue.presence == Presence::Connected(self.number) {
                queue.presence = Presence::Lost;
                queue.missing_since = queue.missing_since.or(queue.latest()).or(Some(0));
                queue.break_off(None);
                let name = state.names.catalog.worker(worker as u64);
                state.notify(format!("{name} is lost: its stream ended without a goodbye"));
            }
        }
    }
}
