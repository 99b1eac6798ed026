//! The streams of stack samples, which a sampler keeps in a subfolder of the recording.
//!
//! They only add to the workers' own streams. So whatever is wrong with one becomes a sentence
//! about what is missing from the code's profile, and is no problem of the run.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use tautline_logformat::Fact;
use tautline_logformat::code::{Code, STACKS_FOLDER};
use tautline_logformat::recording::{EXTENSION, Header};

use super::part::Part;
use crate::Options;
use crate::facts::Facts;
use crate::format::Format;
use crate::input::Input;
use crate::repeats::Repeats;
use crate::trace::StoredBlock;

/// The streams of samples that came among the inputs, as they do from an archive, by worker.
#[derive(Default)]
pub struct Stacks(BTreeMap<u64, Part>);

impl Stacks {
    pub fn add(&mut self, part: Part) {
        self.0.insert(part.header.worker, part);
    }

    pub fn first_path(&self) -> Option<&Path> {
        self.0.values().next().map(|part| &*part.path)
    }

    /// The blocks of samples that were taken of the worker whose stream begins with `records`.
    pub fn take(
        &mut self,
        records: &Part,
        options: &Options,
        facts: &mut Facts,
    ) -> io::Result<Vec<StoredBlock>> {
        let (path, mut stated) = (path_beside(records), Facts::default());
        let part = match self.0.remove(&records.header.worker) {
            None if !path.is_file() => return Ok(Vec::new()),
            None => scan(&path, options, &mut stated),
            given => given,
        };
        let mut complain = |fault: &str| {
            let sentence = format!("{} {fault}, so stack samples are missing.", path.display());
            facts.add(Fact::Code(Code::Missing(sentence)))
        };
        let Some(part) = part else {
            return complain("is damaged or cannot be read").map(|()| Vec::new());
        };
        if !is_same_thread(&part.header, &records.header) {
            return complain("is of another run").map(|()| Vec::new());
        }
        if part.ends_in_damage || !part.losses.is_empty() {
            complain("is damaged")?;
        }
        stated.into_vec().into_iter().try_for_each(|fact| facts.add(fact))?;
        Ok(part.blocks)
    }
}

fn path_beside(records: &Part) -> PathBuf {
    let name = format!("worker-{}.{EXTENSION}", records.header.worker);
    records.path.with_file_name(STACKS_FOLDER).join(name)
}

fn scan(path: &Path, options: &Options, facts: &mut Facts) -> Option<Part> {
    let input = Input::open(path, |_, _| Ok(Format::Recording)).ok()?;
    Part::scan(input, options, facts, &mut Repeats::default()).ok()
}

fn is_same_thread(a: &Header, b: &Header) -> bool {
    (&a.run, &a.clock, a.pid, a.thread) == (&b.run, &b.clock, b.pid, b.thread)
}
