//! The part of the run that holds it up, among those into which the source divides its operators.

use std::cmp::Reverse;

use tautline_logformat::fact::Category;

use super::{Finding, speed_up};
use crate::catalog::printable;
use crate::profile::Profile;
use crate::units::{self, percent};

const LEAST_SHARE: f64 = 0.25;
/// A category with a smaller share is not worth listing.
const LEAST_LISTED: f64 = 0.005;

pub fn largest_category(profile: &Profile, earlier: &[Finding]) -> Vec<Finding> {
    let path_ns = |id: &u64| profile.operators.get(id).map_or(0, |facts| facts.total.path_ns);
    let total = |category: &Category| category.operators.iter().map(path_ns).fold(0, u64::saturating_add);
    let categories = profile.catalog.properties.categories.iter();
    let mut ranked: Vec<_> = categories.map(|category| (total(category), category)).collect();
    ranked.sort_by_key(|&(ns, _)| Reverse(ns));
    let Some(&(ns, largest)) = ranked.first().filter(|it| profile.share(it.0) >= LEAST_SHARE) else {
        return Vec::new();
    };
    // A finding about an operator that is most of the category is the more precise one.
    let top = largest.operators.iter().copied().max_by_key(path_ns);
    if top.is_some_and(|top| path_ns(&top) > ns / 2 && earlier.iter().any(|it| it.explains(top))) {
        return Vec::new();
    }
    let listed = ranked.iter().filter(|it| profile.share(it.0) >= LEAST_LISTED);
    let shares = listed.map(|(ns, it)| format!("{} {}", percent(profile.share(*ns)), printable(&it.name)));
    let (name, epochs) = (printable(&largest.name), units::plural(&profile.catalog.engine.epoch));
    let subject = if profile.catalog.epochs.is_empty() { "run is".into() } else { format!("{epochs} are") };
    vec![Finding {
        kind: printable(&largest.kind),
        title: format!("The {subject} held up by {name}"),
        evidence: format!("The path is {}.", shares.collect::<Vec<_>>().join(", ")),
        assumption: format!("{name} took half the time"),
        next_step: printable(&largest.next_step),
        operator: top,
        changes: vec![speed_up(largest.operators.iter().copied(), 2.0)],
        ..Finding::default()
    }]
}
