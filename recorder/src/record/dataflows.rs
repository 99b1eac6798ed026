//! A worker's live dataflows, and the epoch that their frontiers add up to.
//!
//! The epoch is the least frontier among the dataflows that are at work on one. When all are
//! waiting for input, it is the furthest that any has come. So one that never advances holds
//! nothing back.

use std::collections::{BTreeMap, BTreeSet};

use tautline_logformat::sample::Frontier;

use super::dataflow::Dataflow;
use crate::event::{Kind, LogEvent, Port};
use crate::shape::Shape;

/// How long an epoch may stay open before the recording says who holds it, and again each time.
const STALL_NS: u64 = 1_000_000_000;

/// This worker's inputs have moved past `epoch`.
pub struct InputEnded {
    pub epoch: u64,
    /// When timely announced it, which is at the end of the step.
    pub seen_at: u64,
    /// When the last source operator among them ran. `None` if the program's own code moved all.
    pub by_source_at: Option<u64>,
}

struct Tracked {
    dataflow: Dataflow,
    /// The frontier under which it is listed as busy.
    busy_at: Option<u64>,
    input_frontier: Option<u64>,
}

pub struct Dataflows {
    live: BTreeMap<u64, Tracked>,
    /// The frontier and id of each busy dataflow.
    busy: BTreeSet<(u64, u64)>,
    furthest: u64,
    input_channels: BTreeSet<u64>,
    changed: Vec<u64>,
    unsettled: bool,
    /// When an input last moved, and which source operators did then.
    input_moved: (u64, Vec<u64>),
    /// The first epoch whose input has not been said to end.
    input_open: u64,
    manual: bool,
    epoch: u64,
    /// When the epoch began, or its holders were last named.
    since: u64,
    settled_epoch: u64,
}

impl Dataflows {
    pub fn new(manual: bool, now: u64) -> Self {
        Self {
            live: BTreeMap::new(),
            busy: BTreeSet::new(),
            furthest: 0,
            input_channels: BTreeSet::new(),
            changed: Vec::new(),
            unsettled: false,
            input_moved: (now, Vec::new()),
            input_open: 0,
            manual,
            epoch: 0,
            since: now,
            settled_epoch: 0,
        }
    }

    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    pub fn shapes(&self) -> impl Iterator<Item = &Shape> {
        self.live.values().map(|tracked| &tracked.dataflow.shape)
    }

    /// Whether `operator` is part of a live dataflow.
    pub fn holds(&self, operator: u64) -> bool {
        let before = self.live.range(..=operator).next_back();
        before.is_some_and(|(_, tracked)| operator <= tracked.dataflow.shape.last_id)
    }

    /// Whether the channel's records count as the program's input.
    #[inline]
    pub fn carries_input(&self, channel: u64) -> bool {
        self.input_channels.contains(&channel)
    }

    pub fn is_handle(&self, scope: u64, node: u32) -> bool {
        self.live.get(&scope).is_some_and(|tracked| tracked.dataflow.shape.is_handle(node))
    }

    pub fn insert(&mut self, shape: Shape) {
        let id = shape.id;
        self.input_channels.extend(&shape.input_channels);
        let dataflow = Dataflow::new(shape);
        self.live.insert(id, Tracked { dataflow, busy_at: None, input_frontier: None });
    }

    /// Forgets the dataflow with this id, if it is a dataflow's.
    pub fn remove(&mut self, id: u64) -> Option<Shape> {
        let tracked = self.live.remove(&id)?;
        for channel in &tracked.dataflow.shape.input_channels {
            self.input_channels.remove(channel);
        }
        if let Some(frontier) = tracked.busy_at {
            self.unsettled |= self.busy.remove(&(frontier, id));
        }
        Some(tracked.dataflow.shape)
    }

    pub fn mark(&mut self, epoch: u64) {
        (self.manual, self.unsettled) = (true, true);
        self.epoch = self.epoch.max(epoch);
    }

