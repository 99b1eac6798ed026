//! Chrome trace events, as TensorFlow, PyTorch, Ray and others write them.
//!
//! Each thread is a worker, each slice's name an operator, and each flow a message.

mod events;
mod flows;
mod gpu;
mod number;
mod pytorch;
mod scanner;
mod threads;

use std::path::{Path, PathBuf};

use tautline_logformat::{Problem, ProblemKind};

use self::events::Collector;
use self::threads::{Names, Thread};
use crate::Error;
use crate::builder::Builder;
use crate::input::Inputs;
use crate::spans::SpanTrace;
use crate::tally::Tally;

pub fn import(inputs: Inputs<'_>, builder: &mut Builder) -> Result<(), Error> {
    let (mut names, mut tally, mut files) = (Names::default(), Tally::default(), Vec::new());
    let mut path = PathBuf::new();
    for input in inputs {
        let mut input = input?;
        path.clone_from(&input.path);
        let mut collector = Collector::new(&path, &mut names, &mut tally);
        let ending = scanner::scan(&mut input.bytes, &mut collector).map_err(Error::at(&path))?;
        if !ending.whole || input.was_cut() {
            builder.problem(input.truncated(format_args!("event {}", ending.events)));
        }
        files.push((path.clone(), collector.finish()));
    }
    if let [(one, _), (other, _), ..] = &files[..] {
        builder.problem(side_by_side(one, other, files.len()));
    }
    let has_gpu = files.iter().flat_map(|(_, file)| &file.threads).any(Thread::is_gpu);
    let worker = if has_gpu { "timeline" } else { "thread" };
    let mut trace = SpanTrace::new("chrome", [worker, "slice", "step"]);
    let operators = names.into_operators(&mut trace);
    let earliest = files.iter().map(|(_, file)| file.earliest).min().unwrap_or(0);
    let (several, mut placed) = (files.len() > 1, Vec::new());
    for (path, file) in files {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let prefix = if several { format!("{name}: ") } else { String::new() };
        placed.push(file.place(&prefix, earliest.min(0), &operators, &mut trace, &mut tally));
    }
    pytorch::mark_steps(&placed, &mut trace);
    for mut file in placed {
        flows::link(&mut file, &mut trace, &mut tally);
        let main_threads = pytorch::link_threads(&file, &operators, &mut trace);
        gpu::link(&file, &main_threads, &mut trace);
    }
    tally.write(builder);
    trace.write(builder).map_err(Error::at(&path))
}

/// No flow leaves its file, so nothing tells one run's files from unrelated ones.
fn side_by_side(one: &Path, other: &Path, files: usize) -> Problem {
    let message = format!(
        "{} and {} are analysed side by side: no message joins two Chrome traces, so the path \
         stays in the one that ends last. If they are different runs, give one at a time.",
        one.display(),
        other.display()
    );
    Problem::new(ProblemKind::NoEdges, files as u64 - 1, message)
}
