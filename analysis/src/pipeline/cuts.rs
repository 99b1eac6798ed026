//! Where to cut all workers' records, so that each step of the dataflow moves about as many.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tautline_logformat::Pair;
use tautline_pag::Time;

use super::extent::Extent;

/// Records in a slice: enough to hide the cost of a step, few enough to stay in the cache.
const SLICE_RECORDS: u64 = 32_768;
const SLICE_RECORDS_PER_WORKER: u64 = 256;

/// An instant at which the records are cut.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CutPoint {
    /// Records up to and including this time from the start of the run lie before the cut.
    pub through: u64,
    /// No record after the cut has a lower epoch.
    pub next_epoch: u64,
}

impl CutPoint {
    /// The timestamp at which the records after the cut enter the dataflow.
    pub fn time_after(self) -> Time {
        Pair(self.next_epoch, Duration::from_nanos(self.through) + Duration::from_nanos(1))
    }
}

/// About how many records lie between two cuts, in a run of so many `workers`.
pub fn slice_records(workers: usize) -> u64 {
    SLICE_RECORDS.max(SLICE_RECORDS_PER_WORKER * workers as u64)
}

/// The cuts within `extents`, in order. Records may follow the last one.
pub fn within(extents: impl Iterator<Item = Extent>, workers: usize) -> Vec<CutPoint> {
    // A block's records are taken to be evenly spread, so a few points stand for them.
    let (target, mut points) = (slice_records(workers), Vec::new());
    for Extent { times: (first, last), epochs, records } in extents {
        let parts = (u64::from(records) * workers as u64).div_ceil(target);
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

    let (mut cuts, mut records) = (Vec::new(), 0);
    for (point, next) in points.iter().zip(points.iter().skip(1)) {
        records += u64::from(point.records);
        if records >= target && point.time < next.time {
            cuts.push(CutPoint { through: point.time, next_epoch: next.epoch });
            records = 0;
        }
    }
    cuts
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Point {
    time: u64,
    epoch: u64,
    records: u32,
}