    #[inline]
    pub fn pointstamp(&mut self, scope: u64, port: Port, epoch: u64, change: i32) {
        if let Some(tracked) = self.live.get_mut(&scope) {
            tracked.dataflow.pointstamp(port, epoch, change);
            self.touch(scope);
        }
    }

    #[inline]
    pub fn capability(&mut self, scope: u64, node: u32, epoch: u64, change: i32, time: u64) {
        let Some(Tracked { dataflow, .. }) = self.live.get_mut(&scope) else { return };
        dataflow.capability(node, epoch, change);
        if !dataflow.shape.is_input(node) {
            return;
        }
        let (seen_at, sources) = &mut self.input_moved;
        if std::mem::replace(seen_at, time) != time {
            sources.clear();
        }
        if !dataflow.shape.is_handle(node) {
            sources.push(dataflow.shape.nodes[node as usize].id);
        }
        self.touch(scope);
    }

    #[inline]
    fn touch(&mut self, id: u64) {
        if self.changed.last() != Some(&id) {
            self.changed.push(id);
            self.unsettled = true;
        }
    }

    #[inline]
    pub fn is_unsettled(&self) -> bool {
        self.unsettled
    }

    /// Brings the epoch up to date, and says if the input of another one has ended. `log` is the
    /// round so far.
    pub fn settle(&mut self, now: u64, log: &[LogEvent]) -> Option<InputEnded> {
        let input_was_open = self.input_open;
        while let Some(id) = self.changed.pop() {
            self.settle_one(id);
        }
        self.unsettled = false;
        if !self.manual {
            let least = self.busy.first().map_or(self.furthest, |&(frontier, _)| frontier);
            self.epoch = self.epoch.max(least);
        }
        if self.epoch != self.settled_epoch {
            (self.settled_epoch, self.since) = (self.epoch, now);
        }
        (self.input_open > input_was_open && !self.manual).then(|| InputEnded {
            epoch: self.input_open - 1,
            seen_at: self.input_moved.0,
            by_source_at: self.sources_ran(log),
        })
    }

    /// When the last of the sources that moved ran.
    fn sources_ran(&mut self, log: &[LogEvent]) -> Option<u64> {
        let (seen_at, sources) = &mut self.input_moved;
        sources.first()?;
        sources.sort_unstable();
        let ran = |event: &&LogEvent| matches!(event.kind, Kind::Stop(id) if sources.binary_search(&id).is_ok());
        Some(log.iter().rfind(ran).map_or(*seen_at, |event| event.time))
    }

    fn settle_one(&mut self, id: u64) {
        let Some(tracked) = self.live.get_mut(&id) else { return };
        let dataflow = &mut tracked.dataflow;
        dataflow.start();
        let frontier = dataflow.frontier();
        self.furthest = self.furthest.max(frontier.unwrap_or(0));
        let busy_at = frontier.filter(|&frontier| dataflow.is_busy(frontier));
        if busy_at != tracked.busy_at {
            if let Some(earlier) = std::mem::replace(&mut tracked.busy_at, busy_at) {
                self.busy.remove(&(earlier, id));
            }
            self.busy.extend(busy_at.map(|frontier| (frontier, id)));
        }
        let input = dataflow.input_frontier();
        if let Some(earlier) = std::mem::replace(&mut tracked.input_frontier, input) {
            // Closing the inputs ends the epoch that they were in.
            self.input_open = self.input_open.max(input.unwrap_or(earlier.saturating_add(1)));
        }
    }

    /// Who holds the frontier, if the epoch has been open for long.
    pub fn stall(&mut self, now: u64) -> Option<Frontier> {
        if now < self.since + STALL_NS {
            return None;
        }
        self.since = now;
        let frontiers = || self.live.values().filter_map(|tracked| tracked.dataflow.frontier());
        let busy = self.busy.first().map(|&(frontier, _)| frontier);
        let mut report = Frontier::default();
        report.epoch = busy.or_else(|| frontiers().max())?;
        self.live.values().for_each(|tracked| tracked.dataflow.explain(&mut report));
        report.epoch = self.epoch;
        Some(report)
    }
}
