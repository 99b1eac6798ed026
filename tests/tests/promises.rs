//! What must stay as it is: old recordings open, and the JSON and the flags keep their form.

use std::fs;
use std::io::Write;
use std::net::TcpStream;

use serde_json::Value;
use tautline_tests::rounds::{MS, Rounds};
use tautline_tests::{Running, analyze, eventually, repository, run, tautline};

/// Compares with a file in `tests/snapshots`, or renews it under `SNAPSHOTS=overwrite`.
#[track_caller]
fn assert_snapshot(name: &str, actual: &str) {
    let path = repository("tests/snapshots").join(name);
    if std::env::var_os("SNAPSHOTS").is_some_and(|action| action == "overwrite") {
        fs::write(&path, actual).unwrap();
    }
    let expected = fs::read_to_string(path).unwrap();
    for ((actual, expected), number) in actual.lines().zip(expected.lines()).zip(1..) {
        assert_eq!(actual, expected, "{name}, line {number}");
    }
    assert_eq!(actual.len(), expected.len(), "{name}");
}

/// Everything in `expected` is in `actual`, which may have gained fields.
#[track_caller]
fn assert_contains(actual: &Value, expected: &Value, at: &str) {
    match (actual, expected) {
        (_, Value::Object(fields)) => {
            fields.iter().for_each(|(name, value)| {
                assert_contains(&actual[name], value, &format!("{at}.{name}"))
            });
        }
        (Value::Array(actual), Value::Array(expected)) if actual.len() == expected.len() => {
            actual
                .iter()
                .zip(expected)
                .for_each(|(actual, expected)| assert_contains(actual, expected, at));
        }
        _ => assert_eq!(actual, expected, "{at}"),
    }
}

#[test]
fn a_recording_of_each_format_version_gives_its_answer() {
    for version in 1..=tautline_logformat::recording::VERSION {
        let folder = repository(&format!("tests/recordings/version-{version}"));
        let answer = fs::read(folder.with_extension("json")).unwrap();
        let actual = analyze(folder, &["--epochs"]);
        assert_contains(&actual, &serde_json::from_slice(&answer).unwrap(), "");
    }
}

#[test]
fn a_newer_format_is_refused_with_the_advice_to_upgrade() {
    let folder = tempfile::tempdir().unwrap();
    let mut bytes = fs::read(repository("tests/recordings/version-1/worker-0.taut")).unwrap();
    bytes[8..12].copy_from_slice(&1000_u32.to_le_bytes());
    fs::write(folder.path().join("worker-0.taut"), bytes).unwrap();
    run(tautline(["analyze"]).arg(folder.path())).refuses(&[
        "worker-0.taut",
        "version 1000",
        "upgrade",
    ]);
}

#[test]
fn the_json_keeps_its_form() {
    let commands: [&[&str]; 4] = [
        &["analyze", "barrier.jsonl", "--epochs", "--slack", "--epoch", "1"],
        &["what-if", "relay.jsonl", "--speedup", "Parse=2"],
        &["diff", "relay.jsonl", "queued.jsonl"],
        &["check", "barrier.jsonl", "--max-epoch", "15ms"],
    ];
    for arguments in commands {
        let mut command = tautline(arguments);
        let printed =
            run(command.args(["--format", "json"]).current_dir(repository("tests/cases"))).stdout;
        assert_snapshot(&format!("{}.json", arguments[0]), &printed);
    }
}

#[test]
fn the_live_lines_keep_their_form() {
    let mut watch = tautline("watch --format json --listen 127.0.0.1:0 --max-epoch 1ms".split(' '));
    let watch = Running::start(watch.env_remove("TAUTLINE_TOKEN"));
    let address = eventually("it listens", || {
        Some(watch.so_far()[1].split_once("Listening on ")?.1.split_once(".\n")?.0.to_owned())
    });
    let trace = Rounds::new(2, &["Map"]).repeat(1, |trace, _| trace.work(0, 0, 2 * MS, 1));
    let lines: String = trace.lines.iter().map(|line| format!("{line}\n")).collect();
    let stream = format!("{{\"workers\": 2}}\n{lines}");
    TcpStream::connect(address).unwrap().write_all(stream.as_bytes()).unwrap();
    assert_snapshot("watch.jsonl", &watch.finish().exits(1).stdout);
}

#[test]
fn the_commands_keep_their_flags() {
    let help = |arguments: &[&str]| {
        run(tautline(arguments).arg("--help").env("COLUMNS", "100")).exits(0).stdout
    };
    let mut all = help(&[]);
    let listed = all.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap().to_owned();
    for line in
        listed.lines().filter(|line| !line.starts_with("   ") && !line.starts_with("  help"))
    {
        let command = line.split_whitespace().next().unwrap();
        all += &format!("\n=== {command}\n{}", help(&[command]));
    }
    assert_snapshot("help.txt", &all);
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(run(&mut tautline(["completions", shell])).exits(0).stdout.contains("epoch-range"));
    }
}
