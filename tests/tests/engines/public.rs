//! The traces that other projects published, in the folder that `TAUTLINE_TRACES` names.

use std::path::PathBuf;

use serde_json::Value;
use tautline_tests::{analyze, kinds, path_share};

use crate::spark::on_slots;
use crate::{census, on_path, top, worker_share};

pub fn public(name: &str) -> PathBuf {
    let folder = std::env::var_os("TAUTLINE_TRACES").expect("TAUTLINE_TRACES is not set");
    PathBuf::from(folder).join(name)
}

#[test]
#[ignore = "needs the public traces, in the folder that TAUTLINE_TRACES names"]
fn timelines_are_counted_by_what_they_are() {
    for (name, words) in [
        ("otf2/casita_1_scorep-ompt-host-nested", ", 10 threads, "),
        ("otf2/casita_2_cuda_simple", ", 6 timelines, "),
        ("chrome/kineto_simple_add.json.gz", ", 3 timelines, "),
    ] {
        let census = census(&public(name));
        assert!(census.contains(words), "{census}");
    }
}

#[test]
#[ignore = "needs the public traces, in the folder that TAUTLINE_TRACES names"]
fn every_public_trace_has_a_path_as_long_as_its_run() {
    for engine in ["spark", "chrome", "otf2", "snailtrail"] {
        let folder = public(engine);
        for input in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let analysis = analyze(&input, &[]);
            assert_eq!(analysis["duration_ns"], on_path(&analysis, "by_activity", |_| true));
            assert_eq!(analysis["complete"], !input.ends_with("truncated_eventlog"), "{input:?}");
            assert!(!kinds(&analysis, "problems").contains(&"cycle"), "{input:?}");
        }
    }
}

#[test]
#[ignore = "needs the public traces, in the folder that TAUTLINE_TRACES names"]
fn timelines_without_edges_get_a_warning() {
    for name in ["chrome/ray_timeline.json", "otf2/casita_1_scorep-ompt-host-nested"] {
        let analysis = analyze(public(name), &[]);
        assert_eq!(kinds(&analysis, "problems")[0], "no_edges");
    }
}

#[test]
#[ignore = "needs the public traces, in the folder that TAUTLINE_TRACES names"]
fn the_path_of_a_late_sender_stays_on_its_rank() {
    let input = public("otf2/casita_4_mpi_ls_barr");
    let analysis = analyze(&input, &[]);
    let foo = on_path(&analysis, "by_operator", |operator| operator["name"] == "foo");
    assert_eq!((foo, &analysis["duration_ns"]), (19_945_392_177, &20_085_424_627u64.into()));
    assert!(worker_share(&analysis, 0) > 0.99);
}

#[test]
#[ignore = "needs the public traces, in the folder that TAUTLINE_TRACES names"]
fn starting_mpi_is_most_of_a_short_ping_pong() {
    let input = public("otf2/ping-pong-otf2");
    let analysis = analyze(&input, &[]);
    assert_eq!((100.0 * path_share(&analysis, "MPI_Init")).round(), 97.0);
}

fn on_gpu(summary: &Value) -> u64 {
    on_path(summary, "by_operator", |operator| operator["scopes"][0] == "GPU")
}

/// The expected figures are those of Holistic Trace Analysis, in microseconds.
#[test]
#[ignore = "needs the public traces, in the folder that TAUTLINE_TRACES names"]
fn pytorch_steps_are_led_by_the_gpu_or_the_cpu_as_hta_finds() {
    for (name, span, cpu, gpu) in [
        ("ns_resolution", &["--epoch-range", "102..102"][..], 1_773.0, 93_597.0),
        ("simple_add", &["--from", "40898446us", "--to", "41141797us"], 241_190.0, 508.0),
        ("event_sync", &[], 2_365.0, 36.0),
    ] {
        let input = public(&format!("chrome/kineto_{name}.json.gz"));
        let analysis = analyze(input, span);
        let share = on_gpu(&analysis) as f64 / on_path(&analysis, "by_operator", |_| true) as f64;
        assert!((share - gpu / (cpu + gpu)).abs() < 0.03, "{name}: {share} is on the GPU");
    }
}

