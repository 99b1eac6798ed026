//! The answer in one sentence, and how to find an operator in the code.

use tautline_logformat::ActivityType;
use tautline_pag::Charge;

use crate::catalog::{Catalog, short};
use crate::profile::{Breakdown, Profile, leader};
use crate::units::{self, capitalized, percent};

/// The share of something's time that one worker or link must have to be named with it.
const MOSTLY: f64 = 0.8;
/// The heaviest worker's time over the mean, below which an operator's work is even.
const EVEN: f64 = 1.15;

/// Such as "Join in Iterate on worker 2 is 61% of the critical path."
pub fn headline(profile: &Profile) -> String {
    let usage = &profile.summary.usage;
    let by_participation = profile.is_led_by_participation();
    let mut parts: Vec<_> = (usage.iter())
        .map(|usage| {
            (
                usage.charge,
                if by_participation { usage.participation } else { profile.share(usage.path_ns) },
            )
        })
        .collect();
    if let Some((worker, ns)) = profile.late_start {
        let waiting = Charge::Local { worker, activity: ActivityType::Waiting, operator: None };
        parts
            .iter_mut()
            .filter(|part| part.0 == waiting)
            .for_each(|part| part.1 -= profile.share(ns));
    }
    match subject_of_run(profile, &parts) {
        Some((subject, share)) if by_participation => {
            format!("{subject} has {} of the critical participation.", percent(share))
        }
        Some((subject, share)) => format!("{subject} is {} of the critical path.", percent(share)),
        None => "The run takes no time: all its records have one timestamp.".into(),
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
    let unowned = parts.iter().copied().filter(|(charge, _)| charge.operator().is_none());
    let activity = Breakdown::new(unowned.clone()).by_activity.first().copied();
    match (operator, activity) {
        (Some((operator, share)), _) if activity.is_none_or(|activity| activity.1 <= share) => {
            let own =
                parts.iter().copied().filter(|(charge, _)| charge.operator() == Some(operator));
            let even = even_over(operator);
            let workers = even.unwrap_or(Breakdown::new(own.clone()).by_worker.len()) as u64;
            Some(match leader(own)? {
                (charge, most) if most >= MOSTLY * share && even.is_none() => {
                    (catalog.describe(&charge), most)
                }
                _ => (
                    format!(
                        "{}, over {},",
                        catalog.title(operator),
                        units::counted(workers, &catalog.engine.worker)
                    ),
                    share,
                ),
            })
        }
        (_, activity) => {
            let (activity, share) = activity?;
            Some(
                match (
                    leader(unowned.filter(|(charge, _)| charge.activity() == activity))?,
                    activity,
                ) {
                    ((charge, most), _) if most >= MOSTLY * share => {
                        (capitalized(&catalog.describe(&charge)), most)
                    }
                    (_, ActivityType::Waiting) => ("Waiting for input".into(), share),
                    (_, ActivityType::DataMessage) => ("Data in flight".into(), share),
                    (_, ActivityType::ControlMessage) => {
                        ("The flight of control messages".into(), share)
                    }
                    (_, ActivityType::Busy) => ("Time outside any activity".into(), share),
                    _ => (format!("{activity} outside any {}", catalog.engine.operator), share),
                },
            )
        }
    }
}

/// An operator's outer scopes, its neighbours and the type of its data, as far as they are known.
pub fn whereabouts(catalog: &Catalog, operator: u64) -> Option<String> {
    let names = |ids: Vec<u64>| {
        let mut names: Vec<_> =
            ids.into_iter().take(3).map(|id| short(&catalog.name(id))).collect();
        names.dedup();
        (!names.is_empty()).then(|| names.join(", "))
    };
    let scopes = catalog.ancestors(operator).filter(|&scope| catalog.is_telling(scope));
    let mut scopes: Vec<_> = scopes.map(|scope| short(&catalog.name(scope))).collect();
    scopes.reverse();
    let types = catalog
        .inputs(operator)
        .chain(catalog.outputs(operator))
        .filter_map(|channel| channel.data_type.as_deref());
    let parts = [
        (scopes.len() > 1).then(|| format!("in {}", scopes.join(" › "))),
        names(catalog.inputs(operator).map(|channel| channel.from).collect())
            .map(|names| format!("after {names}")),
        names(catalog.outputs(operator).map(|channel| channel.to).collect())
            .map(|names| format!("before {names}")),
        types.map(data_type).min_by_key(String::len).map(|name| format!("on {}", short(&name))),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| parts.join("; "))
}

/// A Rust type as it is written in code: without module paths or the `Vec` that carries it.
fn data_type(full: &str) -> String {
    let mut name = String::new();
    for piece in full.split("::") {
        name.truncate(name.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_').len());
        name.push_str(piece);
    }
    name.strip_prefix("Vec<").and_then(|name| name.strip_suffix('>')).unwrap_or(&name).into()
}

#[test]
fn a_type_reads_as_it_is_written() {
    let full = "alloc::vec::Vec<((u64, alloc::string::String), timely::order::product::Product<u64, u32>)>";
    assert_eq!(data_type(full), "((u64, String), Product<u64, u32>)");
}
