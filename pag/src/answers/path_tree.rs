//! The critical path of a run of any length, in memory that does not grow with the run.
//!
//! Which path is critical is known only when the run ends. But that path must leave each section
//! through a worker's last node or through a message in flight, and these are called *heads*. So it
//! is enough to keep, for each head, the totals of the path that leads to it. Followed backwards,
//! those paths soon meet, so they are kept as a tree of segments:
//!
//! ```text
//!                          ┌── {Join: 4 ms} ── head of worker 0
//! {Map: 90 ms, Join: 7 ms} ┤
//!                          └── {flight: 1 ms, Count: 2 ms} ── head of worker 1
//! ```
//!
//! A wait is charged to the part of a path that lies after the wait's start. The caller names the
//! times from which it may later ask for totals, the *boundaries*. A segment that spans a boundary
//! is a single edge, so that the part after the boundary is known from its length.

use foldhash::HashMap;

use super::code::{CodeSums, Sampled, Site};
use crate::Charge;
use crate::graph::{EARLIER, Graph, flag};

/// In [`Timing::cause`]: the node came about by its local edge.
pub(super) const LOCAL: u32 = u32::MAX;

/// When everything in a graph happened and why, as recorded or in a replay.
pub(super) struct Timing {
    pub times: Vec<u64>,
    /// For each node, the position of the message that it waited for, or [`LOCAL`].
    pub cause: Vec<u32>,
    /// For each message, when it was sent.
    pub sent: Vec<u64>,
    /// For each node, the label and time of the work that a spread moved into its edge. Idle time
    /// absorbs it. Empty without a spread.
    pub moved: Vec<(u32, u64)>,
    /// Whether the times are the recorded ones and the graph has stack samples to count.
    pub sampled: bool,
}

impl Timing {
    pub fn recorded(graph: &Graph) -> Self {
        let cause = |node| graph.waker(node).map_or(LOCAL, |index| index as u32);
        Self {
            times: graph.nodes.iter().map(|node| node.time).collect(),
            cause: (0..graph.nodes.len() as u32).map(cause).collect(),
            sent: graph.messages.iter().map(|message| message.sent).collect(),
            moved: Vec::new(),
            sampled: graph.has_stacks(),
        }
    }
}

/// A path, as the position of its last segment in the tree. `None` is the empty path.
pub(super) type Path = Option<u32>;

/// A stretch that some paths share.
#[derive(Default)]
struct Segment {
    earlier: Path,
    start: u64,
    end: u64,
    /// A charge may come several times, because the list is summed only when it has doubled.
    totals: Vec<(Charge, u64)>,
    /// The length of `totals` when it was last summed.
    summed: usize,
    code: HashMap<Site, Sampled>,
}

#[derive(Default)]
pub(super) struct PathTree {
    segments: Vec<Segment>,
    lanes: Vec<Path>,
    /// By sender and recorded time of the send.
    in_flight: HashMap<(u32, u64), Path>,
    /// Further heads, at nodes where the critical path may turn out to end.
    marks: Vec<Path>,
}

impl PathTree {
    pub fn of_lane(&self, lane: u32) -> Path {
        self.lanes.get(lane as usize).copied().flatten()
    }

    pub fn of_message(&self, sender: u32, sent: u64) -> Path {
        self.in_flight.get(&(sender, sent)).copied().flatten()
    }

    /// Calls `add` with the totals of `path` after the time `since`. That time must have been
    /// among the `boundaries` of every section that followed it.
    pub fn totals(&self, mut path: Path, since: u64, mut add: impl FnMut(Charge, u64)) {
        while let Some(segment) = path.map(|id| &self.segments[id as usize]) {
            if segment.start < since {
                let edge = segment.totals.first().filter(|_| since < segment.end);
                return edge.into_iter().for_each(|&(charge, _)| add(charge, segment.end - since));
            }
            segment.totals.iter().for_each(|&(charge, ns)| add(charge, ns));
            path = segment.earlier;
        }
    }

    /// Adds the stack samples on the path from the boundary `since` up to mark number `mark`.
    pub fn add_code(&self, since: u64, mark: usize, sums: &mut CodeSums) {
        let mut path = self.marks.get(mark).copied().flatten();
        while let Some(segment) =
            path.map(|id| &self.segments[id as usize]).filter(|p| p.start >= since)
        {
            segment.code.iter().for_each(|(&site, &sampled)| sums.add_path(site, sampled));
            path = segment.earlier;
        }
    }

    pub fn copy_mark(&mut self, from: usize, to: usize) {
        if let Some(&path) = self.marks.get(from) {
            self.marks[to] = path;
        }
    }

    /// The path from the boundary `since` up to mark number `mark`, with `skipped` nanoseconds
    /// after it.
    pub fn path(&self, since: u64, mark: usize, skipped: u64) -> Vec<(Charge, u64)> {
        let mut totals = std::collections::BTreeMap::from([(Charge::Skipped, skipped)]);
        let path = self.marks.get(mark).copied().flatten();
        self.totals(path, since, |charge, ns| *totals.entry(charge).or_default() += ns);
        totals.into_iter().filter(|&(_, ns)| ns > 0).collect()
    }

