//! What is known of a worker's records without reading them.

use serde::{Deserialize, Serialize};
use tautline_logformat::Event;
use tautline_logformat::recording::{self, Header};

/// What one block of records covers.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Extent {
    /// The timestamps of the first record and the last.
    pub times: (u64, u64),
    /// The least epoch and the greatest.
    pub epochs: (u64, u64),
    pub records: u32,
}

impl Extent {
    /// The extent of `events`, whose times and epochs never decrease.
    pub fn of(events: &[Event]) -> Option<Self> {
        let (first, last) = (events.first()?, events.last()?);
        Some(Self {
            times: (first.timestamp, last.timestamp),
            epochs: (first.epoch, last.epoch),
            records: u32::try_from(events.len()).unwrap_or(u32::MAX),
        })
    }
}

impl From<recording::Extent> for Extent {
    fn from(extent: recording::Extent) -> Self {
        Self {
            times: (extent.first_time, extent.last_time),
            epochs: (extent.min_epoch, extent.max_epoch),
            records: extent.records,
        }
    }
}

/// The extents of one worker's blocks, in order and on its own clock.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkerIndex {
    pub worker: u64,
    /// Whether a recorder inside the program made the records. Its workers start together.
    pub is_recorded: bool,
    pub extents: Vec<Extent>,
}

impl WorkerIndex {
    pub fn new(worker: u64, header: Option<&Header>, extents: Vec<Extent>) -> Self {
        // A stream of text has a header too, live or saved, but that names no clock.
        let is_recorded = header.is_some_and(|header| !header.clock.is_empty());
        Self { worker, is_recorded, extents }
    }

    /// The timestamps of the worker's first record and its last.
    pub fn span(&self) -> Option<(u64, u64)> {
        Some((self.extents.first()?.times.0, self.extents.last()?.times.1))
    }
}
