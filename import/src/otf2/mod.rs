//! OTF2 archives of MPI programs. Workers are ranks and their threads, and operators are regions.
//!
//! An archive says when each call began and ended, not whether it waited. A call waited if
//! something that it needed happened after it began, so calls are first matched with each other.

mod clocks;
mod definitions;
mod library;
mod matching;
mod timeline;
mod waits;

use std::path::Path;

use tautline_logformat::ProblemKind;

use self::definitions::Definitions;
use self::library::Archive;
use self::timeline::Operations;
use crate::Error;
use crate::builder::Builder;
use crate::input::Inputs;
use crate::sketch::Sketch;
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
    let sketch = read(&anchor.path, &mut tally).map_err(Error::at(&anchor.path))?;
    tally.write(builder);
    sketch.write(builder).map_err(Error::at(&anchor.path))
}

fn read(anchor: &Path, tally: &mut Tally) -> Result<Sketch, String> {
    let archive = Archive::open(anchor)?;
    let mut sketch = Sketch::new("mpi", ["rank", "region", "epoch"]);
    let definitions = Definitions::new(archive.definitions()?, &mut sketch)?;
    archive.select(definitions.locations.iter().map(|location| location.id))?;
    let mut operations = Operations::default();
    for (lane, location) in definitions.locations.iter().enumerate() {
        let (events, outcome) = archive.events(location.id);
        let name = &sketch.lanes[lane].name;
        let cut = outcome.as_ref().map_or(true, |&read| read < location.events);
        if cut && (location.events > 0 || !events.is_empty()) {
            let kind =
                if events.is_empty() { ProblemKind::LostWorker } else { ProblemKind::Truncated };
            tally.count(kind, || {
                format!(
                    "The events of {name} in {} are missing or cut short ({}.evt: {}). Copy the \
                     whole archive again, or let the program end by itself.",
                    anchor.display(),
                    location.id,
                    outcome.clone().err().unwrap_or("it has fewer events than stated".to_owned())
                )
            });
        }
        for _ in events.len() as u64..outcome.unwrap_or(0) {
            tally.count(ProblemKind::UnknownEvent, || {
                format!(
                    "Events on {name} were skipped that are no region, message or collective, \
                     such as locks, metrics or one-sided transfers. The path cannot follow them."
                )
            });
        }
        timeline::read(lane, &events, &definitions, &mut operations, &mut sketch, tally)?;
    }
    let mut run = matching::pair(operations, &sketch, tally);
    clocks::align(&mut run, &definitions, &mut sketch, tally);
    waits::link(&run, &mut sketch);
    Ok(sketch)
}
