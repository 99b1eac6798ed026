//! Making slices of records that arrive as they happen.
//!
//! Given records at 3, 12 and 7 ms, a cut through 10 ms hands on those at 3 and 7 ms, and keeps the
//! third. A record at 9 ms that comes afterwards is late.

use tautline_logformat::{Event, Problem, ProblemKind, Sample};

use crate::{Batch, Config, Cut, Placement, Slice};

/// Holds the records of a stream until its source knows that a time is complete.
///
/// Times here count from 1970. The run starts at the earliest record of the first cut.
pub struct Slicer {
    config: Config,
    placement: Placement,
    lanes: Vec<Pending>,
    start: Option<u64>,
    /// The time of the latest cut.
    through: u64,
    cuts: u64,
    late: u64,
    strangers: u64,
}

#[derive(Clone, Default)]
struct Pending {
    events: Vec<Event>,
    samples: Vec<Sample>,
    next_epoch: u64,
    ended: bool,
}

impl Slicer {
    /// A slicer for the workers of `config`.
    pub fn new(config: &Config, placement: &Placement) -> Self {
        Self {
            config: config.clone(),
            placement: placement.clone(),
            lanes: vec![Pending::default(); config.workers().len()],
            start: None,
            through: 0,
            cuts: 0,
            late: 0,
            strangers: 0,
        }
    }

    /// Adds records in any order. One from before the latest cut moves to just after it, and one of
    /// an unknown or ended worker is left out. [`Self::problems`] counts both.
    pub fn extend(&mut self, worker: u64, events: &[Event]) {
        let earliest = self.start.map_or(0, |_| self.through.saturating_add(1));
        let Some(lane) = self.lane(worker) else {
            self.strangers += events.len() as u64;
            return;
        };
        let mut late = 0;
        lane.events.extend(events.iter().map(|&event| {
            let mut event = event;
            late += u64::from(event.timestamp < earliest);
            event.timestamp = event.timestamp.max(earliest);
            event
        }));
        self.late += late;
    }

    /// Adds a sample.
    pub fn sample(&mut self, sample: Sample) {
        if let Some(lane) = self.lane(sample.local_worker) {
            lane.samples.push(sample);
        }
    }

    /// Promises that the records still to be added for `worker` are in `epoch` or later. An epoch
    /// closes once every worker has moved past it.
    pub fn advance_epoch(&mut self, worker: u64, epoch: u64) {
        if let Some(lane) = self.lane(worker) {
            lane.next_epoch = lane.next_epoch.max(epoch);
        }
    }

    /// Says that `worker` has no more records.
    pub fn end(&mut self, worker: u64) {
        if let Some(lane) = self.lane(worker) {
            lane.ended = true;
        }
    }

    /// The time of the run's first record, once there has been a cut.
    pub fn start(&self) -> Option<u64> {
        self.start
    }

    /// The slices up to and including `through`, which every worker must have reached. There are
    /// none if the run has not started by then, or if that time was already cut.
    pub fn cut(&mut self, through: u64) -> Vec<Slice> {
        let start = match self.start {
            Some(start) if through > self.through => start,
            None => match self.first_record() {
                Some(start) if start <= through => start,
                _ => return Vec::new(),
            },
            Some(_) => return Vec::new(),
        };
        self.slices(start, Cut::new(self.cuts, through - start))
    }

    /// The last slices, with everything that is left.
    pub fn finish(&mut self) -> Vec<Slice> {
        let start = self.start.or(self.first_record()).unwrap_or(0);
        let end = self.times().max().unwrap_or(start).max(self.through);
        self.lanes.iter_mut().for_each(|lane| lane.ended = true);
        self.slices(start, Cut::last(self.cuts, end - start))
    }

    /// The records that were moved or left out.
    pub fn problems(&self) -> Vec<Problem> {
        let late = "Some records came after their time had been analysed, and were moved to the \
                    present. Send each worker's records in the order of their times.";
        let strangers = "Some records belong to a worker that is not part of the run or had \
                         ended, and were left out. Check the number of workers.";
        [
            (ProblemKind::LateRecord, self.late, late),
            (ProblemKind::DroppedRecords, self.strangers, strangers),
        ]
        .into_iter()
        .filter(|&(_, count, _)| count > 0)
        .map(|(kind, count, message)| Problem::new(kind, count, message))
        .collect()
    }

    fn lane(&mut self, worker: u64) -> Option<&mut Pending> {
        let lane = self.config.lane(worker)?;
        Some(&mut self.lanes[lane as usize]).filter(|lane| !lane.ended)
    }

    fn times(&self) -> impl Iterator<Item = u64> + '_ {
        self.lanes.iter().flat_map(|lane| &lane.events).map(|event| event.timestamp)
    }

    fn first_record(&self) -> Option<u64> {
        self.times().min()
    }

    fn slices(&mut self, start: u64, cut: Cut) -> Vec<Slice> {
        (self.start, self.through) = (Some(start), start + cut.through);
        self.cuts += 1;
        let mut slices = Vec::new();
        for thread in self.placement.used() {
            let batches = self
                .placement
                .lanes(thread)
                .map(|lane| self.lanes[lane].take(self.config.workers()[lane], start, cut));
            slices.push(Slice::new(thread, cut, batches.collect()));
        }
        slices
    }
}

impl Pending {
    fn take(&mut self, worker: u64, start: u64, cut: Cut) -> Batch {
        let through = start + cut.through;
        let order = |event: &Event| (event.timestamp, event.seq_no);
        if !self.events.is_sorted_by_key(order) {
            self.events.sort_by_key(order);
        }
        let later = self.events.split_off(self.events.partition_point(|e| e.timestamp <= through));
        let mut events = std::mem::replace(&mut self.events, later);
        events.iter_mut().for_each(|event| event.timestamp -= start);
        let due = |sample: &mut Sample| cut.last || sample.timestamp <= through;
        let mut samples: Vec<_> = self.samples.extract_if(.., due).collect();
        for sample in &mut samples {
            sample.timestamp = sample.timestamp.saturating_sub(start);
        }
        let promised = (!self.ended).then_some(self.next_epoch);
        let next_epoch = self.events.iter().map(|event| event.epoch).chain(promised).min();
        Batch::new(worker, events, samples, next_epoch)
    }
}
