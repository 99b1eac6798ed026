//! Spark event logs. Workers are the driver and each executor's slots, and operators are stages.
//!
//! The driver relays every dependency: the tasks that close a stage report to it, and it starts the
//! next stage on each slot. A task that waited for a free slot simply follows the one before it.

mod driver;
mod epochs;
mod events;
mod log;
mod slots;
mod stages;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use tautline_logformat::{Problem, ProblemKind};

use self::log::Log;
use crate::Error;
use crate::builder::Builder;
use crate::input::{Input, Inputs};
use crate::spans::SpanTrace;
use crate::tally::Tally;

/// A line holds a whole query plan, which can be very large.
const MAX_LINE: usize = 256 << 20;

/// The driver's lane.
const DRIVER: usize = 0;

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
    if log.end.is_none() && !cut {
        let message = format!(
            "{} has no end of the application, which still runs, was killed, or lost the rest of \
             its log. The result covers the time up to the last event.",
            path.display()
        );
        builder.problem(Problem::new(ProblemKind::Truncated, 1, message));
    }
    let run = log.close(&mut tally).ok_or(Error::new(&path, "no event in it has a time"))?;
    let mut trace = SpanTrace::new("spark", ["slot", "stage", "job"]);
    trace.add_lane("driver".to_owned(), None);
    let operators = stages::name(&log, &mut trace);
    let releases = slots::place(&log, &operators, &mut trace);
    let batches = epochs::mark(&log, &run, &mut trace);
    driver::fill(&log, &run, &releases, &batches, &mut trace);
    tally.write(builder);
    trace.write(builder).map_err(Error::at(&path))
}

/// Reads one file. If it is cut short, returns how many lines were sound.
fn read(input: &mut Input, log: &mut Log, tally: &mut Tally) -> Result<Option<u64>, Error> {
    let mut number = 0;
    loop {
        number += 1;
        let next = input.parse_line(MAX_LINE, |line| (events::parse(line), line.ends_with(b"\n")));
        let failed = |cause: &dyn Display| input.error(format_args!("line {number}: {cause}"));
        let Some((event, is_whole)) = next.map_err(|cause| failed(&cause))? else {
            return Ok(input.was_cut().then_some(number - 1));
        };
        match event {
            Ok(events::Event::Unknown(name)) => tally.count(ProblemKind::UnknownEvent, || {
                let path = input.path.display();
                format!("Line {number} of {path} was skipped: {name:?} is no event of Spark's own.")
            }),
            Ok(event) => log.add(event).map_err(|cause| failed(&cause))?,
            Err(error) if error.is_eof() && !is_whole => return Ok(Some(number - 1)),
            Err(error) => return Err(failed(&crate::json::describe(&error))),
        }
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
