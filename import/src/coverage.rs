//! Noticing files of bare records that are not one run's, by the times that each covers.
//!
//! Such files have no header to tell. A run may be split among them in any way, so only a copy is
//! refused, and anything else that looks wrong is reported.

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::time::Duration;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use tautline_logformat::{Event, Problem, ProblemKind};

use crate::Error;
use crate::builder::Builder;

/// A shorter pause between two files says nothing, however short they are.
const LEAST_PAUSE: u64 = 10_000_000_000;

#[derive(Default)]
pub struct Coverage {
    /// For the file that is being read: each worker's first and last time, and a hash of it all.
    times: HashMap<u64, (u64, u64)>,
    digest: u64,
    /// The earlier files that have records.
    paths: Vec<PathBuf>,
    digests: HashMap<u64, usize>,
    stretches: Vec<Stretch>,
}

/// The time that one file covers of one worker.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Stretch {
    worker: u64,
    first: u64,
    last: u64,
    file: usize,
}

impl Coverage {
    #[inline]
    pub fn add(&mut self, worker: u64, event: &Event) {
        let time = event.timestamp;
        let (first, last) = self.times.entry(worker).or_insert((time, time));
        (*first, *last) = (time.min(*first), time.max(*last));
        let record = (self.digest, worker, time, event.seq_no, event.event_type as u8);
        self.digest = FixedState::default().hash_one(record);
    }

    /// Whether the file that is being read has had no record yet.
    pub fn file_is_empty(&self) -> bool {
        self.times.is_empty()
    }

    /// Says that the records since the last call were those of `path`.
    pub fn end_file(&mut self, path: &Path) -> Result<(), Error> {
        if self.file_is_empty() {
            return Ok(());
        }
        let file = self.paths.len();
        if let Some(twin) = self.digests.insert(std::mem::take(&mut self.digest), file) {
            let twin = self.paths[twin].display();
            return Err(Error::new(
                path,
                format!("it repeats the records of {twin}: give only one"),
            ));
        }
        self.paths.push(path.to_owned());
        let stretch = |(worker, (first, last))| Stretch { worker, first, last, file };
        self.stretches.extend(self.times.drain().map(stretch));
        Ok(())
    }

    pub fn write(mut self, builder: &mut Builder) {
        if let Some((files, why)) = self.overlap().or_else(|| self.pause()) {
            let [one, other] = files.map(|file| self.paths[file].display());
            let message = format!(
                "{one} and {other} may be different runs, since {why}. They were analysed as one: \
                 if that is wrong, give one run at a time."
            );
            builder.problem(Problem::new(ProblemKind::MixedRuns, 1, message));
        }
    }

    fn overlap(&mut self) -> Option<([usize; 2], String)> {
        self.stretches.sort_unstable();
        let pair = (self.stretches.windows(2))
            .find(|pair| pair[0].worker == pair[1].worker && pair[1].first < pair[0].last)?;
        let why = format!("both hold worker {} at the same time", pair[0].worker);
        Some(([pair[0].file, pair[1].file], why))
    }

    /// A time that no file covers, and that is longer than all the rest of the run.
    fn pause(&self) -> Option<([usize; 2], String)> {
        let mut files: Vec<_> = (0..self.paths.len()).map(|file| (u64::MAX, 0, file)).collect();
        for stretch in &self.stretches {
            let (first, last, _) = &mut files[stretch.file];
            (*first, *last) = (stretch.first.min(*first), stretch.last.max(*last));
        }
        files.sort_unstable();
        let length = files.iter().map(|file| file.1).max()? - files[0].0;
        let mut latest = (files[0].1, files[0].2);
        for &(first, last, file) in &files[1..] {
            let pause = first.saturating_sub(latest.0);
            if pause > LEAST_PAUSE.max(length / 2) {
                let pause = Duration::from_secs(pause / 1_000_000_000);
                let pause = humantime::format_duration(pause);
                return Some((
                    [latest.1, file],
                    format!("one ends {pause} before the other begins"),
                ));
            }
            latest = latest.max((last, file));
        }
        None
    }
}
