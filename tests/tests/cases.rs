//! The worked examples of the model, through the real binary.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;
use tautline_tests::{analyze, repository, run, tautline};

fn cases() -> Vec<(PathBuf, Value)> {
    let files =
        std::fs::read_dir(repository("tests/cases")).unwrap().map(|file| file.unwrap().path());
    let expected = |trace: PathBuf| {
        let answer = std::fs::read(trace.with_extension("expected.json")).unwrap();
        (trace, serde_json::from_slice(&answer).unwrap())
    };
    let cases: Vec<_> =
        files.filter(|path| path.extension().unwrap() == "jsonl").map(expected).collect();
    assert_eq!(cases.len(), 14);
    cases
}

#[track_caller]
fn assert_lists(actual: &Value, expected: &Value, amount: &str, tolerance: f64, case: &PathBuf) {
    for (list, key) in
        [("by_activity", "activity"), ("by_operator", "name"), ("by_worker", "worker")]
    {
        let entry = |entry: &Value| {
            (entry[key].to_string().replace('"', ""), entry[amount].as_f64().unwrap())
        };
        let actual: Vec<_> = actual[list].as_array().unwrap().iter().map(entry).collect();
        assert!(actual.is_sorted_by(|a, b| a.1 >= b.1), "{case:?}: {actual:?}");
        let actual: BTreeMap<_, _> = actual.into_iter().collect();
        let expected = expected[list].as_object().unwrap();
        assert!(actual.keys().eq(expected.keys()), "{case:?}: {actual:?}, not {expected:?}");
        for (name, value) in expected {
            assert!(
                (actual[name] - value.as_f64().unwrap()).abs() <= tolerance,
                "{case:?}: {actual:?}, not {expected:?}"
            );
        }
    }
}

#[test]
fn paths_epochs_and_participation_come_out_exactly() {
    for (case, expected) in cases() {
        for threads in ["1", "3"] {
            let actual = analyze(&case, &["--epochs", "--threads", threads]);
            assert_eq!(actual["duration_ns"], expected["duration_ns"], "{case:?}");
            assert_eq!(
                (&actual["complete"], &actual["problems"]),
                (&true.into(), &Value::Array(vec![])),
                "{case:?}"
            );
            assert_lists(&actual["critical_path"], &expected["critical_path"], "ns", 0.0, &case);
            assert_lists(
                &actual["participation"],
                &expected["participation"],
                "share",
                1e-8,
                &case,
            );
            let [actual, expected] =
                [&actual, &expected].map(|answer| answer["epochs"].as_array().unwrap());
            assert_eq!(actual.len(), expected.len(), "{case:?}");
            for (actual, expected) in actual.iter().zip(expected) {
                for field in ["epoch", "start_ns", "end_ns"] {
                    assert_eq!(actual[field], expected[field], "{case:?}");
                }
                assert_lists(
                    &actual["critical_path"],
                    &expected["critical_path"],
                    "ns",
                    0.0,
                    &case,
                );
            }
        }
    }
}

#[test]
fn predictions_come_out_exactly() {
    for (case, expected) in cases() {
        let predict = |speedup: String| {
            run(tautline(["what-if", "--format", "json", "--speedup", &speedup]).arg(&case)).json()
                ["predicted_ns"]
                .clone()
        };
        assert_eq!(predict("1=1".into()), expected["duration_ns"], "{case:?}");
        for (operator, factor) in expected["what_if"]["speedup"].as_object().into_iter().flatten() {
            assert_eq!(
                predict(format!("{operator}={factor}")),
                expected["what_if"]["predicted_ns"],
                "{case:?}"
            );
        }
    }
}
