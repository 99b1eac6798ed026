//! What one connection may add to the run, and what it means when it ends.

use std::sync::{Arc, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tautline_logformat::fact::{Gap, Worker};
use tautline_logformat::recording::Header;
use tautline_logformat::{Event, Fact, ProblemKind, Sample};

use super::{Intake, Lane, Presence, State};
use crate::catalog::short;
use crate::units::{self, capitalized, counted};

/// The most workers in a live run. Each may take a connection and a thread.
const MOST_WORKERS: u64 = 1024;
/// A week. A stream that leaps further has wrong timestamps, and would make millions of windows.
const LONGEST_LEAP: u64 = 7 * 86_400 * 1_000_000_000;
/// The same for a short `--window`.
const MOST_WINDOWS_IN_A_LEAP: u64 = 200_000;

/// What one worker has sent.
#[derive(Default)]
pub struct Batch {
    pub events: Vec<Event>,
    pub samples: Vec<Sample>,
    /// The least time and epoch of any later record.
    pub watermark: Option<(u64, u64)>,
}

impl Batch {
    fn shifted(mut self, offset: i64) -> Self {
        let times = self.events.iter_mut().map(|event| &mut event.timestamp);
        let times = times.chain(self.samples.iter_mut().map(|sample| &mut sample.timestamp));
        let times = times.chain(self.watermark.iter_mut().map(|mark| &mut mark.0));
        if offset != 0 {
            times.for_each(|time| *time = time.saturating_add_signed(offset));
        }
        self
    }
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
            state.lanes.resize_with(header.workers as usize, Lane::default);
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
        ensure!(state.end.is_none(), "the watching is over");
        let lane = usize::try_from(worker).ok().and_then(|worker| state.lanes.get_mut(worker));
        let lane = lane.with_context(|| {
            format!("worker {worker} is not among the run's {}, counted from 0", own.workers)
        })?;
        let returns = match (&lane.header, lane.presence) {
            (None, _) => false,
            (Some(_), Presence::Lost) if lossless && lane.lossless => true,
            (Some(known), Presence::Lost | Presence::Connected(_))
                if (&known.host, known.pid) == (&own.host, own.pid) && known.part < own.part =>
            {
                true
            }
            (Some(_), Presence::Ended) if lossless && lane.lossless => {
                let why = format!(
                    "worker {worker} ended when its connection closed, and cannot come back"
                );
                state.lose(ProblemKind::DroppedRecords, 1, |_| {
                    format!("Records were refused: {why}. Keep the connection open.")
                });
                bail!(why)
            }
            _ => bail!("it is from another run: this one already has a worker {worker}"),
        };
        let mut header = own.clone();
        header.worker = worker;
        (lane.presence, lane.header) = (Presence::Connected(self.number), Some(header));
        (lane.lossless, lane.still, lane.unheard) = (lossless, Duration::ZERO, Duration::ZERO);
        if returns {
            let from = lane.latest.unwrap_or(0);
            lane.break_off(Some(Gap::new(worker, from, from, 0)));
            let name = state.catalog.worker(worker);
            state.lose(ProblemKind::DroppedRecords, 1, |state| {
                format!("The connection of {name} broke at {}, and it came back.", state.when(from))
            });
            state.notify(format!("{name} is back, after a gap in its records"));
        } else if !own.host.is_empty() {
            let mut fact = Worker::new(worker);
            (fact.host, fact.clock) = (Some(own.host.clone()), Some(own.clock.clone()));
            state.learn(Fact::Worker(fact));
        }
        Ok(())
    }

    /// Adds to a worker's lane, once that has room.
    pub fn add(&self, worker: u64, batch: Batch) -> Result<()> {
        let is_full =
            |state: &mut State| state.end.is_none() && state.is_full(&state.lanes[worker as usize]);
        let state = self.intake.room.wait_while(self.intake.state(), is_full);
        drop(state.unwrap_or_else(PoisonError::into_inner));
        let Some(mut state) = self.owning(worker)? else { return Ok(()) };

        let Batch { events, samples, watermark } =
            batch.shifted(state.lanes[worker as usize].offset);
        let first = events.first().map(|event| event.timestamp);
        let last = events.iter().map(|event| event.timestamp).max();
        let reached = watermark.map(|mark| mark.0);
        state.widen_span(worker, [first, last, reached].into_iter().flatten())?;
        state.records += events.len() as u64;
        let uncut = state.uncut;
        let lane = &mut state.lanes[worker as usize];
        let hole = first.and_then(|first| Some((lane.missing_since.take()?, first)));
        let late = lane.extend(events, uncut);
        samples.into_iter().for_each(|sample| lane.sample(sample));
        watermark.into_iter().for_each(|(time, epoch)| lane.reach(time, epoch));
        lane.unheard = Duration::ZERO;
        state.holes.extend(hole);
        if late > 0 {
            state.lose(ProblemKind::LateRecord, late, |state| {
                format!(
                    "At {}, records of {} came after their time or epoch had been analysed, and \
                     were moved to the present. Send each worker's records in order.",
                    state.when(first.unwrap_or(0)),
                    state.catalog.worker(worker)
                )
            });
        }
        Ok(())
    }

    /// Takes any fact but a gap.
    pub fn learn(&self, facts: impl IntoIterator<Item = Fact>) {
        let mut state = self.intake.state();
        facts.into_iter().for_each(|fact| state.learn(fact));
    }

    /// Counts things of a kind that this release does not know.
    pub fn skip(&self, count: u64, message: impl FnOnce() -> String) {
        self.intake.state().lose(ProblemKind::UnknownEvent, count, |_| message());
    }

    /// Notes records that the worker dropped.
    pub fn dropped(&self, gap: Gap) -> Result<()> {
        let Some(mut state) = self.owning(gap.worker)? else { return Ok(()) };
        let loss = format!(
            "{} dropped {} over {}, because they were not read in time",
            state.catalog.worker(gap.worker),
            counted(gap.records, "record"),
            units::duration(gap.until.saturating_sub(gap.from))
        );
        // An analysis that is always too slow would say so all the time.
        if !state.losses.contains_key(&ProblemKind::DroppedRecords) {
            state.notify(loss.clone());
        }
        state.lose(ProblemKind::DroppedRecords, gap.records.max(1), |state| {
            format!(
                "At {}, {loss}. The program was not slowed. Keep the profiler running, or give \
                 it more --threads.",
                state.when(gap.from)
            )
        });
        state.lanes[gap.worker as usize].break_off(Some(gap));
        Ok(())
    }

    /// Notes blocks that failed their checksum.
    pub fn damaged(&self, worker: u64) -> Result<()> {
        let Some(mut state) = self.owning(worker)? else { return Ok(()) };
        let lane = &mut state.lanes[worker as usize];
        let from = lane.latest.unwrap_or(0);
        lane.break_off(Some(Gap::new(worker, from, from, 0)));
        state.lose(ProblemKind::DamagedBlock, 1, |state| {
            let name = capitalized(&state.catalog.worker(worker));
            format!("{name}'s stream is damaged at {}. Check the network.", state.when(from))
        });
        Ok(())
    }

    /// Ends the connection's workers cleanly.
    pub fn goodbye(self) {
        let mut state = self.intake.state();
        if state.end.is_none() {
            let own = |lane: &&mut Lane| lane.presence == Presence::Connected(self.number);
            state.lanes.iter_mut().filter(own).for_each(|lane| lane.presence = Presence::Ended);
        }
    }

    /// The state, unless the run is over.
    fn owning(&self, worker: u64) -> Result<Option<MutexGuard<'_, State>>> {
        let state = self.intake.state();
        if state.end.is_some() {
            return Ok(None);
        }
        ensure!(
            state.lanes[worker as usize].presence == Presence::Connected(self.number),
            "worker {worker} has a newer connection"
        );
        Ok(Some(state))
    }
}

