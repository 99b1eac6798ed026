//! Writing batches as one stream for each worker, in a subfolder of the recording.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::Receiver;

use tautline_logformat::Fact;
use tautline_logformat::code::{Code, STACKS_FOLDER};
use tautline_logformat::recording::{EXTENSION, Header, Writer};

use crate::{Batch, missing};

/// The room that is kept for saying that the rest did not fit.
const RESERVED_BYTES: u64 = 1024;

pub struct Store {
    folder: PathBuf,
    /// A worker's header arrives here before any of its samples is taken.
    announced: Receiver<Header>,
    headers: BTreeMap<u64, Header>,
    streams: BTreeMap<u64, Stored>,
    room: u64,
    has_failed: bool,
}

/// A stream whose blocks gather in memory, so that their size is known before they are written.
struct Stored {
    writer: Writer<Vec<u8>>,
    file: File,
}

impl Store {
    pub fn new(recording: &Path, announced: Receiver<Header>, max_bytes: Option<u64>) -> Self {
        Self {
            folder: recording.join(STACKS_FOLDER),
            announced,
            headers: BTreeMap::new(),
            streams: BTreeMap::new(),
            room: max_bytes.unwrap_or(u64::MAX).saturating_sub(RESERVED_BYTES),
            has_failed: false,
        }
    }

    /// Writes `batch`. After a failure nothing more is written, since it could refer to lost facts.
    pub fn add(&mut self, batch: &Batch) {
        self.headers.extend(self.announced.try_iter().map(|header| (header.worker, header)));
        if !self.has_failed
            && let Err(error) = self.write(batch)
        {
            self.has_failed = true;
            self.room = self.room.saturating_add(RESERVED_BYTES);
            let facts = vec![Fact::Code(Code::Missing(missing::unwritten(error)))];
            // On a full disk this fails too, and the workers' own streams then say so.
            let _ = self.write(&Batch { facts, ..Batch::default() });
        }
    }

    fn write(&mut self, batch: &Batch) -> io::Result<()> {
        // Facts go in the first stream, which is written before the samples that refer to them.
        let Some(&first) = self.headers.keys().next() else { return Ok(()) };
        batch.facts.iter().try_for_each(|fact| self.writer(first)?.fact(fact))?;
        batch.samples.iter().try_for_each(|it| self.writer(it.local_worker)?.sample(it))?;
        let mut blocks = Vec::new();
        for Stored { writer, file } in self.streams.values_mut() {
            writer.flush()?;
            blocks.push((file, std::mem::take(writer.get_mut())));
        }
        self.room = take(self.room, blocks.iter().map(|(_, bytes)| bytes.len()).sum())?;
        blocks.into_iter().try_for_each(|(file, bytes)| file.write_all(&bytes))
    }

    fn writer(&mut self, worker: u64) -> io::Result<&mut Writer<Vec<u8>>> {
        let stored = match self.streams.entry(worker) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let mut header = self.headers.get(&worker).ok_or(io::ErrorKind::NotFound)?.clone();
                (header.stacks, header.connections) = (true, Vec::new());
                let mut writer = Writer::new(Vec::new(), &header)?;
                let start = std::mem::take(writer.get_mut());
                self.room = take(self.room, start.len())?;
                fs::create_dir_all(&self.folder)?;
                let mut file =
                    File::create(self.folder.join(format!("worker-{worker}.{EXTENSION}")))?;
                file.write_all(&start)?;
                entry.insert(Stored { writer, file })
            }
        };
        Ok(&mut stored.writer)
    }
}

/// What is left of `room` after `bytes` more.
fn take(room: u64, bytes: usize) -> io::Result<u64> {
    let full = || io::Error::other("they reached their share of the size cap: raise --max-size");
    room.checked_sub(bytes as u64).ok_or_else(full)
}
