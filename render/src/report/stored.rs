//! The page of a stored run. After the usual analysis, one more pass replays the what-if curves
//! and picks the chosen windows out of the graph.

use std::sync::Arc;

use anyhow::Result;
use tautline_analysis::findings::{Advice, scenario, speed_up};
use tautline_analysis::profile::Profile;
use tautline_analysis::spool::Spool;
use tautline_analysis::stored::Session;
use tautline_pag::{Graph, Hindsight, Output, Prediction, Scenario};

use super::picker::{Picker, edges};
use super::{Curve, Id, Page, Series};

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
        let (profile, advice) = Advice::with_profile(session, |window| {
            series.add(window);
            Ok(())
        })?;
        let mut page = Self::new(&session.name, &profile, &advice, &series);

        let top: Vec<_> = (profile.ranked_operators().into_iter().take(CURVES))
            .filter(|(_, facts)| profile.share(facts.total.path_ns) >= LEAST_SHARE)
            .map(|(id, _)| id)
            .collect();
        let faster = |id, saved: f64| scenario(&profile, vec![speed_up([id], 1.0 / (1.0 - saved))]);
        let scenarios = top.iter().flat_map(|&id| SAVED.map(|saved| faster(id, saved))).collect();
        let mut picker = Picker::new(&profile, &series);
        let predictions = replay_and_pick(session, &profile, scenarios, &mut picker)?;

        for (&operator, predictions) in top.iter().zip(predictions.chunks(SAVED.len())) {
            let points = SAVED.into_iter().zip(predictions.iter().map(|p| p.duration_ns)).collect();
            page.curves.push(Curve { operator: Id(operator), points });
        }
        let config = &session.config;
        let to_the_end = *config.epochs.end() == u64::MAX && *config.times.end() == u64::MAX;
        page.add_timelines(picker.timelines.into_values().map(|mut timeline| {
            timeline.slack_until_ns.take_if(|until| to_the_end && *until == profile.summary.end_ns);
            Arc::new(timeline)
        }));
        Ok((page, profile))
    }
}

/// Replays `scenarios`, and shows `picker` the graphs with their slack.
fn replay_and_pick(
    session: &Session,
    profile: &Profile,
    scenarios: Vec<Scenario>,
    picker: &mut Picker,
) -> Result<Vec<Prediction>> {
    let mut config = session.config.clone();
    (config.explain, config.keep_graph, config.scenarios) = (false, true, scenarios);
    let mut spool = (edges(profile) <= MOST_SPOOLED).then(Spool::<Graph>::new).transpose()?;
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
    Ok(summary.predictions)
}