impl State {
    /// Takes the next `times` of a worker into the run's span, unless one leaps too far.
    fn widen_span(&mut self, worker: u64, times: impl Iterator<Item = u64>) -> Result<()> {
        let lane = &self.lanes[worker as usize];
        let mut previous = lane.latest.map(|latest| latest.max(lane.reached));
        for time in times {
            let (least, most) = self.span.unwrap_or((time, time));
            ensure!(
                time.abs_diff(most) <= LONGEST_LEAP && time < u64::MAX / 2,
                "its timestamp {time} is more than a week from the run's {most}: give all \
                 timestamps in nanoseconds, on one clock"
            );
            let windows = time.saturating_sub(previous.unwrap_or(time)) / self.window_ns.max(1);
            ensure!(
                windows <= MOST_WINDOWS_IN_A_LEAP,
                "its timestamp {time} is more than {MOST_WINDOWS_IN_A_LEAP} windows after the one \
                 before: check the timestamps, or choose a longer --window"
            );
            self.span = Some((least.min(time), most.max(time)));
            previous = Some(time);
        }
        Ok(())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let mut state = self.intake.state();
        state.connections -= 1;
        if state.end.is_some() || self.intake.is_interrupted() {
            return;
        }
        for worker in 0..state.lanes.len() {
            let lane = &mut state.lanes[worker];
            if lane.presence == Presence::Connected(self.number) {
                lane.presence = Presence::Lost;
                lane.missing_since = lane.missing_since.or(lane.latest).or(Some(0));
                lane.break_off(None);
                let name = state.catalog.worker(worker as u64);
                state.notify(format!("{name} is lost: its stream ended without a goodbye"));
            }
        }
    }
}
