use tautline_logformat::ProblemKind::{Truncated, UnknownEvent};

use crate::common::*;
use crate::view::View;

pub fn trace() -> Vec<u8> {
    let records: [[i64; 7]; 7] = [
        [1_000_030, 1, 12, 2, -1, -1, -1],
        [1_000_000, 0, 3, 1, -1, -1, 4],
        [1_000_020, 0, 3, 2, -1, -1, 4],
        [1_000_000, 1, 12, 1, -1, -1, -1],
        [1_000_025, 1, 4, 5, -1, -1, -1],
        [1_000_020, 0, 10, 3, 9, 1, -1],
        [1_000_030, 1, 10, 4, 9, 0, -1],
    ];
    records.iter().flatten().flat_map(|number| rmp_serde::to_vec(number).unwrap()).collect()
}

#[test]
fn scheduling_is_work_and_bogus_records_are_counted() {
    let view = View::new(read_bytes(trace()).unwrap(), 1);
    assert_eq!((view.work(0), view.waits(1)), (vec![(0, 20, "")], vec![(0, 30)]));
    assert_eq!(view.messages(), [(0, 20, 1, 30)]);
    assert_eq!(view.contents.kinds(), [UnknownEvent]);
}

#[test]
fn a_copy_is_refused() {
    let folder = Folder::new();
    let copies = [folder.file("a", trace()), folder.file("b", trace())];
    assert_mentions(read(&copies).unwrap_err(), &["/b: it repeats", "/a"]);
}

#[test]
fn a_cut_or_foreign_record_is_named() {
    let bytes = trace();
    assert!(read_bytes(&bytes[..bytes.len() - 2]).unwrap().kinds().contains(&Truncated));
    assert_mentions(read_bytes([&bytes[..], b"\xa1x"].concat()).unwrap_err(), &["record 8"]);
}
