//! Turns rounds of timely's events into records, facts and samples.
//!
//! The worker and its writer share one [`Recorder`] behind a lock. The worker takes the lock once
//! a step. The writer holds it only to swap the queue, and never while it writes.

mod arrangements;
mod counts;
mod coverage;
mod dataflow;
mod dataflows;
mod meter;
mod plan;
mod queue;
mod spans;
mod stretch;
mod timeline;

use std::sync::Arc;

use tautline_logformat::sample::Reading;
use tautline_logformat::{Fact, Problem};

use arrangements::Arrangements;
use coverage::Coverage;
use dataflows::Dataflows;
use meter::Meter;
pub use queue::{Entry, Loss};
use timeline::Timeline;

use crate::clock::CLOCK;
use crate::collect::{Raw, Shape, What};
use crate::system::ThreadClock;

/// How many different problems are kept, so that a program cannot fill memory with them.
const MAX_PROBLEMS: usize = 32;

/// Everything that a worker logged since the previous round, in order of time.
pub struct Round<'a> {
    pub events: &'a [Raw],
    pub end: u64,
    /// Whether it ends with a step or at a park, not somewhere on the way.
    pub whole: bool,
}

/// How the worker ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Clean,
    Panicked,
}

/// What the writer takes.
#[derive(Default)]
pub struct Batch {
    pub entries: Vec<Entry>,
    /// What was dropped after the entries.
    pub loss: Option<Loss>,
    /// The least time and epoch of any later record.
    pub watermark: Option<(u64, u64)>,
    pub ending: Option<Ending>,
}

pub struct Recorder {
    timeline: Timeline,
    dataflows: Dataflows,
    arrangements: Arrangements,
    coverage: Coverage,
    meter: Meter,
    problems: Vec<Problem>,
    /// Whether someone reads the records.
    wanted: bool,
    /// Whether records are made. It follows `wanted` at the end of a step.
    live: bool,
    ending: Option<Ending>,
}

impl Recorder {
    pub fn new(
        (worker, workers): (usize, usize),
        thread: Option<Arc<ThreadClock>>,
        manual_epochs: bool,
        wanted: bool,
    ) -> Self {
        let now = CLOCK.now();
        Self {
            timeline: Timeline::new(worker as u16, workers > 1, now),
            dataflows: Dataflows::new(manual_epochs, now),
            arrangements: Arrangements::default(),
            coverage: Coverage::default(),
            meter: Meter::new(thread, now),
            problems: Vec::new(),
            wanted,
            live: wanted,
            ending: None,
        }
    }

    /// Takes in a round, and says whether the next one needs its activations and messages.
    pub fn round(&mut self, round: &Round, built: &mut Vec<Shape>) -> bool {
        let queued = self.timeline.queue.len();
        for shape in built.drain(..) {
            self.timeline.queue.facts(Arc::clone(&shape.facts));
            self.coverage.watch(&shape);
            self.dataflows.insert(shape);
        }
        let mut closed = Vec::new();
        if self.live {
            let plan = self.timeline.plan(round, &mut self.meter, &self.dataflows);
            self.timeline.begin(&plan);
            for (index, raw) in round.events.iter().enumerate() {
                self.follow(&round.events[..=index], &mut closed);
                self.timeline.event(raw, &plan);
            }
            self.settle(round.end, round.events);
            self.timeline.end(round, &plan, || CLOCK.now());
            self.meter.rest(self.timeline.now());
        } else {
            (0..round.events.len())
                .for_each(|last| self.follow(&round.events[..=last], &mut closed));
            self.settle(round.end, round.events);
            self.timeline.skip(round);
        }
        for shape in closed {
            self.close(&shape);
        }
        for problem in self.coverage.check(round) {
            self.report(problem);
        }
        if self.wanted {
            self.timeline.queue.limit(queued);
        } else {
            self.timeline.queue.clear();
        }
        if round.whole && self.live != self.wanted {
            self.live = self.wanted;
            if self.live {
                self.timeline.restate(round.end);
            }
        }
        self.live || self.coverage.is_watching()
    }

