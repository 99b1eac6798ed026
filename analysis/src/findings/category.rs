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

fn path_ns(profile: &Profile, operator: u64) -> u64 {
    profile.operators.get(&operator).map_or(0, |facts| facts.total.path_ns)
}

/// Each category's share of the path, with the largest first.
fn ranked(profile: &Profile) -> Vec<(f64, &Category)> {
    let total = |category: &Category| {
        category.operators.iter().map(|&id| path_ns(profile, id)).fold(0, u64::saturating_add)
    };
    let mut ranked: Vec<_> = profile.catalog.properties.categories.iter().collect();
    ranked.sort_by_cached_key(|category| Reverse(total(category)));
    ranked.into_iter().map(|category| (profile.share(total(category)), category)).collect()
}

fn title(profile: &Profile, category: &Category) -> String {
    let (catalog, name) = (&profile.catalog, printable(&category.name));
    match catalog.epochs.is_empty() {
        true => format!("The run is held up by {name}"),
        false => format!("The {} are held up by {name}", units::plural(&catalog.engine.epoch)),
    }
}

/// The headline of a run whose largest single part, with `largest_share` of the path, is small
/// beside its largest category.
pub fn category_headline(profile: &Profile, largest_share: f64) -> Option<String> {
    let (share, category) = *ranked(profile).first()?;
    let top = category.operators.iter().copied().max_by_key(|&id| path_ns(profile, id))?;
    (share >= LEAST_SHARE && share > 2.0 * largest_share).then(|| {
        format!(
            "{}, with {} of the critical path. Its largest part is {}, with {}.",
            title(profile, category),
            percent(share),
            profile.catalog.title(top),
            percent(profile.share(path_ns(profile, top)))
        )
    })
}

pub fn largest_category(profile: &Profile, earlier: &[Finding]) -> Vec<Finding> {
    let ranked = ranked(profile);
    let Some(&(share, largest)) = ranked.first().filter(|it| it.0 >= LEAST_SHARE) else {
        return Vec::new();
    };
    // A finding about an operator that is most of the category is the more precise one.
    let top = largest.operators.iter().copied().max_by_key(|&id| path_ns(profile, id));
    let is_most = |top: &u64| profile.share(path_ns(profile, *top)) > share / 2.0;
    if top.filter(is_most).is_some_and(|top| earlier.iter().any(|it| it.explains(top))) {
        return Vec::new();
    }
    let listed = ranked.iter().filter(|it| it.0 >= LEAST_LISTED);
    let shares = listed.map(|(share, it)| format!("{} {}", percent(*share), printable(&it.name)));
    vec![Finding {
        kind: printable(&largest.kind),
        title: title(profile, largest),
        evidence: format!("The path is {}.", shares.collect::<Vec<_>>().join(", ")),
        assumption: format!("{} took half the time", printable(&largest.name)),
        next_step: printable(&largest.next_step),
        operator: top,
        changes: vec![speed_up(largest.operators.iter().copied(), 2.0)],
        ..Finding::default()
    }]
}
