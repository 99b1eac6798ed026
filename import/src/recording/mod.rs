//! Indexing the streams of a recording. Their blocks stay where they are.

mod losses;
mod one_run;
mod part;
mod stacks;

use std::sync::Arc;

use tautline_logformat::fact::Worker;
use tautline_logformat::recording::{self, Header};
use tautline_logformat::{Fact, Problem, ProblemKind};

pub use self::one_run::why_different_runs;
use self::part::Part;
use self::stacks::Stacks;
use crate::facts::Facts;
use crate::input::Inputs;
use crate::repeats::Repeats;
use crate::{Error, Options, Stream, Trace, stream};

pub fn open(inputs: Inputs<'_>, options: &Options) -> Result<Trace, Error> {
    let (mut parts, mut facts, mut headless) = (Vec::new(), Facts::default(), Vec::new());
    let (mut repeats, mut sampled) = (Repeats::default(), Stacks::default());
    for input in inputs {
        let input = input?;
        let path = input.path.clone();
        match Part::scan(input, options, &mut facts, &mut repeats) {
            Ok(part) if part.header.stacks => sampled.add(part),
            Ok(part) => parts.push(part),
            Err(cause @ (recording::Error::DamagedHeader | recording::Error::NotARecording)) => {
                headless.push(Error::new(&path, cause));
            }
            Err(cause) => return Err(Error::new(&path, cause)),
        }
    }
    if parts.is_empty() && !headless.is_empty() {
        return Err(headless.swap_remove(0));
    }
    if let Some(path) = sampled.first_path().filter(|_| parts.is_empty()) {
        return Err(Error::new(path, "it holds only stack samples: give the folder above it"));
    }
    parts.sort_by_key(|part| (part.header.worker, part.header.attempt, part.header.part));
    one_run::check(&parts)?;

    let mut trace = Trace::default();
    let absent = absent(&parts, &headless, options);
    let same_worker = |a: &Part, b: &Part| a.header.worker == b.header.worker;
    for parts in parts.chunk_by_mut(same_worker) {
        let header = parts[0].header.clone();
        facts.add(describe(&header, &facts)).map_err(Error::at(&parts[0].path))?;
        trace.checksums.insert(header.worker, 0);
        if options.includes(header.worker) {
            let stacks = sampled.take(&parts[0], options, &mut facts);
            let stacks = stacks.map_err(Error::at(&parts[0].path))?;
            let blocks = losses::join(parts, &mut trace.problems);
            let (worker, repeats) = (header.worker, Arc::default());
            trace.streams.push(Stream { worker, header: Some(header), blocks, stacks, repeats });
        }
    }
    trace.problems.extend(absent);
    for fact in facts.into_vec() {
        match fact {
            Fact::Problem(problem) => trace.problems.push(problem),
            fact => trace.facts.extend(repeats.summed_fact(fact)),
        }
    }
    let repeats = Arc::new(repeats);
    trace.streams.iter_mut().for_each(|stream| stream.repeats = Arc::clone(&repeats));
    Ok(trace)
}

/// What the stream said about its worker, completed from its header.
fn describe(header: &Header, facts: &Facts) -> Fact {
    let worker = match facts.worker(header.worker) {
        Some(Fact::Worker(worker)) => worker.clone(),
        _ => Worker::new(header.worker),
    };
    Fact::Worker(stream::with_header(worker, header))
}

/// The workers that have no readable stream. `parts` is in the order of the workers.
fn absent(parts: &[Part], headless: &[Error], options: &Options) -> Option<Problem> {
    let workers = if options.share.is_none() { parts.first()?.header.workers } else { 0 };
    let missing: Vec<u64> = (0..workers)
        .filter(|worker| parts.binary_search_by_key(worker, |part| part.header.worker).is_err())
        .collect();
    let mut listed = missing.iter().take(8).map(u64::to_string).collect::<Vec<_>>().join(", ");
    if missing.len() > 8 {
        listed += &format!(" and {} more", missing.len() - 8);
    }
    let who = match missing.len() {
        0 => "A worker's records are".to_owned(),
        1 => format!("All of worker {listed} of {workers} is"),
        _ => format!("All of workers {listed} of {workers} is"),
    };
    let message = match headless.first() {
        Some(error) if options.is_first_share() => {
            format!("{who} missing, for {error}. Copy the file again, or record the run again.")
        }
        None if !missing.is_empty() => format!(
            "{who} missing: there is no file for it beside {}. If the run had several processes \
             or hosts, give the folders of all of them.",
            parts[0].path.display()
        ),
        _ => return None,
    };
    Some(Problem::new(ProblemKind::LostWorker, missing.len().max(headless.len()) as u64, message))
}
