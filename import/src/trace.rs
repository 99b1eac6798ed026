//! A run's records, indexed so that they can be read again and again.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use tautline_logformat::recording::{Block, Extent, Header};
use tautline_logformat::{Fact, Problem};

use crate::Error;
use crate::repeats::Repeats;

/// One run, whatever it was read from.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Trace {
    /// One for each worker that was read, in the order of their ids.
    pub streams: Vec<Stream>,
    /// Names and the dataflow's shape. Problems and gaps are under `problems` instead.
    pub facts: Vec<Fact>,
    /// What was wrong with the input.
    pub problems: Vec<Problem>,
    /// Every worker in the input, whether or not this share read it, with a checksum of its records.
    /// That is 0 for a worker with no records, and in a recording, whose headers tell runs apart.
    pub checksums: BTreeMap<u64, u64>,
    /// The problems that this share leaves to share 0, which finds them only if it has the same input.
    pub left_problems: Vec<Problem>,
}

/// One worker's records.
#[derive(Debug)]
#[non_exhaustive]
pub struct Stream {
    /// The worker's id.
    pub worker: u64,
    /// The header of its recording, if it came from one.
    pub header: Option<Header>,
    pub(crate) blocks: Vec<StoredBlock>,
    /// The blocks of its separate stream of stack samples.
    pub(crate) stacks: Vec<StoredBlock>,
    pub(crate) repeats: Arc<Repeats>,
}

impl Stream {
    /// A stream that came from no recording.
    pub(crate) fn new(worker: u64, blocks: Vec<StoredBlock>) -> Self {
        Self { worker, header: None, blocks, stacks: Vec::new(), repeats: Arc::default() }
    }

    /// What each block with records covers, in order.
    pub fn extents(&self) -> impl DoubleEndedIterator<Item = Extent> + '_ {
        self.blocks.iter().map(|stored| stored.extent).filter(|extent| extent.records > 0)
    }
}

/// Where one block is stored.
#[derive(Debug)]
pub(crate) struct StoredBlock {
    pub store: Arc<Store>,
    pub offset: u64,
    pub bytes: u32,
    pub extent: Extent,
    /// Whether records are missing between this block and the next.
    pub gap_follows: bool,
}

/// A file of blocks.
#[derive(Debug)]
pub(crate) struct Store {
    /// The input that the blocks came from.
    pub path: PathBuf,
    /// A nameless temporary file. Without one, `path` is opened for each read, since a run may
    /// have more workers than a process may have open files.
    pub spill: Option<Mutex<File>>,
}

impl Store {
    /// An empty temporary file for the blocks of `input`.
    pub fn temporary(input: &Path) -> io::Result<Arc<Self>> {
        let spill = Some(Mutex::new(tempfile::tempfile().map_err(spill_error)?));
        Ok(Arc::new(Self { path: input.to_owned(), spill }))
    }

    /// Adds `block` to a temporary file.
    pub fn append(self: &Arc<Self>, block: &Block<'_>) -> io::Result<StoredBlock> {
        let file = self.spill.as_ref().ok_or(io::ErrorKind::ReadOnlyFilesystem)?;
        let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
        let offset = file.seek(SeekFrom::End(0))?;
        file.write_all(block.bytes()).map_err(spill_error)?;
        let (bytes, extent) = (block.bytes().len() as u32, block.extent());
        Ok(StoredBlock { store: self.clone(), offset, bytes, extent, gap_follows: false })
    }
}

fn spill_error(error: io::Error) -> io::Error {
    let folder = std::env::temp_dir();
    let message = format!(
        "cannot write a temporary file in {} (TMPDIR chooses the folder): {error}",
        folder.display()
    );
    io::Error::new(error.kind(), message)
}

impl StoredBlock {
    /// Reads the block into `buffer`, and checks that it is still the one that was indexed.
    pub fn parse<'a>(&self, buffer: &'a mut Vec<u8>) -> Result<Block<'a>, Error> {
        let path = &self.store.path;
        self.read(buffer).map_err(|error| Error::new(path, error))?;
        Block::parse(buffer)
            .filter(|block| block.extent() == self.extent)
            .ok_or_else(|| Error::new(path, "it changed while it was being read"))
    }

    pub fn read(&self, buffer: &mut Vec<u8>) -> io::Result<()> {
        buffer.resize(self.bytes as usize, 0);
        let mut read = |mut file: &File| {
            file.seek(SeekFrom::Start(self.offset))?;
            file.read_exact(buffer)
        };
        match &self.store.spill {
            Some(file) => read(&file.lock().unwrap_or_else(PoisonError::into_inner)),
            None => read(&File::open(&self.store.path)?),
        }
    }
}
