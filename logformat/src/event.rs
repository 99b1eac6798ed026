//! A record in the flat form that moves in bulk.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{ActivityType, EventType, LogRecord};

/// A [`LogRecord`] without its worker, at little more than half the size.
///
/// ```
/// use tautline_logformat::{ActivityType, Event, EventType};
///
/// let sent = Event::new(1_000, ActivityType::DataMessage, EventType::Sent)
///     .with_remote_worker(3)
///     .with_length(512);
/// assert_eq!(sent.to_record(0).remote_worker, Some(3));
/// assert_eq!(sent.channel_id(), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// Nanoseconds since 1970.
    pub timestamp: u64,
    /// The order of logging on its worker.
    pub seq_no: u64,
    /// The computation's epoch.
    pub epoch: u64,
    /// What the worker did, or the kind of message.
    pub activity_type: ActivityType,
    /// Which end of it this is.
    pub event_type: EventType,
    /// One bit for each entry of `optional` that is set. The others are zero.
    pub(crate) present: u8,
    pub(crate) optional: [u64; OPTIONAL_FIELDS],
}

pub(crate) const OPTIONAL_FIELDS: usize = 5;
pub(crate) const REMOTE_WORKER: usize = 0;
pub(crate) const OPERATOR_ID: usize = 1;
pub(crate) const CHANNEL_ID: usize = 2;
pub(crate) const CORRELATOR_ID: usize = 3;
pub(crate) const LENGTH: usize = 4;

macro_rules! optional_field {
    ($get:ident, $with:ident, $index:expr) => {
        #[doc = concat!("See [`LogRecord::", stringify!($get), "`].")]
        #[inline]
        pub fn $get(&self) -> Option<u64> {
            (self.present & 1 << $index != 0).then_some(self.optional[$index])
        }

        #[doc = concat!("Sets or clears [`Self::", stringify!($get), "`].")]
        #[inline]
        #[must_use]
        pub fn $with(mut self, value: impl Into<Option<u64>>) -> Self {
            let value = value.into();
            self.present = self.present & !(1 << $index) | u8::from(value.is_some()) << $index;
            self.optional[$index] = value.unwrap_or(0);
            self
        }
    };
}

impl Event {
    /// An event in epoch 0 with no optional field set.
    #[inline]
    pub fn new(timestamp: u64, activity_type: ActivityType, event_type: EventType) -> Self {
        let optional = [0; OPTIONAL_FIELDS];
        Self { timestamp, seq_no: 0, epoch: 0, activity_type, event_type, present: 0, optional }
    }

    /// Sets the epoch.
    #[inline]
    #[must_use]
    pub fn with_epoch(self, epoch: u64) -> Self {
        Self { epoch, ..self }
    }

    optional_field!(remote_worker, with_remote_worker, REMOTE_WORKER);
    optional_field!(operator_id, with_operator_id, OPERATOR_ID);
    optional_field!(channel_id, with_channel_id, CHANNEL_ID);
    optional_field!(correlator_id, with_correlator_id, CORRELATOR_ID);
    optional_field!(length, with_length, LENGTH);

    /// The flat form of `record`, or `None` if its timestamp is past 2^64 - 1 nanoseconds.
    pub fn from_record(record: &LogRecord) -> Option<Self> {
        let timestamp = u64::try_from(record.timestamp.as_nanos()).ok()?;
        let event = Self::new(timestamp, record.activity_type, record.event_type)
            .with_epoch(record.epoch)
            .with_remote_worker(record.remote_worker)
            .with_operator_id(record.operator_id)
            .with_channel_id(record.channel_id)
            .with_correlator_id(record.correlator_id)
            .with_length(record.length.map(|length| length as u64));
        Some(Self { seq_no: record.seq_no, ..event })
    }

    /// The full record, on the timeline of `local_worker`.
    pub fn to_record(&self, local_worker: u64) -> LogRecord {
        LogRecord {
            timestamp: Duration::from_nanos(self.timestamp),
            seq_no: self.seq_no,
            epoch: self.epoch,
            local_worker,
            activity_type: self.activity_type,
            event_type: self.event_type,
            remote_worker: self.remote_worker(),
            operator_id: self.operator_id(),
            channel_id: self.channel_id(),
            correlator_id: self.correlator_id(),
            length: self.length().map(|length| usize::try_from(length).unwrap_or(usize::MAX)),
        }
    }
}
