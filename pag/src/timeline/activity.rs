//! An open activity, and what it has counted since its last edge.

use tautline_logformat::{ActivityType, Event, EventType};

use crate::graph::{Node, flag};
use crate::matching::activities::Mark;

pub(super) struct Activity {
    operator: u64,
    began: u64,
    /// The time that its activation has owned so far.
    own_ns: u64,
    /// Data records that its messages have brought since it started.
    received: u64,
    records_in: u64,
    records_out: u64,
    activity: ActivityType,
    flags: u8,
}

impl Activity {
    /// What a worker does while no activity is open.
    pub fn gap(activity: ActivityType) -> Self {
        Self {
            operator: 0,
            began: 0,
            own_ns: 0,
            received: 0,
            records_in: 0,
            records_out: 0,
            activity,
            flags: flag::IDLE,
        }
    }

    #[inline]
    pub fn new(start: &Event, mark: Mark, outer: &Self) -> Self {
        let operator = start.operator_id();
        let (activity, idle) =
            match if let Mark::Resolved(to) = mark { to } else { start.activity_type } {
                ActivityType::Spinning if operator.is_none() => (ActivityType::Waiting, flag::IDLE),
                idle @ (ActivityType::Spinning | ActivityType::Waiting) => (idle, flag::IDLE),
                work => (work, 0),
            };
        // An operator's serialization is part of its activation, not another one.
        let (began, own_ns, flags) = match operator {
            Some(_) if outer.operator() == operator => {
                (outer.began, outer.own_ns, flag::HAS_OPERATOR)
            }
            Some(_) => (start.timestamp, 0, flag::HAS_OPERATOR | flag::BEGINS),
            None => (start.timestamp, 0, flag::BEGINS),
        };
        let operator = operator.unwrap_or(0);
        Self { operator, began, own_ns, flags: flags | idle, ..Self::gap(activity) }
    }

    #[inline]
    pub fn add_time(&mut self, ns: u64) {
        self.own_ns += ns;
    }

    /// Takes over the time of `inner`, which has ended, if that was part of the same activation.
    #[inline]
    pub fn resume_after(&mut self, inner: &Self) {
        if inner.began == self.began
            && inner.operator().is_some_and(|id| self.operator() == Some(id))
        {
            self.own_ns = inner.own_ns;
        }
    }

    #[inline]
    fn operator(&self) -> Option<u64> {
        (self.flags & flag::HAS_OPERATOR != 0).then_some(self.operator)
    }

    #[inline]
    pub fn is_idle(&self) -> bool {
        self.flags & flag::IDLE != 0
    }

    /// Counts the records of a message that was logged while it was innermost.
    #[inline]
    pub fn count(&mut self, message: &Event) {
        let is_data = message.activity_type == ActivityType::DataMessage;
        let length = if is_data { message.length().unwrap_or(0) } else { 0 };
        let (sent, received) =
            if message.event_type == EventType::Sent { (length, 0) } else { (0, length) };
        self.records_out = self.records_out.saturating_add(sent);
        self.records_in = self.records_in.saturating_add(received);
        self.received = self.received.saturating_add(received);
    }

    /// Counts what its End says that it handled, beyond what its messages brought.
    #[inline]
    pub fn count_length(&mut self, end: &Event) {
        let more = end.length().unwrap_or(0).saturating_sub(self.received);
        self.records_in = self.records_in.saturating_add(more);
    }

    #[inline]
    pub fn has_counts(&self) -> bool {
        self.records_in | self.records_out | u64::from(self.flags & flag::BEGINS) != 0
    }

    #[inline]
    pub fn clear_counts(&mut self) {
        (self.records_in, self.records_out, self.flags) = (0, 0, self.flags & !flag::BEGINS);
    }

    /// An activity that ends with no time of its own has no edge to carry its counts. This adds
    /// them to `node`, the edge that ended at that instant, if it is the same operator's.
    #[cold]
    pub fn hand_counts_to(&self, node: &mut Node) {
        if node.operator() == self.operator() {
            let own = self.edge(node.time);
            node.records_in = node.records_in.saturating_add(own.records_in);
            node.records_out = node.records_out.saturating_add(own.records_out);
            node.flags |= own.flags & flag::BEGINS;
        }
    }

    /// Its edge that ends at `time`.
    #[inline]
    pub fn edge(&self, time: u64) -> Node {
        let narrow = |records: u64| records.min(u32::MAX.into()) as u32;
        Node {
            time,
            began: self.began,
            own_ns: self.own_ns,
            operator_id: self.operator,
            records_in: narrow(self.records_in),
            records_out: narrow(self.records_out),
            label: 0,
            activity: self.activity,
            flags: self.flags,
        }
    }
}
