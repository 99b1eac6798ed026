//! What a worker and its writer share, behind a lock.
//!
//! The worker takes the lock once a step. The writer holds it only to swap the queue, and never
//! while it writes.

use std::collections::BTreeMap;
use std::sync::Arc;

use tautline_logformat::Fact;
use tautline_logformat::sample::Reading;

use super::arrangements::Arrangements;
use super::dataflows::Dataflows;
use super::meter::Meter;
use super::queue::{Entry, Loss};
use super::timeline::Timeline;
use crate::clock::CLOCK;
use crate::event::{Kind, LogEvent, Round};
use crate::shape::Shape;
use crate::system::ThreadClock;

/// How many different complaints are kept, so that a program cannot fill memory with them.
const MOST_COMPLAINTS: usize = 32;

/// How the worker ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WorkerExit {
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
    pub exit: Option<WorkerExit>,
}

pub struct Recorder {
    timeline: Timeline,
    dataflows: Dataflows,
    arrangements: Arrangements,
    meter: Meter,
    /// What could not be observed.
    complaints: Vec<Fact>,
    /// The records that the inputs have sent since the end of an epoch's input was last noted.
    input_records: u64,
    /// The furthest iteration of each loop in the current epoch.
    iterations: BTreeMap<u64, u64>,
    /// Whether someone reads the records.
    wanted: bool,
    /// Whether records are made. It follows `wanted` at the end of a step.
    live: bool,
    exit: Option<WorkerExit>,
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
            meter: Meter::new(thread, now),
            complaints: Vec::new(),
            input_records: 0,
            iterations: BTreeMap::new(),
            wanted,
            live: wanted,
            exit: None,
        }
    }

    /// Takes in a round, and says whether the next one needs its activations and messages.
    pub fn round(&mut self, round: &Round, built: &mut Vec<Shape>) -> bool {
        let queued = self.timeline.queue.len();
        for shape in built.drain(..) {
            self.timeline.queue.dataflow(&shape.description);
            self.dataflows.insert(shape);
        }
        for &(operator, change) in round.traces.iter().filter(|it| self.dataflows.holds(it.0)) {
            self.arrangements.change(operator, change);
        }
        let mut closed = Vec::new();
        if self.live {
            let plan = self.timeline.plan(round, &mut self.meter, &self.dataflows);
            self.timeline.begin(&plan);
            for (index, event) in round.events.iter().enumerate() {
                self.follow(&round.events[..=index], &mut closed);
                self.timeline.event(event, &plan);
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
        self.live
    }

    /// Takes from the last event of `log` what must be known even while nobody reads: epochs,
    /// sizes and live dataflows.
    #[inline]
    fn follow(&mut self, log: &[LogEvent], closed: &mut Vec<Shape>) {
        let Some(event) = log.last() else { return };
        match event.kind {
            Kind::Pointstamp { scope, port, epoch, change } => {
                return self.dataflows.pointstamp(scope, port, epoch, change);
            }
            Kind::Capability { scope, node, epoch, change } => {
                return self.dataflows.capability(scope, node, epoch, change, event.time);
            }
            Kind::Data { send: true, channel, length, .. }
                if self.timeline.is_outside_loops() && self.dataflows.carries_input(channel) =>
            {
                self.input_records += u64::from(length);
            }
            Kind::Iteration { scope, number } => {
                let furthest = self.iterations.entry(scope).or_default();
                *furthest = number.max(*furthest);
            }
            Kind::InputArrived { epoch, ago } => {
                self.timeline.queue.sample(event.time, Reading::InputArrived(epoch, ago));
            }
            Kind::Shutdown(id) => closed.extend(self.dataflows.remove(id)),
            Kind::Epoch(epoch) => self.dataflows.mark(epoch),
            _ => {}
        }
        self.settle(event.time, log);
    }

    /// Draws the conclusions from a change of the frontier, which is logged in several parts.
    #[inline]
    fn settle(&mut self, time: u64, log: &[LogEvent]) {
        if self.dataflows.is_unsettled() {
            if let Some(ended) = self.dataflows.settle(time, log) {
                self.timeline.input_ended(ended, std::mem::take(&mut self.input_records));
            }
            if self.dataflows.epoch() != self.timeline.queue.epoch() {
                self.count_iterations();
            }
            self.timeline.queue.set_epoch(self.dataflows.epoch());
        }
    }

    fn count_iterations(&mut self) {
        let now = self.timeline.now();
        while let Some((scope, last)) = self.iterations.pop_first() {
            self.timeline.queue.sample(now, Reading::Iterations(scope, last.saturating_add(1)));
        }
    }

    fn close(&mut self, shape: &Shape) {
        let now = self.timeline.now();
        for last in self.arrangements.remove(shape.id..=shape.last_id) {
            self.timeline.queue.sample(now, Reading::Arrangement(last));
        }
        self.timeline.queue.sample(now, Reading::ChannelsClosed(shape.id, shape.last_id));
        self.iterations.retain(|scope, _| !(shape.id..=shape.last_id).contains(scope));
    }

    /// States something that could not be observed, to this reader and to later ones.
    pub fn complain(&mut self, complaint: Fact) {
        if self.complaints.len() < MOST_COMPLAINTS && !self.complaints.contains(&complaint) {
            self.timeline.queue.facts([complaint.clone()].into());
            self.complaints.push(complaint);
        }
    }

    /// Entries that wait for the writer.
    pub fn backlog(&self) -> usize {
        self.timeline.queue.len()
    }

    pub fn finish(&mut self, exit: WorkerExit) {
        if self.live {
            self.timeline.close_all();
        }
        self.exit = Some(exit);
    }

    pub fn has_ended(&self) -> bool {
        self.exit.is_some()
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
        batch.exit = self.exit;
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
        self.dataflows.shapes().for_each(|shape| queue.dataflow(&shape.description));
        queue.facts(self.complaints.as_slice().into());
        self.arrangements.touch_all();
        if self.live {
            self.timeline.restate(CLOCK.now());
        }
    }
}
