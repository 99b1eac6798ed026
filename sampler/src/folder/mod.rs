//! Sampling the workers that record into a folder, and storing the samples beside their records.
//!
//! The headers of the workers' files say which threads to sample. So it makes no difference whether
//! the program was started directly, by `cargo run` or by a script.

mod store;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use foldhash::HashSet;
use store::Store;
use tautline_logformat::Fact;
use tautline_logformat::recording::{EXTENSION, Header, Item, Reader};

use crate::{Options, Sampler};

/// How often the folder is looked at while some worker has not been found.
const POLL: Duration = Duration::from_millis(5);
/// The same once some workers have been found, and the rest may well be on other machines.
const SLOW_POLL: Duration = Duration::from_millis(50);

/// Samples every worker that begins to record in one folder.
pub struct FolderSampler {
    /// Dropping this tells the thread to finish.
    running: Sender<()>,
    thread: JoinHandle<()>,
}

impl FolderSampler {
    /// Begins to look for workers in `folder`. The samples may take up to `max_bytes` there.
    pub fn start(folder: &Path, options: Options, max_bytes: Option<u64>) -> io::Result<Self> {
        let (running, stopped) = mpsc::channel();
        let (announce, headers) = mpsc::channel();
        let mut store = Store::new(folder, headers, max_bytes);
        let sampler = Sampler::start(options, move |batch| store.add(&batch))?;
        let folder = folder.to_owned();
        let thread = thread::Builder::new().name("folder".into()).spawn(move || {
            let workers = find_workers(&folder, &stopped, |header| {
                // The store is gone only after a panic, which has been reported.
                let _ = announce.send(header.clone());
                sampler.follow(header);
            });
            // Every worker builds the same operators.
            workers.values().take(1).for_each(|path| quote_operators(path, &sampler));
            sampler.finish();
        })?;
        Ok(Self { running, thread })
    }

    /// Stops sampling, and returns when everything is stored.
    pub fn finish(self) {
        drop(self.running);
        drop(self.thread.join());
    }
}

/// Gives `found` each worker's header until `stopped` closes. Returns the files of those that name
/// a thread.
fn find_workers(
    folder: &Path,
    stopped: &Receiver<()>,
    mut found: impl FnMut(&Header),
) -> BTreeMap<u64, PathBuf> {
    let (mut seen, mut files, mut workers) = (HashSet::default(), BTreeMap::new(), BTreeSet::new());
    let (mut expected, mut quiet_polls) = (u64::MAX, 0);
    loop {
        quiet_polls += u32::from(!workers.is_empty() && quiet_polls < 100);
        for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            let is_new =
                path.extension().is_some_and(|it| it == EXTENSION) && !seen.contains(&path);
            // A header that cannot be read yet is tried again.
            let Some(reader) = is_new.then(|| open(&path)).flatten() else { continue };
            let header = reader.header();
            if workers.insert(header.worker) && header.thread.is_some() {
                found(header);
                files.insert(header.worker, path.clone());
            }
            (expected, quiet_polls) = (header.workers, 0);
            seen.insert(path);
        }
        let pause = match quiet_polls {
            _ if workers.len() as u64 >= expected => Duration::MAX,
            ..100 => POLL,
            _ => SLOW_POLL,
        };
        if stopped.recv_timeout(pause) != Err(RecvTimeoutError::Timeout) {
            return files;
        }
    }
}

fn open(path: &Path) -> Option<Reader<File>> {
    Reader::new(File::open(path).ok()?).ok()
}

/// Asks for the source of the operators that the stream at `path` states. Whatever is wrong with
/// the stream is for its analysis to report.
fn quote_operators(path: &Path, sampler: &Sampler) {
    let (Some(mut reader), mut quoted) = (open(path), HashSet::default()) else { return };
    while let Ok(Some(item)) = reader.next_item() {
        let Item::Facts(facts) = item else { continue };
        for fact in facts {
            if let Fact::Operator(operator) = fact
                && quoted.insert((operator.location.clone(), operator.callers.clone()))
            {
                sampler.quote(&operator);
            }
        }
    }
}
