//! Each usual mistake is found in a real differential program that makes it, and not in one that
//! does not. A service's load and delays are told as they are.

use serde_json::{Value, json};
use tautline_tests::{alone, kinds, record, undisturbed};

const MISTAKES: [&str; 6] = [
    "repeated_arrangement",
    "late_filter",
    "blocked_compaction",
    "costly_reduce",
    "needless_consolidate",
    "small_batches",
];

/// `command` is an example's name and its flags.
fn recorded(command: &str) -> Value {
    let (_turn, scratch) = (alone(), tempfile::tempdir().unwrap());
    let words: Vec<_> = command.split(' ').collect();
    undisturbed(&scratch.path().join("run"), |folder| record(folder, words[0], &words[1..]))
}

#[track_caller]
fn finding<'a>(analysis: &'a Value, kind: &str) -> &'a Value {
    let mut findings = analysis["findings"].as_array().unwrap().iter();
    let found = findings.find(|finding| finding["kind"] == kind);
    found.unwrap_or_else(|| panic!("no {kind} in {:#}", analysis["findings"]))
}

#[track_caller]
fn assert_finds(command: &str, kind: &str) {
    let analysis = recorded(command);
    assert_eq!(kinds(&analysis, "problems"), [""; 0]);
    assert!(finding(&analysis, kind)["gain_ns"].as_u64() > Some(0), "{:#}", analysis["findings"]);
}

#[test]
fn healthy_programs_make_no_mistake() {
    for command in [
        "orders --batch 200 --epochs 150",
        "orders --batch 200 --epochs 100 --grow",
        "points-to --epochs 60 --grow",
        "followers --epochs 80",
    ] {
        let analysis = recorded(command);
        let found = kinds(&analysis, "findings");
        assert!(
            !MISTAKES.iter().any(|it| found.contains(it)),
            "{command}: {:#}",
            analysis["findings"]
        );
    }
}

#[test]
fn state_that_really_grows_is_no_kept_history() {
    for command in ["orders --grow --epochs 300", "orders --grow", "followers --grow --epochs 100"]
    {
        let analysis = recorded(command);
        assert!(!kinds(&analysis, "findings").contains(&MISTAKES[2]), "{command}: {analysis}");
    }
}

#[test]
fn a_repeated_arrangement() {
    assert_finds("orders --batch 200 --epochs 90 --mistake repeated-arrangement", MISTAKES[0]);
}

#[test]
fn a_late_filter() {
    assert_finds("orders --batch 200 --epochs 90 --mistake late-filter", MISTAKES[1]);
}

#[test]
fn a_handle_that_is_never_advanced() {
    assert_finds("orders --epochs 300 --mistake blocked-compaction", MISTAKES[2]);
}

/// Most of the arrangement's joins are with tables that were loaded once, and so hold no handle.
#[test]
fn a_handle_that_allows_merges_but_keeps_the_history() {
    assert_finds("orders --epochs 3000 --mistake kept-history", MISTAKES[2]);
}

#[test]
fn a_reduce_where_a_sum_would_do() {
    assert_finds("orders --epochs 90 --mistake costly-reduce", MISTAKES[3]);
}

#[test]
fn a_consolidate_before_an_arrangement() {
    assert_finds("orders --batch 200 --epochs 90 --mistake needless-consolidate", MISTAKES[4]);
}

#[test]
fn batches_of_one_record() {
    assert_finds("orders --batch 1 --epochs 1500", MISTAKES[5]);
}

#[test]
fn a_service_that_keeps_up_has_headroom_and_no_costly_driver() {
    let analysis = recorded("orders --every 20000 --epochs 50");
    assert!(analysis["load"]["headroom"].as_f64() > Some(2.0), "{}", analysis["load"]);
    let found = kinds(&analysis, "findings");
    assert!(!found.contains(&"driver_code") && !found.contains(&"falling_behind"), "{found:?}");
}

#[test]
fn a_service_that_falls_behind_has_its_queue_in_its_latency() {
    let analysis = recorded("orders --batch 500 --every 100 --epochs 100");
    finding(&analysis, "falling_behind");
    let latency = analysis["timing"]["latency"]["max_ns"].as_f64().unwrap();
    assert!(latency > 0.5 * analysis["duration_ns"].as_f64().unwrap(), "{}", analysis["timing"]);
}

#[test]
fn one_sleep_of_one_worker_is_one_pause() {
    let analysis = recorded("orders --epochs 300 --pause-at 170");
    let pause = &analysis["timing"]["pauses"][0];
    assert_eq!((&pause["epoch"], &pause["worker"]), (&170.into(), &1.into()));
    assert_eq!(analysis["timing"]["slowest"][0]["epoch"], 170);
    finding(&analysis, "pause");
    let found = kinds(&analysis, "findings");
    assert!(!found.contains(&"driver_code") && !found.contains(&"waiting_for_input"), "{found:?}");
}

/// Input comes every 5 ms and takes 10 ms. Before epoch 90 the driver naps, with 450 ms queued.
#[test]
fn a_nap_with_input_still_queued_is_no_recovery() {
    let (file, mut lines) = (tempfile::NamedTempFile::with_suffix(".jsonl").unwrap(), Vec::new());
    let ms = |ms: u64| ms * 1_000_000;
    for epoch in 0..100 {
        let event = |at, activity, event| {
            json!({"timestamp": ms(at), "local_worker": 0, "epoch": epoch,
                   "activity_type": activity, "event_type": event})
        };
        let sample = |at, sample| json!({"timestamp": ms(at), "local_worker": 0, "sample": sample});
        let start = 10 * epoch + if epoch >= 90 { 3 } else { 0 };
        if epoch == 90 {
            lines.extend([event(900, "Waiting", "Start"), event(903, "Waiting", "End")]);
        }
        lines.extend([
            event(start, "Processing", "Start"),
            sample(start, json!({"input_arrived": [epoch, ms(start - 5 * epoch)]})),
            sample(start, json!({"input_ended": epoch})),
            event(start + 10, "Processing", "End"),
        ]);
    }
    std::fs::write(&file, String::from_iter(lines.iter().map(|line| format!("{line}\n")))).unwrap();
    let analysis = tautline_tests::analyze(file.path(), &[]);
    let headline = analysis["headline"].as_str().unwrap();
    assert!(headline.starts_with("The run falls behind its input"), "{headline}");
}
