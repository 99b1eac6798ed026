//! Other engines' traces, through the real binary: the path goes where their users know it does.
//!
//! The tests in `otf2` and `public` need more than Rust, so they are ignored unless asked for.
//! `scripts/test` asks for them by those names.

mod chrome;
mod otf2;
mod public;
mod pytorch;
mod spark;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tautline_tests::{analyze, kinds, repository, run, tautline};

fn worker_share(analysis: &Value, worker: u64) -> f64 {
    let ns = on_path(analysis, "by_worker", |entry| entry["worker"] == worker);
    ns as f64 / analysis["duration_ns"].as_f64().unwrap()
}

/// One of the small traces that were written for these tests.
fn trace(name: &str) -> PathBuf {
    repository("tests/traces").join(name)
}

/// The operator with the most time on the path, and its share in percent.
fn top(analysis: &Value) -> (&str, f64) {
    let name = leader(analysis);
    (name, (100.0 * tautline_tests::path_share(analysis, name)).round())
}

/// By how many percent `what-if` with `flags` changes the run's length.
fn what_if(input: &Path, flags: &[&str]) -> f64 {
    let result = run(tautline(["what-if", "--format", "json"]).args(flags).arg(input)).json();
    let [before, after] = ["duration_ns", "predicted_ns"].map(|it| result[it].as_f64().unwrap());
    (100.0 * (after / before - 1.0)).round()
}

fn change(input: &Path, speedup: &str) -> f64 {
    what_if(input, &["--speedup", speedup])
}

/// The line of the text that says how long the run was, and how many workers it had.
fn census(input: &Path) -> String {
    let text = run(tautline(["analyze"]).arg(input)).exits(0).stdout;
    text.lines().find(|line| line.ends_with(" records")).unwrap().to_owned()
}

/// The nanoseconds of the entries in one of the path's lists that `wanted` picks.
fn on_path(summary: &Value, list: &str, wanted: impl Fn(&Value) -> bool) -> u64 {
    let entries = summary["critical_path"][list].as_array().unwrap().iter();
    entries.filter(|entry| wanted(entry)).map(|entry| entry["ns"].as_u64().unwrap()).sum()
}

fn leader(summary: &Value) -> &str {
    summary["critical_path"]["by_operator"][0]["name"].as_str().unwrap()
}

#[test]
fn a_skewed_spark_key_is_named_with_its_stage_and_task() {
    let analysis = analyze(repository("datasets/spark-skewed-key"), &[]);
    assert_eq!(leader(&analysis), "Stage 1 (straggler: task 5; collect at skewed_key.py:33)");
    assert_eq!(kinds(&analysis, "problems"), [""; 0]);
    let finding = &analysis["findings"][0];
    assert_eq!((&finding["kind"], &finding["operator"]), (&"data_skew".into(), &1.into()));
    // The hot key sleeps for 6.6 s, and four slots could share that.
    assert!((4e9..6.6e9).contains(&finding["gain_ns"].as_f64().unwrap()), "{finding}");
}

#[test]
fn a_slow_streaming_task_leads_every_batch() {
    let analysis = analyze(repository("datasets/spark-slow-batches"), &["--epochs"]);
    assert!(leader(&analysis).starts_with("Stage 2 of each batch (straggler: task 0;"));
    let batches = analysis["epochs"].as_array().unwrap();
    assert_eq!(batches.len(), 4);
    for batch in batches {
        assert!(on_path(batch, "by_operator", |operator| operator["id"] == 2) >= 2_000_000_000);
    }
}

#[test]
fn a_faster_launch_starts_its_kernel_sooner() {
    let event = |ph, cat, name, pid, ts, dur| {
        json!({"ph": ph, "cat": cat, "name": name, "pid": pid, "tid": 1, "ts": ts, "dur": dur,
            "id": 1, "bp": "e", "args": {"correlation": 1}})
    };
    let events = json!([
        event("X", "cuda_runtime", "cudaLaunchKernel", 1, 0, 80),
        event("s", "ac2g", "ac2g", 1, 0, 0),
        event("f", "ac2g", "ac2g", 0, 85, 0),
        event("X", "kernel", "gemm", 0, 85, 15),
    ]);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, events.to_string()).unwrap();
    let mut what_if = tautline(["what-if", "--format", "json", "--speedup", "cudaLaunchKernel=2"]);
    assert_eq!(run(what_if.arg(file.path())).json()["predicted_ns"], 60_000);
}

#[test]
fn without_the_otf2_library_the_package_is_named() {
    let mut command = tautline(["analyze"]);
    command.arg(repository("datasets/mpi-slow-rank")).env("TAUTLINE_OTF2_LIBRARY", "/absent.so");
    run(&mut command).refuses(&["eztrace_log.otf2", "libopen-trace-format2-dev"]);
}

#[test]
fn a_trace_on_standard_input_gives_the_same_answer() {
    let log = repository("datasets/spark-skewed-key/events.zstd");
    let mut command = tautline(["analyze", "--format", "json", "-"]);
    assert_eq!(run(command.stdin(std::fs::File::open(&log).unwrap())).json(), analyze(log, &[]));
}

#[test]
fn sparks_driver_is_not_counted_as_a_slot() {
    let census = census(&repository("datasets/spark-skewed-key"));
    assert!(census.contains(", the driver and 4 slots, "), "{census}");
}
