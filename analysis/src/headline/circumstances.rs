//! The runs for which the largest share of the path is the wrong answer, or only half of it.

use tautline_logformat::ActivityType;

use super::unowned;
use crate::findings::overload;
use crate::profile::{Owner, Period, Phase, Profile, phases};
use crate::units::{capitalized, duration, percent};

/// The least share of the run from which a pause is its headline.
const LEAST_PAUSE: f64 = 0.15;

/// The headline of a run that was not observed, paused, was overloaded, fell behind or had two phases. For any other
/// run it is `usual`.
pub fn retold(profile: &Profile, usual: String) -> String {
    if profile.lacks_its_operators() {
        return "The program's operators were not recorded, so there is no answer.".into();
    }
    if let Some(pause) = pause(profile) {
        return pause;
    }
    if let Some(overload) = overload(profile) {
        // A message to a worker without a core only looks slow, but an operator's lead is real.
        let series = &profile.epochs.series;
        return match Period::joined([&series.first].into_iter().chain(&series.periods)).leader() {
            Some(Owner::Operator(_)) => format!("{overload} {usual}"),
            _ => overload,
        };
    }
    let answer = phases(profile).map_or(usual, |phases| two_phases(profile, &phases));
    match profile.epochs.backlog.behind() {
        Some(delay) => {
            let latency = duration(delay.peak_latency_ns);
            format!("The run falls behind its input, with latency up to {latency}. {answer}")
        }
        None => answer,
    }
}

fn pause(profile: &Profile) -> Option<String> {
    let pause = profile.epochs.pauses.first().filter(|_| profile.is_complete())?;
    let rival_ns = profile.operators.values().flat_map(|it| &it.work).map(|it| it.1.path_ns).max();
    let (catalog, share) = (&profile.catalog, profile.share(pause.ns));
    (share >= LEAST_PAUSE && Some(pause.ns) >= rival_ns).then(|| {
        format!(
            "{} paused for {} in {}, which is {} of the critical path.",
            capitalized(&catalog.worker(pause.worker)),
            duration(pause.ns),
            catalog.epoch(pause.epoch),
            percent(share)
        )
    })
}

fn two_phases(profile: &Profile, [first, second]: &[Phase; 2]) -> String {
    let catalog = &profile.catalog;
    let name = |phase: &Phase| match phase.bottleneck {
        Owner::Operator(operator) => catalog.title(operator),
        Owner::Activity(ActivityType::Waiting) => "waiting for input".into(),
        Owner::Activity(activity) => unowned(catalog, activity).to_lowercase(),
    };
    let change = first.last_epoch.map_or(duration(first.end_ns), |epoch| catalog.epoch(epoch));
    format!(
        "The run has two phases: {} is {} of the critical path up to {change}, and {} is {} after.",
        name(first),
        percent(first.share),
        name(second),
        percent(second.share)
    )
}
