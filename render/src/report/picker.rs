//! Which windows of a stored run get a timeline, and how many marks each.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use tautline_analysis::profile::Profile;
use tautline_pag::{Graph, Verdicts};

use super::{Series, Timeline};

/// The marks of all timelines together.
const MARKS: usize = 240_000;
/// How many times as many marks as the next slowest windows get: the slowest, the typical one, and
/// all the others together.
const LARGE: usize = 6;
/// The fewest windows that get a timeline, besides the slowest and the typical one.
const LEAST_OTHERS: usize = 8;

/// About how many edges the analysed part has: each activation or message, and the gap before it.
pub fn edges(profile: &Profile) -> u64 {
    2 * profile.summary.usage.iter().map(|usage| usage.count).sum::<u64>()
}

/// Makes timelines of the windows that deserve one.
pub struct Picker {
    /// By their starts, the windows' ranks and how many marks each may have.
    wanted: BTreeMap<u64, (usize, usize)>,
    /// By rank.
    pub timelines: BTreeMap<usize, Timeline>,
}

impl Picker {
    /// The slowest window and a typical one get most of the marks, and the next slowest some. The
    /// rest goes to as many others as it can show in full: slow ones, and some from all over the
    /// run.
    pub fn new(profile: &Profile, series: &Series) -> Self {
        let epochs = &profile.epochs;
        let mut featured = Vec::new();
        for window in
            epochs.slowest.first().into_iter().chain(epochs.typical()).chain(&epochs.slowest)
        {
            if !featured.contains(&window.start_ns) {
                featured.push(window.start_ns);
            }
        }

        let each = (edges(profile) / epochs.length.count().max(1)).max(1) as usize;
        let room = (MARKS / 5 / each).max(LEAST_OTHERS);
        let mut bars: Vec<_> = series.slowest().filter(|bar| !featured.contains(&bar.0)).collect();
        bars.sort_by_key(|bar| Reverse(bar.1));
        let mut rest = bars.split_off(bars.len().min(room / 4));
        rest.sort_unstable();
        let spread = rest.len().min(room - bars.len());
        bars.extend((0..spread).map(|index| rest[(2 * index + 1) * rest.len() / (2 * spread)]));

        let weight = |rank: usize| if rank < 2 { LARGE } else { 1 };
        let weights = (0..featured.len()).map(weight).sum::<usize>() + LARGE * bars.len().min(1);
        let unit = MARKS / weights.max(1);
        let featured =
            featured.iter().enumerate().map(|(rank, &start)| (start, unit * weight(rank)));
        let all = featured.chain(bars.iter().map(|bar| (bar.0, unit * LARGE / bars.len())));
        let wanted = all.enumerate().map(|(rank, (start, marks))| (start, (rank, marks))).collect();
        Self { wanted, timelines: BTreeMap::new() }
    }

    pub fn wants(&self, graph: &Graph) -> bool {
        self.wanted.range(graph.start_ns()..graph.end_ns()).next().is_some()
    }

    /// `verdicts` know of the run up to the time `until`.
    pub fn pick(&mut self, graph: &Graph, verdicts: &Verdicts, until: u64) {
        for (window, (_, start, _)) in graph.windows().enumerate() {
            if let Some(&(rank, marks)) = self.wanted.get(&start) {
                let mut timeline = Timeline::new(graph, window, Some(verdicts), marks);
                timeline.slack_until_ns = Some(until);
                self.timelines.insert(rank, timeline);
            }
        }
    }
}
