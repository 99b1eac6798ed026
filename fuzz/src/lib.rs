//! What every target checks: an input is refused, or it reads in order and survives an export.

use std::io::Write;

use tautline_import::text::{Encoding, Writer};
use tautline_import::{Options, Trace};

/// Past this many records an input is only slow, which hides other finds.
const MOST_RECORDS: u64 = 100_000;

fn open(bytes: &[u8]) -> Option<Trace> {
    // A recording is read in place, so the file must outlive the trace.
    thread_local!(static FOLDER: tempfile::TempDir = tempfile::tempdir().unwrap());
    let path = FOLDER.with(|folder| folder.path().join("input"));
    std::fs::File::create(&path).and_then(|mut file| file.write_all(bytes)).unwrap();
    tautline_import::open(&[path], &Options::default()).ok()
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

/// Panics if Tautline mishandles `bytes`.
pub fn check(bytes: &[u8]) {
    let Some(trace) = open(bytes) else { return };
    let extents = trace.streams.iter().flat_map(|stream| stream.extents());
    if !(1..=MOST_RECORDS).contains(&extents.map(|extent| u64::from(extent.records)).sum()) {
        return;
    }
    let Some(counts) = count(&trace) else { return };
    let encoding = [Encoding::JsonLines, Encoding::MessagePack][bytes.len() % 2];
    let mut writer = Writer::new(Vec::new(), encoding);
    writer.trace(&trace).unwrap();
    let again = open(&writer.into_inner()).and_then(|trace| count(&trace)).unwrap();
    assert_eq!(again.iter().sum::<usize>(), counts.iter().sum::<usize>());
}
