//! The two things that the graph is made of.

use serde::{Deserialize, Serialize};
use tautline_logformat::ActivityType;

/// What is known of the edge that ends at a [`Node`].
pub(crate) mod flag {
    /// A gap, `Spinning` or `Waiting`.
    pub const IDLE: u8 = 1;
    /// The last edge of its idle run.
    pub const ENDS_RUN: u8 = 2;
    /// A whole idle run that no path uses.
    pub const BLOCKED: u8 = 4;
    /// A blocked run that a waker ended.
    pub const WOKEN: u8 = 8;
    /// Work that goes on in the next edge. It was cut only to be handed on.
    pub const PARTIAL: u8 = 16;
    /// The edge that counts its activation.
    pub const BEGINS: u8 = 32;
    pub const HAS_OPERATOR: u8 = 64;
    /// A lane's first node, which no edge of this section ends at.
    pub const FIRST: u8 = 128;
}

/// A worker at one time, and the local edge that ends there.
///
/// Records that change nothing, such as messages to oneself, get no node of their own.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Node {
    pub time: u64,
    /// When the edge's activation started.
    pub began: u64,
    /// Zero unless it has [`flag::HAS_OPERATOR`].
    pub operator_id: u64,
    pub records_in: u32,
    pub records_out: u32,
    /// Its charge's position in the graph's list.
    pub label: u32,
    pub activity: ActivityType,
    pub flags: u8,
}

impl Node {
    #[inline]
    pub fn new(activity: ActivityType, operator: Option<u64>, flags: u8, time: u64) -> Self {
        Self {
            time,
            began: time,
            operator_id: operator.unwrap_or(0),
            records_in: 0,
            records_out: 0,
            label: 0,
            activity,
            flags: if operator.is_some() { flags | flag::HAS_OPERATOR } else { flags },
        }
    }

    pub fn blocked(time: u64, flags: u8) -> Self {
        Self::new(
            ActivityType::Waiting,
            None,
            flags | flag::IDLE | flag::ENDS_RUN | flag::BLOCKED,
            time,
        )
    }

    #[inline]
    pub fn is(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    #[inline]
    pub fn is_work(&self) -> bool {
        !self.is(flag::IDLE | flag::FIRST)
    }

    #[inline]
    pub fn is_inside_idle_run(&self) -> bool {
        self.flags & (flag::IDLE | flag::ENDS_RUN) == flag::IDLE
    }

    #[inline]
    pub fn operator(&self) -> Option<u64> {
        self.is(flag::HAS_OPERATOR).then_some(self.operator_id)
    }

    #[inline]
    pub fn add_records(&mut self, records_in: u64, records_out: u64) {
        let add = |sum: u32, more: u64| sum.saturating_add(u32::try_from(more).unwrap_or(u32::MAX));
        self.records_in = add(self.records_in, records_in);
        self.records_out = add(self.records_out, records_out);
    }

    #[inline]
    pub fn without_counts(&self) -> Self {
        Self { records_in: 0, records_out: 0, flags: self.flags & !flag::BEGINS, ..*self }
    }

    /// Moves the counts of records and activations from `other` to this edge.
    #[inline]
    pub fn take_counts(&mut self, other: &mut Self) {
        self.add_records(other.records_in.into(), other.records_out.into());
        self.flags |= other.flags & flag::BEGINS;
        *other = other.without_counts();
    }

    /// The part of a work edge up to `time`. Its counts stay with the last part.
    pub fn first_part(&self, time: u64) -> Self {
        let part = self.without_counts();
        Self { time, flags: part.flags | flag::PARTIAL, ..part }
    }
}

/// In [`Message::from`]: it was sent before the section.
pub(crate) const EARLIER: u32 = u32::MAX;
/// In [`Message::to`]: it arrives after the section.
pub(crate) const LATER: u32 = u32::MAX;

/// A message edge.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Message {
    pub sent: u64,
    /// `u64::MAX` while it is not known.
    pub arrival: u64,
    /// The lanes at its ends.
    pub sender: u32,
    pub receiver: u32,
    /// The nodes at its ends, once it is in a graph.
    pub from: u32,
    pub to: u32,
    pub label: u32,
    pub records: u32,
    pub activity: ActivityType,
    /// Whether it is the waker of a blocked run.
    pub wakes: bool,
    /// Whether it was logged as sent after it arrived. `sent` is then the time of the receipt.
    pub skewed: bool,
}

impl Message {
    /// Its receiver, sender and activity type as one number.
    #[inline]
    pub fn link(&self) -> u64 {
        u64::from(self.receiver) << 36 | u64::from(self.sender) << 8 | self.activity as u64
    }

    #[inline]
    pub fn in_flight(activity: ActivityType, sender: u32, receiver: u32, sent: u64) -> Self {
        Self {
            sent,
            arrival: u64::MAX,
            sender,
            receiver,
            from: EARLIER,
            to: LATER,
            label: 0,
            records: 0,
            activity,
            wakes: false,
            skewed: false,
        }
    }
}
