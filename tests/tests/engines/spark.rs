//! Spark's event logs.

use std::path::{Path, PathBuf};

use serde_json::Value;
use tautline_tests::{analyze, kinds, repository, run, tautline};

use crate::{census, change, top, what_if};

/// One of the small logs that were written for the importer's tests.
fn log(name: &str) -> PathBuf {
    repository("import/tests/spark").join(name)
}

fn leading_stage(analysis: &Value) -> (u64, f64) {
    (analysis["critical_path"]["by_operator"][0]["id"].as_u64().unwrap(), top(analysis).1)
}

pub fn on_slots(input: &Path, slots: usize) -> f64 {
    what_if(input, &["--workers", &slots.to_string()])
}

#[test]
fn the_history_servers_download_is_read() {
    let analysis = analyze(log("eventLogs-app-1.zip"), &[]);
    assert_eq!((leading_stage(&analysis), kinds(&analysis, "problems")), ((1, 83.0), vec![]));
}

#[test]
fn a_task_on_four_cpus_holds_one_slot() {
    let input = log("four-cpus-a-task");
    let (stage, share) = leading_stage(&analyze(&input, &[]));
    assert!(census(&input).contains(" and 1 slot, "), "{}", census(&input));
    assert_eq!((share, change(&input, &format!("{stage}=2"))), (99.0, -50.0));
}

#[test]
fn a_batchs_jobs_stay_apart_though_they_share_a_call_site() {
    let analysis = analyze(log("two-jobs-a-batch"), &["--epochs"]);
    let batches = analysis["epochs"].as_array().unwrap().len() as f64;
    let stages = analysis["operators"].as_array().unwrap().iter();
    let stages = stages.filter(|it| it["name"].as_str().unwrap().starts_with("Stage"));
    let tenths = stages.map(|it| (it["path_ns"].as_f64().unwrap() / batches / 1e8).round());
    assert_eq!(tenths.collect::<Vec<_>>(), [40.0, 1.0]);
}

#[test]
fn a_rolling_log_that_ends_in_an_empty_part_is_incomplete() {
    assert_eq!(analyze(log("eventlog_v2_app-1"), &[])["complete"], false);
}

#[test]
fn dropped_tasks_are_counted_and_their_stage_keeps_its_time() {
    let analysis = analyze(log("dropped-tasks"), &[]);
    assert_eq!(leading_stage(&analysis), (1, 83.0));
    assert_eq!(kinds(&analysis, "problems"), ["dropped_records"]);
}

#[test]
fn a_spill_is_a_finding_with_its_size() {
    let analysis = analyze(log("spill"), &[]);
    let mut findings = analysis["findings"].as_array().unwrap().iter();
    let spill = findings.find(|finding| finding["kind"] == "spill").unwrap();
    assert!(spill["title"].as_str().unwrap().contains("spilled 40 GiB to disk"), "{spill}");
    assert!(spill["gain_ns"].as_u64().unwrap() > 0, "{spill}");
}

#[test]
fn a_skewed_join_is_named_by_its_plan() {
    let input = repository("datasets/spark-skewed-join");
    let analysis = analyze(&input, &[]);
    let (finding, stage) = (&analysis["findings"][0], &analysis["operators"][0]);
    assert_eq!((&finding["kind"], &finding["operator"]), (&"data_skew".into(), &stage["id"]));
    assert!(top(&analysis).0.contains("report: SortMergeJoin"), "{}", analysis["headline"]);
    assert!(finding["next_step"].as_str().unwrap().contains("skewJoin"), "{finding}");
    let join = &stage["plan"][0];
    assert_eq!((&join["name"], &join["rows"]), (&"SortMergeJoin".into(), &4000.into()));
    let text = run(tautline(["analyze"]).arg(&input)).exits(0).stdout;
    assert!(
        text.lines().any(|it| it.starts_with("SortMergeJoin") && it.contains("4000")),
        "{text}"
    );
    assert!(!text.contains("#1000000"), "{text}");
}

#[test]
fn slots_help_a_stage_only_until_its_hot_key_is_left() {
    let input = repository("datasets/spark-skewed-key");
    assert_eq!(on_slots(&input, 4), 0.0);
    assert!(on_slots(&input, 1) > 10.0);
    assert_eq!(on_slots(&input, 16), on_slots(&input, 1000));
}
