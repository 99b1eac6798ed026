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

#[cfg(target_os = "linux")]
#[test]
fn extreme_input_takes_little_memory_and_time() {
    use serde_json::json;

    use tautline_tests::cap;
    use tautline_tests::rounds::{MS, Rounds};

    let capped = |lines: Vec<Value>, flags: &[&str]| {
        let mut trace = Rounds::new(0, &[]);
        trace.lines = lines;
        let (file, mut command) = (trace.file(), tautline(["analyze"]));
        cap(&mut command, libc::RLIMIT_DATA as _, 400 << 20);
        run(cap(&mut command, libc::RLIMIT_CPU as _, 20).arg(file.path()).args(flags))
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
