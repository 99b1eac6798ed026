//! `record`, and what becomes of a recording that is cut short or lacks a worker.

use std::fs;
use std::path::Path;
use std::process::Command;

use tautline_tests::{Running, analyze, binary, eventually, kinds, record, run, tautline};

fn recording(folder: &Path) -> Command {
    let mut command = tautline(["record", "--format", "json", "-o"]);
    command.arg(folder);
    command
}

#[test]
fn a_recording_is_never_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let first = record(folder.path(), "relay", &["--epochs", "3"]);
    run(recording(folder.path()).arg("--").arg(binary("relay")))
        .refuses(&["already holds a recording"]);
    assert_eq!(analyze(folder.path(), &[]), first);
}

#[test]
fn a_program_that_records_nothing_is_told_the_line_to_add() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("run");
    run(recording(&folder).args(["--", "true"]))
        .refuses(&["true recorded nothing", "tautline_timely::attach(worker);"]);
    run(recording(&folder).args(["--", "./no-such-program"]))
        .refuses(&["cannot run ./no-such-program"]);
    assert!(!folder.exists());
}

#[test]
fn the_programs_failure_and_output_are_passed_on() {
    let folder = tempfile::tempdir().unwrap();
    let script = "echo hello; \"$0\" --epochs 3; exit 7";
    let finished =
        run(recording(folder.path()).args(["--", "sh", "-c", script]).arg(binary("relay")))
            .exits(7);
    assert!(finished.stderr.contains("hello"));
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&finished.stdout).unwrap()["complete"],
        true
    );
}

#[test]
fn an_interrupted_run_leaves_a_usable_recording() {
    let folder = tempfile::tempdir().unwrap();
    let running = Running::start(
        recording(folder.path()).arg("--").arg(binary("relay")).args(["--epochs", "100000"]),
    );
    let size = |worker| {
        fs::metadata(folder.path().join(format!("worker-{worker}.taut")))
            .map_or(0, |file| file.len())
    };
    eventually("both workers have written records", || {
        (size(0).min(size(1)) > 3_000).then_some(())
    });
    running.signal(libc::SIGTERM);
    let printed: serde_json::Value =
        serde_json::from_str(&running.finish().exits(128 + libc::SIGTERM).stdout).unwrap();
    assert_eq!(printed["critical_path"]["by_operator"][0]["name"], "MiddleLeg");
    assert!(printed["complete"] == false && kinds(&printed, "problems").contains(&"lost_worker"));
}

#[test]
fn the_size_cap_holds_and_is_reported() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = recording(folder.path());
    let analysis =
        run(command.args(["--max-size", "200kB", "--"]).arg(binary("fine-epochs"))).json();
    let size: u64 = fs::read_dir(folder.path())
        .unwrap()
        .map(|file| file.unwrap().metadata().unwrap().len())
        .sum();
    assert!((50_000..=200_000).contains(&size), "{size} bytes");
    assert!(
        analysis["complete"] == false && kinds(&analysis, "problems").contains(&"dropped_records")
    );
}

#[test]
fn what_is_sound_of_a_damaged_recording_is_analysed() {
    let folder = tempfile::tempdir().unwrap();
    let whole = record(folder.path(), "fine-epochs", &["--epochs", "3000"]);
    let path = folder.path().join("worker-1.taut");
    let bytes = fs::read(&path).unwrap();
    let mut flipped = bytes.clone();
    flipped[bytes.len() / 2] ^= 1;
    for (content, kind) in [
        (Some(&flipped[..]), "damaged_block"),
        (Some(&bytes[..bytes.len() / 2]), "lost_worker"),
        (None, "lost_worker"),
    ] {
        content
            .map_or_else(|| fs::remove_file(&path), |content| fs::write(&path, content))
            .unwrap();
        let analysis = analyze(folder.path(), &[]);
        assert!(
            analysis["complete"] == false && kinds(&analysis, "problems").contains(&kind),
            "{}",
            analysis["problems"]
        );
        assert!(analysis["records"].as_u64() <= whole["records"].as_u64());
        let activities = analysis["critical_path"]["by_activity"].as_array().unwrap().iter();
        assert_eq!(
            analysis["duration_ns"],
            activities.map(|part| part["ns"].as_u64().unwrap()).sum::<u64>()
        );
    }
}

#[test]
fn an_exported_recording_gives_the_same_answer() {
    let folder = tempfile::tempdir().unwrap();
    let run_folder = folder.path().join("run");
    let recorded = record(&run_folder, "iterate-reduce", &["--epochs", "3"]);
    for format in ["jsonl", "msgpack"] {
        let file = folder.path().join(format);
        run(tautline(["export", "--to", format, "-o"]).arg(&file).arg(&run_folder)).exits(0);
        assert_eq!(analyze(&file, &[]), recorded, "{format}");
        run(tautline(["export", "--to", format, "-o"]).arg(&file).arg(&file))
            .refuses(&["is an input"]);
    }
    run(tautline(["export", "--to", "jsonl", "-o"])
        .arg(run_folder.join("worker-0.taut"))
        .arg(&run_folder))
    .refuses(&["is an input"]);
}
