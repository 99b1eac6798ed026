//! Replaying the graph with other durations: a node happens as soon as all its edges are done.
//!
//! Blocked runs take no time, a waker keeps its flight, and any other message only keeps the order.
//!
//! Suppose that worker 0 works for 10 ms and then wakes worker 1 with a flight of 2 ms. If that
//! work is twice as fast, worker 1 resumes at 7 ms instead of 12.

use foldhash::HashMap;
use tautline_logformat::ActivityType;

use super::path_end::{PathEnd, RECORD, WORK};
use super::path_tree::{LOCAL, PathTree, Timing};
use super::scales::Scales;
use crate::graph::{Beginning, EARLIER, Graph, Message, flag};
use crate::{Prediction, Scenario};

/// A shorter wait is the noise of polling, not a paced source's doing.
const LEAST_PACED_WAIT: u64 = 100_000;
/// Keeps the sum of two times from overflowing, whatever the factors.
const LATEST: u64 = u64::MAX / 4;

/// Predicts how long each window would take under a [`Scenario`], from graphs that were kept.
///
/// [`Config::scenarios`](crate::Config::scenarios) replays a whole run inside the dataflow. This
/// can start at any graph, and takes everything before that graph to be as it was recorded.
pub struct Replay {
    scenario: Scenario,
    /// What was recorded before this time stays as it was.
    since: u64,
    /// The replayed time of each lane's last node.
    lanes: Vec<u64>,
    /// By sender and recorded time of the send.
    in_flight: HashMap<(u32, u64), u64>,
    /// The replayed and the recorded time of the latest close.
    last_close: Option<(u64, u64)>,
    /// The replayed and the recorded time of the node at which the present window's path ends.
    beginning: Option<(u64, u64)>,
    /// The latest replayed time at which work or a waker ended. The entry [`RECORD`] covers all
    /// of them, and the entry [`WORK`] only those recorded up to the end of the last work.
    latest: [u64; 2],
    paths: PathTree,
}

impl Replay {
    /// A replay that has seen no graph yet.
    pub fn new(scenario: Scenario) -> Self {
        let (lanes, in_flight, paths) = Default::default();
        Self {
            scenario,
            since: 0,
            lanes,
            in_flight,
            last_close: None,
            beginning: None,
            latest: [0; 2],
            paths,
        }
    }

    /// Has the changes apply only from `start_ns` on, as if the run began there.
    #[doc(hidden)]
    pub fn since(self, start_ns: u64) -> Self {
        Self { since: start_ns, ..self }
    }

    /// Replays the graph that follows the previous one, and returns each window's predicted length.
    pub fn windows(&mut self, graph: &Graph) -> Vec<u64> {
        self.last_close.get_or_insert((graph.start, graph.start));
        let mut lengths = Vec::with_capacity(graph.windows.len());
        let mut timing = Timing {
            times: vec![0; graph.nodes.len()],
            cause: vec![LOCAL; graph.nodes.len()],
            sent: vec![0; graph.messages.len()],
            moved: Vec::new(),
            sampled: false,
        };
        for (lane, &first) in graph.first_nodes.iter().enumerate() {
            timing.times[first as usize] =
                self.lanes.get(lane).copied().unwrap_or(graph.node(first).time);
        }
        let mut scales = Scales::new(graph, &self.scenario);
        for index in 0..graph.windows.len() {
            scales.spread(index);
            self.replay_window(graph, index, &scales, &mut timing);
            let bounds = &graph.windows[index];
            if let Some(node) =
                graph.beginning(index..index + 1, bounds.closer).map(Beginning::node)
            {
                self.beginning = Some((timing.times[node as usize], graph.node(node).time));
            }
            if !bounds.goes_on {
                lengths.push(self.close(bounds.end));
            }
        }

        timing.moved = scales.moved;
        let marks = self.note_latest(graph, &timing);
        if self.scenario.find_path {
            self.paths.advance(graph, &timing, &marks, &[]);
        }
        let leaving = graph.messages[graph.leaving()].iter();
        self.in_flight =
            leaving.map(|m| ((m.sender, m.sent), self.sent(m, &timing.times))).collect();
        self.lanes = graph.last_nodes.iter().map(|&node| timing.times[node as usize]).collect();
        lengths
    }

