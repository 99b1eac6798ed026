//! Traces of PyTorch's profiler.

use serde_json::{Value, json};
use tautline_tests::{analyze, kinds, repository};

use crate::{change, top, trace};

fn gain(analysis: &Value, finding: usize) -> f64 {
    let gain = analysis["findings"][finding]["gain_ns"].as_f64().unwrap();
    (100.0 * gain / analysis["duration_ns"].as_f64().unwrap()).round()
}

#[test]
fn the_rank_that_loads_slowly_is_named_behind_nccl() {
    let (input, analysis) = (trace("pytorch/ddp"), analyze(trace("pytorch/ddp"), &[]));
    assert_eq!(
        analysis["headline"],
        "load_batch in data loading on rank 2 is 70% of the critical path."
    );
    assert_eq!(
        (kinds(&analysis, "problems"), kinds(&analysis, "findings")[0]),
        (vec![], "late_rank")
    );
    let title = "The other ranks wait for rank 2, which is slow in data loading";
    assert_eq!((&analysis["findings"][0]["title"], gain(&analysis, 0)), (&json!(title), 65.0));
    assert_eq!(change(&input, "load_batch=14"), -65.0);
}

#[test]
fn one_rank_alone_says_that_the_others_are_missing() {
    let analysis = analyze(trace("pytorch/ddp/rank0.json"), &[]);
    assert_eq!(kinds(&analysis, "problems"), ["unobserved"]);
    assert_eq!(kinds(&analysis, "findings"), ["communication_bound"]);
}

/// The dataset's README gives the length of the rerun with a loader as fast as the other rank's.
#[test]
fn a_real_job_on_gloo_has_its_slow_loader_named() {
    let analysis = analyze(repository("datasets/pytorch-slow-loader"), &[]);
    assert!(top(&analysis).0.starts_with("enumerate(DataLoader)"), "{}", analysis["headline"]);
    let title = "The other ranks wait for rank 1, which is slow in data loading";
    assert_eq!(
        (&analysis["findings"][0]["title"], kinds(&analysis, "problems")),
        (&json!(title), vec![])
    );
    let rerun_gain = 100.0 * (1.0 - 172.0 / 520.0);
    assert!((gain(&analysis, 0) - rerun_gain).abs() <= 10.0, "{}", analysis["findings"][0]);
}

#[test]
fn one_launch_of_a_graph_starts_kernels_on_several_streams() {
    let analysis = analyze(trace("pytorch/cuda-graph.json"), &[]);
    assert_eq!((top(&analysis), kinds(&analysis, "problems")), (("prepare", 83.0), vec![]));
    assert_eq!(kinds(&analysis, "findings"), ["cpu_bound"]);
}

#[test]
fn odd_arguments_and_idle_threads_do_not_hide_the_kernel() {
    for name in ["rocm-string-stream", "ctx-sync-unsigned", "with-stack"] {
        let input = trace(&format!("pytorch/{name}.json"));
        let analysis = analyze(&input, &[]);
        assert!(matches!(top(&analysis), ("gemm", 99.0..)), "{name}: {}", analysis["headline"]);
        assert_eq!(kinds(&analysis, "findings"), ["kernel_bound"], "{name}");
        assert_eq!(change(&input, "gemm=2"), -50.0, "{name}");
    }
}

#[test]
fn the_profilers_span_is_no_work_on_another_accelerator() {
    let analysis = analyze(trace("pytorch/mtia-span.json"), &[]);
    assert_eq!((top(&analysis), kinds(&analysis, "problems")), (("fc_big", 90.0), vec![]));
}

#[test]
fn a_bad_event_is_counted_with_its_place_and_costs_nothing_else() {
    for (name, place) in [("ts-zero", "tiny_add"), ("backslash", "line 14"), ("nonutf8", "event 2")]
    {
        let analysis = analyze(trace(&format!("pytorch/{name}.json")), &[]);
        assert_eq!(
            (top(&analysis), &analysis["duration_ns"]),
            (("big_gemm", 90.0), &json!(10_000_000))
        );
        let mut problems = analysis["problems"].as_array().unwrap().iter();
        let bad = problems.find(|problem| problem["kind"] == "bad_event").unwrap();
        assert!(bad["count"] == 1 && bad["message"].as_str().unwrap().contains(place), "{bad}");
    }
}

#[test]
fn each_file_counts_from_its_own_base_time() {
    assert_eq!(analyze(trace("pytorch/two-bases"), &[])["duration_ns"], 2_000_000_000);
}
