//! `tautline export`: Perfetto's round trip, and the rules for output. `tests/exports` reads the
//! other formats with their own tools.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde_json::Value;
use tautline_tests::{Finished, analyze, kinds, record, repository, run, tautline};
use tempfile::TempDir;

fn export(input: &Path, output: &Path, flags: &[&str]) -> Finished {
    run(tautline(["export"]).arg(input).arg("-o").arg(output).args(flags))
}

/// The sums of `field` that are above zero, by name. A Chrome trace has nothing but names.
fn by_name(analysis: &Value, field: &str) -> BTreeMap<String, u64> {
    let mut sums = BTreeMap::new();
    for operator in analysis["operators"].as_array().unwrap() {
        let name = operator["name"].as_str().unwrap();
        *sums.entry(name.to_owned()).or_default() += operator[field].as_u64().unwrap();
    }
    // Waiting needs a slice, and every slice has a name.
    sums.retain(|name, ns| *ns > 0 && name != "Waiting");
    sums
}

fn assert_reads_back(input: &Path, folder: &Path) {
    let trace = folder.join("trace.json");
    export(input, &trace, &["--to", "perfetto"]).exits(0);
    let (before, after) = (analyze(input, &[]), analyze(&trace, &[]));
    for field in ["busy_ns", "path_ns"] {
        assert!(!by_name(&before, field).is_empty());
        assert_eq!(by_name(&before, field), by_name(&after, field), "{field} of {input:?}");
    }
    assert_eq!(before["workers"], after["workers"]);
    assert!(kinds(&after, "problems").iter().all(|kind| *kind == "no_edges"), "{input:?}");
}

#[test]
fn perfetto_reads_back_with_the_same_time_for_each_operator() {
    let folder = TempDir::new().unwrap();
    let cases = fs::read_dir(repository("tests/cases")).unwrap().map(|entry| entry.unwrap().path());
    for case in cases.filter(|path| path.extension().is_some_and(|it| it == "jsonl")) {
        assert_reads_back(&case, folder.path());
    }
    for example in ["skewed-join", "iterate-reduce", "paced-source"] {
        let recording = folder.path().join(example);
        record(&recording, example, &["--epochs", "10"]);
        assert_reads_back(&recording, folder.path());
    }
}

#[test]
fn perfetto_has_named_tracks_flows_and_the_path() {
    let relay = repository("tests/cases/relay.jsonl");
    let trace = export(&relay, Path::new("-"), &["--to", "perfetto"]).json();
    let events = trace["traceEvents"].as_array().unwrap();
    let threads = events.iter().filter(|event| event["name"] == "thread_name");
    let tracks: BTreeMap<_, _> =
        threads.map(|it| (it["args"]["name"].as_str().unwrap(), &it["tid"])).collect();
    let on = |track: &str, phase: &str| -> BTreeSet<_> {
        let chosen = events.iter().filter(|it| it["tid"] == *tracks[track] && it["ph"] == phase);
        chosen.map(|it| (it["ts"].as_f64().unwrap() as u64, it["name"].as_str().unwrap())).collect()
    };
    assert_eq!(
        on("Critical path", "X"),
        [(0, "Parse"), (10_000, "DataMessage"), (12_000, "Join")].into()
    );
    assert_eq!(on("worker 0", "s"), [(10_000, "DataMessage")].into());
    assert_eq!(on("worker 1", "f"), [(12_000, "DataMessage")].into());
}

#[test]
fn the_analysis_flags_narrow_an_export() {
    let barrier = repository("tests/cases/barrier.jsonl");
    let windows = |flags: &[&str]| {
        let flags = [&["--to", "csv", "--table", "epochs"], flags].concat();
        let csv = export(&barrier, Path::new("-"), &flags).exits(0).stdout;
        let times = |line: &str| line.split(',').skip(3).take(2).collect::<Vec<_>>().join("-");
        csv.lines().skip(1).map(times).collect::<Vec<_>>()
    };
    assert_eq!(windows(&[]), ["0-11000000", "11000000-31000000"]);
    assert_eq!(windows(&["--epoch", "1"]), ["11000000-31000000"]);
    assert_eq!(windows(&["--from", "12ms", "--until", "20ms"]), ["12000000-20000000"]);
}

#[test]
fn a_failed_export_changes_no_file() {
    let folder = TempDir::new().unwrap();
    let (input, old) = (folder.path().join("in.jsonl"), folder.path().join("old"));
    fs::copy(repository("tests/cases/barrier.jsonl"), &input).unwrap();
    fs::write(&old, "kept").unwrap();
    export(&input, &input, &["--to", "csv"]).refuses(&["is an input"]);
    export(&input, &old, &["--to", "dot", "--epoch", "9"]).refuses(&["epochs are 0 to 1"]);
    export(&input, &old, &["--to", "dot", "--table", "epochs"]).refuses(&["--table"]);
    export(&input, &old, &["--to", "jsonl", "--epoch", "1"]).refuses(&["do not apply"]);
    assert_eq!(fs::read_to_string(old).unwrap(), "kept");
    assert_eq!(analyze(&input, &[])["workers"], 3);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}