    /// Moves every head to the end of `graph`. Mark `i` moves to `marks[i]`, or stays if that is
    /// `None`. `boundaries` must be sorted.
    pub fn advance(
        &mut self,
        graph: &Graph,
        timing: &Timing,
        marks: &[Option<u32>],
        boundaries: &[u64],
    ) {
        let leaving = &graph.messages[graph.leaving()];
        let departures = leaving.iter().map(|message| message.from).filter(|&from| from != EARLIER);
        let heads = graph
            .last_nodes
            .iter()
            .copied()
            .chain(departures)
            .chain(marks.iter().flatten().copied());
        let mut walk = Walk::new(graph, timing, heads, self.segments.len());
        self.segments.resize_with(self.segments.len() + walk.forks.len(), Segment::default);
        for fork in 0..walk.forks.len() {
            walk.fill(fork, boundaries, self);
        }

        self.lanes = graph.last_nodes.iter().map(|&node| walk.path(node)).collect();
        let path = |from, key| {
            if from == EARLIER {
                self.in_flight.get(&key).copied().flatten()
            } else {
                walk.path(from)
            }
        };
        self.in_flight = leaving
            .iter()
            .map(|m| ((m.sender, m.sent), path(m.from, (m.sender, m.sent))))
            .collect();
        self.marks.resize(marks.len(), None);
        for (mark, node) in self.marks.iter_mut().zip(marks) {
            *mark = node.map_or(*mark, |node| walk.path(node));
        }
        self.compact(boundaries);
    }

    /// Drops the segments that no head leads to, and joins neighbours that neither a fork nor a
    /// boundary separates.
    fn compact(&mut self, boundaries: &[u64]) {
        let mut old = std::mem::take(&mut self.segments);
        let heads = self.lanes.iter_mut().chain(self.in_flight.values_mut()).chain(&mut self.marks);
        let heads: Vec<_> = heads.flatten().collect();
        let mut users = vec![0_u32; old.len()];
        for head in &heads {
            let mut path = Some(**head);
            while let Some(id) = path {
                users[id as usize] += 1;
                path = old[id as usize].earlier.filter(|_| users[id as usize] == 1);
            }
        }
        let boundary_between = |start: u64, end: u64| {
            boundaries
                .get(boundaries.partition_point(|&boundary| boundary <= start))
                .is_some_and(|&boundary| boundary < end)
        };
        let mut moved: Vec<Path> = vec![None; old.len()];
        for head in heads {
            let mut path = Some(*head);
            while let Some(id) = path.filter(|&id| moved[id as usize].is_none()) {
                let mut segment = std::mem::take(&mut old[id as usize]);
                while let Some(earlier) = segment.earlier.map(|id| id as usize)
                    && users[earlier] == 1
                    && !boundary_between(old[earlier].start, segment.end)
                {
                    segment.absorb(std::mem::take(&mut old[earlier]));
                }
                (moved[id as usize], path) = (Some(self.segments.len() as u32), segment.earlier);
                self.segments.push(segment);
            }
            *head = moved[*head as usize].unwrap_or_default();
        }
        for segment in &mut self.segments {
            segment.earlier = segment.earlier.and_then(|id| moved[id as usize]);
        }
    }
}

impl Segment {
    fn absorb(&mut self, mut earlier: Self) {
        if earlier.totals.len() > self.totals.len() {
            std::mem::swap(&mut earlier.totals, &mut self.totals);
            self.summed = earlier.summed;
        }
        self.totals.append(&mut earlier.totals);
        if self.totals.len() > 2 * self.summed + 256 {
            self.totals.sort_by_key(|part| part.0);
            self.totals.dedup_by(|part, sum| {
                sum.1 += if part.0 == sum.0 { part.1 } else { 0 };
                part.0 == sum.0
            });
            self.summed = self.totals.len();
        }
        if earlier.code.len() > self.code.len() {
            std::mem::swap(&mut earlier.code, &mut self.code);
        }
        for (site, sampled) in earlier.code {
            self.code.entry(site).or_default().add(sampled);
        }
        (self.earlier, self.start) = (earlier.earlier, earlier.start);
    }
}

const UNSEEN: u32 = u32::MAX;
const PASSED: u32 = u32::MAX - 1;

/// The walks back from all the heads of one graph. A *fork* is a head, or a node where two meet.
struct Walk<'a> {
    graph: &'a Graph,
    timing: &'a Timing,
    /// For each node: its segment if it is a fork, or else [`PASSED`] or [`UNSEEN`].
    segments: Vec<u32>,
    forks: Vec<u32>,
    /// The segment being added up, by label.
    sums: Vec<u64>,
    summed: Vec<u32>,
    code: HashMap<Site, Sampled>,
    /// The position in the tree of the segment being added up, and the time at which it ends.
    current: (u32, u64),
}

