//! Which windows of a stored run get a timeline, and how many marks each.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use tautline_analysis::profile::Profile;
use tautline_pag::{Graph, Hindsight, Verdicts};

use super::activations::Continuations;
use super::timeline::{Builder, Piece};
use super::{Bounds, Id, Series, Timeline};

/// The marks of all timelines together.
const MARKS: usize = 240_000;
/// How many times as many marks as the next slowest windows get: the first two timelines, and all
/// the others together.
const LARGE: usize = 6;
/// The fewest windows that get a timeline, besides the slowest and the typical one.
const LEAST_OTHERS: usize = 8;

/// About how many edges the analysed part has: each activation or message, and the gap before it.
pub fn edges(profile: &Profile) -> u64 {
    2 * profile.summary.usage.iter().map(|usage| usage.count).sum::<u64>()
}

/// A timeline that is being made.
struct Wanted {
    window: Bounds,
    /// The most wanted has rank 0.
    rank: usize,
    builder: Builder,
    /// Follows the window's own path, if the window lies in several graphs.
    walk: Hindsight,
    slack_until_ns: Option<u64>,
}

/// Makes timelines of the windows that deserve one.
pub struct Picker {
    /// By their starts.
    windows: BTreeMap<u64, Wanted>,
    ends: BTreeSet<u64>,
    /// The only epoch of a run that is cut into fixed windows.
    whole: Option<Wanted>,
    later: Continuations,
}

impl Picker {
    /// The slowest window and a typical one get most of the marks, and the next slowest some. The
    /// rest goes to as many others as it can show in full: slow ones, and some from all over the
    /// run. A run with one epoch gets a timeline of the whole too, if `sees_every_graph`.
    pub fn new(profile: &Profile, series: &Series, sees_every_graph: bool) -> Self {
        let (epochs, summary) = (&profile.epochs, &profile.summary);
        let whole = profile.only_epoch.filter(|_| sees_every_graph && summary.duration_ns() > 0);
        let whole = whole.map(|epoch| Bounds {
            epoch: Some(Id(epoch)),
            start_ns: summary.start_ns,
            end_ns: summary.end_ns,
            latency_ns: None,
        });
        let mut featured = Vec::from_iter(whole);
        for window in
            epochs.slowest.first().into_iter().chain(epochs.typical()).chain(&epochs.slowest)
        {
            if !featured.contains(&Bounds::of(window)) {
                featured.push(Bounds::of(window));
            }
        }

        let each = (edges(profile) / epochs.length.count().max(1)).max(1) as usize;
        let room = (MARKS / 5 / each).max(LEAST_OTHERS);
        let mut bars: Vec<_> = series.slowest().filter(|bar| !featured.contains(bar)).collect();
        bars.sort_by_key(|bar| Reverse(bar.slowness()));
        let mut rest = bars.split_off(bars.len().min(room / 4));
        rest.sort_unstable_by_key(|bar| bar.start_ns);
        let spread = rest.len().min(room - bars.len());
        bars.extend((0..spread).map(|index| rest[(2 * index + 1) * rest.len() / (2 * spread)]));

        let weight = |rank: usize| if rank < 2 { LARGE } else { 1 };
        let weights = (0..featured.len()).map(weight).sum::<usize>() + LARGE * bars.len().min(1);
        let unit = MARKS / weights.max(1);
        let featured = featured.iter().enumerate().map(|(rank, &it)| (it, unit * weight(rank)));
        let all = featured.chain(bars.iter().map(|&bar| (bar, unit * LARGE / bars.len())));
        let mut all = all.enumerate().map(|(rank, (window, marks))| Wanted {
            window,
            rank,
            builder: Builder::new(window, marks),
            walk: Hindsight::default(),
            slack_until_ns: None,
        });
        let whole = whole.and_then(|_| all.next());
        let windows: BTreeMap<_, _> = all.map(|it| (it.window.start_ns, it)).collect();
        let ends = windows.values().map(|wanted| wanted.window.end_ns).collect();
        Self { windows, ends, whole, later: Continuations::default() }
    }

    /// Takes every graph of the run, to see how the activations at the timelines' ends go on.
    pub fn follow(&mut self, graph: &Graph) {
        for (index, (_, start, _)) in graph.windows().enumerate() {
            let before = self.windows.range(..start).next_back().map(|it| it.1);
            let shown = self.whole.as_ref().or(before);
            let Some(shown_until) = shown.map(|it| it.window.end_ns.min(start)) else { continue };
            let continued = graph.edges(index).filter(|edge| edge.began_ns < shown_until);
            continued.for_each(|edge| self.later.add(&edge, &self.ends));
        }
    }

    /// The windows with a timeline that overlap `graph`.
    fn overlapping(&self, graph: &Graph) -> impl Iterator<Item = Bounds> {
        let earlier = self.windows.range(..graph.end_ns()).rev().map(|it| it.1.window);
        earlier.take_while(|window| window.end_ns > graph.start_ns())
    }

    pub fn wants(&self, graph: &Graph) -> bool {
        self.overlapping(graph).next().is_some()
    }

    /// Whether `graph` holds only a piece of a wanted window. Such graphs must be picked last first.
    pub fn wants_a_piece(&self, graph: &Graph) -> bool {
        self.overlapping(graph)
            .any(|it| it.start_ns < graph.start_ns() || it.end_ns > graph.end_ns())
    }

    /// `slack` knows of the run up to the time `until`.
    pub fn pick(&mut self, graph: &Graph, slack: &Verdicts, until: u64) {
        let mut whole = self.whole.as_mut().map(|whole| (whole.walk.look_back(graph), whole));
        for (index, (_, start, end)) in
            Vec::from_iter(graph.windows()).into_iter().enumerate().rev()
        {
            let piece = |path| Piece { graph, index, path, slack: Some(slack) };
            let walked = |walk: &Verdicts| {
                let mut path =
                    Vec::from_iter(graph.edges(index).filter(|it| walk.on_path(it.place)));
                path.sort_by_key(|edge| (edge.end_ns, edge.start_ns));
                path
            };
            if let Some((walk, whole)) = &mut whole {
                whole.add(&piece(walked(walk)), until);
            }
            let around = self.windows.range_mut(..=start).next_back().map(|it| it.1);
            if let Some(wanted) = around.filter(|wanted| end <= wanted.window.end_ns) {
                // A graph holds at most one piece of a long epoch.
                let path = match (wanted.window.start_ns, wanted.window.end_ns) == (start, end) {
                    true => graph.path(index),
                    false => walked(&wanted.walk.look_back(graph)),
                };
                wanted.add(&piece(path), until);
            }
        }
    }

    /// The timelines, the most wanted first.
    pub fn finish(self) -> impl Iterator<Item = Timeline> {
        let mut all: Vec<_> = self.whole.into_iter().chain(self.windows.into_values()).collect();
        all.sort_by_key(|wanted| wanted.rank);
        all.into_iter().map(move |wanted| {
            let mut timeline = wanted.builder.finish(&self.later);
            timeline.slack_until_ns = wanted.slack_until_ns;
            timeline
        })
    }
}

impl Wanted {
    fn add(&mut self, piece: &Piece<'_>, slack_until_ns: u64) {
        self.builder.add(piece);
        self.slack_until_ns = Some(slack_until_ns);
    }
}
