//! The critical path of a run of any length, in memory that does not grow with it.
//!
//! Which path is critical is known only at the end, but it must leave each section through a
//! worker's last node or a message in flight. So each of those *heads* carries the totals of the
//! path that leads to it, its *trail*. Trails soon merge when followed back, and share a tree.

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
    /// For each message.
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

/// A position in [`Trails::pieces`]. `None` is the empty trail.
pub(super) type Trail = Option<u32>;

/// A stretch of path that some trails share.
#[derive(Default)]
struct Piece {
    earlier: Trail,
    start: u64,
    /// A charge may come several times, until the list has doubled since it was `summed` long.
    totals: Vec<(Charge, u64)>,
    summed: usize,
    code: HashMap<Site, Sampled>,
}

#[derive(Default)]
pub(super) struct Trails {
    pieces: Vec<Piece>,
    lanes: Vec<Trail>,
    /// By sender and recorded time of the send.
    in_flight: HashMap<(u32, u64), Trail>,
    /// Further heads that the caller asked to keep.
    marks: Vec<Trail>,
}

impl Trails {
    pub fn of_lane(&self, lane: u32) -> Trail {
        self.lanes.get(lane as usize).copied().flatten()
    }

    pub fn of_message(&self, sender: u32, sent: u64) -> Trail {
        self.in_flight.get(&(sender, sent)).copied().flatten()
    }

    /// Calls `add` with what `trail` holds from `since` on, which must have been one of the
    /// `seams` of every section since.
    pub fn totals(&self, mut trail: Trail, since: u64, mut add: impl FnMut(Charge, u64)) {
        while let Some(piece) =
            trail.map(|id| &self.pieces[id as usize]).filter(|p| p.start >= since)
        {
            piece.totals.iter().for_each(|&(charge, ns)| add(charge, ns));
            trail = piece.earlier;
        }
    }

    /// Adds the stack samples on the path from the seam `since` up to mark number `mark`.
    pub fn add_code(&self, since: u64, mark: usize, sums: &mut CodeSums) {
        let mut trail = self.marks.get(mark).copied().flatten();
        while let Some(piece) =
            trail.map(|id| &self.pieces[id as usize]).filter(|p| p.start >= since)
        {
            piece.code.iter().for_each(|(&site, &sampled)| sums.add_path(site, sampled));
            trail = piece.earlier;
        }
    }

    pub fn copy_mark(&mut self, from: usize, to: usize) {
        if let Some(&trail) = self.marks.get(from) {
            self.marks[to] = trail;
        }
    }

    /// The path from the seam `since` up to mark number `mark`, with `skipped` nanoseconds after
    /// it.
    pub fn path(&self, since: u64, mark: usize, skipped: u64) -> Vec<(Charge, u64)> {
        let mut totals = std::collections::BTreeMap::from([(Charge::Skipped, skipped)]);
        let trail = self.marks.get(mark).copied().flatten();
        self.totals(trail, since, |charge, ns| *totals.entry(charge).or_default() += ns);
        totals.into_iter().filter(|&(_, ns)| ns > 0).collect()
    }

    /// Moves every head to the end of `graph`. Mark `i` moves to `marks[i]`, or stays if that is
    /// `None`. No piece will span one of the sorted times in `seams`.
    pub fn advance(
        &mut self,
        graph: &Graph,
        timing: &Timing,
        marks: &[Option<u32>],
        seams: &[u64],
    ) {
        let leaving = &graph.messages[graph.leaving()];
        let departures = leaving.iter().map(|message| message.from).filter(|&from| from != EARLIER);
        let heads = graph
            .last_nodes()
            .iter()
            .copied()
            .chain(departures)
            .chain(marks.iter().flatten().copied());
        let mut walk = Walk::new(graph, timing, heads, self.pieces.len());
        self.pieces.resize_with(self.pieces.len() + walk.forks.len(), Piece::default);
        for fork in 0..walk.forks.len() {
            walk.fill(fork, seams, self);
        }

        self.lanes = graph.last_nodes().iter().map(|&node| walk.trail(node)).collect();
        let trail = |from, key| {
            if from == EARLIER {
                self.in_flight.get(&key).copied().flatten()
            } else {
                walk.trail(from)
            }
        };
        self.in_flight = leaving
            .iter()
            .map(|m| ((m.sender, m.sent), trail(m.from, (m.sender, m.sent))))
            .collect();
        self.marks.resize(marks.len(), None);
        for (mark, node) in self.marks.iter_mut().zip(marks) {
            *mark = node.map_or(*mark, |node| walk.trail(node));
        }
        self.compact(seams);
    }

