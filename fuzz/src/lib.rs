//! What the targets share.

use std::path::PathBuf;

use tautline_import::text::{self, Encoding};
use tautline_import::{Options, Trace};

/// Past this many records an input is only slow, which hides other finds.
const MOST_RECORDS: u64 = 100_000;
/// The bytes before a recording's first block, and before each block's payload.
const PREAMBLE: usize = 12;
const BLOCK_HEAD: usize = 68;

/// A file with these bytes, which lasts until the next call.
pub fn file(bytes: &[u8]) -> PathBuf {
    named_file("input", bytes)
}

/// A file with these bytes, which lasts until the next call with the same `name`.
pub fn named_file(name: &str, bytes: &[u8]) -> PathBuf {
    thread_local!(static FOLDER: tempfile::TempDir = tempfile::tempdir().unwrap());
    let path = FOLDER.with(|folder| folder.path().join(name));
    std::fs::write(&path, bytes).unwrap();
    path
}

/// A recording's stream with checksums that hold, so that changes reach the code behind them.
pub fn sealed(stream: &[u8]) -> Vec<u8> {
    let mut stream = stream.to_vec();
    stream.get_mut(PREAMBLE..).and_then(seal);
    stream
}

fn seal(mut blocks: &mut [u8]) -> Option<()> {
    loop {
        let (head, rest) = blocks.split_at_mut_checked(BLOCK_HEAD)?;
        let stored = u32::from_le_bytes(head[16..20].try_into().ok()?);
        let (payload, rest) = rest.split_at_mut_checked(stored as usize)?;
        head[60..64].copy_from_slice(&crc32fast::hash(payload).to_le_bytes());
        let checksum = crc32fast::hash(&head[..64]);
        head[64..].copy_from_slice(&checksum.to_le_bytes());
        blocks = rest;
    }
}

fn open(files: &[PathBuf]) -> Option<Trace> {
    let mut options = Options::default();
    options.sum_repeated_dataflows = true;
    tautline_import::open(files, &options).ok()
}

/// How many records each worker has, if all can be read.
fn count(trace: &Trace) -> Option<Vec<usize>> {
    let counts = trace.streams.iter().map(|stream| {
        let (events, _) = stream.cursor().read_through(u64::MAX).ok()?;
        assert!(events.is_sorted_by_key(|event| event.timestamp));
        Some(events.len())
    });
    counts.collect()
}

/// Checks that a file of `bytes` is refused, or else reads in order and survives an export.
pub fn check(bytes: &[u8]) {
    check_files(&[file(bytes)], bytes.len());
}

/// Checks several files of one run as [`check`] does one. `choice` picks the export's encoding.
pub fn check_files(files: &[PathBuf], choice: usize) {
    let Some(trace) = open(files) else { return };
    let extents = trace.streams.iter().flat_map(|stream| stream.extents());
    if !(1..=MOST_RECORDS).contains(&extents.map(|extent| u64::from(extent.records)).sum()) {
        return;
    }
    let Some(counts) = count(&trace) else { return };
    let encoding = [Encoding::JsonLines, Encoding::MessagePack][choice % 2];
    let mut export = Vec::new();
    text::write(&trace, encoding, &mut export).unwrap();
    let again = open(&[file(&export)]).and_then(|trace| count(&trace)).unwrap();
    assert_eq!(again.iter().sum::<usize>(), counts.iter().sum::<usize>());
}
