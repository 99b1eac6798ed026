//! The timelines of one analysis thread's workers, advanced slice by slice.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use tautline_logformat::sample::Reading;
use tautline_logformat::{ActivityType, Sample};

use super::worker::Timeline;
use crate::graph::{Message, Node};
use crate::matching::activities::Pairing;
use crate::matching::messages::MessageEnd;
use crate::matching::open_activities::OpenActivities;
use crate::matching::open_messages::{Losses, OpenMessages};
use crate::problems::Problems;
use crate::{Batch, Config, Cut, Placement, Time};

/// For how many slices an unmatched send holds the windows back. After that it counts as in
/// flight, which in a sound trace it is, so that one lost message cannot fill the memory.
const PATIENCE: usize = 3;

/// A batch, and what splitting off its messages found.
pub(crate) struct SplitBatch {
    pub batch: Rc<Batch>,
    pub lane: u32,
    pub cut: Cut,
    pub receipts: u32,
    pub problems: Problems,
}

pub(crate) type PairedBatch = Rc<(Rc<SplitBatch>, Pairing)>;

/// The sends and receipts of one bundle of links, and which belong together.
#[derive(Clone)]
pub(crate) struct Bundle {
    pub cut: u64,
    pub sends: Rc<(Time, Vec<MessageEnd>)>,
    pub receipts: Rc<Vec<MessageEnd>>,
    pub pairs: Vec<u32>,
}

/// The last record so far of one epoch on one worker.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Close {
    pub epoch: u64,
    pub time: u64,
    pub lane: u32,
}

/// What one thread has found since its previous part.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Part {
    pub thread: usize,
    /// Windows up to this time can be cut.
    pub through: Option<u64>,
    /// Whether `through` is the end of the run.
    pub last: bool,
    /// No later record has a lower epoch. `None` if there is no later record.
    pub next_epoch: Option<u64>,
    pub lanes: Vec<(u32, Vec<Node>, Vec<Message>)>,
    /// Every message to this thread's workers that has left but is in no part's arrivals yet.
    pub in_flight: Vec<Message>,
    pub closes: Vec<Close>,
    pub samples: Vec<Sample>,
    /// The lanes that have freed a buffer for the first time, and when.
    pub queued_since: Vec<(u32, u64)>,
    pub records: u64,
    pub problems: Problems,
    pub least_flights: Vec<((u32, u32), i64)>,
}

#[derive(Default)]
struct Worker {
    activities: OpenActivities,
    timeline: Timeline,
    losses: Losses,
}

pub(crate) struct Shard {
    config: Rc<Config>,
    lanes: Vec<u32>,
    /// For each lane of the run, its position in `lanes` and `workers`.
    slots: Vec<usize>,
    workers: Vec<Worker>,
    bundles_per_slice: usize,
    gathering: BTreeMap<u64, (Vec<PairedBatch>, Vec<Bundle>)>,
    next_cut: u64,
    recent_cuts: VecDeque<u64>,
    messages: OpenMessages,
    part: Part,
}

impl Shard {
    pub fn new(thread: usize, config: Rc<Config>, placement: &Placement) -> Self {
        let lanes: Vec<_> = placement.lanes(thread).map(|lane| lane as u32).collect();
        let mut slots = vec![0; config.workers().len()];
        lanes.iter().enumerate().for_each(|(slot, &lane)| slots[lane as usize] = slot);
        Self {
            workers: lanes.iter().map(|_| Worker::default()).collect(),
            lanes,
            slots,
            bundles_per_slice: placement.used().len(),
            gathering: BTreeMap::new(),
            next_cut: 0,
            recent_cuts: VecDeque::new(),
            messages: OpenMessages::new(config.clone()),
            part: Part { thread, ..Part::default() },
            config,
        }
    }

    pub fn add_batch(&mut self, batch: PairedBatch) {
        self.gathering.entry(batch.0.cut.index).or_default().0.push(batch);
    }

    pub fn add_bundle(&mut self, bundle: Bundle) {
        self.gathering.entry(bundle.cut).or_default().1.push(bundle);
    }

    /// Works through the slices that are whole, until there is a part to hand on.
    pub fn next_part(&mut self) -> Option<Part> {
        loop {
            let (batches, bundles) = self.gathering.get(&self.next_cut)?;
            if batches.len() < self.lanes.len() || bundles.len() < self.bundles_per_slice {
                return None;
            }
            let (batches, bundles) = self.gathering.remove(&self.next_cut)?;
            self.next_cut += 1;
            let cut = batches[0].0.cut;
            self.absorb(batches, bundles);
            // A part lists every open message, so under a backlog parts are made less often.
            if cut.last || self.messages.len() <= 4096.max(self.part.records as usize) {
                return Some(self.settle(cut));
            }
        }
    }

