//! Where to cut a stored trace, so that each step of the dataflow moves about as many records.

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tautline_logformat::Pair;
use tautline_pag::{Cut, Time};

use super::outline::Stream;

/// Records in a slice: enough to hide the cost of a step, few enough to stay in the cache.
const SLICE_RECORDS: u64 = 32_768;
const SLICE_RECORDS_PER_WORKER: u64 = 256;
/// A century. Sums of times then stay far inside 64 bits.
const LONGEST_RUN: u64 = 100 * 365 * 86_400 * 1_000_000_000;
/// The most records that a window should hold when fixed windows stand in for epochs.
const WINDOW_RECORDS: u64 = 250_000;
/// A sample is this fraction of the cuts, up to a limit.
const SAMPLE_SHARE: usize = 48;
const SAMPLE_CUTS: usize = 16;
const MOST_STAND_IN_WINDOWS: u64 = 10_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    /// The corrected time of the run's first record.
    pub start: u64,
    pub records: u64,
    /// For each worker, the time of its first record from the start.
    pub first_records: Vec<u64>,
    pub epochs: RangeInclusive<u64>,
    /// For each worker: the process that reads it, and what its own clock read at `start`.
    pub workers: Vec<(usize, i128)>,
    /// For each cut: its time from the start, and the least epoch after the cut before.
    cuts: Vec<(u64, u64)>,
    /// Whether records lie outside the cuts.
    pub is_sample: bool,
}

impl Plan {
    /// `offsets` are added to each stream's timestamps.
    pub fn new(streams: &[Stream], offsets: &[i64]) -> Result<Self> {
        let blocks = || {
            let streams = streams.iter().zip(offsets);
            streams.flat_map(|(stream, &offset)| {
                stream.blocks.iter().map(move |block| (block, i128::from(offset)))
            })
        };
        let start = blocks()
            .map(|(block, offset)| i128::from(block.times.0) + offset)
            .min()
            .context("it holds no records")?;
        let end = blocks()
            .map(|(block, offset)| i128::from(block.times.1) + offset)
            .max()
            .unwrap_or(start);
        ensure!(
            end - start <= LONGEST_RUN.into(),
            "its records span more than the limit of 100 years, from {start} to {end} ns: check the timestamps"
        );

        // Each block stands for a few evenly spaced points, each with a share of its records.
        let target = SLICE_RECORDS.max(SLICE_RECORDS_PER_WORKER * streams.len() as u64);
        let mut points = Vec::new();
        for (block, offset) in blocks() {
            let (first, span) = (
                (i128::from(block.times.0) + offset - start) as u64,
                block.times.1 - block.times.0,
            );
            let parts = (u64::from(block.records) * streams.len() as u64).div_ceil(target);
            let time =
                |part| first + (u128::from(span) * u128::from(part) / u128::from(parts)) as u64;
            points.extend(
                (1..=parts).map(|part| (time(part), block.epochs.0, block.records / parts as u32)),
            );
        }
        points.sort_unstable();
        (1..points.len()).rev().for_each(|i| points[i - 1].1 = points[i - 1].1.min(points[i].1));

        let (mut cuts, mut records, mut epoch) = (Vec::new(), 0, 0);
        for (point, next) in points.iter().zip(&points[1..]) {
            records += u64::from(point.2);
            if records >= target && point.0 < next.0 {
                cuts.push((point.0, epoch));
                (records, epoch) = (0, next.1);
            }
        }
        cuts.push(((end - start) as u64, epoch));
        let epochs = blocks().fold((u64::MAX, 0), |(least, most), (block, _)| {
            (block.epochs.0.min(least), block.epochs.1.max(most))
        });
        let first_record = |(stream, &offset): (&Stream, &i64)| {
            stream
                .blocks
                .first()
                .map_or(0, |block| (i128::from(block.times.0) + i128::from(offset) - start) as u64)
        };
        let worker =
            |(stream, &offset): (&Stream, &i64)| (stream.process, start - i128::from(offset));
        Ok(Self {
            start: start.clamp(0, u64::MAX.into()) as u64,
            records: blocks().map(|(block, _)| u64::from(block.records)).sum(),
            first_records: streams.iter().zip(offsets).map(first_record).collect(),
            epochs: epochs.0..=epochs.1,
            workers: streams.iter().zip(offsets).map(worker).collect(),
            cuts,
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
            records: 0,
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

    /// A second, or another power of ten if that would make windows too full or too many.
    pub fn stand_in_window(&self) -> Duration {
        let (mut window, length) = (1_000_000_000, self.length());
        while length / window > MOST_STAND_IN_WINDOWS {
            window *= 10;
        }
        while window > 1 && self.records / length.div_ceil(window).max(1) > WINDOW_RECORDS {
            window /= 10;
        }
        Duration::from_nanos(window)
    }
}
