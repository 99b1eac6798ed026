//! Programs that build the same dataflow again and again.

use serde_json::Value;
use tautline_tests::{alone, analyze, kinds, record, run, tautline};

/// The scope, busy time and records of each operator named `Query`.
fn queries(analysis: &Value) -> Vec<(&str, u64, u64)> {
    let operators = analysis["operators"].as_array().unwrap().iter();
    let count = |query: &Value, what| query[what].as_u64().unwrap();
    operators
        .filter(|operator| operator["name"] == "Query")
        .map(|q| (q["scopes"][0].as_str().unwrap(), count(q, "busy_ns"), count(q, "records_in")))
        .collect()
}

#[test]
fn many_copies_of_a_dataflow_are_summed_unless_asked_for() {
    let _turn = alone();
    let folder = tempfile::tempdir().unwrap();
    let summed = record(folder.path(), "dataflow-churn", &["--epochs", "50", "--batch", "2000"]);
    let apart = analyze(folder.path(), &["--each-dataflow"]);
    assert_eq!(queries(&apart).len(), 50);
    let busy_ns = queries(&apart).iter().map(|query| query.1).sum();
    assert_eq!(queries(&summed), [("Dataflow (repeated)", busy_ns, 50 * 2000)]);
    assert_eq!(summed["critical_path"]["by_operator"][0]["name"], "Query");
    assert_eq!(summed["critical_path"]["by_worker"], apart["critical_path"]["by_worker"]);
    assert_eq!(kinds(&summed, "problems"), [""; 0]);
}

#[test]
fn a_few_copies_stay_apart_and_a_diff_with_many_says_so() {
    let _turn = alone();
    let folder = tempfile::tempdir().unwrap();
    for (copies, listed, scope) in [("8", 8, "Dataflow"), ("9", 1, "Dataflow (repeated)")] {
        let analysis = record(&folder.path().join(copies), "dataflow-churn", &["--epochs", copies]);
        let scopes: Vec<_> = queries(&analysis).into_iter().map(|query| query.0).collect();
        assert_eq!(scopes, vec![scope; listed]);
    }
    let diff = |flags: &[&str]| {
        run(tautline(["diff", "8", "9"]).args(flags).current_dir(folder.path())).exits(0).stderr
    };
    assert!(diff(&[]).contains("--each-dataflow"));
    assert_eq!(diff(&["--each-dataflow"]), "");
}
