//! Deciding how far the analysis may go, and where the run ends.

use tautline_logformat::sample::Reading;
use tautline_logformat::{Fact, ProblemKind, Sample};

use super::health::SILENT;
use super::{Excerpt, Intake, Presence, Queue, State};
use crate::pipeline::cuts;
use crate::units::{capitalized, duration, nanos};

/// All workers' records from one cut to the next, with their own timestamps.
pub struct Delivery {
    /// The time of the cut, from the start of the run.
    pub through: u64,
    /// One for each worker.
    pub excerpts: Vec<Excerpt>,
    /// What has been stated since the delivery before.
    pub facts: Vec<Fact>,
    /// Whether another delivery is ready at once.
    pub more: bool,
    pub last: bool,
}

impl Intake {
    /// The next delivery, if the run has [started](Self::start) and every living worker has moved
    /// on since the one before.
    pub fn deliver(&self) -> Option<Delivery> {
        let delivery = self.state().deliver()?;
        self.room.notify_all();
        Some(delivery)
    }
}

impl State {
    /// Whether a sender that cannot drop records has to wait for room.
    pub(super) fn is_held_up(&self) -> bool {
        self.queues.iter().any(|queue| queue.lossless && self.is_full(queue))
    }

    fn deliver(&mut self) -> Option<Delivery> {
        self.alignment.as_ref()?;
        if self.is_over && self.end.is_none() {
            self.end = Some(self.choose_end());
        }
        let is_held_up = self.is_held_up();
        let limit = self.end.or_else(|| self.complete_until(is_held_up))?;
        let until = self.first_cut(limit).map_or(limit, |through| limit.min(through + 1));
        let last = self.end == Some(until);
        if until <= self.undelivered && !last {
            return None;
        }
        let (from, through) = (std::mem::replace(&mut self.undelivered, until), until.max(1) - 1);

        // Epochs close without the missing workers, who rejoin in the present one.
        let living = self.queues.iter().filter(|queue| queue.is_waited_for(is_held_up));
        let epoch = living.map(|it| it.epoch_from(it.origin.timestamp(until))).min().unwrap_or(0);
        let release = |(worker, queue): (u64, &mut Queue)| {
            let [from, through, until] =
                [from, through, until].map(|it| queue.origin.timestamp(it));
            let mut excerpt = queue.release(worker, from..until, last);
            let is_drained = queue.span.is_none_or(|(_, latest)| latest < until);
            if last && queue.presence != Presence::Lost && !excerpt.ended {
                excerpt.segments.extend(queue.close(queue.reached.clamp(from, until)));
                // Whatever is still on its way to the worker will arrive unseen.
                let closed = Reading::ChannelsClosed(0, u64::MAX);
                excerpt.samples.push(Sample::new(through, worker, closed));
                excerpt.ended = true;
            } else if !queue.is_waited_for(is_held_up)
                && queue.presence != Presence::Ended
                && is_drained
            {
                queue.epoch = queue.epoch.max(epoch);
                (excerpt.missing, excerpt.next_epoch) = (true, queue.epoch);
                queue.missing_since.get_or_insert(from);
            } else if queue.presence == Presence::Ended && queue.may_restart() && is_drained {
                queue.epoch = queue.epoch.max(epoch);
                excerpt.next_epoch = queue.epoch;
            }
            excerpt
        };
        let excerpts: Vec<_> = (0..).zip(&mut self.queues).map(release).collect();
        self.note_left_behind(&excerpts);
        let facts = std::mem::take(&mut self.names.unsaved);
        Some(Delivery { through, excerpts, facts, more: until < limit, last })
    }

    /// The time of the run before which no more records or samples are expected.
    fn complete_until(&self, is_held_up: bool) -> Option<u64> {
        // A queue that is full of one instant would otherwise wait for itself.
        let reached = |it: &Queue| it.origin.run_time(it.reached) + u64::from(self.is_full(it));
        let living = self.queues.iter().filter(|queue| queue.is_waited_for(is_held_up));
        let latest = self.queues.iter().filter_map(|it| Some(it.origin.run_time(it.span?.1)));
        let records = living.map(reached).min().or(latest.max())?;
        let samples = self.queues.iter().filter_map(|it| Some(it.origin.run_time(it.sampled()?)));
        Some(samples.fold(records, u64::min))
    }

    /// Where to cut first, if more records wait before `limit` than one slice should hold.
    fn first_cut(&self, limit: u64) -> Option<u64> {
        let enough = 2 * cuts::slice_records(self.queues.len());
        let extents = self.queues.iter().flat_map(|queue| {
            let mut records = 0;
            queue.extents().map(|extent| queue.origin.extent(extent)).take_while(move |extent| {
                let is_needed = records < enough && extent.times.0 < limit;
                records += u64::from(extent.records);
                is_needed
            })
        });
        Some(cuts::within(extents, self.queues.len()).first()?.through)
    }

    /// Workers that still run are left at the latest time that they have all reached, so that no
    /// receipt lacks its send.
    fn choose_end(&mut self) -> u64 {
        let is_running = |queue: &Queue| matches!(queue.presence, Presence::Connected(_));
        let reached = |queue: &Queue| queue.origin.run_time(queue.reached);
        let heard = self.queues.iter().filter(|queue| is_running(queue) && queue.still < SILENT);
        let latest = self.queues.iter().map(reached).max().unwrap_or(0);
        let end = heard.map(reached).min().unwrap_or(latest + 1).max(self.undelivered);
        for (worker, queue) in (0..).zip(&mut self.queues).filter(|(_, queue)| is_running(queue)) {
            queue.holes.push((queue.reached.min(queue.origin.timestamp(end)), u64::MAX));
            if queue.still >= SILENT {
                self.losses.count(ProblemKind::Unobserved, || {
                    let name = capitalized(&self.names.catalog.worker(worker));
                    let still = duration(nanos(queue.still));
                    format!("{name} was silent for the last {still}. Watch for longer.")
                });
            }
        }
        end
    }

    /// A lost worker is a problem already. One that is only silent becomes one when a delivery
    /// goes ahead without it.
    fn note_left_behind(&mut self, excerpts: &[Excerpt]) {
        let is_left_behind = |(excerpt, queue): &(&Excerpt, &Queue)| {
            excerpt.missing && queue.presence != Presence::Lost
        };
        if let Some((excerpt, _)) = excerpts.iter().zip(&self.queues).find(is_left_behind) {
            self.losses.count(ProblemKind::Unobserved, || {
                format!(
                    "The analysis went on without {}, which was silent while another sender had \
                     to wait.",
                    self.names.catalog.worker(excerpt.worker)
                )
            });
        }
    }
}