    pub(super) fn finish(self, origin: u64, path_end: PathEnd) -> Prediction {
        let (mark, skipped) = (path_end.mark(), path_end.skipped(0));
        let path =
            if self.scenario.find_path { self.paths.path(0, mark, skipped) } else { Vec::new() };
        Prediction { duration_ns: self.latest[mark].saturating_sub(origin) + skipped, path }
    }

    /// The replayed length of the window that was recorded as closing at `end`.
    fn close(&mut self, end: u64) -> u64 {
        let previous = self.last_close.unwrap_or_default();
        let (replayed, recorded) = self.beginning.take().unwrap_or(previous);
        let close = previous.0.max(replayed + (end - recorded));
        self.last_close = Some((close, end));
        close - previous.0
    }

    #[inline]
    fn sent(&self, message: &Message, times: &[u64]) -> u64 {
        match message.from {
            EARLIER => {
                self.in_flight.get(&(message.sender, message.sent)).copied().unwrap_or(message.sent)
            }
            from => times[from as usize],
        }
    }

    fn replay_window(&self, graph: &Graph, window: usize, scales: &Scales, timing: &mut Timing) {
        let (moved, scales) = (&scales.moved, &scales.current);
        // What lies before the analysed part of the run stays as it was.
        let origin = graph.origin.max(self.since);
        let scaled = |start: u64, end: u64, label: u32| {
            let scale = scales[label as usize];
            if scale == 1.0 {
                return end - start;
            }
            let from = start.max(origin).min(end);
            // Processors convert signed numbers in one step, and no run is too long for them.
            let ns = ((end - from).cast_signed() as f64 * scale + 0.5) as i64;
            from - start + ns.max(0).cast_unsigned().min(LATEST)
        };
        for stretch in graph.stretches(window) {
            let before = stretch.start - 1;
            let (mut recorded, mut time) = (graph.node(before).time, timing.times[before as usize]);
            for index in stretch.clone() {
                let node = graph.node(index);
                let earliest = time + moved.get(index as usize).map_or(0, |moved| moved.1);
                if node.is_work() {
                    time = earliest + scaled(recorded, node.time, node.label);
                } else if node.is(flag::BLOCKED) {
                    time = earliest;
                } else if self.scenario.paced
                    && node.activity == ActivityType::Waiting
                    && node.time - recorded >= LEAST_PACED_WAIT
                    && scales[node.label as usize] == 1.0
                {
                    time = earliest.max(node.time);
                } else {
                    time = earliest.max(time + scaled(recorded, node.time, node.label));
                }
                for position in graph.arrivals(index..index + 1) {
                    let message = &graph.messages[position];
                    let sent = self.sent(message, &timing.times);
                    timing.sent[position] = sent;
                    let arrival = if message.wakes {
                        sent + scaled(message.sent, message.arrival, message.label)
                    } else {
                        sent
                    };
                    if arrival > time || (message.wakes && arrival == time) {
                        (time, timing.cause[index as usize]) = (arrival, position as u32);
                    }
                }
                (recorded, time) = (node.time, time.min(LATEST));
                timing.times[index as usize] = time;
            }
        }
    }

    /// Idle time at the end of a timeline holds nothing back, so the run ends with the latest work
    /// or waker. Returns the nodes of `graph` that are the latest so far.
    fn note_latest(&mut self, graph: &Graph, timing: &Timing) -> [Option<u32>; 2] {
        let last_work = graph.latest_work(0..graph.windows.len()).map(|node| graph.node(node).time);
        if last_work.is_some() {
            self.latest[WORK] = self.latest[RECORD];
            self.paths.copy_mark(RECORD, WORK);
        }
        let mut marks = [None; 2];
        for (&first, &last) in graph.first_nodes.iter().zip(&graph.last_nodes) {
            for (mark, until) in [Some(u64::MAX), last_work].into_iter().enumerate() {
                let counts = |&node: &u32| {
                    let node = graph.node(node);
                    (node.is_work() || node.is(flag::WOKEN)) && Some(node.time) <= until
                };
                if let Some(node) = (first + 1..=last).rfind(counts)
                    && timing.times[node as usize] > self.latest[mark]
                {
                    (self.latest[mark], marks[mark]) = (timing.times[node as usize], Some(node));
                }
            }
        }
        marks
    }
}
