//! Refusing files that cannot have come from one run.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use tautline_logformat::recording::Header;

use super::part::Part;
use crate::Error;

const UNCONNECTED: &str = "their processes were not connected";

/// Checks `parts`, which are in the order of their workers and part numbers.
pub fn check(parts: &[Part]) -> Result<(), Error> {
    let mut processes = BTreeMap::new();
    for part in parts {
        let sibling = *processes.entry(process(&part.header)).or_insert(part);
        if let Some(why) = why_different_runs(&part.header, &parts[0].header) {
            return Err(different(part, &parts[0], why));
        }
        if part.header.run != sibling.header.run {
            return Err(different(part, sibling, "they have different run ids"));
        }
    }
    // A run id may be used again, so on one clock it vouches only for processes that ran together.
    let is_apart = |part: &&&Part| {
        let spans = part.span().zip(parts[0].span());
        spans.is_some_and(|(own, first)| own.1 < first.0 || first.1 < own.0)
            && is_unconnected(&part.header, &parts[0].header)
    };
    if let Some(part) = processes.values().find(is_apart) {
        return Err(different(part, &parts[0], UNCONNECTED));
    }
    let workers = || parts.chunk_by(|a, b| a.header.worker == b.header.worker);
    workers().try_for_each(check_sequence)?;
    check_overlap(workers())
}

/// Why two streams cannot be of one run, if their headers show it.
///
/// [`open`](crate::open) checks the files that it is given. This is for processes that each open
/// their own [share](crate::Options::share).
pub fn why_different_runs(own: &Header, other: &Header) -> Option<String> {
    // Processes on one host may talk through a proxy there.
    let vouched = !own.run.is_empty() && (&own.run, &own.clock) == (&other.run, &other.clock);
    if own.program != other.program {
        Some(format!("one is of {:?} and the other of {:?}", own.program, other.program))
    } else if own.workers != other.workers {
        Some(format!("one had {} workers and the other {}", own.workers, other.workers))
    } else {
        (!vouched && is_unconnected(own, other)).then(|| UNCONNECTED.into())
    }
}

/// Containers on different machines can share a name and a pid, but not a clock.
fn process(header: &Header) -> (&str, u32, &str) {
    (&header.host, header.pid, &header.clock)
}

/// Whether each had a connection to the other's host, but none was the same one. The processes of a
/// run are all connected. Through a proxy they see different hosts, and nothing can be said.
fn is_unconnected(own: &Header, other: &Header) -> bool {
    fn host(end: &str) -> &str {
        end.rsplit_once(':').map_or(end, |(host, _)| host)
    }
    if process(own) == process(other) {
        return false;
    }
    let reversed: BTreeSet<_> = other.connections.iter().map(|(near, far)| (far, near)).collect();
    let routes: BTreeSet<_> = reversed.iter().map(|(near, far)| (host(near), host(far))).collect();
    let ends = || own.connections.iter();
    ends().any(|(near, far)| routes.contains(&(host(near), host(far))))
        && !ends().any(|(near, far)| reversed.contains(&(near, far)))
}

fn check_sequence(parts: &[Part]) -> Result<(), Error> {
    let worker = parts[0].header.worker;
    let place = |part: &Part| (part.header.attempt, part.header.part);
    if let Some(pair) = parts.windows(2).find(|pair| place(&pair[0]) == place(&pair[1])) {
        let cause = format!(
            "it holds the same part of worker {worker} as {}, so it is a copy or from a different \
             run: give only one of them",
            pair[0].path.display()
        );
        return Err(Error::new(&pair[1].path, cause));
    }
    let spans: Vec<_> = parts.iter().filter_map(|part| Some((part, part.span()?))).collect();
    match spans.windows(2).find(|pair| pair[1].1.0 < pair[0].1.1) {
        Some(pair) => {
            let why = format!("both hold worker {worker} at the same time");
            Err(different(pair[1].0, pair[0].0, why))
        }
        None => Ok(()),
    }
}

/// Workers that read one clock must have been running together, unless a run id vouches for them.
fn check_overlap<'a>(workers: impl Iterator<Item = &'a [Part]>) -> Result<(), Error> {
    let mut groups = BTreeMap::new();
    for parts in workers {
        let (first, last) = (&parts[0], &parts[parts.len() - 1]);
        let header = &first.header;
        let (Some((start, _)), Some((_, end))) = (first.span(), last.span()) else { continue };
        // Where records are missing, the worker may have run for longer than they show.
        let start = if header.part == 0 && first.losses.is_empty() { start } else { 0 };
        let is_whole = last.said_goodbye && last.losses.is_empty() && !last.ends_in_damage;
        let end = if is_whole { end } else { u64::MAX };
        if !header.clock.is_empty() {
            let alone = header.run.is_empty().then_some(header.worker);
            let group = groups.entry((&header.clock, &header.run, alone));
            let group = group.or_insert((first, start, end));
            (group.1, group.2) = (group.1.min(start), group.2.max(end));
        }
    }
    let groups: Vec<_> = groups.into_values().collect();
    for groups in groups.chunk_by(|a, b| a.0.header.clock == b.0.header.clock) {
        let last_to_start = groups.iter().max_by_key(|group| group.1);
        let first_to_end = groups.iter().min_by_key(|group| group.2);
        if let (Some(late), Some(early)) = (last_to_start, first_to_end)
            && late.1 > early.2
        {
            return Err(different(late.0, early.0, "one ended before the other began"));
        }
    }
    Ok(())
}

fn different(part: &Part, other: &Part, why: impl Display) -> Error {
    let other = other.path.display();
    let cause = format!("it is from a different run than {other} ({why}): give one run at a time");
    Error::new(&part.path, cause)
}
