//! Replaying the findings' fixes, to keep and rank those that are worth making.

use anyhow::Result;
use serde::Serialize;
use tautline_logformat::fact::Role;
use tautline_pag::{Scenario, Window};

use super::driver::running_on_path;
use super::{Finding, diagnose, input, savings, scenario, speed_up, with_contents};
use crate::profile::Profile;
use crate::stored::Session;
use crate::units::share;

/// The least share of the run that a fix must gain to be worth the reader's time.
const LEAST_GAIN: f64 = 0.05;
/// The same for needless work. Its cure also frees memory and caches, which no replay foresees.
const LEAST_WASTE: f64 = 0.02;
/// The share of a run spent waiting for input from which its busy time is worth a figure too.
const LEAST_WAITING: f64 = 0.1;
const MOST_FINDINGS: usize = 4;
/// How many of a sample's leading operators might turn out to lead the whole run.
const MOST_CONTENDERS: usize = 3;

/// What making the top operator, with all inside it, twice as fast would gain. It is no finding,
/// since the most expensive operator of a healthy run is no fault.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Doubling {
    pub operator: u64,
    pub predicted_ns: u64,
}

impl Doubling {
    /// `replay` gives the run's length under a scenario.
    pub fn new(profile: &Profile, replay: impl FnOnce(&Scenario) -> u64) -> Option<Self> {
        let operator = *contenders(profile).first()?;
        Some(Self { operator, predicted_ns: replay(&doubled(profile, operator)) })
    }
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
    /// are the right ones, and no second pass is needed. How much work a cure removes is an estimate
    /// in any case, so the sample's stands wherever the whole run's comes close to it.
    pub fn with_profile(
        session: &Session,
        each: impl FnMut(&Window) -> Result<()>,
    ) -> Result<(Profile, Self)> {
        let sample = Profile::of_sample(session)?;
        let foreseen = sample.as_ref().map(diagnose).unwrap_or_default();
        let guesses = sample.map(|sample| guesses(&sample, &foreseen)).unwrap_or_default();
        let profile = Profile::replaying(session, guesses.clone(), each)?;
        let mut findings = diagnose(&profile);
        for finding in &mut findings {
            let is_alike = |it: &&Finding| savings::are_alike(&profile, it, finding);
            if let Some(alike) = foreseen.iter().find(is_alike) {
                finding.changes.clone_from(&alike.changes);
            }
        }
        let replay = |wanted: &[Scenario]| replayed_lengths(session, &profile, &guesses, wanted);
        let advice = Self::priced(&profile, findings, replay)?;
        Ok((profile, advice))
    }

    /// The findings with no gains, for records that cannot be read a second time.
    pub fn without_replay(profile: &Profile) -> Self {
        Self { doubling: None, findings: diagnose(profile) }
    }

    /// The findings with their gains. `replay` gives the run's length under each scenario.
    pub fn with_replay(
        profile: &Profile,
        replay: impl FnOnce(&[Scenario]) -> Result<Vec<u64>>,
    ) -> Result<Self> {
        Self::priced(profile, diagnose(profile), replay)
    }

    fn priced(
        profile: &Profile,
        mut findings: Vec<Finding>,
        replay: impl FnOnce(&[Scenario]) -> Result<Vec<u64>>,
    ) -> Result<Self> {
        let top = contenders(profile).first().copied();
        let doubling = top.map(|operator| doubled(profile, operator));
        let fixes = findings.iter().flat_map(|finding| replays(profile, finding));
        let wanted: Vec<_> = fixes.flatten().chain(doubling).collect();
        let mut lengths = replay(&wanted)?.into_iter();
        let (whole_ns, waiting_ns) = profile.epochs.steady_ns();
        let gain = |predicted_ns| profile.duration_ns().saturating_sub(predicted_ns);
        for finding in &mut findings {
            let [length, unpaced] =
                replays(profile, finding).map(|it| it.and_then(|_| lengths.next()));
            (finding.predicted_ns, finding.gain_ns) = (length, length.map(gain));
            finding.busy_gain = unpaced.map(|ns| share(gain(ns), whole_ns - waiting_ns).min(1.0));
        }
        let worth =
            |it: &Finding| profile.share(it.gain_ns.unwrap_or(0)).max(it.busy_gain.unwrap_or(0.0));
        let least = |it: &Finding| if it.wasteful.is_empty() { LEAST_GAIN } else { LEAST_WASTE };
        findings.retain(|it| it.warning || !it.has_price() || worth(it) >= least(it));
        // The user can remove needless work, but mostly cannot make the input come sooner.
        let has_waste = findings.iter().any(|finding| finding.busy_gain.is_some());
        let rank =
            |it: &Finding| if has_waste && it.kind == input::WAITING { 0.0 } else { worth(it) };
        findings
            .sort_by(|a, b| rank(b).total_cmp(&rank(a)).then(a.predicted_ns.cmp(&b.predicted_ns)));
        let (mut priced, mut unpriced): (Vec<_>, Vec<_>) =
            findings.into_iter().partition(Finding::has_price);
        unpriced.truncate(MOST_FINDINGS / 2);
        priced.truncate(MOST_FINDINGS - unpriced.len());
        priced.append(&mut unpriced);
        // Every other finding about a run that falls behind is a way to end that.
        priced.sort_by_key(|finding| finding.kind != input::FALLING_BEHIND);
        let doubling = |(operator, predicted_ns)| Doubling { operator, predicted_ns };
        Ok(Self { doubling: top.zip(lengths.next()).map(doubling), findings: priced })
    }
}

/// The scenarios that give a finding's `predicted_ns` and its `busy_gain`.
///
/// Needless work hardly lengthens a run that waits for input, but it costs latency and headroom.
/// With each wait kept at its length, the replay shows how much busy time it takes.
fn replays(profile: &Profile, finding: &Finding) -> [Option<Scenario>; 2] {
    let fix = finding.has_price().then(|| scenario(profile, finding.changes.clone()));
    let (whole_ns, waiting_ns) = profile.epochs.steady_ns();
    let matters = !finding.wasteful.is_empty() && share(waiting_ns, whole_ns) >= LEAST_WAITING;
    let mut unpaced = fix.clone().filter(|_| matters);
    unpaced.iter_mut().for_each(|scenario| scenario.paced = false);
    [fix, unpaced]
}

/// The operator with the most work on the path, and then those that come close to it.
fn contenders(profile: &Profile) -> Vec<u64> {
    let mut ranked = running_on_path(profile);
    // The user cannot make an idle shell or the engine's start-up twice as fast.
    ranked.retain(|it| profile.catalog.role(it.0) != Role::Engine);
    let close = ranked.iter().take(MOST_CONTENDERS).filter(|it| it.1 >= ranked[0].1 / 4 * 3);
    close.map(|(operator, _)| *operator).collect()
}

fn doubled(profile: &Profile, operator: u64) -> Scenario {
    scenario(profile, vec![speed_up(with_contents(profile, operator), 2.0)])
}

/// What the advice on the whole run will probably need replayed.
fn guesses(sample: &Profile, findings: &[Finding]) -> Vec<Scenario> {
    let fixes = findings.iter().flat_map(|finding| replays(sample, finding)).flatten();
    fixes.chain(contenders(sample).into_iter().map(|operator| doubled(sample, operator))).collect()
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
