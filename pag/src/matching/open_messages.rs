//! Carrying unmatched sends and receipts from each slice to the next, until the horizon.
//!
//! With a horizon of 60 s, a send at 5 s that has no receipt is in flight until 65 s. It is then
//! given up, and reported as never received.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use foldhash::HashMap;
use tautline_logformat::{ActivityType, ProblemKind};

use super::messages::{Key, MessageEnd, UNPAIRED};
use crate::Config;
use crate::graph::Message;
use crate::problems::Problems;

/// The messages to one thread's workers that lack one end.
pub(crate) struct OpenMessages {
    config: Rc<Config>,
    sends: Queues,
    receipts: Queues,
    unused_room: UnusedRoom,
    /// The least `receipt - send` on each link, where the configuration asks for it.
    pub least_flights: HashMap<(u32, u32), i64>,
}

impl OpenMessages {
    pub fn new(config: Rc<Config>) -> Self {
        let (sends, receipts) = Default::default();
        Self {
            config,
            sends,
            receipts,
            unused_room: UnusedRoom::default(),
            least_flights: HashMap::default(),
        }
    }

    pub fn len(&self) -> usize {
        self.sends.len + self.receipts.len
    }

    /// Takes one bundle with the pairs found within it, and calls `deliver` for each receipt that
    /// has a send.
    pub fn complete(
        &mut self,
        (sends, receipts, mut pairs): (&[MessageEnd], &[MessageEnd], Vec<u32>),
        problems: &mut Problems,
        mut deliver: impl FnMut(&MessageEnd, Message),
    ) {
        let mut paired = vec![false; sends.len()];
        for (receipt, pair) in
            receipts.iter().zip(&mut pairs).filter(|(_, pair)| **pair != UNPAIRED)
        {
            // Repeats of a key match in order, so an older end of that key goes first.
            if self.sends.has(&receipt.key) || self.receipts.has(&receipt.key) {
                *pair = UNPAIRED;
            } else {
                paired[*pair as usize] = true;
            }
        }
        for (send, _) in sends.iter().zip(paired).filter(|(_, paired)| !paired) {
            match self.receipts.pop(&send.key) {
                Some(received) => self.observe(&send.key, send.time, received, problems),
                None => self.sends.push(send.key, send.time),
            }
        }
        for (receipt, pair) in receipts.iter().zip(pairs) {
            let sent = sends.get(pair as usize).map(|send| send.time);
            let Some(sent) = sent.or_else(|| self.take_send(receipt, problems)) else {
                self.receipts.push(receipt.key, receipt.time);
                continue;
            };
            self.observe(&receipt.key, sent, receipt.time, problems);
            let mut message = message(&receipt.key, sent.min(receipt.time));
            (message.arrival, message.records) = (receipt.time, receipt.records);
            message.skewed = sent > receipt.time;
            deliver(receipt, message);
        }
    }

    /// Gives up on the ends that can no longer match, and returns the sends that still may.
    ///
    /// Nothing matches after `now` if it is `None`. `losses` says what each receiver will miss.
    pub fn expire<'a>(
        &mut self,
        now: Option<u64>,
        losses: impl Fn(u32) -> &'a Losses,
        problems: &mut Problems,
    ) -> Vec<Message> {
        let config = &self.config;
        let expired = |time: u64| now.is_none_or(|now| now - time > config.horizon_ns());
        let mut in_flight = Vec::new();
        self.sends.retain(|key, sent| {
            let losses = losses(key.receiver);
            if key.channel().is_some_and(|channel| losses.has_closed(channel)) {
                return false;
            }
            if expired(sent) || losses.through.is_some_and(|through| sent <= through) {
                if !self.unused_room.give_up(key) && !losses.joined_after(sent) {
                    never_received(key, sent, config, problems);
                }
                return false;
            }
            in_flight.push(message(key, sent));
            true
        });
        self.receipts.retain(|key, time| {
            let earliest_send = time.saturating_sub(config.horizon_ns());
            if expired(time)
                && !self.unused_room.explains(key)
                && !losses(key.receiver).joined_after(earliest_send)
            {
                let describe = || format!("{} arrived that was never sent", key.describe(config));
                problems.add(ProblemKind::UnmatchedReceive, time, describe);
            }
            !expired(time)
        });
        in_flight
    }

    fn take_send(&mut self, receipt: &MessageEnd, problems: &mut Problems) -> Option<u64> {
        loop {
            let sent = self.sends.pop(&receipt.key)?;
            if receipt.time.saturating_sub(sent) <= self.config.horizon_ns() {
                return Some(sent);
            }
            if !self.unused_room.give_up(&receipt.key) {
                never_received(&receipt.key, sent, &self.config, problems);
            }
        }
    }

    #[inline]
    fn observe(&mut self, key: &Key, sent: u64, received: u64, problems: &mut Problems) {
        if self.config.measure_clocks {
            let least = self.least_flights.entry((key.sender, key.receiver)).or_insert(i64::MAX);
            *least = (*least).min(received.wrapping_sub(sent) as i64);
        }
        if sent > received {
            problems.add(ProblemKind::ClockSkew, received, || {
                let early = std::time::Duration::from_nanos(sent - received);
                format!("{} arrived {early:?} before it left", key.describe(&self.config))
            });
        }
    }
}

