//! Reading whole files of lines.

use std::hash::{BuildHasher, Hasher};
use std::io::{self, BufRead, Read};
use std::path::PathBuf;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use serde::Deserialize;
use tautline_logformat::{Problem, ProblemKind};

use super::fields::Fields;
use super::{Line, MAX_LINE};
use crate::Error;
use crate::builder::Builder;
use crate::format::Format;
use crate::input::{Input, Inputs};

const MAX_DEPTH: usize = 128;

pub fn import(inputs: Inputs<'_>, builder: &mut Builder) -> Result<(), Error> {
    let mut declared: Option<(u64, PathBuf)> = None;
    let mut digests = HashMap::default();
    for input in inputs {
        let mut input = input?;
        let Summary { workers, digest } = read(&mut input, builder)?;
        if let Some(twin) = digest.and_then(|digest| digests.insert(digest, input.path.clone())) {
            let twin = twin.display();
            return Err(
                input.error(format_args!("it repeats the records of {twin}: give only one"))
            );
        }
        if let Some(workers) = workers {
            let (expected, first) = declared.get_or_insert((workers, input.path.clone()));
            if workers != *expected {
                return Err(input.error(format_args!(
                    "it has {workers} workers and {} has {expected}, so they are different runs",
                    first.display()
                )));
            }
        }
    }
    if let Some((workers, path)) = declared
        && let present = builder.workers() as u64
        && present < workers
        && !builder.has_problem(ProblemKind::LostWorker)
    {
        let message = format!(
            "{} says that the run had {workers} workers, but it has lines for only {present}. Give \
             the files of all of them.",
            path.display()
        );
        builder.problem(Problem::new(ProblemKind::LostWorker, workers - present, message));
    }
    Ok(())
}

#[derive(Default)]
struct Summary {
    workers: Option<u64>,
    /// Tells a copy of the file, if it has records.
    digest: Option<u64>,
}

fn read(input: &mut Input, builder: &mut Builder) -> Result<Summary, Error> {
    let json = input.format == Ok(Format::JsonLines);
    let unit = if json { "line" } else { "map" };
    let (mut summary, mut buffer) = (Summary::default(), Vec::new());
    let (mut number, mut unknown, mut first_unknown) = (0u64, 0, 0);
    let cut = loop {
        number += 1;
        let next = if json { next_line(input, &mut buffer) } else { next_map(input) };
        let added = next.and_then(|next| match next {
            Next::End => Ok(Some(input.was_cut())),
            Next::Cut => Ok(Some(true)),
            Next::Line(Line::Unknown) => {
                first_unknown = if unknown == 0 { number } else { first_unknown };
                unknown += 1;
                Ok(None)
            }
            Next::Line(line) => add(line, builder, &mut summary).map(|()| None),
        });
        match added {
            Ok(Some(cut)) => break cut,
            Ok(None) => {}
            Err(cause) => return Err(input.error(format_args!("{unit} {number}: {cause}"))),
        }
    };
    if cut && summary.digest.is_none() {
        return Err(input.error(format_args!("{unit} {number}: it ends before its first record")));
    } else if cut {
        builder.problem(input.truncated(format_args!("{unit} {}", number - 1)));
    }
    if unknown > 0 {
        let message = format!(
            "{unit} {first_unknown} of {} was skipped: it is no record, since it has no \
             `event_type`, and no fact that this release knows.",
            input.path.display()
        );
        builder.problem(Problem::new(ProblemKind::UnknownEvent, unknown, message));
    }
    Ok(summary)
}

fn add(line: Line, builder: &mut Builder, summary: &mut Summary) -> io::Result<()> {
    match line {
        Line::Record { worker, event, numbered } => {
            let mut hasher = FixedState::default().build_hasher();
            for part in [summary.digest.unwrap_or(0), worker, event.timestamp, event.seq_no] {
                hasher.write_u64(part);
            }
            hasher.write_u8(event.event_type as u8);
            summary.digest = Some(hasher.finish());
            if numbered {
                builder.push_numbered(worker, &event)
            } else {
                builder.push(worker, event)
            }
        }
        Line::Fact(fact) => builder.fact(fact),
        Line::Sample(sample) => builder.sample(sample),
        Line::Workers(workers) => match summary.workers.replace(workers) {
            Some(earlier) if earlier != workers => {
                Err(io::Error::other(format!("an earlier line says {earlier} workers")))
            }
            _ => Ok(()),
        },
        Line::Blank | Line::Unknown => Ok(()),
    }
}

enum Next {
    Line(Line),
    /// The input ends in the middle of a line.
    Cut,
    End,
}

fn next_line(input: &mut Input, buffer: &mut Vec<u8>) -> io::Result<Next> {
    if !input.read_line(buffer, MAX_LINE)? {
        return Ok(Next::End);
    }
    match Line::parse(buffer) {
        Ok(line) => Ok(Next::Line(line)),
        Err(error) if error.unfinished && !buffer.ends_with(b"\n") => Ok(Next::Cut),
        Err(error) => Err(io::Error::other(error)),
    }
}

fn next_map(input: &mut Input) -> io::Result<Next> {
    use rmp_serde::decode::Error::{InvalidDataRead, InvalidMarkerRead};

    if input.bytes.fill_buf()?.is_empty() {
        return Ok(Next::End);
    }
    let mut bytes = input.bytes.by_ref().take(MAX_LINE as u64);
    let mut deserializer = rmp_serde::Deserializer::new(&mut bytes);
    deserializer.set_max_depth(MAX_DEPTH);
    match Fields::deserialize(&mut deserializer) {
        Ok(fields) => Line::from_fields(fields).map(Next::Line).map_err(io::Error::other),
        Err(_) if bytes.limit() == 0 => {
            Err(io::Error::other(format!("it is longer than the limit of {} MiB", MAX_LINE >> 20)))
        }
        Err(InvalidMarkerRead(error) | InvalidDataRead(error)) => match error.kind() {
            io::ErrorKind::UnexpectedEof => Ok(Next::Cut),
            _ => Err(error),
        },
        Err(error) => Err(io::Error::other(error)),
    }
}
