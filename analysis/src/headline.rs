//! The answer in one sentence, and in a second one the code that is behind it.

mod circumstances;

use tautline_logformat::ActivityType;
use tautline_logformat::fact::Role;
use tautline_pag::{Charge, Usage};

use crate::catalog::Catalog;
use crate::code::Code;
use crate::findings::category_headline;
use crate::profile::{Breakdown, Profile, leader};
use crate::units::{capitalized, counted, percent, plural};

/// The share of something's time that one worker or link must have to be named with it.
const MOSTLY: f64 = 0.8;
/// The heaviest worker's time over the mean, below which an operator's work is even.
const EVEN: f64 = 1.15;
/// The share of the subject's time from which a hot spot is named with it.
const LEAST_SPOT: f64 = 0.17;

/// What a sentence about the largest part of a path is about.
struct Subject {
    words: String,
    share: f64,
    operator: Option<u64>,
    /// The worker, if the operator's time on the others is left out.
    worker: Option<u64>,
}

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
    circumstances::retold(profile, usual(profile, &parts))
}

fn usual(profile: &Profile, parts: &[(Charge, f64)]) -> String {
    let Some(subject) = largest_of_run(profile, parts) else {
        return "The run takes no time: all its records have one timestamp.".into();
    };
    let (words, share) = (&subject.words, percent(subject.share));
    if profile.is_led_by_participation() {
        return format!("{words} has {share} of the critical participation.");
    }
    if let Some(headline) = category_headline(profile, subject.share) {
        return headline;
    }
    let more = code_behind(profile, &subject).or_else(|| leading_operator(profile, &subject));
    format!("{words} is {share} of the critical path.{}", more.unwrap_or_default())
}

/// Such as " Half of that is String::clone, under main.rs:115."
fn code_behind(profile: &Profile, subject: &Subject) -> Option<String> {
    let spot = Code::new(profile).hottest_of(subject.operator?, subject.worker)?;
    let share = profile.share(spot.path.ns) / subject.share;
    // Samples give a share to within a few points, which words convey better than digits.
    let part = match share {
        0.9.. => "Nearly all",
        0.7.. => "Most",
        0.58.. => "Over half",
        0.43.. => "Half",
        0.29.. => "A third",
        0.22.. => "A quarter",
        _ => "A fifth",
    };
    (share >= LEAST_SPOT).then(|| format!(" {part} of that is {}.", spot.describe()))
}

/// Where a driver's timeline leads, the reader still wants to know which of the rest does.
fn leading_operator(profile: &Profile, subject: &Subject) -> Option<String> {
    let catalog = &profile.catalog;
    let role = catalog.role(subject.operator?);
    if !(catalog.properties.driver && matches!(role, Role::Driver | Role::Engine)) {
        return None;
    }
    let mut ranked = profile.ranked_operators().into_iter();
    let (id, facts) = ranked.find(|&(id, _)| catalog.role(id) == Role::Operator)?;
    let (all, share) = (plural(&catalog.engine.operator), profile.share(facts.total.path_ns));
    let title = catalog.title(id);
    (share > 0.0).then(|| format!(" Of the {all}, {title} leads, with {}.", percent(share)))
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
    largest(catalog, parts, |_| None).map(|it| (it.words, it.share))
}

/// The same, but where an operator's work is even, no worker is named for the path's staying on it.
pub fn subject_of_run(profile: &Profile, parts: &[(Charge, f64)]) -> Option<(String, f64)> {
    largest_of_run(profile, parts).map(|it| (it.words, it.share))
}

fn largest_of_run(profile: &Profile, parts: &[(Charge, f64)]) -> Option<Subject> {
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
) -> Option<Subject> {
    let parts: Vec<_> = parts.iter().map(|&(it, share)| (as_input(catalog, it), share)).collect();
    let operator = Breakdown::new(parts.iter().copied()).by_operator.first().copied();
    let outside = parts.iter().copied().filter(|(charge, _)| charge.operator().is_none());
    let activity = Breakdown::new(outside.clone()).by_activity.first().copied();

    if let Some((id, share)) = operator
        && activity.is_none_or(|(_, other)| other <= share)
    {
        let own = parts.iter().copied().filter(|(charge, _)| charge.operator() == Some(id));
        let ((charge, most), even) = (leader(own.clone())?, even_over(id));
        if most >= MOSTLY * share && even.is_none() {
            let (words, worker) = (catalog.describe(&charge), charge.worker());
            return Some(Subject { words, share: most, operator: Some(id), worker });
        }
        let workers = even.unwrap_or(Breakdown::new(own).by_worker.len());
        let workers = counted(workers as u64, &catalog.engine.worker);
        let words = format!("{}, over {workers},", catalog.title(id));
        return Some(Subject { words, share, operator: Some(id), worker: None });
    }

    let (activity, share) = activity?;
    let (charge, most) = leader(outside.filter(|(charge, _)| charge.activity() == activity))?;
    let (words, share) = if most >= MOSTLY * share {
        (capitalized(&catalog.describe(&charge)), most)
    } else {
        (unowned(catalog, activity), share)
    };
    Some(Subject { words, share, operator: None, worker: None })
}

/// A driver that is blocked waits for its input, which is no cost of its code.
fn as_input(catalog: &Catalog, charge: Charge) -> Charge {
    match charge {
        Charge::Local {
            worker,
            activity: activity @ ActivityType::Waiting,
            operator: Some(id),
        } if catalog.role(id) == Role::Driver => Charge::Local { worker, activity, operator: None },
        charge => charge,
    }
}

/// An activity outside every operator, on all workers together, as the subject of a sentence.
pub fn unowned(catalog: &Catalog, activity: ActivityType) -> String {
    match activity {
        ActivityType::Waiting => "Waiting for input".into(),
        ActivityType::DataMessage => "Data in flight".into(),
        ActivityType::ControlMessage => format!("The flight of {} messages", catalog.control()),
        ActivityType::Capacity => "Room for more data, on its way to the producer,".into(),
        ActivityType::Busy => "Time outside any activity".into(),
        _ => format!("{activity} outside any {}", catalog.engine.operator),
    }
}
