//! Where to cut a stored trace, so that each step of the dataflow moves about as many records.

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tautline_logformat::Pair;
use tautline_pag::{Cut, Time};

use super::lengths;
use super::outline::{Block, Stream};

/// Records in a slice: enough to hide the cost of a step, few enough to stay in the cache.
const SLICE_RECORDS: u64 = 32_768;
const SLICE_RECORDS_PER_WORKER: u64 = 256;
/// A century. Sums of times then stay far inside 64 bits.
const LONGEST_RUN: u64 = 100 * 365 * 86_400 * 1_000_000_000;
/// A sample is this fraction of the cuts, up to a limit.
const SAMPLE_SHARE: usize = 48;
const SAMPLE_CUTS: usize = 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    /// The corrected time of the run's first record.
    pub start: u64,
    /// In the whole trace.
    pub records: u64,
    /// For each worker, the time of its first record from the start.
    pub first_records: Vec<u64>,
    pub epochs: RangeInclusive<u64>,
    /// For each worker: the process that reads it, and what its own clock read at `start`.
    pub workers: Vec<(usize, i128)>,
    /// For each cut: its time from the start, and the least epoch after the cut before.
    cuts: Vec<(u64, u64)>,
    /// The length of the pieces in which to analyse epochs, if one is too full for memory.
    pub piece: Option<Duration>,
    /// Whether records lie outside the cuts.
    pub is_sample: bool,
}

impl Plan {
    /// `offsets` are added to each stream's timestamps.
    pub fn new(streams: &[Stream], offsets: &[i64]) -> Result<Self> {
        let shifted = || streams.iter().zip(offsets.iter().copied().map(i128::from));
        let times = shifted().flat_map(|(stream, offset)| {
            let times = stream.blocks.iter().flat_map(|block| [block.times.0, block.times.1]);
            times.map(move |time| i128::from(time) + offset)
        });
        let (start, end) = times.clone().min().zip(times.max()).context("it holds no records")?;
        ensure!(
            end - start <= LONGEST_RUN.into(),
            "its records span more than the limit of 100 years, from {start} to {end} ns: check \
             the timestamps"
        );

        let workers: Vec<_> =
            shifted().map(|(stream, offset)| (stream.process, start - offset)).collect();
        // The same blocks, with times from the start of the run.
        let lanes = streams.iter().zip(&workers).map(|(stream, &(_, start))| {
            let since = move |time| (i128::from(time) - start) as u64;
            let times = move |block: &Block| (since(block.times.0), since(block.times.1));
            stream.blocks.iter().map(move |block| Block { times: times(block), ..*block })
        });
        let blocks = || lanes.clone().flatten();
        let epochs = || blocks().flat_map(|block| [block.epochs.0, block.epochs.1]);
        let first_blocks = lanes.clone().map(|mut blocks| blocks.next());
        Ok(Self {
            start: start.clamp(0, u64::MAX.into()) as u64,
            records: blocks().map(|block| u64::from(block.records)).sum(),
            first_records: first_blocks.map(|block| block.map_or(0, |b| b.times.0)).collect(),
            epochs: epochs().min().unwrap_or(0)..=epochs().max().unwrap_or(0),
            cuts: cuts(blocks(), streams.len() as u64, (end - start) as u64),
            piece: lengths::piece(blocks(), (end - start) as u64),
            workers,
            is_sample: false,
        })
    }

    /// A short stretch from the middle of a long run, as if it were the whole.
    pub fn sample(&self) -> Option<Self> {
        let (count, middle) =
            ((self.cuts.len() / SAMPLE_SHARE).min(SAMPLE_CUTS), self.cuts.len() / 2);
        let from = self.cuts[middle.checked_sub(1).filter(|_| count > 0)?].0 + 1;
        Some(Self {
            start: self.start.saturating_add(from),
            records: self.records,
            first_records: Vec::new(),
            epochs: self.epochs.clone(),
            workers: self
                .workers
                .iter()
                .map(|&(process, start)| (process, start + i128::from(from)))
                .collect(),
            cuts: self.cuts[middle..][..count]
                .iter()
                .map(|&(through, epoch)| (through - from, epoch))
                .collect(),
            piece: self.piece,
            is_sample: true,
        })
    }

    pub fn length(&self) -> u64 {
        self.cuts.last().map_or(0, |cut| cut.0)
    }

    /// Each cut, its time from the start, and the timestamp at which its slices enter.
    pub fn cuts(&self) -> impl ExactSizeIterator<Item = (Cut, u64, Time)> + '_ {
        self.cuts.iter().enumerate().map(|(index, &(through, epoch))| {
            let cut = if index + 1 == self.cuts.len() { Cut::last } else { Cut::new };
            let from = index.checked_sub(1).map_or(0, |before| self.cuts[before].0 + 1);
            let time = Duration::from_nanos(self.start) + Duration::from_nanos(from);
            (cut(index as u64, through), through, Pair(epoch, time))
        })
    }
}

/// Where to cut. Each block stands for a few evenly spaced points with a share of its records.
fn cuts(blocks: impl Iterator<Item = Block>, workers: u64, length: u64) -> Vec<(u64, u64)> {
    let target = SLICE_RECORDS.max(SLICE_RECORDS_PER_WORKER * workers);
    let mut points = Vec::new();
    for Block { times: (first, last), epochs, records } in blocks {
        let parts = (u64::from(records) * workers).div_ceil(target);
        points.extend((1..=parts).map(|part| {
            let into_block = u128::from(last - first) * u128::from(part) / u128::from(parts);
            Point {
                time: first + into_block as u64,
                epoch: epochs.0,
                records: records / parts as u32,
            }
        }));
    }
    points.sort_unstable();
    let mut least_later = u64::MAX;
    for point in points.iter_mut().rev() {
        least_later = least_later.min(point.epoch);
        point.epoch = least_later;
    }

    let (mut cuts, mut records, mut epoch) = (Vec::new(), 0, 0);
    for (point, next) in points.iter().zip(points.iter().skip(1)) {
        records += u64::from(point.records);
        if records >= target && point.time < next.time {
            cuts.push((point.time, epoch));
            (records, epoch) = (0, next.epoch);
        }
    }
    cuts.push((length, epoch));
    cuts
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Point {
    time: u64,
    epoch: u64,
    records: u32,
}
