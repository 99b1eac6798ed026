//! Pairing the sends and receipts within one slice.
//!
//! The links from one analysis thread's workers to another's form a bundle. A bundle's sends are
//! one row and its receipts another, so the number of rows does not grow with the workers.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use serde::{Deserialize, Serialize};
use tautline_logformat::{ActivityType, Event, EventType, ProblemKind};

use crate::problems::{Problems, optional};
use crate::{Batch, Config, Placement};

/// What a send and its receipt have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Key {
    channel: u64,
    correlator: u64,
    pub sender: u32,
    pub receiver: u32,
    pub activity: ActivityType,
    has_channel: bool,
    has_correlator: bool,
}

impl Key {
    #[inline]
    fn new(event: &Event, sender: u32, receiver: u32) -> Self {
        Self {
            channel: event.channel_id().unwrap_or(0),
            correlator: event.correlator_id().unwrap_or(0),
            sender,
            receiver,
            activity: event.activity_type,
            has_channel: event.channel_id().is_some(),
            has_correlator: event.correlator_id().is_some(),
        }
    }

    pub fn channel(&self) -> Option<u64> {
        self.has_channel.then_some(self.channel)
    }

    pub fn describe(&self, config: &Config) -> String {
        format!(
            "a {} from worker {} to worker {}{}{}",
            self.activity,
            config.worker(self.sender),
            config.worker(self.receiver),
            optional("on channel", self.channel()),
            optional("with correlator", self.has_correlator.then_some(self.correlator)),
        )
    }
}

impl Hash for Key {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let link = u64::from(self.sender) << 16 | u64::from(self.receiver);
        state.write_u64(self.correlator);
        state.write_u64(self.channel.rotate_left(32) ^ link);
    }
}

/// A send or a receipt.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct MessageEnd {
    pub key: Key,
    pub time: u64,
    /// For a receipt, its position among its batch's receipts from other workers.
    pub ordinal: u32,
    pub records: u32,
}

/// The messages in one thread's slice.
pub(crate) struct Split {
    /// By the thread of the receiver. A broadcast is one send to each other worker.
    pub sends: Vec<Vec<MessageEnd>>,
    /// By the thread of the sender.
    pub receipts: Vec<Vec<MessageEnd>>,
    pub problems: Problems,
}

impl Split {
    pub fn new(threads: usize) -> Self {
        let empty = vec![Vec::new(); threads];
        Self { sends: empty.clone(), receipts: empty, problems: Problems::default() }
    }

    /// Adds the messages of `batch`, and returns how many receipts from other workers it has.
    pub fn add(&mut self, batch: &Batch, lane: u32, config: &Config, placement: &Placement) -> u32 {
        let mut ordinal = 0;
        for event in batch.events.iter().filter(|event| crosses(event, batch.worker)) {
            let records = event.length().unwrap_or(0).min(u32::MAX.into()) as u32;
            let end = |sender, receiver| MessageEnd {
                key: Key::new(event, sender, receiver),
                time: event.timestamp,
                ordinal,
                records,
            };
            let sent = event.event_type == EventType::Sent;
            match event.remote_worker().map(|remote| config.lane(remote)) {
                Some(Some(to)) if sent => self.sends[placement.thread(to)].push(end(lane, to)),
                Some(Some(from)) => self.receipts[placement.thread(from)].push(end(from, lane)),
                None if sent => {
                    for to in (0..config.workers().len() as u32).filter(|&to| to != lane) {
                        self.sends[placement.thread(to)].push(end(lane, to));
                    }
                }
                _ => self.stray(event, batch.worker),
            }
            ordinal += u32::from(!sent);
        }
        ordinal
    }

    fn stray(&mut self, event: &Event, worker: u64) {
        let (kind, verb, direction) = match event.event_type {
            EventType::Sent => (ProblemKind::UnmatchedSend, "sent", "to"),
            _ => (ProblemKind::UnmatchedReceive, "received", "from"),
        };
        self.problems.add(kind, event.timestamp, || {
            let other = match event.remote_worker() {
                Some(remote) => format!("{direction} worker {remote}, which has no records"),
                None => "with no remote_worker".into(),
            };
            format!("worker {worker} {verb} a {} {other}", event.activity_type)
        });
    }
}

/// Whether `event` is a message between `worker` and someone else.
#[inline]
pub(crate) fn crosses(event: &Event, worker: u64) -> bool {
    matches!(event.event_type, EventType::Sent | EventType::Received)
        && event.remote_worker() != Some(worker)
}

pub(crate) const UNPAIRED: u32 = u32::MAX;

/// For each receipt, the position of its send, or [`UNPAIRED`]. Repeats of a key pair in order.
pub(crate) fn merge(sends: &[MessageEnd], receipts: &[MessageEnd], horizon: u64) -> Vec<u32> {
    let hash = |key: &Key| FixedState::default().hash_one(key);
    // For each key: any send that has it, and its earliest send that is still free.
    let mut heads = HashTable::<(u32, u32)>::with_capacity(sends.len());
    let mut next = vec![UNPAIRED; sends.len()];
    let key_of = |&(send, _): &(u32, u32)| &sends[send as usize].key;
    for (index, send) in sends.iter().enumerate().rev() {
        match heads.entry(
            hash(&send.key),
            |head| *key_of(head) == send.key,
            |head| hash(key_of(head)),
        ) {
            Entry::Occupied(mut head) => {
                next[index] = std::mem::replace(&mut head.get_mut().1, index as u32);
            }
            Entry::Vacant(slot) => drop(slot.insert((index as u32, index as u32))),
        }
    }
    let pair = |receipt: &MessageEnd| {
        let found = heads.find_mut(hash(&receipt.key), |head| *key_of(head) == receipt.key);
        let Some((_, free)) = found else { return UNPAIRED };
        while *free != UNPAIRED {
            let send = std::mem::replace(free, next[*free as usize]);
            if receipt.time.saturating_sub(sends[send as usize].time) <= horizon {
                return send;
            }
        }
        UNPAIRED
    };
    receipts.iter().map(pair).collect()
}
