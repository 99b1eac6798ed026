//! The page of a stored run. After the usual analysis, one more pass replays the what-if curves
//! and picks the chosen windows out of the graph.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use tautline_pag::{Graph, Hindsight, Output, Verdicts};

use super::{Curve, Id, Page, Series, Timeline};
use crate::engine::Session;
use crate::findings::{Advice, scenario, speed_up};
use crate::profile::Profile;
use crate::spool::Spool;

/// The marks of all timelines together.
const MARKS: usize = 240_000;
/// How many times as many marks as the next slowest windows get: the slowest, the typical one, and
/// all the others together.
const LARGE: usize = 6;
/// The fewest windows that get a timeline, besides the slowest and the typical one.
const LEAST_OTHERS: usize = 8;
/// The most edges whose graph is put on disk for the backward pass that finds slack. In a larger
/// run, slack is found within the stretch of the graph that holds the window.
const MOST_SPOOLED: u64 = 5_000_000;
const CURVES: usize = 5;
/// The least share of the path for which an operator gets a curve.
const LEAST_SHARE: f64 = 0.005;
/// The shares of an operator's time whose saving is replayed.
const SAVED: [f64; 4] = [0.25, 0.5, 0.75, 1.0];

impl Page {
    /// Analyses `session`, and makes its page.
    pub fn of(session: &Session) -> Result<(Self, Profile)> {
        let mut series = Series::default();
        let profile = Profile::of(session, |window| {
            series.add(window);
            Ok(())
        })?;
        let mut page =
            Self::new(&session.name, &profile, &Advice::new(session, &profile)?, &series);

        let top: Vec<_> = (profile.ranked_operators().into_iter().take(CURVES))
            .filter(|(_, facts)| profile.share(facts.total.path_ns) >= LEAST_SHARE)
            .map(|(id, _)| id)
            .collect();
        let faster = |id, saved: f64| scenario(&profile, vec![speed_up([id], 1.0 / (1.0 - saved))]);
        let mut config = session.config.clone();
        (config.explain, config.keep_graph) = (false, true);
        config.scenarios =
            top.iter().flat_map(|&id| SAVED.map(|saved| faster(id, saved))).collect();

        let mut picker = Picker::new(&profile, &series);
        let mut spool = (edges(&profile) <= MOST_SPOOLED).then(Spool::<Graph>::new).transpose()?;
        let summary = session.pass(&config, |output| {
            match (output, &mut spool) {
                (Output::Graph(graph), Some(spool)) => spool.push(&graph)?,
                (Output::Graph(graph), None) if picker.wants(&graph) => {
                    picker.pick(&graph, &Hindsight::default().look_back(&graph), graph.end_ns());
                }
                _ => {}
            }
            Ok(())
        })?;
        let mut hindsight = Hindsight::default();
        for graph in spool.map(Spool::backwards).transpose()?.into_iter().flatten() {
            let graph = graph?;
            picker.pick(&graph, &hindsight.look_back(&graph), profile.summary.end_ns);
        }

        let whole_run = session.config.epochs.end().min(session.config.times.end()) == &u64::MAX;
        for (&operator, predictions) in top.iter().zip(summary.predictions.chunks(SAVED.len())) {
            let points = SAVED.into_iter().zip(predictions.iter().map(|p| p.duration_ns)).collect();
            page.curves.push(Curve { operator: Id(operator), points });
        }
        page.add_timelines(picker.timelines.into_values().map(|mut timeline| {
            timeline.slack_until_ns.take_if(|until| whole_run && *until == profile.summary.end_ns);
            Arc::new(timeline)
        }));
        Ok((page, profile))
    }
}

/// About how many edges the analysed part has: each activation or message, and the gap before it.
fn edges(profile: &Profile) -> u64 {
    2 * profile.summary.usage.iter().map(|usage| usage.count).sum::<u64>()
}

/// Makes timelines of the windows that deserve one.
struct Picker {
    /// By their starts, the windows' ranks and how many marks each may have.
    wanted: BTreeMap<u64, (usize, usize)>,
    /// By rank.
    timelines: BTreeMap<usize, Timeline>,
}

impl Picker {
    /// The slowest window and a typical one get most of the marks, and the next slowest some. The
    /// rest goes to as many others as it can show in full: slow ones, and some from all over the run.
    fn new(profile: &Profile, series: &Series) -> Self {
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

    fn wants(&self, graph: &Graph) -> bool {
        self.wanted.range(graph.start_ns()..graph.end_ns()).next().is_some()
    }

    /// `verdicts` know of the run up to the time `until`.
    fn pick(&mut self, graph: &Graph, verdicts: &Verdicts, until: u64) {
        for (window, (_, start, _)) in graph.windows().enumerate() {
            if let Some(&(rank, marks)) = self.wanted.get(&start) {
                let mut timeline = Timeline::new(graph, window, Some(verdicts), marks);
                timeline.slack_until_ns = Some(until);
                self.timelines.insert(rank, timeline);
            }
        }
    }
}
