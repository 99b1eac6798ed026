//! Other engines' traces, through the real binary: the path goes where their users know it does.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tautline_tests::{analyze, kinds, path_share, repository, run, tautline};

/// A trace that another project published, if `TAUTLINE_TRACES` names their folder.
fn public(name: &str) -> Option<PathBuf> {
    let folder = std::env::var_os("TAUTLINE_TRACES").map(PathBuf::from);
    if folder.is_none() {
        eprintln!("skipped: TAUTLINE_TRACES does not name the folder of public traces");
    }
    Some(folder?.join(name))
}

/// The analysis, unless it needs the OTF2 library and that is not installed.
fn analyze_if_possible(input: &Path) -> Option<Value> {
    let finished = run(tautline(["analyze", "--format", "json"]).arg(input));
    if finished.stderr.contains("needs the OTF2 library") {
        eprintln!("skipped: {}", finished.stderr);
        return None;
    }
    Some(finished.json())
}

/// The nanoseconds of the entries in one of the path's lists that `wanted` picks.
fn on_path(summary: &Value, list: &str, wanted: impl Fn(&Value) -> bool) -> u64 {
    let entries = summary["critical_path"][list].as_array().unwrap().iter();
    entries.filter(|entry| wanted(entry)).map(|entry| entry["ns"].as_u64().unwrap()).sum()
}

fn on_gpu(summary: &Value) -> u64 {
    on_path(summary, "by_operator", |operator| operator["scopes"][0] == "GPU")
}

fn worker_share(analysis: &Value, worker: u64) -> f64 {
    let ns = on_path(analysis, "by_worker", |entry| entry["worker"] == worker);
    ns as f64 / analysis["duration_ns"].as_f64().unwrap()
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
fn the_slow_mpi_rank_is_found_though_the_clocks_disagree() {
    for (dataset, problem) in [("", "clock_skew"), ("-nonblocking", "unobserved")] {
        let input = repository(&format!("datasets/mpi-slow-rank{dataset}"));
        let Some(analysis) = analyze_if_possible(&input) else { return };
        assert!(worker_share(&analysis, 2) > 0.9, "{analysis}");
        assert!(path_share(&analysis, "Working") > 0.9, "{analysis}");
        assert!(kinds(&analysis, "problems").contains(&problem));
    }
}

/// The line of the text that says how long the run was, and how many workers it had.
fn census(input: &Path) -> Option<String> {
    analyze_if_possible(input)?;
    let text = run(tautline(["analyze"]).arg(input)).exits(0).stdout;
    Some(text.lines().find(|line| line.ends_with(" records")).unwrap().to_owned())
}

#[test]
fn timelines_are_counted_by_what_they_are() {
    for (input, words) in [
        (Some(repository("datasets/spark-skewed-key")), ", the driver and 4 slots, "),
        (Some(repository("datasets/mpi-slow-rank")), ", 4 ranks, "),
        (public("otf2/casita_1_scorep-ompt-host-nested"), ", 10 threads, "),
        (public("otf2/casita_2_cuda_simple"), ", 6 timelines, "),
        (public("chrome/kineto_simple_add.json.gz"), ", 3 timelines, "),
    ] {
        let Some(census) = input.as_deref().and_then(census) else { continue };
        assert!(census.contains(words), "{census}");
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
fn every_public_trace_has_a_path_as_long_as_its_run() {
    for engine in ["spark", "chrome", "otf2", "snailtrail"] {
        let Some(folder) = public(engine) else { return };
        for input in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let Some(analysis) = analyze_if_possible(&input) else { continue };
            assert_eq!(analysis["duration_ns"], on_path(&analysis, "by_activity", |_| true));
            assert_eq!(analysis["complete"], !input.ends_with("truncated_eventlog"), "{input:?}");
            assert!(!kinds(&analysis, "problems").contains(&"cycle"), "{input:?}");
        }
    }
}

#[test]
fn timelines_without_edges_get_a_warning() {
    for name in ["chrome/ray_timeline.json", "otf2/casita_1_scorep-ompt-host-nested"] {
        let Some(analysis) = public(name).and_then(|own| analyze_if_possible(&own)) else { return };
        assert_eq!(kinds(&analysis, "problems"), ["no_edges"]);
    }
}

#[test]
fn the_path_of_a_late_sender_stays_on_its_rank() {
    let Some(input) = public("otf2/casita_4_mpi_ls_barr") else { return };
    let Some(analysis) = analyze_if_possible(&input) else { return };
    let foo = on_path(&analysis, "by_operator", |operator| operator["name"] == "foo");
    assert_eq!((foo, &analysis["duration_ns"]), (19_945_392_177, &20_085_424_627u64.into()));
    assert!(worker_share(&analysis, 0) > 0.99);
}

#[test]
fn starting_mpi_is_most_of_a_short_ping_pong() {
    let Some(input) = public("otf2/ping-pong-otf2") else { return };
    let Some(analysis) = analyze_if_possible(&input) else { return };
    assert_eq!((100.0 * path_share(&analysis, "MPI_Init")).round(), 97.0);
}

/// The expected figures are those of Holistic Trace Analysis, in microseconds.
#[test]
fn pytorch_steps_are_led_by_the_gpu_or_the_cpu_as_hta_finds() {
    for (name, span, cpu, gpu) in [
        ("ns_resolution", &["--epoch-range", "102..102"][..], 1_773.0, 93_597.0),
        ("simple_add", &["--from", "40898446us", "--to", "41141797us"], 241_190.0, 508.0),
        ("event_sync", &[], 2_365.0, 36.0),
    ] {
        let Some(input) = public(&format!("chrome/kineto_{name}.json.gz")) else { return };
        let analysis = analyze(input, span);
        let share = on_gpu(&analysis) as f64 / on_path(&analysis, "by_operator", |_| true) as f64;
        assert!((share - gpu / (cpu + gpu)).abs() < 0.03, "{name}: {share} is on the GPU");
    }
}
