//! Finding the operator or worker that a user names.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use crate::catalog::printable;
use crate::profile::Profile;
use crate::units::{self, percent};
use crate::whereabouts::whereabouts;

const MOST_CANDIDATES: usize = 12;

/// The operator called `name`, with everything inside it if it is a scope.
///
/// `name` is an id, a name, or the end of a path of scopes such as `Iterate/Join`.
pub fn operators(profile: &Profile, name: &str) -> Result<BTreeSet<u64>> {
    let (catalog, known) = (&profile.catalog, profile.operator_ids());
    let path = |id: u64| format!("/{}/{}", catalog.scopes(id).join("/"), catalog.name(id));
    let (wanted, lower) = (format!("/{name}"), name.to_lowercase());
    // The first that any operator passes decides.
    let tests: [&dyn Fn(u64) -> bool; 6] = [
        &|id| name.trim_start_matches('#').parse() == Ok(id),
        &|id| catalog.name(id) == name,
        &|id| path(id).ends_with(&wanted),
        &|id| catalog.title(id) == name,
        &|id| catalog.name(id).to_lowercase() == lower,
        &|id| first_words(&catalog.name(id).to_lowercase()) == Some(&lower),
    ];
    let matching = |test: &dyn Fn(u64) -> bool| {
        known.iter().copied().filter(|&id| test(id)).collect::<Vec<_>>()
    };
    let (name, word) = (printable(name), &catalog.engine.operator);
    match tests.into_iter().map(matching).find(|found| !found.is_empty()).as_deref() {
        Some(&[one]) => {
            let is_inside = |&id: &u64| id == one || catalog.ancestors(id).any(|it| it == one);
            Ok(known.iter().copied().filter(is_inside).collect())
        }
        Some(several) => bail!(
            "{} are called {name}; give the id of one:{}",
            units::counted(several.len() as u64, word),
            candidates(profile, several.to_vec())
        ),
        None => {
            let similar = matching(&|id| catalog.name(id).to_lowercase().contains(&lower));
            let listed = if similar.is_empty() { matching(&|_| true) } else { similar };
            bail!("no {word} is called {name}; there are:{}", candidates(profile, listed))
        }
    }
}

/// `driver` of `(driver)`, and `Stage 1` of `Stage 1 (collect at job.py:33)`.
fn first_words(name: &str) -> Option<&str> {
    name.split(['(', ')']).map(str::trim).find(|part| !part.is_empty())
}

/// The worker with this id or name.
pub fn worker(profile: &Profile, name: &str) -> Result<u64> {
    let (catalog, workers) = (&profile.catalog, profile.workers.iter().copied());
    let by_id = workers.clone().find(|&id| name.parse() == Ok(id));
    let by_name = || workers.clone().find(|&id| catalog.worker(id).eq_ignore_ascii_case(name));
    if let Some(id) = by_id.or_else(by_name) {
        return Ok(id);
    }
    let listed: String = workers
        .take(MOST_CANDIDATES)
        .map(|id| format!("\n  {id:>4}  {}", catalog.worker(id)))
        .collect();
    bail!(
        "no {} is called {}; there are:{listed}{}",
        catalog.engine.worker,
        printable(name),
        more(profile.workers.len())
    )
}

fn candidates(profile: &Profile, mut ids: Vec<u64>) -> String {
    let path_ns = |id: &u64| profile.operators.get(id).map_or(0, |operator| operator.total.path_ns);
    ids.sort_by_key(|id| std::cmp::Reverse(path_ns(id)));
    let line = |id: &u64| {
        let (title, share) = (profile.catalog.title(*id), percent(profile.share(path_ns(id))));
        let place = whereabouts(&profile.catalog, *id)
            .map(|place| format!(" ({place})"))
            .unwrap_or_default();
        let id = profile.catalog.short_id(*id).unwrap_or("-".into());
        format!("\n  {id:>4}  {title}, {share} of the path{place}")
    };
    ids.iter().take(MOST_CANDIDATES).map(line).chain([more(ids.len())]).collect()
}

fn more(all: usize) -> String {
    if all > MOST_CANDIDATES {
        format!("\n  and {} more", all - MOST_CANDIDATES)
    } else {
        String::new()
    }
}
