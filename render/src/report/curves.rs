//! What-if curves: the run's length as each of the leading operators gets faster.

use anyhow::Result;
use serde::Serialize;
use tautline_analysis::findings::{scenario, speed_up};
use tautline_analysis::profile::Profile;
use tautline_analysis::select;
use tautline_pag::Scenario;

use super::Id;

const MOST_CURVES: usize = 5;
/// The least share of the path for which an operator gets a curve.
const LEAST_SHARE: f64 = 0.005;
/// The shares of an operator's time whose saving is replayed.
const SAVED: [f64; 4] = [0.25, 0.5, 0.75, 1.0];

/// The run's length as one operator gets faster, with all that is inside it.
#[derive(Serialize)]
pub(crate) struct Curve {
    operator: Id,
    /// The share of the operator's time that is saved, and the run's length then.
    points: Vec<(f64, u64)>,
}

/// The leading operators' curves. `replay` gives the run's length under each scenario.
pub(crate) fn curves(
    profile: &Profile,
    replay: impl FnOnce(Vec<Scenario>) -> Result<Vec<u64>>,
) -> Result<Vec<Curve>> {
    let top: Vec<_> = (profile.ranked_operators().into_iter().take(MOST_CURVES))
        .filter(|(_, facts)| profile.share(facts.total.path_ns) >= LEAST_SHARE)
        .map(|(id, _)| id)
        .collect();
    let mut scenarios = Vec::new();
    for id in &top {
        // The command beside a curve selects its operators in the same way.
        let operators = select::operators(profile, &id.to_string())?;
        let faster = |saved: f64| speed_up(operators.clone(), 1.0 / (1.0 - saved));
        scenarios.extend(SAVED.map(|saved| scenario(profile, vec![faster(saved)])));
    }
    let curve = |(operator, lengths): (u64, &[u64])| Curve {
        operator: Id(operator),
        points: SAVED.into_iter().zip(lengths.iter().copied()).collect(),
    };
    Ok(top.into_iter().zip(replay(scenarios)?.chunks(SAVED.len())).map(curve).collect())
}