fn message(key: &Key, sent: u64) -> Message {
    Message::in_flight(key.activity, key.sender, key.receiver, sent)
}

fn never_received(key: &Key, sent: u64, config: &Config, problems: &mut Problems) {
    let describe = || format!("{} was never received", key.describe(config));
    problems.add(ProblemKind::UnmatchedSend, sent, describe);
}

/// For each consumer and producer, how many capacity messages were given up without a receipt.
///
/// Room may lie free for longer than the horizon, or for ever. So neither such a send nor the
/// receipt that follows it too late is a problem.
#[derive(Default)]
struct UnusedRoom(HashMap<(u32, u32), u64>);

impl UnusedRoom {
    /// Notes a send that is given up, and returns whether it was a capacity message.
    fn give_up(&mut self, key: &Key) -> bool {
        let is_room = key.activity == ActivityType::Capacity;
        if is_room {
            *self.0.entry((key.sender, key.receiver)).or_default() += 1;
        }
        is_room
    }

    /// Whether a receipt with no send took room that had been given up.
    fn explains(&mut self, key: &Key) -> bool {
        let count = self.0.get_mut(&(key.sender, key.receiver));
        let count = count.filter(|count| **count > 0 && key.activity == ActivityType::Capacity);
        count.map(|count| *count -= 1).is_some()
    }
}

/// Which messages to one worker are known never to match.
#[derive(Default)]
pub(crate) struct Losses {
    /// Messages sent up to this time are lost, because the worker's records are missing or ended.
    pub through: Option<u64>,
    /// The first and the last channel of each range that the worker has closed. A message that is
    /// never received on such a channel is no problem.
    closed: BTreeMap<u64, u64>,
    /// Whether the run was joined midway: the worker resumed before it had any record.
    joined: bool,
    pub first_record: Option<u64>,
}

impl Losses {
    /// `next_record` is the time of the first record in the same batch.
    pub fn resume(&mut self, time: u64, next_record: Option<u64>) {
        self.through = time.checked_sub(1);
        self.joined |= self.first_record.is_none() && next_record.is_none_or(|next| time <= next);
    }

    /// Whether a message sent at `time` is expected to lack an end, since nobody recorded yet.
    fn joined_after(&self, time: u64) -> bool {
        self.joined && self.first_record.is_none_or(|first| time <= first)
    }

    pub fn close(&mut self, mut first: u64, mut last: u64) {
        while let Some((&from, &to)) = self.closed.range(..=last.saturating_add(1)).next_back()
            && to.saturating_add(1) >= first
        {
            self.closed.remove(&from);
            (first, last) = (first.min(from), last.max(to));
        }
        self.closed.insert(first, last);
    }

    fn has_closed(&self, channel: u64) -> bool {
        self.closed.range(..=channel).next_back().is_some_and(|(_, &last)| channel <= last)
    }
}

/// For each key, times in order. Few keys repeat, so the first time needs no allocation.
#[derive(Default)]
struct Queues {
    times: HashMap<Key, (u64, VecDeque<u64>)>,
    len: usize,
}

impl Queues {
    #[inline]
    fn has(&self, key: &Key) -> bool {
        self.times.contains_key(key)
    }

    fn push(&mut self, key: Key, time: u64) {
        self.len += 1;
        let queue = self.times.entry(key).and_modify(|(_, rest)| rest.push_back(time));
        queue.or_insert((time, VecDeque::new()));
    }

    fn pop(&mut self, key: &Key) -> Option<u64> {
        let (first, mut rest) = self.times.remove(key)?;
        self.len -= 1;
        if let Some(second) = rest.pop_front() {
            self.times.insert(*key, (second, rest));
        }
        Some(first)
    }

    fn retain(&mut self, mut keep: impl FnMut(&Key, u64) -> bool) {
        self.len = 0;
        self.times.retain(|key, (first, rest)| {
            let keep_first = keep(key, *first);
            rest.retain(|&time| keep(key, time));
            self.len += usize::from(keep_first) + rest.len();
            keep_first || rest.pop_front().map(|second| *first = second).is_some()
        });
        // Walking a table costs its capacity, which a past backlog may have left large.
        self.times.shrink_to(4 * self.times.len().max(64));
    }
}