    fn absorb(&mut self, batches: Vec<PairedBatch>, bundles: Vec<Bundle>) {
        let mut receipts = vec![Vec::new(); self.lanes.len()];
        for (split, _) in batches.iter().map(|paired| &**paired) {
            receipts[self.slots[split.lane as usize]] = vec![None; split.receipts as usize];
        }
        for Bundle { sends, receipts: ends, pairs, .. } in bundles {
            self.messages.complete(
                (&sends.1, &ends, pairs),
                &mut self.part.problems,
                |end, message| {
                    receipts[self.slots[end.key.receiver as usize]][end.ordinal as usize] =
                        Some(message);
                },
            );
        }
        self.part.next_epoch = batches.iter().filter_map(|paired| paired.0.batch.next_epoch).min();
        for (split, pairing) in batches.iter().map(|paired| &**paired) {
            let slot = self.slots[split.lane as usize];
            let Worker { activities, timeline, losses } = &mut self.workers[slot];
            self.part.note(split, losses);
            activities.push(
                (split.batch.clone(), split.cut),
                pairing,
                std::mem::take(&mut receipts[slot]),
                self.config.horizon_ns(),
                &mut self.part.problems,
            );
            let was_queued = timeline.queued_since;
            while let Some(matched) = activities.pop() {
                timeline.extend(&matched);
            }
            if let (None, Some(time)) = (was_queued, timeline.queued_since) {
                self.part.queued_since.push((split.lane, time));
            }
        }
    }

    fn settle(&mut self, cut: Cut) -> Part {
        let next = Part { thread: self.part.thread, ..Part::default() };
        let mut part = std::mem::replace(&mut self.part, next);
        let losses = |lane: u32| &self.workers[self.slots[lane as usize]].losses;
        let now = (!cut.last).then_some(cut.through);
        part.in_flight = self.messages.expire(now, losses, &mut part.problems);

        self.recent_cuts.push_back(cut.through);
        let overdue =
            (self.recent_cuts.len() > PATIENCE).then(|| self.recent_cuts.pop_front()).flatten();
        // Free room may lie unused for long, and no window's answer depends on its receipt.
        let awaited = part.in_flight.iter().filter(|m| m.activity != ActivityType::Capacity);
        part.through = match awaited.map(|message| message.sent).min() {
            Some(oldest) => oldest.checked_sub(1).max(overdue),
            None => Some(cut.through),
        };

        part.in_flight
            .extend(self.workers.iter().flat_map(|worker| worker.activities.held_messages()));
        let mut earliest_sends = vec![u64::MAX; self.lanes.len()];
        for message in &part.in_flight {
            let earliest = &mut earliest_sends[self.slots[message.receiver as usize]];
            *earliest = message.sent.min(*earliest);
        }
        for ((worker, &lane), earliest) in
            self.workers.iter_mut().zip(&self.lanes).zip(earliest_sends)
        {
            let settled = worker.timeline.settle(earliest);
            part.through = part.through.min(settled.through);
            part.in_flight.extend(worker.timeline.held_messages());
            if !settled.nodes.is_empty() || !settled.arrivals.is_empty() {
                part.lanes.push((lane, settled.nodes, settled.arrivals));
            }
        }
        part.last = cut.last;
        if cut.last {
            part.least_flights.extend(self.messages.least_flights.drain());
        }
        part
    }
}

impl Part {
    fn note(&mut self, SplitBatch { batch, lane, problems, .. }: &SplitBatch, losses: &mut Losses) {
        self.records += batch.events.len() as u64;
        self.problems.merge(problems.clone());
        let lasts = batch.events.chunk_by(|a, b| a.epoch == b.epoch).filter_map(<[_]>::last);
        self.closes.extend(lasts.map(|last| Close {
            epoch: last.epoch,
            time: last.timestamp,
            lane: *lane,
        }));
        let first_record = batch.events.first().map(|event| event.timestamp);
        for sample in &batch.samples {
            match sample.sample {
                Reading::ChannelsClosed(first, last) => losses.close(first, last),
                Reading::Resumed => losses.resume(sample.timestamp, first_record),
                _ => self.samples.push(sample.clone()),
            }
        }
        losses.first_record = losses.first_record.or(first_record);
        if batch.next_epoch.is_none() {
            losses.through = Some(u64::MAX);
        }
    }
}
