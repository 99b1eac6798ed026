//! The model, read as plainly as possible: the whole graph in memory, a node for every instant,
//! and no regard for speed. It shares no code with the dataflow.

use std::collections::{BTreeMap, BTreeSet};

use num_bigint::BigUint;
use tautline_logformat::ActivityType::{self, *};
use tautline_logformat::EventType::{End, Received, Sent, Start};
use tautline_logformat::LogRecord;
use tautline_logformat::sample::Stack;
use tautline_pag::{Charge, CodeUsage, Config, Windows};

/// A worker and a time.
type Node = (u64, u64);
type Totals = BTreeMap<Charge, u64>;

#[derive(Clone, Copy, Debug)]
struct Edge {
    from: Node,
    to: Node,
    charge: Charge,
    /// For an idle edge, when its run ends.
    run_end: Option<u64>,
    blocked: bool,
    wakes: bool,
}

impl Edge {
    fn new(from: Node, to: Node, charge: Charge) -> Self {
        Self { from, to, charge, run_end: None, blocked: false, wakes: false }
    }

    fn is_work(&self) -> bool {
        self.charge.worker().is_some() && self.run_end.is_none()
    }
}

pub struct Window {
    pub epoch: Option<u64>,
    pub start: u64,
    pub end: u64,
    closer: Option<u64>,
}

pub struct Reference {
    /// In order, with times from the start of the run.
    records: Vec<(u64, LogRecord)>,
    config: Config,
    edges: Vec<Edge>,
    pub end: u64,
}

impl Reference {
    pub fn new(records: &[LogRecord], config: &Config) -> Self {
        let mut records = records.to_vec();
        records.sort_by_key(|record| (record.timestamp, record.seq_no));
        let first = records[0].timestamp;
        let records: Vec<_> =
            records.into_iter().map(|r| ((r.timestamp - first).as_nanos() as u64, r)).collect();
        let mut reference = Self {
            end: records.last().unwrap().0,
            records,
            config: config.clone(),
            edges: Vec::new(),
        };
        for &worker in config.workers() {
            let (mut locals, mut messages) =
                (reference.local_edges(worker), reference.messages_to(worker));
            reference.explain_waits(worker, &mut locals, &mut messages);
            reference.edges.extend(locals.into_iter().chain(messages));
        }
        reference
    }

    fn of(&self, worker: u64) -> Vec<&(u64, LogRecord)> {
        self.records.iter().filter(|(_, record)| record.local_worker == worker).collect()
    }

    fn local_edges(&self, worker: u64) -> Vec<Edge> {
        let records = self.of(worker);
        let (mut open, mut kinds, mut owner_after) = (Vec::new(), BTreeMap::new(), BTreeMap::new());
        let mut worked = BTreeSet::new();
        for (index, (time, record)) in records.iter().enumerate() {
            match record.event_type {
                Start => open.push(index),
                End => {
                    let same = |&start: &usize| {
                        let start = &records[start].1;
                        (start.activity_type, start.operator_id)
                            == (record.activity_type, record.operator_id)
                    };
                    let start = open.remove(open.iter().rposition(same).unwrap());
                    let long = u128::from(time - records[start].0) > self.config.horizon.as_nanos();
                    let kind = match record.activity_type {
                        Scheduling
                            if record.length > Some(0) || worked.contains(&start) || long =>
                        {
                            Processing
                        }
                        Scheduling => Spinning,
                        kind => kind,
                    };
                    kinds.insert(
                        start,
                        if (kind, record.operator_id) == (Spinning, None) { Waiting } else { kind },
                    );
                }
                _ if record.activity_type == DataMessage => worked.extend(open.last().copied()),
                _ => {}
            }
            owner_after.insert(*time, open.last().copied());
        }
        let times: Vec<_> = owner_after
            .keys()
            .copied()
            .chain([0, self.end])
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();
        let edge = |pair: &[u64]| {
            let (activity, operator, idle) = match owner_after.get(&pair[0]) {
                None => (Waiting, None, true),
                Some(None) => (Busy, None, true),
                Some(Some(start)) => (
                    kinds[start],
                    records[*start].1.operator_id,
                    matches!(kinds[start], Spinning | Waiting),
                ),
            };
            let edge = Edge::new(
                (worker, pair[0]),
                (worker, pair[1]),
                Charge::Local { worker, activity, operator },
            );
            Edge { run_end: idle.then_some(0), ..edge }
        };
        times.windows(2).map(edge).collect()
    }

