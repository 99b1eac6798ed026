//! Chrome trace events, as PyTorch, TensorFlow, JAX, Ray and others write them.
//!
//! Each thread is a worker, each slice's name an operator, and each flow a message. Events come in
//! any order, so the files are read whole and tidied. Their threads then become lanes, and the waits
//! that the events only imply are added: for kernels, for other threads and for other ranks.

mod args;
mod categories;
mod events;
mod file;
mod flows;
mod gpu;
mod kinds;
mod lanes;
mod launches;
mod mend;
mod names;
mod number;
mod pytorch;
mod ranks;
mod scanner;
mod tidy;

use std::path::PathBuf;

use tautline_logformat::Fact;
use tautline_logformat::fact::{Diagnosis, Properties};

use self::categories::Categories;
use self::events::Collector;
use self::file::File;
use self::launches::Launches;
use self::names::{Names, Operators};
use self::scanner::BadEvents;
use self::tidy::Tidier;
use crate::Error;
use crate::builder::Builder;
use crate::input::Inputs;
use crate::spans::SpanTrace;
use crate::tally::Tally;

pub fn import(inputs: Inputs<'_>, builder: &mut Builder) -> Result<(), Error> {
    let (mut names, mut files, mut path) = (Names::default(), Vec::new(), PathBuf::new());
    let (mut tally, mut bad) = (Tally::default(), BadEvents::default());
    for input in inputs {
        let mut input = input?;
        path.clone_from(&input.path);
        let mut collector = Collector::new(&path, &mut names, &mut tally);
        let ending = scanner::scan(&mut input.bytes, &path, &mut collector, &mut bad);
        let ending = ending.map_err(Error::at(&path))?;
        if !ending.whole || input.was_cut() {
            builder.problem(input.truncated(format_args!("event {}", ending.events)));
        }
        files.push(collector.finish());
    }
    files.sort_by_key(|file| file.rank);
    let has_gpu = files.iter().flat_map(|file| &file.threads).any(|thread| thread.is_gpu);
    let worker = if has_gpu { "timeline" } else { "thread" };
    let mut trace = SpanTrace::new("chrome", [worker, "slice", "step"]);
    let operators = names.into_operators(&mut trace);
    let (mut zero_times, mut of_ranks) = (Tally::default(), Tally::default());
    for file in &mut files {
        pytorch::find_stepping_threads(file);
        let (tally, zero_times) = (&mut tally, &mut zero_times);
        Tidier { operators: &operators, trace: &trace, tally, zero_times }.tidy(file);
        pytorch::find_main_threads(file);
        pytorch::mark_idle_frames(file, &operators, &trace);
    }
    let collectives = ranks::join(&mut files, &operators, &trace, &mut of_ranks);
    place(&mut files, &operators, &mut trace);
    link_within_files(&mut files, &mut trace, &mut tally);
    ranks::link(&collectives, &files, &mut trace);
    let diagnoses = describe(files, &collectives, &operators, &mut trace);
    for tally in [bad.skipped, bad.repaired, zero_times, tally, of_ranks] {
        tally.write(builder);
    }
    trace.write(builder).map_err(Error::at(&path))?;
    let mut facts = diagnoses.into_iter().map(Fact::Diagnosis);
    facts.try_for_each(|fact| builder.fact(fact)).map_err(Error::at(&path))
}

/// Gives the threads their lanes, on one clock whose times are not negative.
fn place(files: &mut [File], operators: &Operators, trace: &mut SpanTrace) {
    let starts = files.iter().filter_map(|file| {
        let threads = file.threads.iter().filter_map(|thread| Some(thread.slices.first()?.start));
        let others =
            file.steps.iter().map(|it| it.start).chain(file.flows.iter().map(|it| it.time));
        Some(threads.chain(others).min()?.saturating_add(file.offset))
    });
    let (zero, several) = (starts.min().unwrap_or(0).min(0), files.len() > 1);
    for file in &mut *files {
        file.offset = file.offset.saturating_sub(zero);
        lanes::place(file, several, operators, trace);
    }
    lanes::mark_steps(files, trace);
}

fn link_within_files(files: &mut [File], trace: &mut SpanTrace, tally: &mut Tally) {
    let has_main = files.iter().flat_map(|file| &file.threads).any(|thread| thread.is_main);
    let between = has_main.then(|| pytorch::Between::new(trace));
    for file in files {
        let launches = Launches::link(file, trace, tally);
        flows::link(std::mem::take(&mut file.flows), file, &launches, trace, tally);
        between.into_iter().for_each(|between| pytorch::link_threads(file, between, trace));
        gpu::link(file, &launches, trace);
    }
}

/// States the trace's properties, and returns the causes of slowness that only an importer sees.
fn describe(
    files: Vec<File>,
    collectives: &[ranks::Collective],
    operators: &Operators,
    trace: &mut SpanTrace,
) -> Vec<Diagnosis> {
    let (mut properties, mut diagnoses) = (Properties::default(), Vec::new());
    properties.missing_wakers = true;
    if files.iter().flat_map(|file| &file.threads).any(|thread| thread.is_main || thread.is_gpu) {
        let categories = Categories::sort(&files, operators, trace);
        categories.state(&mut properties);
        diagnoses = ranks::late_ranks(collectives, &files, &categories, trace);
    }
    trace.engine.properties = Some(properties);
    diagnoses
}
