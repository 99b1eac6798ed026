//! The traces that other projects published, in the folder that `TAUTLINE_TRACES` names.

use std::path::PathBuf;

use serde_json::Value;
use tautline_tests::{analyze, kinds, path_share};

use crate::{census, on_path, worker_share};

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
        assert_eq!(kinds(&analysis, "problems"), ["no_edges"]);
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
