//! The newest graphs, which are replayed to predict what a speed-up would gain.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use tautline_pag::{Graph, Replay, Scenario};

/// The most edges that are kept. A page replays them about 25 times, twice a second.
const MOST_EDGES: usize = 250_000;
/// What a graph takes besides its edges, counted in edges.
const OVERHEAD: usize = 32;

/// Consecutive graphs, each with its size. The newest stays, however large it is.
#[derive(Default)]
pub(super) struct Graphs {
    kept: VecDeque<(Arc<Graph>, usize)>,
    edges: usize,
}

/// The end of a stretch, as far back as its graphs are kept.
pub(super) struct Replayable {
    graphs: Vec<Arc<Graph>>,
    times: Range<u64>,
    /// Whether it is too large to be replayed more than once for a page.
    pub is_large: bool,
}

impl Graphs {
    pub fn add(&mut self, graph: &Arc<Graph>) {
        let edges = (0..graph.windows().len()).flat_map(|window| graph.edges(window));
        let size = edges.take(MOST_EDGES).count() + OVERHEAD;
        // A large graph is soon dropped, so it is not worth a copy.
        let graph = if size > MOST_EDGES { graph.clone() } else { Arc::new(Graph::clone(graph)) };
        self.edges += size;
        while self.edges > MOST_EDGES
            && let Some((_, oldest)) = self.kept.pop_front()
        {
            self.edges -= oldest;
        }
        self.kept.push_back((graph, size));
    }

    /// `None` if no graph of the stretch at these `times` is kept.
    pub fn within(&self, times: Range<u64>) -> Option<Replayable> {
        let overlaps =
            |graph: &&Arc<Graph>| graph.start_ns() < times.end && graph.end_ns() > times.start;
        let graphs: Vec<_> = self.kept.iter().map(|it| &it.0).filter(overlaps).cloned().collect();
        let times = times.start.max(graphs.first()?.start_ns())..times.end;
        Some(Replayable { graphs, times, is_large: self.edges > MOST_EDGES })
    }
}

impl Replayable {
    pub fn length_ns(&self) -> u64 {
        self.times.end - self.times.start
    }

    /// Its length under `scenario`.
    pub fn replay(&self, scenario: &Scenario) -> u64 {
        let mut replay = Replay::new(scenario.clone()).since(self.times.start);
        let mut length_ns = 0;
        for graph in &self.graphs {
            let windows = graph.windows().zip(replay.windows(graph));
            let own = windows.filter(|((_, start_ns, _), _)| self.times.contains(start_ns));
            length_ns += own.map(|(_, predicted_ns)| predicted_ns).sum::<u64>();
        }
        length_ns
    }
}
