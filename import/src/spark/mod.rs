//! Spark event logs. Workers are the driver and each executor's slots, and operators are stages.
//!
//! The driver relays every dependency: the tasks that close a stage report to it, and it starts the
//! next stage on each slot. A task that waited for a free slot simply follows the one before it.

mod actions;
mod diagnoses;
mod driver;
mod epochs;
mod events;
mod holes;
mod log;
mod names;
mod plan;
mod repair;
mod sets;
mod slots;
mod stages;
mod task;

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use tautline_logformat::{Fact, Problem, ProblemKind};

use self::events::Event;
use self::log::Log;
use crate::builder::Builder;
use crate::input::{Input, Inputs};
use crate::spans::SpanTrace;
use crate::tally::Tally;
use crate::{Error, json};

/// A line holds a whole query plan, which can be very large.
const MAX_LINE: usize = 256 << 20;

/// The driver's lane.
const DRIVER: usize = 0;

const SECOND: u64 = 1_000_000_000;

pub fn import(inputs: Inputs<'_>, builder: &mut Builder) -> Result<(), Error> {
    let (mut log, mut tally) = (Log::default(), Tally::default());
    let (mut path, mut cut, mut next_index) = (PathBuf::new(), false, 1);
    for input in inputs {
        let mut input = input?;
        path.clone_from(&input.path);
        if let Some(index) = rolling_index(&path) {
            if index > next_index || path.extension().is_some_and(|end| end == "compact") {
                tally.count(ProblemKind::DroppedRecords, || {
                    format!(
                        "Events up to {} are missing or were compacted away. Give the whole \
                         folder, from before the history server compacted it.",
                        path.display()
                    )
                });
            }
            next_index = index.saturating_add(1);
        }
        if let Some(lines) = read(&mut input, &mut log, &mut tally)? {
            builder.problem(input.truncated(format_args!("line {lines}")));
            cut = true;
        }
    }
    if !log.has_end && !cut {
        let message = format!(
            "{} has no end of the application, which still runs, was killed, or lost the rest of \
             its log. The result covers the time up to the last event.",
            path.display()
        );
        builder.problem(Problem::new(ProblemKind::Truncated, 1, message));
    }
    let Some(run) = holes::fill(&mut log, &mut tally) else {
        let bad = tally.into_problems().into_iter().find(|it| it.kind == ProblemKind::BadEvent);
        let hint = bad.map(|problem| format!(". {}", problem.message)).unwrap_or_default();
        return Err(Error::new(&path, format_args!("no event in it has a time{hint}")));
    };
    tally.write(builder);
    write(&log, &run, builder).map_err(Error::at(&path))
}

/// Turns the application into records and facts.
fn write(log: &Log, run: &Range<u64>, builder: &mut Builder) -> io::Result<()> {
    let mut trace = SpanTrace::new("spark", ["slot", "stage", "job"]);
    trace.engine.properties = Some(diagnoses::properties());
    trace.add_lane("driver".to_owned(), None);
    let operators = stages::operators(log);
    let groups = stages::name(log, &operators, &mut trace);
    let placement = slots::place(log, &operators, &mut trace);
    let batches = epochs::mark(log, run, &mut trace);
    let actions = actions::list(log, run, &placement, &batches);
    driver::fill(log, run, &placement, &actions, &batches, &mut trace);
    let driver = trace.lanes[DRIVER].spans.clone();
    // Writing the records frees the lanes' memory before the tasks are stated.
    trace.write(builder)?;
    let channels = stages::channels(log, &operators).map(Fact::Channel);
    let diagnoses = diagnoses::find(log, run, &groups, &placement, &driver);
    let mut facts = channels.chain(diagnoses.into_iter().map(Fact::Diagnosis));
    facts.try_for_each(|fact| builder.fact(fact))?;
    sets::state(log, &operators, &placement, &actions, &driver, builder)
}

/// Reads one file. If it is cut short, returns how many lines were sound.
fn read(input: &mut Input, log: &mut Log, tally: &mut Tally) -> Result<Option<u64>, Error> {
    let mut number = 0;
    loop {
        number += 1;
        let next = input.parse_line(MAX_LINE, |line| (parse(line), line.ends_with(b"\n")));
        let next = next.map_err(|cause| input.error(format_args!("line {number}: {cause}")))?;
        let Some(((event, error), is_whole)) = next else {
            return Ok(input.was_cut().then_some(number - 1));
        };
        let place = || format!("Line {number} of {}", input.path.display());
        match error {
            Some(error) if error.is_eof() && !is_whole => return Ok(Some(number - 1)),
            Some(error) => tally.count(ProblemKind::BadEvent, || {
                let treatment = if event.is_some() { "repaired" } else { "skipped" };
                format!("{} was {treatment}: {}.", place(), json::describe(&error))
            }),
            None => {}
        }
        match event {
            Some(Event::ApplicationStart(_)) if log.has_start => {
                return Err(input.error(format_args!(
                    "line {number}: a second application starts here: give one log at a time"
                )));
            }
            Some(Event::Unknown(name)) => tally.count(ProblemKind::UnknownEvent, || {
                format!("{} was skipped: {name:?} is no event of Spark's own.", place())
            }),
            Some(event) => {
                if let Err(fault) = log.add(event) {
                    tally.count(ProblemKind::BadEvent, || format!("{} {fault}.", place()));
                }
            }
            None => {}
        }
    }
}

/// The event on a line, if it has one or can be repaired, and what was wrong with the line.
fn parse(line: &[u8]) -> (Option<Event>, Option<serde_json::Error>) {
    match events::parse(line) {
        Ok(event) => (Some(event), None),
        Err(error) => (events::parse(repair::repair(line).as_bytes()).ok(), Some(error)),
    }
}

/// The `n` of a rolling log's `events_<n>_<application>`.
pub fn rolling_index(path: &Path) -> Option<u64> {
    path.file_name()?.to_str()?.strip_prefix("events_")?.split_once('_')?.0.parse().ok()
}

/// Orders the files of one log. Databricks names its older parts by their dates, and the newest
/// just `eventlog`.
pub fn place_in_log(path: &Path) -> (Option<u64>, bool) {
    (rolling_index(path), path.file_name().is_some_and(|name| name == "eventlog"))
}