    /// In the order of their receipts.
    fn messages_to(&self, to: u64) -> Vec<Edge> {
        let key = |record: &LogRecord| -> (ActivityType, _, _) {
            (record.activity_type, record.channel_id, record.correlator_id)
        };
        let is_for_us = |(_, r): &&(u64, LogRecord)| {
            r.event_type == Sent && r.remote_worker.is_none_or(|remote| remote == to)
        };
        let mut sends: Vec<_> = self.records.iter().filter(is_for_us).collect();
        let mut messages = Vec::new();
        for (time, receipt) in
            self.of(to).into_iter().filter(|(_, record)| record.event_type == Received)
        {
            let from = receipt.remote_worker.unwrap();
            if from != to {
                let send = sends
                    .iter()
                    .position(|(_, send)| send.local_worker == from && key(send) == key(receipt));
                let charge = Charge::Message { activity: receipt.activity_type, from, to };
                messages.push(Edge::new(
                    (from, sends.remove(send.unwrap()).0),
                    (to, *time),
                    charge,
                ));
            }
        }
        messages
    }

    fn explain_waits(&self, worker: u64, locals: &mut [Edge], messages: &mut [Edge]) {
        let records = self.of(worker);
        let is_message = |r: &LogRecord| {
            matches!(r.event_type, Sent | Received) && r.remote_worker != Some(worker)
        };
        let junctions: BTreeSet<_> =
            records.iter().filter(|(_, r)| is_message(r)).map(|(time, _)| *time).collect();
        let idle_starts: BTreeSet<_> =
            locals.iter().filter(|edge| !edge.is_work()).map(|edge| edge.from.1).collect();
        let receipts: Vec<_> = messages.iter().map(|message| message.to.1).collect();
        let same_run =
            |a: &Edge, b: &Edge| !a.is_work() && !b.is_work() && !junctions.contains(&a.to.1);
        for run in locals.chunk_by_mut(same_run).filter(|run| !run[0].is_work()) {
            let (a, b) = (run[0].from.1, run[run.len() - 1].to.1);
            let waiting = run.iter().any(|edge| edge.charge.activity() == Waiting);
            let limit =
                idle_starts.range(b..).next().copied().unwrap_or(u64::MAX).min(b + 1_000_000_000);
            let waker = (0..messages.len())
                .filter(|&index| {
                    let sent = messages[index].from.1;
                    let explains = || match messages[index].charge.activity() {
                        Capacity => waiting && sent > a,
                        _ if waiting && !self.has_freed_room(worker, receipts[index]) => true,
                        _ => 2 * (b - a.max(sent)) >= b - sent,
                    };
                    (b..=limit).contains(&receipts[index]) && sent <= b && explains()
                })
                .min_by_key(|&index| {
                    (receipts[index], u64::MAX - messages[index].from.1, messages[index].from.0)
                });
            if let Some(waker) = waker {
                (messages[waker].to.1, messages[waker].wakes) = (b, true);
            }
            for edge in run {
                edge.run_end = Some(b);
                edge.blocked = waker.is_some() || b > records.last().unwrap().0;
            }
        }
    }

    fn has_freed_room(&self, worker: u64, by: u64) -> bool {
        self.records.iter().any(|(time, r)| {
            (r.local_worker, r.activity_type, r.event_type) == (worker, Capacity, Sent)
                && r.remote_worker != Some(worker)
                && *time <= by
        })
    }

    /// The edges in an order in which each follows all that lead to it, unless there is a cycle.
    fn sorted(edges: &[Edge]) -> Option<Vec<Edge>> {
        let mut rest = edges.to_vec();
        rest.sort_by_key(|edge| (edge.to.1, edge.from.1));
        for index in 0..rest.len() {
            let same_end = rest[index..].iter().take_while(|edge| edge.to.1 == rest[index].to.1);
            let free = same_end
                .clone()
                .position(|edge| same_end.clone().all(|other| other.to != edge.from))?;
            rest[index..=index + free].rotate_right(1);
        }
        Some(rest)
    }

    pub fn has_cycle(&self) -> bool {
        // Nothing precedes the run's first instant, so messages within it are no edges.
        let edges: Vec<_> = self.edges.iter().filter(|edge| edge.to.1 > 0).copied().collect();
        Self::sorted(&edges).is_none()
    }

    fn last_record(&self, epoch: u64) -> Node {
        let records = self.records.iter().filter(|(_, record)| record.epoch <= epoch);
        let (time, record) =
            records.max_by_key(|(time, record)| (*time, u64::MAX - record.local_worker)).unwrap();
        (record.local_worker, *time)
    }

