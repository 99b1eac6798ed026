//! The one form in which every engine describes its run.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// What a worker did, or what kind of message it exchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "abomonation", derive(abomonation_derive::Abomonation))]
#[non_exhaustive]
pub enum ActivityType {
    /// An activation that the analysis resolves to `Processing` or `Spinning`.
    Scheduling = 0,
    /// An activation that found nothing to do. With no operator it reads as `Waiting`.
    Spinning = 1,
    /// Useful work.
    Processing = 2,
    /// Turning data into bytes.
    Serialization = 3,
    /// Turning bytes into data.
    Deserialization = 4,
    /// A message that coordinates, such as a progress update.
    ControlMessage = 5,
    /// A message that carries data.
    DataMessage = 6,
    /// The worker had nothing at all to do.
    Waiting = 8,
    /// Time that nothing else accounts for.
    Busy = 9,
    /// A message from a consumer to a producer, which says that a bounded buffer has room again.
    Capacity = 10,
}

impl ActivityType {
    /// Every activity type, in the order of their codes.
    pub const ALL: &[Self] = &[
        Self::Scheduling,
        Self::Spinning,
        Self::Processing,
        Self::Serialization,
        Self::Deserialization,
        Self::ControlMessage,
        Self::DataMessage,
        Self::Waiting,
        Self::Busy,
        Self::Capacity,
    ];

    /// The activity type with this numeric code.
    pub fn from_code(code: u8) -> Option<Self> {
        Self::ALL.iter().copied().find(|activity| *activity as u8 == code)
    }
}

impl fmt::Display for ActivityType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// Which end of an activity or a message a record marks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "abomonation", derive(abomonation_derive::Abomonation))]
pub enum EventType {
    /// An activity began.
    Start = 1,
    /// The latest open activity with the same type and operator ended.
    End = 2,
    /// A message left. With no remote worker it is a broadcast.
    Sent = 3,
    /// A message was taken in.
    Received = 4,
}

impl EventType {
    /// Every event type, in the order of their codes.
    pub const ALL: &[Self] = &[Self::Start, Self::End, Self::Sent, Self::Received];

    /// The event type with this numeric code.
    pub fn from_code(code: u8) -> Option<Self> {
        Self::ALL.iter().copied().find(|event| *event as u8 == code)
    }
}

impl fmt::Display for EventType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// One thing that happened on one worker.
///
/// Records are ordered by `(timestamp, seq_no)` and then by every other field, so the order agrees
/// with equality and differential's `consolidate` never merges two distinct records.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "abomonation", derive(abomonation_derive::Abomonation))]
pub struct LogRecord {
    /// Time since 1970. It is serialized as whole nanoseconds.
    #[serde(with = "nanoseconds")]
    pub timestamp: Duration,
    /// The order of logging on its worker.
    #[serde(default)]
    pub seq_no: u64,
    /// The computation's epoch.
    #[serde(default)]
    pub epoch: u64,
    /// The timeline that the record lies on.
    pub local_worker: u64,
    /// What the worker did, or the kind of message.
    pub activity_type: ActivityType,
    /// Which end of it this is.
    pub event_type: EventType,
    /// The other end of a message.
    pub remote_worker: Option<u64>,
    /// The operator that ran.
    pub operator_id: Option<u64>,
    /// The channel of a message.
    pub channel_id: Option<u64>,
    /// What ties a send to its receipt.
    pub correlator_id: Option<u64>,
    /// Data records handled or carried.
    pub length: Option<usize>,
}

impl LogRecord {
    /// A record in epoch 0 with no optional field set.
    pub fn new(
        timestamp: Duration,
        local_worker: u64,
        activity_type: ActivityType,
        event_type: EventType,
    ) -> Self {
        Self {
            timestamp,
            seq_no: 0,
            epoch: 0,
            local_worker,
            activity_type,
            event_type,
            remote_worker: None,
            operator_id: None,
            channel_id: None,
            correlator_id: None,
            length: None,
        }
    }
}

mod nanoseconds {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serializer, ser::Error};

    pub fn serialize<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
        let nanos = u64::try_from(time.as_nanos())
            .map_err(|_| S::Error::custom("the timestamp is past 2^64 - 1 nanoseconds"))?;
        serializer.serialize_u64(nanos)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
        u64::deserialize(deserializer).map(Duration::from_nanos)
    }
}