/// The analysis of one of the traces that are hard to explain.
fn hard(name: &str) -> Value {
    analyze(public("hard").join(name), &[])
}

fn mentions(text: &Value, words: &[&str]) {
    assert!(words.iter().all(|word| text.as_str().unwrap().contains(word)), "{text}");
}

#[test]
#[ignore = "needs the public traces, in the folder that TAUTLINE_TRACES names"]
fn tasks_that_ran_out_of_memory_are_on_the_path() {
    let analysis = hard("gpu_oom_eventlog.zstd");
    assert!(worker_share(&analysis, 0) < 0.16, "tasks run for 116 of its 136 s");
    assert_eq!(kinds(&analysis, "findings"), ["failed_tasks", "spill"]);
    mentions(&analysis["findings"][0]["evidence"], &["5 jobs failed", "112", "OutOfMemory"]);
    mentions(&analysis["findings"][1]["title"], &["216 GiB"]);
}

#[test]
#[ignore = "needs the public traces, in the folder that TAUTLINE_TRACES names"]
fn tasks_that_queue_would_gain_from_more_slots() {
    let analysis = hard("db_subExecution_id.zstd");
    assert_eq!(top(&analysis), ("Stage 7 (query 8: Scan parquet people_large_2)", 67.0));
    assert_eq!(kinds(&analysis, "findings"), ["too_few_slots"]);
    mentions(&analysis["findings"][0]["evidence"], &["67 tasks of about 54.0 s on 16 slots"]);
    // Two thirds of the run take about half as long.
    let change = on_slots(&public("hard/db_subExecution_id.zstd"), 32);
    assert!((-35.0..=-28.0).contains(&change), "{change}");
}

#[test]
#[ignore = "needs the public traces, in the folder that TAUTLINE_TRACES names"]
fn a_skewed_scan_is_not_blamed_on_a_shuffle() {
    let finding = &hard("attempt_1_eventlog.zstd")["findings"][0];
    mentions(&finding["title"], &["Stage 3", "Scan parquet", "skewed"]);
    mentions(&finding["evidence"], &["4 of its 30 tasks"]);
    mentions(&finding["next_step"], &["row groups"]);
}

#[test]
#[ignore = "needs the public traces, in the folder that TAUTLINE_TRACES names"]
fn one_bad_line_does_not_cost_the_log() {
    let analysis = hard("malformed_json_eventlog.zstd");
    assert_eq!(kinds(&analysis, "problems"), ["bad_event"]);
    mentions(&analysis["problems"][0]["message"], &["Line 4 "]);
    assert_eq!(kinds(&analysis, "findings"), [""; 0], "an idle shell is not the user's code");
}

#[test]
#[ignore = "needs the public traces, in the folder that TAUTLINE_TRACES names"]
fn a_few_of_a_jobs_ranks_say_what_holds_up_their_steps() {
    for (name, given) in
        [("two-ranks", "2 of the job's 128"), ("nccl_data.json.gz", "1 of the job's 2")]
    {
        let analysis = hard(name);
        assert_eq!(kinds(&analysis, "problems"), ["unobserved"], "every kernel has its launch");
        mentions(&analysis["problems"][0]["message"], &[given]);
        mentions(&analysis["headline"], &["The steps are held up by work on the CPU"]);
    }
}

#[test]
#[ignore = "needs the public traces, in the folder that TAUTLINE_TRACES names"]
fn no_spark_log_blames_the_users_code_for_sparks_own_time() {
    for input in public("spark").read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let analysis = analyze(&input, &[]);
        assert!(!kinds(&analysis, "findings").contains(&"driver_code"), "{input:?}");
        assert!(!analysis["headline"].as_str().unwrap().contains('…'), "{input:?}");
    }
}
