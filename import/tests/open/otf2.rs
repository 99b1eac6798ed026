use std::path::{Path, PathBuf};

use tautline_logformat::ProblemKind::{LostWorker, Truncated};

use crate::common::*;
use crate::view::View;

pub fn archive(path: &Path) -> View {
    View::new(read(&[path.to_owned()]).unwrap(), 1)
}

/// `make.py` there says what each holds.
fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/otf2").join(name)
}

#[test]
#[ignore = "needs the OTF2 library"]
fn only_a_call_that_began_before_its_partner_waits() {
    let view = archive(&fixture("messages"));
    assert_eq!(view.workers(), ["rank 0", "rank 1", "rank 2"]);
    assert_eq!(view.contents.problems, []);
    // The run starts at 10.
    assert_eq!(
        [0, 1, 2].map(|rank| view.waits(rank)),
        [vec![(90, 130)], vec![(0, 45), (200, 245)], vec![]]
    );
    let expected = [
        (2, 40, 1, 45),
        (0, 50, 1, 64),
        (0, 90, 2, 138),
        (2, 130, 0, 130),
        (0, 194, 1, 251),
        (0, 240, 1, 245),
    ];
    assert_eq!(view.messages(), expected);
}

#[test]
#[ignore = "needs the OTF2 library"]
fn a_collective_waits_only_for_those_it_needs() {
    let view = archive(&fixture("collectives/traces.otf2"));
    assert_eq!(view.waits(0), [(0, 20), (100, 150), (200, 230)]);
    assert_eq!(view.waits(1), [(110, 150)]);
    assert_eq!(view.waits(2), [(5, 20), (300, 340)]);
    assert_eq!(view.work(0)[0], (0, 232, "(driver)"));
}

#[test]
#[ignore = "needs the OTF2 library"]
fn missing_and_cut_files_are_reported() {
    let folder = Folder::new();
    let original = |name: &str| std::fs::read(fixture("messages").join(name)).unwrap();
    let anchor = folder.file("traces.otf2", original("traces.otf2"));
    assert_mentions(read(&[anchor]).unwrap_err(), &["traces.otf2", "OTF2 library"]);
    assert_mentions(read_bytes(original("traces.otf2")).unwrap_err(), &["named *.otf2"]);
    for name in ["traces.def", "traces/0.evt"] {
        folder.file(name, original(name));
    }
    folder.file("traces/2.evt", &original("traces/2.evt")[..120]);
    let view = archive(&folder.path());
    assert!([LostWorker, Truncated].iter().all(|kind| view.contents.kinds().contains(kind)));
    assert_mentions(&view.contents.problems[0].message, &["rank 0", "1.evt"]);

    folder.file("traces/1.evt", original("traces/1.evt"));
    let whole = original("traces/2.evt");
    for cut in 0..whole.len() {
        folder.file("traces/2.evt", &whole[..cut]);
        let view = View::new(folder.read().unwrap(), 1);
        assert!(view.contents.kinds().iter().any(|kind| kind.makes_incomplete()), "cut at {cut}");
        assert!(view.length() <= 263, "cut at {cut}");
    }
}

#[test]
#[ignore = "needs the OTF2 library"]
fn a_loop_of_polls_waits_unless_it_works() {
    let view = archive(&fixture("polls"));
    assert_eq!(view.contents.problems, []);
    let waits = view.waits(0);
    assert!(waits.contains(&(10, 73)) && waits.contains(&(100, 130)), "{waits:?}");
    let hides_a_wait = |start: u64| (11..70).contains(&start) || (101..130).contains(&start);
    assert!(!view.work(0).iter().any(|span| hides_a_wait(span.0)), "{:?}", view.work(0));
    assert!(view.messages().contains(&(1, 130, 0, 130)));
    assert_eq!(view.waits(2), []);
}

#[test]
#[ignore = "needs the OTF2 library"]
fn intercommunicators_and_scans_wait_only_for_their_partners() {
    let view = archive(&fixture("groups"));
    assert_eq!(view.contents.problems, []);
    assert_eq!(
        [0, 1, 2].map(|rank| view.waits(rank)),
        [vec![(10, 50), (100, 130)], vec![(0, 10), (200, 220)], vec![]]
    );
}