    /// Takes from the last event of `log` what must be known even while nobody reads: epochs,
    /// sizes and live dataflows.
    #[inline]
    fn follow(&mut self, log: &[Raw], closed: &mut Vec<Shape>) {
        let Some(raw) = log.last() else { return };
        match raw.what {
            What::Pointstamp { scope, port, epoch, change } => {
                return self.dataflows.pointstamp(scope, port, epoch, change);
            }
            What::Capability { scope, node, epoch, change } => {
                return self.dataflows.capability(scope, node, epoch, change, raw.time);
            }
            What::Batch { operator, read, written } if self.dataflows.holds(operator) => {
                self.arrangements.batch(operator, read, written);
            }
            What::Shutdown(id) => closed.extend(self.dataflows.remove(id)),
            What::Epoch(epoch) => self.dataflows.mark(epoch),
            _ => {}
        }
        self.settle(raw.time, log);
    }

    /// Draws the conclusions from a change of the frontier, which is logged in several parts.
    #[inline]
    fn settle(&mut self, time: u64, log: &[Raw]) {
        if self.dataflows.is_unsettled() {
            if let Some(ended) = self.dataflows.settle(time, log) {
                self.timeline.input_ended(ended);
            }
            self.timeline.queue.set_epoch(self.dataflows.epoch());
        }
    }

    fn close(&mut self, shape: &Shape) {
        let now = self.timeline.now();
        for last in self.arrangements.remove(shape.id..=shape.last_id) {
            self.timeline.queue.sample(now, Reading::Arrangement(last));
        }
        self.timeline.queue.sample(now, Reading::ChannelsClosed(shape.id, shape.last_id));
        self.coverage.forget(shape);
    }

    pub fn report(&mut self, problem: Problem) {
        if self.problems.len() < MAX_PROBLEMS && !self.problems.contains(&problem) {
            self.timeline.queue.facts([Fact::Problem(problem.clone())].into());
            self.problems.push(problem);
        }
    }

    /// Entries that wait for the writer.
    pub fn backlog(&self) -> usize {
        self.timeline.queue.len()
    }

    pub fn finish(&mut self, ending: Ending) {
        if self.live {
            self.timeline.close_all();
        }
        self.ending = Some(ending);
    }

    pub fn has_ended(&self) -> bool {
        self.ending.is_some()
    }

    /// The present, or the last record's time once there can be no later one.
    pub fn sample_time(&self) -> u64 {
        if self.has_ended() { self.timeline.now() } else { CLOCK.now() }
    }

    /// Adds the samples that are due now and then: changed arrangements, and who holds the
    /// frontier.
    pub fn survey(&mut self, now: u64) {
        let sizes = self.arrangements.changed().map(Reading::Arrangement);
        let stall = self.dataflows.stall(now).map(Reading::Frontier);
        sizes.chain(stall).for_each(|reading| self.timeline.queue.sample(now, reading));
    }

    /// Gives the writer everything so far, in exchange for its emptied batch.
    pub fn take(&mut self, batch: &mut Batch) {
        batch.loss = self.timeline.queue.swap(&mut batch.entries);
        batch.ending = self.ending;
        batch.watermark = None;
        if batch.loss.is_some() {
            self.restate();
        } else if self.live {
            batch.watermark = Some((self.timeline.promise(CLOCK.now()), self.dataflows.epoch()));
        }
    }

    /// Drops the backlog and starts afresh, for a reader that knows nothing of what came before.
    pub fn restart(&mut self) -> Option<Loss> {
        let loss = self.timeline.queue.discard();
        self.wanted = true;
        if !self.live {
            // A parked worker ends no step, but it has none under way either.
            self.live = self.timeline.is_parked();
        }
        self.restate();
        loss
    }

    /// Whether the backlog has overflowed.
    pub fn has_lost(&self) -> bool {
        self.timeline.queue.has_lost()
    }

    /// Stops making records until the next restart.
    pub fn pause(&mut self) {
        self.wanted = false;
        self.timeline.queue.clear();
    }

    fn restate(&mut self) {
        let queue = &mut self.timeline.queue;
        self.dataflows.shapes().for_each(|shape| queue.facts(Arc::clone(&shape.facts)));
        queue.facts(self.problems.iter().cloned().map(Fact::Problem).collect());
        self.arrangements.touch_all();
        if self.live {
            self.timeline.restate(CLOCK.now());
        }
    }
}
