//! One worker's records, from their arrival until every other worker has reached their time.

use std::collections::VecDeque;
use std::time::Duration;

use tautline_logformat::fact::Gap;
use tautline_logformat::recording::Header;
use tautline_logformat::sample::{Frontier, Reading};
use tautline_logformat::{Event, Sample};

use crate::live::open::Open;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Presence {
    /// It has not connected yet.
    #[default]
    Awaited,
    /// On the connection with this number.
    Connected(u64),
    /// Its stream broke off or never came. The others go on, and it may come back.
    Lost,
    /// It said goodbye.
    Ended,
}

pub enum Piece {
    /// Never empty.
    Records(Vec<Event>),
    /// No activity stays open across it. A gap says that records follow after all.
    Break(Option<Gap>),
}

/// One worker's part of a cut.
pub struct Share {
    pub worker: u64,
    /// Its stream's header, the first time.
    pub header: Option<Header>,
    pub pieces: Vec<Piece>,
    pub samples: Vec<Sample>,
    /// No later record has a lower epoch.
    pub next_epoch: u64,
    /// Whether the cut went ahead without it.
    pub missing: bool,
    /// Whether these are its last records, and none is missing after them.
    pub ended: bool,
}

#[derive(Default)]
pub struct Lane {
    pub presence: Presence,
    pub header: Option<Header>,
    /// Whether its sender would sooner wait than drop records, as a sender of text does.
    pub lossless: bool,
    /// No later record is earlier than this.
    pub reached: u64,
    /// No later record has a lower epoch.
    pub epoch: u64,
    /// The time of its latest record.
    pub latest: Option<u64>,
    /// Since when its records are missing, if they still are.
    pub missing_since: Option<u64>,
    /// For how long `reached` has not moved, and for how long nothing at all has come.
    pub still: Duration,
    pub unheard: Duration,
    /// Who held the frontier when it last said so.
    pub frontier: Option<Frontier>,
    /// What is added to its timestamps, to correct its clock.
    pub offset: i64,
    pieces: VecDeque<Piece>,
    samples: Vec<Sample>,
    waiting: usize,
    /// The state after what has been handed out.
    open: Open,
    handed: Option<Event>,
    promised: u64,
    introduced: bool,
}

impl Lane {
    /// Records and samples that wait to be analysed.
    pub fn len(&self) -> usize {
        self.waiting + self.samples.len()
    }

    /// Adds records, and returns how many came too late and were moved up to `earliest`, or to
    /// the time and epoch of the record before.
    pub fn extend(&mut self, mut events: Vec<Event>, earliest: u64) -> u64 {
        if events.is_empty() {
            return 0;
        }
        let (mut time, mut epoch) = (self.latest.unwrap_or(0).max(earliest), self.epoch);
        let mut late = 0;
        for event in &mut events {
            late += u64::from(event.timestamp < time || event.epoch < epoch);
            (time, epoch) = (time.max(event.timestamp), epoch.max(event.epoch));
            (event.timestamp, event.epoch) = (time, epoch);
        }
        self.latest = Some(time);
        self.reach(time, epoch);
        self.waiting += events.len();
        self.pieces.push_back(Piece::Records(events));
        late
    }

    pub fn sample(&mut self, sample: Sample) {
        if let Reading::Frontier(frontier) = &sample.sample {
            self.frontier = Some(frontier.clone());
        }
        self.samples.push(sample);
    }

    pub fn reach(&mut self, time: u64, epoch: u64) {
        if time > self.reached {
            (self.reached, self.still) = (time, Duration::ZERO);
        }
        self.epoch = self.epoch.max(epoch);
    }

    /// Moves its clock, before anything has been handed out.
    pub fn shift(&mut self, offset: i64) {
        self.offset = offset;
        let events = self.pieces.iter_mut().flat_map(|piece| match piece {
            Piece::Records(events) => &mut events[..],
            Piece::Break(_) => &mut [],
        });
        let times = events.map(|event| &mut event.timestamp);
        let times = times.chain(self.samples.iter_mut().map(|sample| &mut sample.timestamp));
        for time in times.chain(&mut self.latest).chain([&mut self.reached]) {
            *time = time.saturating_add_signed(offset);
        }
    }

    /// The records that wait.
    pub fn records(&self) -> impl Iterator<Item = &Event> {
        self.blocks().flatten()
    }

    pub fn break_off(&mut self, gap: Option<Gap>) {
        self.missing_since = self.missing_since.or(self.latest);
        match (self.pieces.back_mut(), gap) {
            (Some(Piece::Break(Some(earlier))), Some(gap)) => {
                earlier.until = gap.until;
                earlier.records = earlier.records.saturating_add(gap.records);
            }
            (Some(Piece::Break(earlier)), gap) => *earlier = earlier.take().or(gap),
            (_, gap) => self.pieces.push_back(Piece::Break(gap)),
        }
    }

    /// The time by which at least `records` records have happened, if so many wait.
    pub fn time_after(&self, records: usize) -> Option<u64> {
        let mut count = 0;
        let enough = self.blocks().find(|events| {
            count += events.len();
            count >= records
        });
        Some(enough?.last()?.timestamp)
    }

    /// The least epoch of the records after `through`.
    pub fn epoch_after(&self, through: u64) -> u64 {
        let later = |events: &Vec<Event>| {
            events.get(events.partition_point(|e| e.timestamp <= through)).map(|event| event.epoch)
        };
        self.blocks().find_map(later).unwrap_or(self.epoch)
    }

    /// Hands out everything from `earliest`, where the cut before ended, up to `through`.
    pub fn release(&mut self, worker: u64, earliest: u64, through: u64) -> Share {
        let mut pieces = Vec::new();
        while let Some(piece) = self.pieces.pop_front() {
            match piece {
                Piece::Break(gap) => {
                    pieces.extend(self.close(earliest));
                    pieces.push(Piece::Break(gap));
                }
                Piece::Records(mut events) => {
                    let due = events.partition_point(|event| event.timestamp <= through);
                    if due == 0 {
                        self.pieces.push_front(Piece::Records(events));
                        break;
                    } else if due < events.len() {
                        self.pieces.push_front(Piece::Records(events.split_off(due)));
                    }
                    events.iter().for_each(|event| self.open.follow(event));
                    (self.handed, self.waiting) = (events.last().copied(), self.waiting - due);
                    pieces.push(Piece::Records(events));
                }
            }
        }
        let ended = self.presence == Presence::Ended && self.pieces.is_empty();
        let due = |sample: &mut Sample| ended || sample.timestamp <= through;
        let samples = self.samples.extract_if(.., due).collect();
        self.promised = self.epoch_after(through);
        let header = self.header.as_ref().filter(|_| !self.introduced).cloned();
        self.introduced |= header.is_some();
        Share { worker, header, pieces, samples, next_epoch: self.promised, missing: false, ended }
    }

    /// Ends the open activities at `time`, or with the last record if that is later.
    pub fn close(&mut self, time: u64) -> Option<Piece> {
        let mut at = self.handed?;
        (at.timestamp, at.epoch) = (at.timestamp.max(time), at.epoch.max(self.promised));
        let ends = std::mem::take(&mut self.open).ends(&at);
        (!ends.is_empty()).then_some(Piece::Records(ends))
    }

    fn blocks(&self) -> impl Iterator<Item = &Vec<Event>> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Records(events) => Some(events),
            Piece::Break(_) => None,
        })
    }
}
