//! The few things most worth fixing, ranked by what the replay says that each fix would gain.
//!
//! Each [`Diagnosis`] looks for one cause in the profile and proposes a change. One more pass over
//! the trace replays them all, and those that gain too little are dropped.

mod activation;
mod arrangement;
mod balance;
mod driver;
mod input;
mod link;
mod processor;
mod progress;

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;
use tautline_pag::{Change, Charge, Scenario, Target, Window};

use crate::engine::Session;
use crate::profile::{Profile, is_work};
use crate::units::share;

/// The least share of the run that a fix must gain to be worth the reader's time.
const LEAST_GAIN: f64 = 0.05;
const MOST_FINDINGS: usize = 4;
/// The most findings of one kind that are replayed.
const MOST_OF_A_KIND: usize = 3;

/// One cause of slowness.
trait Diagnosis {
    /// `earlier` is what the diagnoses before this one found, so that nothing is blamed twice.
    fn examine(&self, profile: &Profile, earlier: &[Finding]) -> Vec<Finding>;
}

/// A cause that explains another comes before it.
const DIAGNOSES: &[&dyn Diagnosis] = &[
    &processor::OffCpu,
    &input::WaitingForInput,
    &driver::DriverCode,
    &activation::LongActivation,
    &balance::SerialStage,
    &balance::DataSkew,
    &balance::SlowWorker,
    &balance::UnevenWork,
    &progress::ProgressTracking,
    &link::SlowLink,
    &arrangement::GrowingArrangement,
];

#[derive(Clone, Debug, Default, Serialize)]
pub struct Finding {
    pub kind: &'static str,
    pub title: String,
    pub evidence: String,
    /// The change that was replayed, to follow the word "if".
    pub assumption: String,
    pub next_step: String,
    pub operator: Option<u64>,
    pub worker: Option<u64>,
    /// The run's length with the change. Absent where the trace could not be replayed.
    pub predicted_ns: Option<u64>,
    pub gain_ns: Option<u64>,
    #[serde(skip)]
    changes: Vec<Change>,
    /// Whether it matters even if it costs no time yet.
    #[serde(skip)]
    warning: bool,
}

impl Finding {
    fn explains(&self, operator: u64) -> bool {
        let spreads =
            |change: &Change| matches!(change, Change::Spread(all, _) if all.contains(&operator));
        self.operator == Some(operator) || self.changes.iter().any(spreads)
    }
}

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
    /// Diagnoses `profile`, and replays the fixes in a second pass.
    pub fn new(session: &Session, profile: &Profile) -> Result<Self> {
        Self::with_guesses(session, profile, &[])
    }

    /// Analyses and diagnoses `session`. `each` sees every window.
    ///
    /// The fixes that a sample of a long run suggests are replayed in the first pass. Mostly they
    /// are the right ones, and no second pass is needed. The answer is the same either way.
    pub fn with_profile(
        session: &Session,
        each: impl FnMut(&Window) -> Result<()>,
    ) -> Result<(Profile, Self)> {
        let guesses =
            Profile::of_sample(session)?.map(|sample| Self::guesses(&sample)).unwrap_or_default();
        let profile = Profile::replaying(session, guesses.clone(), each)?;
        let advice = Self::with_guesses(session, &profile, &guesses)?;
        Ok((profile, advice))
    }

    fn guesses(sample: &Profile) -> Vec<Scenario> {
        let ranked = sample.ranked_operators();
        let close = ranked
            .iter()
            .take(3)
            .filter(|(_, facts)| facts.total.path_ns > ranked[0].1.total.path_ns / 4 * 3);
        let fixes =
            Self::without_replay(sample).findings.into_iter().map(|finding| finding.changes);
        fixes
            .chain(close.map(|&(id, _)| vec![speed_up([id], 2.0)]))
            .map(|changes| scenario(sample, changes))
            .collect()
    }

    /// The profile's summary has a prediction for each of `guesses`.
    fn with_guesses(session: &Session, profile: &Profile, guesses: &[Scenario]) -> Result<Self> {
        let mut findings = Self::without_replay(profile).findings;
        let top = profile
            .ranked_operators()
            .first()
            .filter(|(_, facts)| facts.total.path_ns > 0)
            .map(|top| top.0);
        let doubled = top.map(|top| vec![speed_up([top], 2.0)]);
        let changes = findings.iter().map(|finding| finding.changes.clone()).chain(doubled);
        let wanted: Vec<_> = changes.map(|changes| scenario(profile, changes)).collect();
        let missing: Vec<_> =
            wanted.iter().filter(|scenario| !guesses.contains(scenario)).cloned().collect();
        let replayed = if missing.is_empty() {
            Vec::new()
        } else {
            session.predict(missing.clone(), |_| Ok(()))?.predictions
        };
        let known = || {
            guesses.iter().zip(&profile.summary.predictions).chain(missing.iter().zip(&replayed))
        };
        let predictions: Vec<_> = wanted
            .iter()
            .filter_map(|wanted| Some(known().find(|known| known.0 == wanted)?.1))
            .collect();
        for (finding, prediction) in findings.iter_mut().zip(&predictions) {
            finding.predicted_ns = Some(prediction.duration_ns);
            finding.gain_ns = Some(profile.duration_ns().saturating_sub(prediction.duration_ns));
        }
        findings.retain(|finding| {
            finding.warning || profile.share(finding.gain_ns.unwrap_or(0)) >= LEAST_GAIN
        });
        findings.sort_by_key(|finding| finding.predicted_ns);
        findings.truncate(MOST_FINDINGS);
        let doubling = top
            .zip(predictions.last())
            .map(|(operator, last)| Doubling { operator, predicted_ns: last.duration_ns });
        Ok(Self { doubling, findings })
    }

    /// The findings with no gains, for records that cannot be read a second time.
    pub fn without_replay(profile: &Profile) -> Self {
        let mut findings = Vec::new();
        for diagnosis in DIAGNOSES {
            let found = diagnosis.examine(profile, &findings);
            findings.extend(found);
        }
        let kinds = findings.chunk_by(|a, b| a.kind == b.kind);
        let findings = kinds.flat_map(|kind| kind.iter().take(MOST_OF_A_KIND)).cloned().collect();
        Self { doubling: None, findings }
    }
}

