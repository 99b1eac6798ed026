//! Damaged and extreme input, through the real binary.

use std::fs;

use serde_json::Value;
use tautline_tests::{repository, run, tautline};

#[test]
fn damage_gives_the_same_answer_an_incomplete_one_or_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let source = repository("tests/recordings/version-1");
    let files = ["worker-0.taut", "worker-1.taut"].map(|name| {
        fs::copy(source.join(name), folder.path().join(name)).unwrap();
        (folder.path().join(name), fs::read(source.join(name)).unwrap())
    });
    let analyze = || run(tautline(["analyze", "--format", "json"]).arg(folder.path()));
    let whole = analyze().exits(0).stdout;
    let check = |what: String| {
        let finished = analyze();
        match finished.status.code() {
            Some(0) if finished.stdout == whole => {}
            Some(0) => assert_eq!(
                serde_json::from_str::<Value>(&finished.stdout).unwrap()["complete"],
                false,
                "{what}"
            ),
            Some(2) => assert!(
                finished.stderr.contains(folder.path().to_str().unwrap()),
                "{what}: {}",
                finished.stderr
            ),
            _ => panic!("{what}: {finished:?}"),
        }
    };
    let mut random = fastrand::Rng::with_seed(8);
    for (path, bytes) in &files {
        let borders = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(b"\x89TLB"));
        for cut in borders.chain((0..25).map(|_| random.usize(..bytes.len()))).collect::<Vec<_>>() {
            fs::write(path, &bytes[..cut]).unwrap();
            check(format!("{path:?} cut at {cut}"));
        }
        for _ in 0..500 {
            let (mut flipped, at) = (bytes.clone(), random.usize(..bytes.len()));
            flipped[at] ^= 1 << random.u8(..8);
            fs::write(path, flipped).unwrap();
            check(format!("{path:?} flipped at {at}"));
        }
        fs::remove_file(path).unwrap();
        check(format!("{path:?} removed"));
        fs::write(path, bytes).unwrap();
    }
    fs::write(folder.path().join("worker-1 copy.taut"), &files[1].1).unwrap();
    analyze().refuses(&["worker-1 copy.taut", "worker-1.taut"]);
}

/// Analyses `input` with 400 MB and 20 seconds of processor time.
#[cfg(target_os = "linux")]
fn analyze_capped(input: &std::path::Path, flags: &[&str]) -> tautline_tests::Finished {
    use tautline_tests::cap;

    let mut command = tautline(["analyze"]);
    cap(&mut command, libc::RLIMIT_DATA as _, 400 << 20);
    run(cap(&mut command, libc::RLIMIT_CPU as _, 20).arg(input).args(flags))
}

#[cfg(target_os = "linux")]
#[test]
fn small_files_that_stand_for_huge_ones_are_refused() {
    let refuses = |bytes: Vec<u8>, words: &[&str]| {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(file.path(), bytes).unwrap();
        analyze_capped(file.path(), &[]).refuses(words);
    };
    let line = format!("{{\"workers\": 1}}{}\n", " ".repeat(1 << 20));
    refuses(zstd::encode_all(line.as_bytes(), 0).unwrap().repeat(100_000), &["expands past"]);

    let nested = format!("{{\"workers\": 1}}\n{{\"fact\": {{\"sample\": {}", "[".repeat(1 << 20));
    refuses(format!("{nested}{}}}}}\n", "]".repeat(1 << 20)).into_bytes(), &["line 2"]);

    // The head of the second block says that it decompresses to 4 GiB, and its checksum agrees.
    let mut stream = fs::read(repository("tests/recordings/version-1/worker-0.taut")).unwrap();
    let mut heads = (0..stream.len()).filter(|&at| stream[at..].starts_with(b"\x89TLB"));
    let head = heads.nth(1).map(|at| &mut stream[at..]).unwrap();
    head[20..24].fill(0xff);
    let checksum = crc32fast::hash(&head[..64]);
    head[64..68].copy_from_slice(&checksum.to_le_bytes());
    refuses(stream, &["limit of 16 MiB"]);
}

#[cfg(target_os = "linux")]
#[test]
fn extreme_input_takes_little_memory_and_time() {
    use serde_json::json;

    use tautline_tests::rounds::{MS, Rounds};

    let capped = |lines: Vec<Value>, flags: &[&str]| {
        let mut trace = Rounds::new(0, &[]);
        trace.lines = lines;
        analyze_capped(trace.file().path(), flags)
    };
    let record = |timestamp: u64, worker: u64, event: &str| {
        json!({
            "timestamp": timestamp, "epoch": timestamp, "local_worker": worker,
            "activity_type": "Processing", "event_type": event,
        })
    };
    let span =
        |start, end, worker| vec![record(start, worker, "Start"), record(end, worker, "End")];
    capped(span(u64::MAX - 1, u64::MAX, 1 << 63), &[]).exits(0);
    capped(span(0, 1 << 61, 0), &[]).exits(0);
    capped(span(0, u64::MAX, 0), &[]).refuses(&["limit of 100 years"]);
    capped(span(0, 3_600_000 * MS, 0), &["--window", "1ns"]).refuses(&["limit", "longer"]);
    capped(vec![json!({"workers": 1_u64 << 63}), record(0, 0, "Start")], &[]).refuses(&["65"]);
    capped(
        vec![record(0, 0, "Start"), json!({"operator_id": 1, "name": "x".repeat(17 << 20)})],
        &[],
    )
    .refuses(&["line 2", "16 MiB"]);
    let broadcast = |worker| {
        let mut sent = record(worker, worker, "Sent");
        sent["activity_type"] = "ControlMessage".into();
        sent
    };
    capped((0..20_000).map(broadcast).collect(), &[]).refuses(&["broadcasts", "limit"]);
    let nested = (0..50_000)
        .map(|time| record(time, 0, "Start"))
        .chain((50_000..100_000).map(|time| record(time, 0, "End")));
    capped(nested.collect(), &["--strict"]).exits(0);
}
