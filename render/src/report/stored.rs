//! The page of a stored run. After the usual analysis, one more pass replays the what-if curves
//! and picks the chosen windows out of the graph.

use std::sync::Arc;

use anyhow::Result;
use tautline_analysis::findings::Advice;
use tautline_analysis::profile::Profile;
use tautline_analysis::spool::Spool;
use tautline_analysis::stored::Session;
use tautline_pag::{Graph, Hindsight, Output, Scenario};

use super::picker::{Picker, edges};
use super::{Page, Series, curves};

/// The most edges whose graph is put on disk for the backward pass that finds slack. In a larger
/// run, slack is found within the stretch of the graph that holds the window, and only the pieces
/// of a long epoch wait on disk.
const MOST_SPOOLED: u64 = 5_000_000;

impl Page {
    /// Analyses `session`, and makes its page.
    pub fn of(session: &Session) -> Result<(Self, Profile)> {
        let mut series = Series::default();
        let (profile, advice) = Advice::with_profile(session, |window| {
            series.add(window);
            Ok(())
        })?;
        let mut page = Self::new(&session.name, &profile, &advice, &series);

        let mut picker = Picker::new(&profile, &series, spools_all(&profile));
        let replay = |scenarios| replay_and_pick(session, &profile, &mut picker, scenarios);
        page.curves = curves(&profile, replay)?;
        let config = &session.config;
        page.goes_on = *config.epochs.end() != u64::MAX || *config.times.end() != u64::MAX;
        if !session.is_narrowed() && profile.window_ns.is_none() {
            page.epochs = page.windows.max(profile.catalog.epochs.len() as u64);
        }
        let end_of_run = (!page.goes_on).then_some(profile.summary.end_ns);
        page.add_timelines(picker.finish().map(|mut timeline| {
            timeline.slack_until_ns.take_if(|until| Some(*until) == end_of_run);
            Arc::new(timeline)
        }));
        Ok((page, profile))
    }
}

fn spools_all(profile: &Profile) -> bool {
    edges(profile) <= MOST_SPOOLED
}

/// Gives the run's length under each of `scenarios`, and shows `picker` the graphs with their slack.
fn replay_and_pick(
    session: &Session,
    profile: &Profile,
    picker: &mut Picker,
    scenarios: Vec<Scenario>,
) -> Result<Vec<u64>> {
    let mut config = session.config.clone();
    (config.explain, config.scenarios) = (false, scenarios);
    (config.keep_graph, config.graph_in_pieces) = (true, true);
    let (spools_all, mut spool) = (spools_all(profile), Spool::<Graph>::new()?);
    let summary = session.pass(&config, |output| {
        let Output::Graph(graph) = output else { return Ok(()) };
        picker.follow(&graph);
        if spools_all || picker.wants_a_piece(&graph) {
            spool.push(&graph)?;
        } else if picker.wants(&graph) {
            picker.pick(&graph, &Hindsight::default().look_back(&graph), graph.end_ns());
        }
        Ok(())
    })?;
    let (mut hindsight, mut reached, mut until) = (Hindsight::default(), None, 0);
    for graph in spool.backwards()? {
        let graph = graph?;
        if reached.replace(graph.start_ns()) != Some(graph.end_ns()) {
            (hindsight, until) = (Hindsight::default(), graph.end_ns());
        }
        picker.pick(&graph, &hindsight.look_back(&graph), until);
    }
    Ok(summary.predictions.iter().map(|prediction| prediction.duration_ns).collect())
}
