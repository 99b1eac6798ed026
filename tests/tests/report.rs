//! `tautline report`: which files it writes, and what they hold. `tests/browser` tests the page.

use std::fmt::Write;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::Value;
use tautline_tests::{Finished, analyze, eventually, repository, run, tautline};
use tempfile::TempDir;

/// A folder with two good runs and a bad one.
fn runs() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for name in ["relay.jsonl", "decoy.jsonl"] {
        fs::copy(repository("tests/cases").join(name), folder.path().join(name)).unwrap();
    }
    fs::write(folder.path().join("bad.jsonl"), "{\"timestamp\": }\n").unwrap();
    folder
}

fn report(folder: &TempDir, arguments: &[&str]) -> Finished {
    run(tautline(["report"]).args(arguments).current_dir(folder))
}

fn files(folder: impl AsRef<Path>) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// The data in a page.
fn data(folder: &TempDir, name: &str) -> Value {
    let page = fs::read_to_string(folder.path().join(name)).unwrap();
    let (_, rest) = page.split_once(r#"id="data">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn a_failure_leaves_the_earlier_report_and_nothing_else() {
    let folder = runs();
    report(&folder, &["relay.jsonl"]).exits(0);
    let (before, page) = (files(&folder), data(&folder, "report.html"));
    report(&folder, &["bad.jsonl"]).refuses(&["bad.jsonl", "line 1"]);
    report(&folder, &["relay.jsonl", "-o", "missing/report.html"]).refuses(&["cannot write"]);
    report(&folder, &["bad.jsonl", "gone.jsonl", "-o", "all"]).refuses(&["none of the runs"]);
    assert_eq!((files(&folder), data(&folder, "report.html")), (before, page));
}

#[test]
fn it_never_replaces_an_input() {
    let folder = runs();
    report(&folder, &["relay.jsonl", "-o", "relay.jsonl"]).refuses(&["is an input"]);
    report(&folder, &["relay.jsonl", "decoy.jsonl", "-o", "relay.jsonl"]).refuses(&["a folder"]);
    fs::rename(folder.path().join("decoy.jsonl"), folder.path().join("index.html")).unwrap();
    report(&folder, &["relay.jsonl", "index.html", "-o", "."]).refuses(&["is an input"]);
    assert_eq!(files(&folder), ["bad.jsonl", "index.html", "relay.jsonl"]);
}

#[test]
fn one_bad_run_is_listed_and_does_not_stop_the_rest() {
    let folder = runs();
    fs::copy(folder.path().join("relay.jsonl"), folder.path().join("Relay.json")).unwrap();
    let inputs = ["relay.jsonl", "bad.jsonl", "decoy.jsonl", "Relay.json", "-o", "all/week"];
    assert!(report(&folder, &inputs).exits(0).stderr.contains("no report for bad.jsonl"));
    let written = files(folder.path().join("all/week"));
    assert_eq!(written, ["Relay-2.html", "decoy.html", "index.html", "relay.html"]);
    let runs = &data(&folder, "all/week/index.html")["runs"];
    assert!(runs[1]["error"].as_str().unwrap().contains("line 1"));
    assert_eq!(runs[2]["run"]["duration_ns"], data(&folder, "all/week/decoy.html")["duration_ns"]);
}

#[test]
fn the_files_of_each_worker_are_one_run_when_the_output_is_a_page() {
    let folder = runs();
    let whole = fs::read_to_string(folder.path().join("relay.jsonl")).unwrap();
    let (first, others): (Vec<_>, _) = whole
        .lines()
        .partition(|line| serde_json::from_str::<Value>(line).unwrap()["local_worker"] == 0);
    fs::write(folder.path().join("a.jsonl"), first.join("\n")).unwrap();
    fs::write(folder.path().join("b.jsonl"), others.join("\n")).unwrap();
    report(&folder, &["a.jsonl", "b.jsonl", "-o", "parts.html"]).exits(0);
    report(&folder, &["relay.jsonl", "--threads", "2"]).exits(0);
    let (parts, whole) = (data(&folder, "parts.html"), data(&folder, "report.html"));
    for field in ["headline", "operators", "series", "timelines", "curves"] {
        assert_eq!(parts[field], whole[field], "{field}");
    }
}

#[test]
fn a_crowded_epoch_is_thinned_and_keeps_its_totals_and_its_long_activity() {
    let (folder, mut trace, mut time) = (runs(), String::new(), 0);
    for index in 0..70_000 {
        let (operator, ns) = if index == 777 { (u64::MAX, 50_000) } else { (index % 3, 100) };
        for (event, at) in [("Start", time), ("End", time + ns)] {
            let fields =
                format!(r#""operator_id":{operator},"event_type":"{event}","timestamp":{at}"#);
            let epoch = u64::from(index == 69_999);
            writeln!(
                trace,
                r#"{{{fields},"epoch":{epoch},"local_worker":0,"activity_type":"Processing","length":1}}"#
            )
            .unwrap();
        }
        time += ns + 10;
    }
    fs::write(folder.path().join("crowded.jsonl"), trace).unwrap();
    report(&folder, &["crowded.jsonl"]).exits(0);

    let timeline = &data(&folder, "report.html")["timelines"][0];
    let spans = timeline["lanes"][0]["spans"].as_array().unwrap();
    let total = |field: usize| spans.iter().map(|span| span[field].as_u64().unwrap()).sum::<u64>();
    assert!(timeline["resolution_ns"] != 0 && spans.len() < 70_000);
    assert_eq!((total(0), total(4)), (timeline["end_ns"].as_u64().unwrap(), 69_999));
    assert!(spans.iter().any(|span| span[0] == 50_000 && span[2] == "18446744073709551615"));
}

#[test]
fn time_per_record_counts_an_arrangements_records_and_not_its_batches() {
    let (folder, input) = (runs(), repository("datasets/iterate-reduce"));
    report(&folder, &[input.to_str().unwrap()]).exits(0);
    let (shown, analysed) = (data(&folder, "report.html"), analyze(&input, &[]));
    let (shown, analysed) = (&shown["operators"][0], &analysed["operators"][0]);
    assert_eq!(
        (&shown["name"], &shown["ns_per_record"]),
        (&analysed["name"], &analysed["ns_per_record"])
    );
    assert_eq!((shown["ns_per_record"].as_f64().unwrap() / 1e3).round(), 140.0);
}

#[test]
fn open_hands_the_report_to_the_desktop() {
    let folder = runs();
    let open = || {
        let mut command = tautline(["report", "relay.jsonl", "--open"]);
        run(command.current_dir(&folder).env("PATH", folder.path())).exits(0).stderr
    };
    assert!(open().contains("cannot start a browser"));
    for opener in ["open", "xdg-open"].map(|name| folder.path().join(name)) {
        fs::write(&opener, "#!/bin/sh\necho \"$1\" > opened\n").unwrap();
        fs::set_permissions(opener, fs::Permissions::from_mode(0o755)).unwrap();
    }
    open();
    let read = || fs::read_to_string(folder.path().join("opened")).ok().filter(|s| !s.is_empty());
    let opened = eventually("the opener runs", read);
    assert_eq!(Path::new(opened.trim()), folder.path().canonicalize().unwrap().join("report.html"));
}