    /// Drops the pieces that no head leads to, and joins those that nothing tells apart.
    fn compact(&mut self, seams: &[u64]) {
        let mut old = std::mem::take(&mut self.pieces);
        let heads = self.lanes.iter_mut().chain(self.in_flight.values_mut()).chain(&mut self.marks);
        let heads: Vec<_> = heads.flatten().collect();
        let mut users = vec![0_u32; old.len()];
        for head in &heads {
            let mut trail = Some(**head);
            while let Some(id) = trail {
                users[id as usize] += 1;
                trail = old[id as usize].earlier.filter(|_| users[id as usize] == 1);
            }
        }
        let seam_between = |a: u64, b: u64| {
            seams.partition_point(|&s| s <= a) != seams.partition_point(|&s| s <= b)
        };
        let mut moved: Vec<Trail> = vec![None; old.len()];
        for head in heads {
            let mut trail = Some(*head);
            while let Some(id) = trail.filter(|&id| moved[id as usize].is_none()) {
                let mut piece = std::mem::take(&mut old[id as usize]);
                while let Some(earlier) = piece.earlier.map(|id| id as usize)
                    && users[earlier] == 1
                    && !seam_between(old[earlier].start, piece.start)
                {
                    piece.absorb(std::mem::take(&mut old[earlier]));
                }
                (moved[id as usize], trail) = (Some(self.pieces.len() as u32), piece.earlier);
                self.pieces.push(piece);
            }
            *head = moved[*head as usize].unwrap_or_default();
        }
        for piece in &mut self.pieces {
            piece.earlier = piece.earlier.and_then(|id| moved[id as usize]);
        }
    }
}

impl Piece {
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
    /// For each node: its piece if it is a fork, or else [`PASSED`] or [`UNSEEN`].
    pieces: Vec<u32>,
    forks: Vec<u32>,
    /// The piece being added up, by label.
    sums: Vec<u64>,
    summed: Vec<u32>,
    code: HashMap<Site, Sampled>,
}

impl<'a> Walk<'a> {
    fn new(
        graph: &'a Graph,
        timing: &'a Timing,
        heads: impl Iterator<Item = u32>,
        first_piece: usize,
    ) -> Self {
        let (mut pieces, mut forks) = (vec![UNSEEN; graph.nodes.len()], Vec::new());
        for head in heads {
            let mut node = head;
            while node != EARLIER && pieces[node as usize] == UNSEEN {
                pieces[node as usize] = PASSED;
                node = match timing.cause[node as usize] {
                    LOCAL if graph.node(node).is(flag::FIRST) => EARLIER,
                    LOCAL => node - 1,
                    message => graph.messages[message as usize].from,
                };
            }
            for fork in [head, node] {
                if let Some(piece) = pieces.get_mut(fork as usize).filter(|piece| **piece == PASSED)
                {
                    *piece = (first_piece + forks.len()) as u32;
                    forks.push(fork);
                }
            }
        }
        Self {
            graph,
            timing,
            pieces,
            forks,
            sums: vec![0; graph.charges.len()],
            summed: Vec::new(),
            code: HashMap::default(),
        }
    }

    fn trail(&self, fork: u32) -> Trail {
        Some(self.pieces[fork as usize])
    }

    /// Adds up the path from one fork back to the next, or to the start of the graph.
    fn fill(&mut self, fork: usize, seams: &[u64], trails: &mut Trails) {
        let (graph, timing) = (self.graph, self.timing);
        let mut node = self.forks[fork];
        let (mut piece, mut time) =
            (self.pieces[node as usize], timing.times[node as usize].max(graph.origin));
        let mut seams = &seams[..seams.partition_point(|&seam| seam < time)];
        let earlier = loop {
            let (label, start, beyond);
            let sampled = (timing.sampled && timing.cause[node as usize] == LOCAL).then_some(node);
            match timing.cause[node as usize] {
                LOCAL if graph.node(node).is(flag::FIRST) => {
                    break trails.of_lane(graph.lane(node));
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
                        (node == EARLIER).then(|| trails.of_message(message.sender, message.sent));
                }
            }
            let start = start.max(graph.origin).min(time);
            while let Some((&seam, rest)) = seams.split_last().filter(|(seam, _)| **seam > start) {
                self.add(label, time - seam);
                self.add_samples(sampled, seam, time);
                let next = trails.pieces.len() as u32;
                trails.pieces.push(Piece::default());
                trails.pieces[piece as usize] = self.piece(seam, Some(next));
                (piece, time, seams) = (next, seam, rest);
            }
            self.add(label, time - start);
            self.add_samples(sampled, start, time);
            time = start;
            if let Some(trail) = beyond {
                break trail;
            } else if self.pieces[node as usize] != PASSED {
                break self.trail(node);
            }
        };
        trails.pieces[piece as usize] = self.piece(time, earlier);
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

    fn piece(&mut self, start: u64, earlier: Trail) -> Piece {
        let total = |label: u32| {
            (self.graph.charges[label as usize], std::mem::take(&mut self.sums[label as usize]))
        };
        let totals = self.summed.drain(..).map(total).collect();
        Piece { earlier, start, totals, summed: 0, code: std::mem::take(&mut self.code) }
    }
}