    pub fn windows(&self) -> Vec<Window> {
        if let Windows::Fixed(length) = self.config.windows {
            let length = length.as_nanos() as u64;
            let window = |start| Window {
                epoch: None,
                start,
                end: self.end.min(start + length),
                closer: None,
            };
            return (0..self.end).step_by(length as usize).map(window).collect();
        }
        let (mut windows, mut start) = (Vec::new(), 0);
        for epoch in self.records.iter().map(|(_, record)| record.epoch).collect::<BTreeSet<_>>() {
            let (worker, end) = self.last_record(epoch);
            if end > start {
                windows.push(Window { epoch: Some(epoch), start, end, closer: Some(worker) });
                start = end;
            }
        }
        windows
    }

    fn beginning(&self, closer: Option<u64>, time: u64) -> Node {
        if let Some(worker) = closer
            && self
                .edges
                .iter()
                .any(|edge| edge.to == (worker, time) && (edge.wakes || edge.is_work()))
        {
            return (worker, time);
        }
        let work = self.edges.iter().filter(|edge| edge.is_work() && edge.from.1 < time);
        work.map(|edge| (edge.to.0, edge.to.1.min(time)))
            .max_by_key(|node| (node.1, u64::MAX - node.0))
            .unwrap_or((0, 0))
    }

    fn walk(&self, at: Node, start: u64, mut add: impl FnMut(Charge, u64)) {
        self.walk_edges(at, start, |edge, from, to| add(edge.charge, to - from));
    }

    /// Calls `add` with each edge of the walk, and the two times between which the walk is on it.
    fn walk_edges(&self, mut at: Node, start: u64, mut add: impl FnMut(&Edge, u64, u64)) {
        while at.1 > start {
            let waker = self.edges.iter().find(|edge| edge.wakes && edge.to == at);
            let covers = |edge: &&Edge| {
                edge.charge.worker() == Some(at.0) && edge.from.1 < at.1 && at.1 <= edge.to.1
            };
            let edge = waker.or(self.edges.iter().find(covers)).unwrap();
            assert!(!edge.blocked);
            if at.1 > edge.from.1 {
                add(edge, edge.from.1.max(start), at.1);
            }
            at = edge.from;
        }
    }

    pub fn window_path(&self, window: &Window) -> Totals {
        let at = self.beginning(window.closer, window.end);
        let mut totals = Totals::from([(Charge::Skipped, window.end - at.1.max(window.start))]);
        self.walk(at, window.start, |charge, ns| *totals.entry(charge).or_default() += ns);
        totals.retain(|_, ns| *ns > 0);
        totals
    }

    pub fn run_path(&self, start: u64) -> Totals {
        self.window_path(&self.whole_run(start))
    }

    pub fn whole_run(&self, start: u64) -> Window {
        Window { epoch: None, start, end: self.end, closer: Some(self.last_record(u64::MAX).0) }
    }

    /// The stack samples of a window. Each is its time in the run, its worker and its stack.
    pub fn code(&self, window: &Window, samples: &[(u64, u64, Stack)]) -> Vec<CodeUsage> {
        let mut path = Vec::new();
        self.walk_edges(
            self.beginning(window.closer, window.end),
            window.start,
            |edge, from, to| {
                path.push((edge.charge.worker(), from + 1..=to));
            },
        );
        let mut sums = BTreeMap::new();
        for &(time, worker, stack) in samples {
            if time <= window.start || time > window.end {
                continue;
            }
            let holds = |edge: &&Edge| {
                edge.charge.worker() == Some(worker) && edge.from.1 < time && time <= edge.to.1
            };
            let edge = self.edges.iter().find(holds).unwrap();
            let on_path = path.iter().any(|part| part.0 == Some(worker) && part.1.contains(&time));
            if on_path || edge.is_work() {
                let (id, operator) = (stack.stack_id, edge.charge.operator());
                let sum = sums.entry((id, worker, operator));
                let sum = sum.or_insert(CodeUsage::new(id, worker, operator));
                sum.busy_samples += 1;
                sum.busy_ns += stack.ns;
                sum.path_samples += u64::from(on_path);
                sum.path_ns += u64::from(on_path) * stack.ns;
            }
        }
        sums.into_values().collect()
    }

