//! Bringing several machines' clocks in line, before the first cut.
//!
//! A stored trace is corrected from all its messages. Here those of the first second must do.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use tautline_logformat::{Event, EventType};

use super::{Lane, Presence, State};
use crate::stored;

const WARM_UP: u64 = 1_000_000_000;

impl State {
    /// Whether the clocks can be compared, or need not be.
    pub(super) fn is_warm(&self) -> bool {
        let is_warm = |lane: &Lane| {
            !matches!(lane.presence, Presence::Connected(_))
                || self.is_full(lane)
                || lane
                    .records()
                    .next()
                    .is_none_or(|first| lane.reached - first.timestamp >= WARM_UP)
        };
        !self.has_several_clocks() || self.lanes.iter().all(is_warm)
    }

    /// Shifts each lane so that no message so far arrived before it left. It does so only once.
    pub(super) fn align(&mut self) {
        if self.shifts.is_some() || !self.has_several_clocks() {
            self.shifts.get_or_insert_default();
            return;
        }
        let workers = 0..self.lanes.len() as u64;
        let (shifts, problem) = stored::shifts(workers, &self.catalog, &least_flights(&self.lanes));
        for shift in &shifts {
            shift
                .workers
                .iter()
                .for_each(|&worker| self.lanes[worker as usize].shift(shift.offset_ns));
        }
        let first =
            self.lanes.iter().filter_map(|lane| Some(lane.records().next()?.timestamp)).min();
        self.span = first.zip(self.lanes.iter().map(|lane| lane.reached).max()).or(self.span);
        self.losses.extend(problem.map(|problem| (problem.kind, problem)));
        self.shifts = Some(shifts);
    }

    fn has_several_clocks(&self) -> bool {
        let clocks = self.catalog.workers.values().filter_map(|worker| worker.clock.as_ref());
        clocks.collect::<BTreeSet<_>>().len() > 1
    }
}

/// For each link, its sender, its receiver and its least receipt time minus send time.
fn least_flights(lanes: &[Lane]) -> Vec<(u64, u64, i64)> {
    let ends = |wanted| {
        let all =
            (0..).zip(lanes).flat_map(|(worker, lane)| lane.records().map(move |it| (worker, it)));
        all.filter(move |(_, event)| event.event_type == wanted && event.correlator_id().is_some())
    };
    let key = |from: u64, to: Option<u64>, event: &Event| {
        (from, to, event.activity_type, event.channel_id(), event.correlator_id())
    };
    let mut sends = HashMap::default();
    for (from, send) in ends(EventType::Sent) {
        sends.entry(key(from, send.remote_worker(), send)).or_insert(send.timestamp);
    }
    let mut least = BTreeMap::new();
    for (to, receipt) in ends(EventType::Received) {
        let Some(from) = receipt.remote_worker() else { continue };
        let sent = [Some(to), None].into_iter().find_map(|to| sends.get(&key(from, to, receipt)));
        if let Some(&sent) = sent {
            let flight = least.entry((from, to)).or_insert(i64::MAX);
            *flight = (receipt.timestamp.wrapping_sub(sent) as i64).min(*flight);
        }
    }
    least.into_iter().map(|((from, to), flight)| (from, to, flight)).collect()
}
