//! The answer in one sentence.

mod circumstances;

use tautline_logformat::ActivityType;
use tautline_pag::{Charge, Usage};

use crate::catalog::Catalog;
use crate::profile::{Breakdown, Profile, leader};
use crate::units::{capitalized, counted, percent};

/// The share of something's time that one worker or link must have to be named with it.
const MOSTLY: f64 = 0.8;
/// The heaviest worker's time over the mean, below which an operator's work is even.
const EVEN: f64 = 1.15;

/// Such as "Join in Iterate on worker 2 is 61% of the critical path."
pub fn headline(profile: &Profile) -> String {
    let usage = profile.summary.usage.iter();
    let mut parts: Vec<_> = usage.map(|it| (it.charge, leading_share(profile, it))).collect();
    if let Some((worker, ns)) = profile.late_start {
        let waiting = Charge::Local { worker, activity: ActivityType::Waiting, operator: None };
        for (_, share) in parts.iter_mut().filter(|(charge, _)| *charge == waiting) {
            *share -= profile.share(ns);
        }
    }
    let usual = match subject_of_run(profile, &parts) {
        Some((subject, share)) if profile.is_led_by_participation() => {
            format!("{subject} has {} of the critical participation.", percent(share))
        }
        Some((subject, share)) => format!("{subject} is {} of the critical path.", percent(share)),
        None => "The run takes no time: all its records have one timestamp.".into(),
    };
    circumstances::retold(profile, usual)
}

/// A share of the path, or of the participation where that leads.
pub fn leading_share(profile: &Profile, usage: &Usage) -> f64 {
    if profile.is_led_by_participation() {
        usage.participation
    } else {
        profile.share(usage.path_ns)
    }
}

/// The largest operator, or the largest activity outside every operator, and its share.
pub fn subject(catalog: &Catalog, parts: &[(Charge, f64)]) -> Option<(String, f64)> {
    largest(catalog, parts, |_| None)
}

/// The same, but where an operator's work is even, no worker is named for the path's staying on it.
pub fn subject_of_run(profile: &Profile, parts: &[(Charge, f64)]) -> Option<(String, f64)> {
    largest(&profile.catalog, parts, |operator| {
        let facts = profile.operators.get(&operator)?;
        let workers = facts.work.len();
        (workers > 1 && facts.skew(workers, |usage| usage.total_ns)? < EVEN).then_some(workers)
    })
}

/// `even_over` tells among how many workers an operator's work is even, if it is.
fn largest(
    catalog: &Catalog,
    parts: &[(Charge, f64)],
    even_over: impl Fn(u64) -> Option<usize>,
) -> Option<(String, f64)> {
    let operator = Breakdown::new(parts.iter().copied()).by_operator.first().copied();
    let outside = parts.iter().copied().filter(|(charge, _)| charge.operator().is_none());
    let activity = Breakdown::new(outside.clone()).by_activity.first().copied();

    if let Some((id, share)) = operator
        && activity.is_none_or(|(_, other)| other <= share)
    {
        let own = parts.iter().copied().filter(|(charge, _)| charge.operator() == Some(id));
        let ((charge, most), even) = (leader(own.clone())?, even_over(id));
        if most >= MOSTLY * share && even.is_none() {
            return Some((catalog.describe(&charge), most));
        }
        let workers = even.unwrap_or(Breakdown::new(own).by_worker.len());
        let workers = counted(workers as u64, &catalog.engine.worker);
        return Some((format!("{}, over {workers},", catalog.title(id)), share));
    }

    let (activity, share) = activity?;
    let (charge, most) = leader(outside.filter(|(charge, _)| charge.activity() == activity))?;
    Some(if most >= MOSTLY * share {
        (capitalized(&catalog.describe(&charge)), most)
    } else {
        (unowned(catalog, activity), share)
    })
}

/// An activity outside every operator, on all workers together, as the subject of a sentence.
pub fn unowned(catalog: &Catalog, activity: ActivityType) -> String {
    match activity {
        ActivityType::Waiting => "Waiting for input".into(),
        ActivityType::DataMessage => "Data in flight".into(),
        ActivityType::ControlMessage => "The flight of control messages".into(),
        ActivityType::Busy => "Time outside any activity".into(),
        _ => format!("{activity} outside any {}", catalog.engine.operator),
    }
}
