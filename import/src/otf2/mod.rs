//! OTF2 archives of MPI programs. Workers are ranks and their threads, and operators are regions.
//!
//! An archive says when each call began and ended, not whether it waited. A call waited if
//! something that it needed happened after it began, so calls are first matched with each other.

mod clocks;
mod definitions;
mod items;
mod library;
mod matching;
mod polling;
mod timeline;
mod waits;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use tautline_logformat::ProblemKind;
use tautline_logformat::fact::Properties;

use self::definitions::Definitions;
use self::items::Event;
use self::library::Archive;
use self::matching::Operations;
use crate::Error;
use crate::builder::Builder;
use crate::input::Inputs;
use crate::spans::SpanTrace;
use crate::tally::Tally;

/// Whether `head` begins an archive's anchor file.
pub fn recognises(head: &[u8]) -> bool {
    head.get(2..7) == Some(b"OTF2\0")
}

pub fn import(inputs: Inputs<'_>, builder: &mut Builder) -> Result<(), Error> {
    let Some(anchor) = inputs.next().transpose()? else { return Ok(()) };
    if let Some(second) = inputs.next().transpose()? {
        return Err(second.error("it is a second OTF2 archive: give one at a time"));
    }
    if !anchor.in_place || anchor.path.extension().is_none_or(|extension| extension != "otf2") {
        return Err(anchor.error(
            "an OTF2 anchor must be a plain file named *.otf2, beside the rest of its archive",
        ));
    }
    let mut tally = Tally::default();
    let trace = read(&anchor.path, &mut tally).map_err(Error::at(&anchor.path))?;
    tally.write(builder);
    trace.write(builder).map_err(Error::at(&anchor.path))
}

fn read(anchor: &Path, tally: &mut Tally) -> Result<SpanTrace, String> {
    let archive = Archive::open(anchor)?;
    let mut trace = SpanTrace::new("mpi", ["rank", "region", "epoch"]);
    trace.engine.properties = Some(properties());
    let definitions = Definitions::new(archive.definitions()?, &mut trace)?;
    archive.select(definitions.locations.iter().map(|location| location.id))?;
    let mut operations = Operations::default();
    for lane in 0..definitions.locations.len() {
        let events = events(&archive, anchor, &definitions, lane, &trace.lanes[lane].name, tally);
        timeline::read(lane, &events, &definitions, &mut operations, &mut trace, tally);
    }
    let mut run = matching::pair(operations, &trace, tally);
    clocks::align(&mut run, &definitions, &mut trace, tally);
    waits::link(&run, &mut trace);
    Ok(trace)
}

fn properties() -> Properties {
    let mut properties = Properties::default();
    // No event says what starts a GPU's or a helper thread's work.
    properties.missing_wakers = true;
    let next_steps = [
        (
            "driver_code",
            "That time lies in no traced region. Compile with scorep, or mark regions by hand, to \
             see which functions it is.",
        ),
        (
            "uneven_work",
            "Compare how much of the domain each rank owns, and rebalance the decomposition. If \
             the shares are equal, check the ranks' binding to cores.",
        ),
        (
            "slow_link",
            "Send fewer or smaller messages, overlap them with computation by MPI_Isend and \
             MPI_Irecv, or place both ranks on one node.",
        ),
    ];
    properties.next_steps.extend(next_steps.map(|(kind, step)| (kind.into(), step.into())));
    properties
}

/// The sound events on `lane`, which is called `name`.
fn events(
    archive: &Archive,
    anchor: &Path,
    definitions: &Definitions,
    lane: usize,
    name: &str,
    tally: &mut Tally,
) -> Vec<(u64, Event)> {
    let location = &definitions.locations[lane];
    let (mut events, mut outcome) = archive.events(location.id);
    if outcome.as_ref().is_ok_and(|&read| read < location.events) || is_cut(anchor, location.id) {
        outcome = Err("it ends too early".to_owned());
    }
    match outcome {
        Ok(read) => {
            let skipped = read.saturating_sub(events.len() as u64);
            tally.add(ProblemKind::UnknownEvent, skipped, || {
                format!(
                    "Events on {name} were skipped that the path cannot follow, such as locks, tasks \
                     or one-sided transfers. So are those of MPI_Mprobe and MPI_Mrecv, unless the \
                     OTF2 library is version 3.1 or later."
                )
            });
        }
        Err(_) if location.events == 0 && events.is_empty() => {}
        Err(cause) => {
            keep_sound(&mut events, definitions.last_tick);
            let kind =
                if events.is_empty() { ProblemKind::LostWorker } else { ProblemKind::Truncated };
            tally.count(kind, || {
                format!(
                    "The events of {name} in {} are missing or cut short ({}.evt: {cause}). Copy \
                     the whole archive again, or let the program end by itself.",
                    anchor.display(),
                    location.id
                )
            });
        }
    }
    events
}

/// Whether the location's event file is there, but lacks the two bytes that end one.
fn is_cut(anchor: &Path, location: u64) -> bool {
    let path = anchor.with_extension("").join(format!("{location}.evt"));
    let Ok(mut file) = File::open(path) else { return false };
    let mut last = [0; 2];
    file.seek(SeekFrom::End(-2)).and_then(|_| file.read_exact(&mut last)).is_err() || last != [2, 1]
}

/// The library reads on past the end of a cut file, into whatever its buffer held before. This
/// keeps the events while their times are possible, less the last instant, which may be half one.
fn keep_sound(events: &mut Vec<(u64, Event)>, last_tick: u64) {
    let mut previous = 0;
    let possible = |(tick, _): &&(u64, Event)| {
        (std::mem::replace(&mut previous, *tick)..=last_tick).contains(tick)
    };
    events.truncate(events.iter().take_while(possible).count());
    let last = events.last().map_or(0, |event| event.0);
    events.retain(|event| event.0 < last);
}