    /// The waits that a message of this `kind` ended, or all of them.
    pub fn waits(
        &self,
        start: u64,
        kind: Option<ActivityType>,
    ) -> (BTreeMap<(u64, Option<u64>), u64>, Totals) {
        let (mut pairs, mut totals) = (BTreeMap::new(), Totals::new());
        let chosen = |edge: &&Edge| edge.wakes && kind.is_none_or(|k| edge.charge.activity() == k);
        for waker in self.edges.iter().filter(chosen) {
            let (waiter, end) = waker.to;
            let first = self
                .edges
                .iter()
                .find(|edge| edge.from.0 == waiter && edge.run_end == Some(end))
                .unwrap();
            self.walk(waker.to, first.from.1.max(start), |charge, ns| {
                *pairs.entry((waiter, charge.worker())).or_default() += ns;
                *totals.entry(charge).or_default() += ns;
            });
        }
        (pairs, totals)
    }

    pub fn participation(&self, window: &Window) -> BTreeMap<Charge, f64> {
        let (start, end, length) = (window.start, window.end, (window.end - window.start) as f64);
        let in_queue = |e: &Edge| {
            e.charge.link().is_some_and(|(_, to)| {
                e.charge.activity() == Capacity || self.has_freed_room(to, end.min(e.to.1))
            })
        };
        let kept = |e: &&Edge| {
            e.to.1 > start
                && e.from.1 < end
                && !e.blocked
                && e.run_end.is_none_or(|b| b <= end)
                && (!in_queue(e) || (e.wakes && e.to.1 <= end))
        };
        let clip = |e: &Edge| Edge {
            from: (e.from.0, e.from.1.max(start)),
            to: (e.to.0, e.to.1.min(end)),
            ..*e
        };
        let edges =
            Self::sorted(&self.edges.iter().filter(kept).map(clip).collect::<Vec<_>>()).unwrap();
        let ones = |time| {
            self.config
                .workers()
                .iter()
                .map(|&worker| ((worker, time), BigUint::from(1_u8)))
                .collect()
        };
        let (mut into, mut out_of): (BTreeMap<Node, BigUint>, BTreeMap<Node, BigUint>) =
            (ones(start), ones(end));
        for (forwards, backwards) in edges.iter().zip(edges.iter().rev()) {
            let paths = into.entry(forwards.from).or_default().clone();
            *into.entry(forwards.to).or_default() += paths;
            let paths = out_of.entry(backwards.to).or_default().clone();
            *out_of.entry(backwards.from).or_default() += paths;
        }
        let total: BigUint =
            into.iter().filter(|(node, _)| node.1 == end).map(|(_, paths)| paths).sum();
        if total == BigUint::ZERO {
            return self
                .window_path(window)
                .into_iter()
                .map(|(charge, ns)| (charge, ns as f64 / length))
                .collect();
        }
        let mut shares = BTreeMap::new();
        for edge in &edges {
            let share =
                u64::try_from(((&into[&edge.from] * &out_of[&edge.to]) << 60) / &total).unwrap();
            *shares.entry(edge.charge).or_default() +=
                share as f64 / 2_f64.powi(60) * (edge.to.1 - edge.from.1) as f64 / length;
        }
        shares
    }

    /// The run's length with other durations. `delay` adds to the edge that covers a worker's time.
    pub fn replay(
        &self,
        duration: impl Fn(&Charge, u64) -> u64,
        delay: Option<(u64, u64, u64)>,
    ) -> u64 {
        let beginning = self.beginning(Some(self.last_record(u64::MAX).0), self.end).1;
        let edges: Vec<_> = self.edges.iter().filter(|edge| edge.to.1 > 0).copied().collect();
        let mut times = BTreeMap::new();
        for edge in Self::sorted(&edges).unwrap() {
            let timed = edge.wakes || (edge.charge.worker().is_some() && !edge.blocked);
            let mut time = times.get(&edge.from).copied().unwrap_or(0);
            time += if timed { duration(&edge.charge, edge.to.1 - edge.from.1) } else { 0 };
            if let Some((worker, at, by)) = delay
                && edge.charge.worker() == Some(worker)
                && (edge.from.1 + 1..=edge.to.1).contains(&at)
            {
                time += by;
            }
            let known = times.entry(edge.to).or_insert(0);
            *known = time.max(*known);
        }
        let ends =
            edges.iter().filter(|edge| (edge.is_work() || edge.wakes) && edge.to.1 <= beginning);
        ends.map(|edge| times[&edge.to]).max().unwrap_or(0) + self.end - beginning
    }
}
