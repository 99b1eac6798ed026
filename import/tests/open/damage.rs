//! Whatever is done to a recording gives the same records, an incomplete result or an error.

use tautline_import::Error;
use tautline_logformat::Event;

use crate::common::*;
use crate::{chrome, snailtrail, spark};

/// Three workers, the last in two parts. Each file has its name, its bytes and its block borders.
fn files() -> Vec<(String, Vec<u8>, Vec<usize>)> {
    let file = |(worker, part, beats): (u64, u64, std::ops::Range<u64>)| {
        let mut header = header(worker, 3);
        header.part = part;
        let continues = beats.end < 40;
        let (mut bytes, borders) = stream(&header, beats);
        if continues {
            bytes.truncate(borders[borders.len() - 1]);
        }
        (format!("worker-{worker}-{part}.taut"), bytes, borders)
    };
    [(0, 0, 0..40), (1, 0, 0..40), (2, 0, 0..20), (2, 1, 20..40)].map(file).to_vec()
}

#[track_caller]
fn assert_not_silent(outcome: Result<Contents, Error>, clean: &Contents, what: &str) {
    match outcome {
        Err(error) => assert_mentions(error, &[".taut"]),
        Ok(contents) => {
            let incomplete = contents.kinds().iter().any(|kind| kind.makes_incomplete());
            assert!(incomplete || contents == *clean, "{what} went unnoticed");
            let in_order = |own: &Vec<_>| own.is_sorted_by_key(|event: &Event| event.timestamp);
            assert!(contents.records.values().all(in_order), "{what} disordered the records");
        }
    }
}

#[test]
fn damage_to_a_recording_is_never_silent() {
    let (folder, files, mut random) = (Folder::new(), files(), fastrand::Rng::with_seed(8));
    files.iter().for_each(|(name, bytes, _)| drop(folder.file(name, bytes)));
    let clean = folder.read().unwrap();
    assert_eq!(clean.problems, []);
    for (name, bytes, borders) in &files {
        let mut copies = Vec::new();
        for cut in borders.iter().copied().chain((0..50).map(|_| random.usize(..bytes.len()))) {
            copies.push((format!("a cut at {cut}"), bytes[..cut].to_vec()));
        }
        for pair in borders.windows(2) {
            let (start, end) = (pair[0], pair[1]);
            copies.push((format!("removing {pair:?}"), [&bytes[..start], &bytes[end..]].concat()));
            copies.push((format!("repeating {pair:?}"), [&bytes[..end], &bytes[start..]].concat()));
        }
        for _ in 0..250 {
            let flips: Vec<_> =
                (0..random.usize(1..6)).map(|_| random.usize(..8 * bytes.len())).collect();
            let mut copy = bytes.clone();
            flips.iter().for_each(|bit| copy[bit / 8] ^= 1 << (bit % 8));
            copies.push((format!("flipping bits {flips:?}"), copy));
        }
        for (what, copy) in copies {
            folder.file(name, copy);
            assert_not_silent(folder.read(), &clean, &format!("{what} in {name}"));
        }
        std::fs::remove_file(folder.path().join(name)).unwrap();
        assert_not_silent(folder.read(), &clean, &format!("removing {name}"));
        folder.file(name, bytes);
        let twin = folder.file("copy.taut", bytes);
        assert_mentions(folder.read().unwrap_err(), &["copy.taut", name]);
        std::fs::remove_file(twin).unwrap();
    }
}

/// These formats have no checksums, so a changed digit is just another trace.
#[test]
fn no_change_to_a_foreign_trace_panics_or_loses_its_name() {
    let spark = spark::two_stages().text(100);
    let chrome = serde_json::to_vec(&chrome::training()).unwrap();
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(8));
    for original in [spark::lz4(&spark), spark.into(), chrome, snailtrail::trace()] {
        let digits: Vec<_> =
            (0..original.len()).filter(|&at| original[at].is_ascii_digit()).collect();
        for round in 0..500 {
            let mut copy = original.clone();
            match round % 4 {
                0 => copy.truncate(random.usize(..copy.len())),
                1 => copy[random.usize(..original.len())] = random.u8(..),
                _ => (0..8)
                    .filter_map(|_| random.choice(&digits).zip(Some(random.u8(b'1'..=b'9'))))
                    .for_each(|(&at, digit)| copy[at] = digit),
            }
            match read(&[folder.file("input", copy)]) {
                Ok(contents) => assert!(contents.records.values().any(|own| !own.is_empty())),
                Err(error) => assert_mentions(error, &["input: "]),
            }
        }
    }
}
