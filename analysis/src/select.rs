//! Finding the operator, function or worker that a user names.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use tautline_logformat::code::Location;

use crate::catalog::printable;
use crate::code::{Code, FunctionTime, Measure, Part, by_function, has_name, line_of};
use crate::profile::Profile;
use crate::units::{self, percent};
use crate::whereabouts::whereabouts;

const MOST_CANDIDATES: usize = 12;

/// The operator called `name`, with everything inside it if it is a scope.
///
/// `name` is an id, a name, or the end of a path of scopes such as `Iterate/Join`. It may also
/// be a line such as `main.rs:57`, which stands for every operator that this line built.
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
    let found = tests.into_iter().map(matching).find(|found| !found.is_empty());
    if let Some((file, line)) = as_line(name).filter(|_| found.is_none()) {
        return built_by(profile, file, line);
    }
    let (name, word) = (printable(name), &catalog.engine.operator);
    match found.as_deref() {
        Some(&[one]) => Ok(with_contents(profile, &BTreeSet::from([one]))),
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

/// The `chosen` operators, and everything inside those that are scopes.
fn with_contents(profile: &Profile, chosen: &BTreeSet<u64>) -> BTreeSet<u64> {
    let is_inside = |id: &u64| {
        chosen.contains(id) || profile.catalog.ancestors(*id).any(|it| chosen.contains(&it))
    };
    profile.operator_ids().into_iter().filter(is_inside).collect()
}

/// The file and the line of `src/main.rs:57`, or of `src/main.rs:57:11` as a compiler writes it.
fn as_line(name: &str) -> Option<(&str, u32)> {
    let (file, line) = name.rsplit_once(':')?;
    let line = line.parse().ok()?;
    let without_column =
        file.rsplit_once(':').and_then(|(file, it)| Some((file, it.parse().ok()?)));
    Some(without_column.unwrap_or((file, line))).filter(|(file, _)| file.contains('.'))
}

/// The operators that a line built, itself or through the functions that it called.
fn built_by(profile: &Profile, file: &str, line: u32) -> Result<BTreeSet<u64>> {
    let (catalog, wanted) = (&profile.catalog, printable(&format!("{file}:{line}")));
    let (mut located, mut in_file) = (Vec::new(), Vec::new());
    let (mut built, mut files) = (BTreeSet::new(), BTreeSet::new());
    for (&id, operator) in &catalog.operators {
        let mut places =
            operator.location.iter().chain(&operator.callers).filter(|at| is_in(at, file));
        located.extend(operator.location.as_ref().and(Some(id)));
        in_file.extend(places.clone().next().and(Some(id)));
        if let Some(place) = places.find(|place| place.line == line) {
            built.insert(id);
            files.insert(printable(&place.file));
        }
    }
    let word = &catalog.engine.operator;
    ensure!(
        !located.is_empty(),
        "this run does not say which line built each {word}, so {wanted} cannot be found; record \
         a program that has debug information, or give an id or a name"
    );
    ensure!(
        !built.is_empty(),
        "no {word} was built at {wanted}; there are:{}",
        candidates(profile, if in_file.is_empty() { located } else { in_file })
    );
    let files = Vec::from_iter(files);
    ensure!(files.len() == 1, "{wanted} could be in {}; give more of its path", files.join(" or "));
    Ok(with_contents(profile, &built))
}

fn is_in(place: &Location, file: &str) -> bool {
    Path::new(&place.directory).join(&place.file).ends_with(file.trim_start_matches("./"))
}

/// The line that `name` stands for, if it built no operator but was sampled.
pub fn sampled_line<'a>(
    profile: &Profile,
    code: &Code<'a>,
    name: &str,
) -> Result<Option<Part<'a>>> {
    let Some((file, line)) = as_line(name) else { return Ok(None) };
    let is_meant = |at: &&Location| at.line == line && is_in(at, file);
    let mut operators = profile.catalog.operators.values();
    if operators.any(|it| it.location.iter().chain(&it.callers).any(|at| is_meant(&at))) {
        return Ok(None);
    }
    let frames = code.stacks.iter().flat_map(|stack| stack.frames.iter().copied());
    let places = frames.filter_map(|frame| frame.location.as_ref()).filter(is_meant);
    let lines = BTreeSet::from_iter(places.map(line_of));
    let files = Vec::from_iter(lines.iter().map(|(file, _)| printable(file))).join(" or ");
    ensure!(lines.len() < 2, "{} could be in {files}; give more of its path", printable(name));
    Ok(lines.first().copied().map(Part::Line))
}

/// The full names of the sampled functions that `name` stands for.
///
/// `name` is a whole name or its last parts, such as `String::clone`.
pub fn functions<'a>(profile: &Profile, code: &Code<'a>, name: &str) -> Result<BTreeSet<&'a str>> {
    code.ensure_sampled()?;
    let mut all = by_function(&code.stacks, Measure::Busy);
    let found: BTreeSet<_> = all.iter().map(|it| it.name).filter(|it| has_name(it, name)).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let is_similar = |function: &str| function.to_lowercase().contains(&name.to_lowercase());
    if all.iter().any(|function| is_similar(function.name)) {
        all.retain(|function| is_similar(function.name));
    }
    let busy_ns = profile.busy_ns();
    let line = |it: &FunctionTime<'_>| {
        let share = percent(units::share(it.total.ns, busy_ns));
        format!("\n  {}, {share} of busy time", printable(it.name))
    };
    let listed: String = all.iter().take(MOST_CANDIDATES).map(line).collect();
    bail!(
        "no sampled function is called {}; there are:{listed}{}",
        printable(name),
        more(all.len())
    )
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
            .filter(|_| profile.catalog.located(*id).is_none())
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
