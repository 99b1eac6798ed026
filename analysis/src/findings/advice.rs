//! Replaying the findings' fixes, to keep and rank those that are worth making.

use anyhow::Result;
use serde::Serialize;
use tautline_pag::{Change, Scenario, Window};

use super::{Finding, diagnose, scenario, speed_up};
use crate::profile::Profile;
use crate::stored::Session;

/// The least share of the run that a fix must gain to be worth the reader's time.
const LEAST_GAIN: f64 = 0.05;
const MOST_FINDINGS: usize = 4;
/// How many of a sample's leading operators might turn out to lead the whole run.
const MOST_CONTENDERS: usize = 3;

/// What making the top operator twice as fast would gain. It is no finding, since the most
/// expensive operator of a healthy run is no fault.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Doubling {
    pub operator: u64,
    pub predicted_ns: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Advice {
    pub doubling: Option<Doubling>,
    pub findings: Vec<Finding>,
}

impl Advice {
    /// Analyses and diagnoses `session`. `each` sees every window.
    ///
    /// The fixes that a sample of a long run suggests are replayed in the first pass. Mostly they
    /// are the right ones, and no second pass is needed. The answer is the same either way.
    pub fn with_profile(
        session: &Session,
        each: impl FnMut(&Window) -> Result<()>,
    ) -> Result<(Profile, Self)> {
        let guesses = Profile::of_sample(session)?.as_ref().map(guesses).unwrap_or_default();
        let profile = Profile::replaying(session, guesses.clone(), each)?;
        let advice = Self::with_guesses(session, &profile, &guesses)?;
        Ok((profile, advice))
    }

    /// The findings with no gains, for records that cannot be read a second time.
    pub fn without_replay(profile: &Profile) -> Self {
        Self { doubling: None, findings: diagnose(profile) }
    }

    /// The profile's summary has a prediction for each of `guesses`.
    fn with_guesses(session: &Session, profile: &Profile, guesses: &[Scenario]) -> Result<Self> {
        let mut findings = diagnose(profile);
        let ranked = profile.ranked_operators();
        let top = ranked.first().filter(|(_, facts)| facts.total.path_ns > 0).map(|top| top.0);
        let fixes = findings.iter().map(|finding| finding.changes.clone());
        let wanted = fixes.chain(top.map(doubled)).map(|changes| scenario(profile, changes));
        let lengths = replayed_lengths(session, profile, guesses, &wanted.collect::<Vec<_>>())?;
        for (finding, &predicted_ns) in findings.iter_mut().zip(&lengths) {
            finding.predicted_ns = Some(predicted_ns);
            finding.gain_ns = Some(profile.duration_ns().saturating_sub(predicted_ns));
        }
        findings.retain(|finding| {
            finding.warning || profile.share(finding.gain_ns.unwrap_or(0)) >= LEAST_GAIN
        });
        findings.sort_by_key(|finding| finding.predicted_ns);
        findings.truncate(MOST_FINDINGS);
        let doubling = |(operator, &predicted_ns)| Doubling { operator, predicted_ns };
        Ok(Self { doubling: top.zip(lengths.last()).map(doubling), findings })
    }
}

fn doubled(operator: u64) -> Vec<Change> {
    vec![speed_up([operator], 2.0)]
}

/// What the advice on the whole run will probably need replayed.
fn guesses(sample: &Profile) -> Vec<Scenario> {
    let ranked = sample.ranked_operators();
    let contenders = (ranked.iter().take(MOST_CONTENDERS))
        .filter(|(_, facts)| facts.total.path_ns > ranked[0].1.total.path_ns / 4 * 3)
        .map(|&(operator, _)| doubled(operator));
    let fixes = diagnose(sample).into_iter().map(|finding| finding.changes);
    fixes.chain(contenders).map(|changes| scenario(sample, changes)).collect()
}

/// The run's length under each of `wanted`. Those that are not among `guesses` cost another pass.
fn replayed_lengths(
    session: &Session,
    profile: &Profile,
    guesses: &[Scenario],
    wanted: &[Scenario],
) -> Result<Vec<u64>> {
    let missing: Vec<_> = wanted.iter().filter(|own| !guesses.contains(own)).cloned().collect();
    let replayed = match missing[..] {
        [] => Vec::new(),
        _ => session.predict(missing.clone(), |_| Ok(()))?.predictions,
    };
    let guessed = guesses.iter().zip(&profile.summary.predictions);
    let known: Vec<_> = guessed.chain(missing.iter().zip(&replayed)).collect();
    let length = |wanted| Some(known.iter().find(|known| known.0 == wanted)?.1.duration_ns);
    Ok(wanted.iter().filter_map(length).collect())
}
