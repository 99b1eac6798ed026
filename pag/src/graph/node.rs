//! The two things that the graph is made of: nodes and messages.
//!
//! Work from 3 to 7 ms is stored as one node with the time 7 ms. Its start is the time of the node
//! before it on the same lane.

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
    /// Work that goes on in the next edge, because a slice or a window ended here.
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
    /// The time that the activation has owned up to here, without the activities nested in it.
    pub own_ns: u64,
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
    /// A node whose edge, if it has one, is waiting.
    #[inline]
    pub fn plain(time: u64, flags: u8) -> Self {
        let activity = ActivityType::Waiting;
        Self {
            time,
            began: time,
            own_ns: 0,
            operator_id: 0,
            records_in: 0,
            records_out: 0,
            label: 0,
            activity,
            flags,
        }
    }

    #[inline]
    pub fn blocked(time: u64, flags: u8) -> Self {
        Self::plain(time, flags | flag::IDLE | flag::ENDS_RUN | flag::BLOCKED)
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

    /// The part of a work edge up to `time`. Its counts stay with the last part.
    pub fn first_part(&self, time: u64) -> Self {
        let flags = self.flags & !flag::BEGINS | flag::PARTIAL;
        let own_ns = self.own_ns.saturating_sub(self.time - time);
        Self { time, own_ns, flags, records_in: 0, records_out: 0, ..*self }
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

    /// The receiver of the messages with this [`Self::link`].
    pub fn receiver_of(link: u64) -> u32 {
        (link >> 36) as u32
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