impl<'a> Walk<'a> {
    fn new(
        graph: &'a Graph,
        timing: &'a Timing,
        heads: impl Iterator<Item = u32>,
        first_segment: usize,
    ) -> Self {
        let (mut segments, mut forks) = (vec![UNSEEN; graph.nodes.len()], Vec::new());
        for head in heads {
            let mut node = head;
            while node != EARLIER && segments[node as usize] == UNSEEN {
                segments[node as usize] = PASSED;
                node = match timing.cause[node as usize] {
                    LOCAL if graph.node(node).is(flag::FIRST) => EARLIER,
                    LOCAL => node - 1,
                    message => graph.messages[message as usize].from,
                };
            }
            for fork in [head, node] {
                if let Some(segment) =
                    segments.get_mut(fork as usize).filter(|segment| **segment == PASSED)
                {
                    *segment = (first_segment + forks.len()) as u32;
                    forks.push(fork);
                }
            }
        }
        Self {
            graph,
            timing,
            segments,
            forks,
            sums: vec![0; graph.charges.len()],
            summed: Vec::new(),
            code: HashMap::default(),
            current: (0, 0),
        }
    }

    fn path(&self, fork: u32) -> Path {
        Some(self.segments[fork as usize])
    }

    /// Adds up the path from one fork back to the next, or to the start of the graph.
    fn fill(&mut self, fork: usize, boundaries: &[u64], paths: &mut PathTree) {
        let (graph, timing) = (self.graph, self.timing);
        let mut node = self.forks[fork];
        let mut time = timing.times[node as usize].max(graph.origin);
        self.current = (self.segments[node as usize], time);
        let mut boundaries = &boundaries[..boundaries.partition_point(|&boundary| boundary < time)];
        let earlier = loop {
            let (label, start, beyond);
            let sampled = (timing.sampled && timing.cause[node as usize] == LOCAL).then_some(node);
            match timing.cause[node as usize] {
                LOCAL if graph.node(node).is(flag::FIRST) => {
                    break paths.of_lane(graph.lane(node));
                }
                LOCAL => {
                    (label, start, beyond) =
                        (graph.node(node).label, timing.times[node as usize - 1], None);
                    if let Some(&(label, ns)) = timing.moved.get(node as usize) {
                        let ns = ns.min(time.saturating_sub(start.max(graph.origin)));
                        self.add(label, ns);
                        time -= ns;
                    }
                    node -= 1;
                }
                index => {
                    let message = &graph.messages[index as usize];
                    (label, start, node) =
                        (message.label, timing.sent[index as usize], message.from);
                    beyond =
                        (node == EARLIER).then(|| paths.of_message(message.sender, message.sent));
                }
            }
            let start = start.max(graph.origin).min(time);
            if boundaries.last().is_some_and(|&boundary| boundary > start) {
                let (rest, crossed) =
                    boundaries.split_at(boundaries.partition_point(|&boundary| boundary <= start));
                // Stack samples are not spread evenly, so an edge that has any is split.
                let has_samples = sampled.is_some_and(|node| !graph.stacks_at(node).is_empty());
                let splits = if has_samples { crossed } else { &[] };
                self.split(time, paths);
                for &from in splits.iter().rev().chain([&start]) {
                    self.add(label, time - from);
                    self.add_samples(sampled, from, time);
                    self.split(from, paths);
                    time = from;
                }
                boundaries = rest;
            } else {
                self.add(label, time - start);
                self.add_samples(sampled, start, time);
            }
            time = start;
            if let Some(path) = beyond {
                break path;
            } else if self.segments[node as usize] != PASSED {
                break self.path(node);
            }
        };
        self.store(time, earlier, paths);
    }

    /// Lets the current segment start at `time` and begins the one before it, unless it is empty.
    fn split(&mut self, time: u64, paths: &mut PathTree) {
        if time < self.current.1 {
            let earlier = paths.segments.len() as u32;
            paths.segments.push(Segment::default());
            self.store(time, Some(earlier), paths);
            self.current = (earlier, time);
        }
    }

    #[inline]
    fn add(&mut self, label: u32, ns: u64) {
        let sum = &mut self.sums[label as usize];
        if *sum == 0 && ns > 0 {
            self.summed.push(label);
        }
        *sum += ns;
    }

    /// Adds the samples after `start` and up to `end` of the local edge that ends at `node`.
    #[inline]
    fn add_samples(&mut self, node: Option<u32>, start: u64, end: u64) {
        let Some(node) = node else { return };
        let samples = self.graph.stacks_at(node);
        let position = |time| samples.partition_point(|sample| sample.time <= time);
        for sample in &samples[position(start)..position(end)] {
            let site = Site::new(self.graph, node, sample);
            self.code.entry(site).or_default().add(Sampled::one(sample));
        }
    }

    fn store(&mut self, start: u64, earlier: Path, paths: &mut PathTree) {
        let total = |label: u32| {
            (self.graph.charges[label as usize], std::mem::take(&mut self.sums[label as usize]))
        };
        let totals = self.summed.drain(..).map(total).collect();
        let ((id, end), code) = (self.current, std::mem::take(&mut self.code));
        paths.segments[id as usize] = Segment { earlier, start, end, totals, summed: 0, code };
    }
}
