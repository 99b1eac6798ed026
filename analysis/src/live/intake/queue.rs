//! One worker's records, from their arrival until every other worker has reached their time.
//!
//! Every time in this file is a timestamp on the worker's own clock.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use tautline_logformat::fact::Gap;
use tautline_logformat::recording::Header;
use tautline_logformat::sample::{Frontier, Reading};
use tautline_logformat::{Event, Sample};

use crate::live::open::OpenActivities;
use crate::pipeline::{Extent, Origin};

/// How long a silent worker is waited for once a sender that cannot drop records is held up. That
/// sender may have the silent worker's records further on in the same stream.
const LOSSLESS_PATIENCE: Duration = Duration::from_secs(2);
/// How long a silent sampler is waited for.
const SAMPLER_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Presence {
    /// The worker has not connected yet.
    #[default]
    Awaited,
    /// The worker is on the connection with this number.
    Connected(u64),
    /// Its stream broke off or never came. The others go on, and it may come back.
    Lost,
    /// The worker said goodbye.
    Ended,
}

/// A stretch of a worker's stream.
pub enum Segment {
    /// At least one record.
    Records(Vec<Event>),
    /// The stream broke off, which ends the open activities. With a gap, it went on after all.
    Break(Option<Gap>),
}

impl Segment {
    pub fn records(&self) -> &[Event] {
        match self {
            Self::Records(events) => events,
            Self::Break(_) => &[],
        }
    }
}

/// One worker's part of a delivery.
pub struct Excerpt {
    pub worker: u64,
    /// The header of its stream, in the first excerpt after that came.
    pub header: Option<Header>,
    pub segments: Vec<Segment>,
    pub samples: Vec<Sample>,
    /// No later record has a lower epoch.
    pub next_epoch: u64,
    /// Whether the delivery went ahead without the worker.
    pub missing: bool,
    /// Whether these are the worker's last records, and none is missing after them.
    pub ended: bool,
}

#[derive(Default)]
pub struct Queue {
    pub presence: Presence,
    pub header: Option<Header>,
    /// What the worker's clock read at the start of the run, once that is known.
    pub origin: Origin,
    /// Whether its sender would sooner wait than drop records, as a sender of text does.
    pub lossless: bool,
    /// No later record is earlier than this.
    pub reached: u64,
    /// No later record has a lower epoch.
    pub epoch: u64,
    /// The times of the first record and the latest.
    pub span: Option<(u64, u64)>,
    /// Since when records are missing, if they still are.
    pub missing_since: Option<u64>,
    /// The earlier stretches of time from which records are missing.
    pub holes: Vec<(u64, u64)>,
    /// No later stack sample is earlier than this, if a sampler has said so.
    pub sampled_until: Option<u64>,
    /// How many stack samples the sampler lost, and how many more came after their time was released.
    pub lost_samples: (u64, u64),
    /// For how long `reached` has not moved.
    pub still: Duration,
    /// For how long nothing at all has come from the worker.
    pub unheard: Duration,
    /// For how long nothing has come from the sampler.
    pub unsampled: Duration,
    /// Who held the frontier when the worker last said so.
    pub frontier: Option<Frontier>,
    segments: VecDeque<Segment>,
    samples: Vec<Sample>,
    /// The number of records in `segments`.
    waiting: usize,
    released: Released,
}

/// The state that the released records have left the worker in.
#[derive(Default)]
struct Released {
    open: OpenActivities,
    last: Option<Event>,
    next_epoch: u64,
    header: bool,
    until: u64,
}

impl Queue {
    /// Records and samples that wait to be analysed.
    pub fn len(&self) -> usize {
        self.waiting + self.samples.len()
    }

    /// The time of the latest record.
    pub fn latest(&self) -> Option<u64> {
        self.span.map(|span| span.1)
    }

    /// Whether deliveries wait for this worker. `is_held_up` says that some sender has no room.
    pub fn is_waited_for(&self, is_held_up: bool) -> bool {
        match self.presence {
            Presence::Lost | Presence::Ended => false,
            _ => !is_held_up || self.still < LOSSLESS_PATIENCE,
        }
    }

    /// Whether the engine may start the worker again after its goodbye.
    pub fn may_restart(&self) -> bool {
        self.header.as_ref().is_some_and(|header| header.attempt.is_some())
    }

    /// Whether everything up to and including `time` has been handed out.
    pub fn has_released(&self, time: u64) -> bool {
        time < self.released.until
    }

    /// The time from which stack samples are still expected, if any are.
    pub fn sampled(&self) -> Option<u64> {
        self.sampled_until.filter(|&time| time < u64::MAX && self.unsampled < SAMPLER_PATIENCE)
    }