/// `changes` as a scenario that keeps to the source's schedule, if it has one.
pub fn scenario(profile: &Profile, mut changes: Vec<Change>) -> Scenario {
    let followers = followers(profile);
    if !followers.is_empty() {
        changes.push(Change::Speedup(Target::Idleness(followers), f64::INFINITY));
    }
    let mut scenario = Scenario::new(changes);
    scenario.paced = profile.paced;
    scenario
}

/// Profilers of GPUs and threads leave out many of the edges that start a timeline's work. Such a
/// timeline's idle time would pin the replay to the recorded length. So one that never idled on the
/// path is taken to follow the others, and to be ready whenever they are.
fn followers(profile: &Profile) -> BTreeSet<u64> {
    if matches!(profile.catalog.engine.name.as_str(), "" | "timely" | "spark" | "snailtrail") {
        return BTreeSet::new();
    }
    let idle =
        profile.summary.usage.iter().filter(|usage| usage.path_ns > 0 && !is_work(&usage.charge));
    let leaders: BTreeSet<_> = idle.filter_map(|usage| usage.charge.worker()).collect();
    profile.workers.iter().copied().filter(|worker| !leaders.contains(worker)).collect()
}

pub fn speed_up(operators: impl IntoIterator<Item = u64>, factor: f64) -> Change {
    Change::Speedup(Target::Operators(operators.into_iter().collect()), factor)
}

/// Among how many workers an operator's work could be shared. Every worker of a dataflow can run
/// every operator, but other engines have timelines of several kinds, such as a driver's.
pub fn possible_workers(profile: &Profile, operator: u64) -> usize {
    let ran_on = profile.operators.get(&operator).map_or(0, |facts| facts.work.len());
    match profile.catalog.engine.name.as_str() {
        "" | "timely" => profile.workers.len(),
        "spark" if ran_on == 1 => profile.workers.len().saturating_sub(1).max(1),
        _ => ran_on.max(1),
    }
}

/// The share of the path that is charged to what `test` accepts.
fn path_share(profile: &Profile, test: impl Fn(&Charge) -> bool) -> f64 {
    let parts = profile.summary.usage.iter().filter(|usage| test(&usage.charge));
    share(parts.map(|usage| usage.path_ns).sum(), profile.duration_ns())
}

fn has(findings: &[Finding], kind: &str) -> bool {
    findings.iter().any(|finding| finding.kind == kind)
}

/// `for_timely` where the engine is timely, or else `otherwise`.
fn by_engine<'a>(profile: &Profile, for_timely: &'a str, otherwise: &'a str) -> &'a str {
    if profile.catalog.engine.name == "timely" { for_timely } else { otherwise }
}
