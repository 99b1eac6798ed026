//! Chrome traces from writers other than PyTorch.

use serde_json::json;
use tautline_tests::{analyze, kinds};

use crate::{top, trace};

#[test]
fn clangs_totals_are_not_work() {
    let analysis = analyze(trace("chrome/clang-event.json"), &[]);
    assert_eq!((top(&analysis), &analysis["workers"]), (("ExecuteCompiler", 67.0), &json!(1)));
    assert_eq!(kinds(&analysis, "problems"), [""; 0]);
}

#[test]
fn xlas_steps_and_modules_are_not_work() {
    let analysis = analyze(trace("chrome/xla.json"), &[]);
    assert_eq!((top(&analysis), kinds(&analysis, "problems")), (("fusion.1", 90.0), vec![]));
}

#[test]
fn a_nan_among_the_arguments_costs_nothing() {
    let analysis = analyze(trace("chrome/nan.json"), &[]);
    assert_eq!(
        (top(&analysis), kinds(&analysis, "problems")),
        (("step", 100.0), vec!["bad_event"])
    );
}

#[test]
fn slices_that_overlap_are_counted() {
    let analysis = analyze(trace("chrome/overlap.json"), &[]);
    assert_eq!((top(&analysis), kinds(&analysis, "problems")), (("b", 60.0), vec!["bad_event"]));
}