    /// Adds records, and returns how many came too late and were moved up to `earliest`, or to
    /// the time and epoch of the record before.
    pub fn add_records(&mut self, mut events: Vec<Event>, earliest: u64) -> u64 {
        let (mut time, mut epoch) = (self.latest().unwrap_or(0).max(earliest), self.epoch);
        let mut late = 0;
        for event in &mut events {
            late += u64::from(event.timestamp < time || event.epoch < epoch);
            (time, epoch) = (time.max(event.timestamp), epoch.max(event.epoch));
            (event.timestamp, event.epoch) = (time, epoch);
        }
        let Some(first) = events.first().map(|event| event.timestamp) else { return 0 };
        self.span = Some((self.span.map_or(first, |span| span.0), time));
        self.holes.extend(self.missing_since.take().map(|since| (since, first)));
        self.reach(time, epoch);
        self.waiting += events.len();
        self.segments.push_back(Segment::Records(events));
        late
    }

    pub fn add_sample(&mut self, sample: Sample) {
        if let Reading::Frontier(frontier) = &sample.sample {
            self.frontier = Some(frontier.clone());
        }
        self.samples.push(sample);
    }

    /// Notes that no later record has a lower time or epoch than these.
    pub fn reach(&mut self, time: u64, epoch: u64) {
        if time > self.reached {
            (self.reached, self.still) = (time, Duration::ZERO);
        }
        self.epoch = self.epoch.max(epoch);
    }

    /// Notes that records are missing from here on.
    pub fn break_off(&mut self, gap: Option<Gap>) {
        self.missing_since = self.missing_since.or(self.latest());
        match (self.segments.back_mut(), gap) {
            (Some(Segment::Break(Some(earlier))), Some(gap)) => {
                earlier.until = gap.until;
                earlier.records = earlier.records.saturating_add(gap.records);
            }
            (Some(Segment::Break(earlier)), gap) => *earlier = earlier.take().or(gap),
            (_, gap) => self.segments.push_back(Segment::Break(gap)),
        }
    }

    /// The blocks of records that wait.
    pub fn blocks(&self) -> impl Iterator<Item = &[Event]> {
        self.segments.iter().map(Segment::records)
    }

    /// What each of those blocks covers.
    pub fn extents(&self) -> impl Iterator<Item = Extent> {
        self.blocks().filter_map(Extent::of)
    }

    /// The least epoch of the records at `time` or later.
    pub fn epoch_from(&self, time: u64) -> u64 {
        let first = |events: &[Event]| Some(events.get(count_before(events, time))?.epoch);
        self.blocks().find_map(first).unwrap_or(self.epoch)
    }

    /// Hands out everything within `times`, which begin where the release before ended.
    pub fn release(&mut self, worker: u64, times: Range<u64>, is_last: bool) -> Excerpt {
        let mut segments = Vec::new();
        while let Some(segment) = self.segments.pop_front() {
            match segment {
                Segment::Break(gap) => {
                    segments.extend(self.close(times.start));
                    segments.push(Segment::Break(gap));
                }
                Segment::Records(mut events) => {
                    let due = count_before(&events, times.end);
                    if due == 0 {
                        self.segments.push_front(Segment::Records(events));
                        break;
                    } else if due < events.len() {
                        self.segments.push_front(Segment::Records(events.split_off(due)));
                    }
                    events.iter().for_each(|event| self.released.open.follow(event));
                    self.released.last = events.last().copied();
                    self.waiting -= due;
                    segments.push(Segment::Records(events));
                }
            }
        }
        let ended = self.presence == Presence::Ended
            && self.segments.is_empty()
            && (is_last || self.sampled().is_none() && !self.may_restart());
        let is_due = |sample: &mut Sample| ended || sample.timestamp < times.end;
        let samples = self.samples.extract_if(.., is_due).collect();
        let next_epoch = self.epoch_from(times.end);
        let header = self.header.as_ref().filter(|_| !self.released.header).cloned();
        self.released.header |= header.is_some();
        (self.released.next_epoch, self.released.until) = (next_epoch, times.end);
        Excerpt { worker, header, segments, samples, next_epoch, missing: false, ended }
    }

    /// Ends the open activities at `time`, or with the last released record if that is later.
    pub fn close(&mut self, time: u64) -> Option<Segment> {
        let mut at = self.released.last?;
        (at.timestamp, at.epoch) = (at.timestamp.max(time), at.epoch.max(self.released.next_epoch));
        let ends = std::mem::take(&mut self.released.open).ends(&at);
        (!ends.is_empty()).then_some(Segment::Records(ends))
    }
}

fn count_before(events: &[Event], time: u64) -> usize {
    events.partition_point(|event| event.timestamp < time)
}
