//! One real program on each supported release of timely, through `tautline_recorder::attach!`.
//!
//! Each test first builds its release. Those that CI leaves out are run with `-- --ignored`.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tautline_tests::{Running, alone, analyze, kinds, repository, run, tautline};

const SOURCE: &str = "src/main.rs";

fn build(feature: &str) -> PathBuf {
    let target = repository("target/releases");
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["build", "--quiet", "--locked", "--features", feature, "--target-dir"])
        .arg(&target);
    assert!(cargo.current_dir(repository("tests/releases")).status().unwrap().success());
    target.join("debug/tautline-releases")
}

/// The numbers of the program's lines that hold `text`.
fn lines_with(text: &str) -> Vec<u64> {
    let source = std::fs::read_to_string(repository("tests/releases").join(SOURCE)).unwrap();
    (1..).zip(source.lines()).filter(|(_, line)| line.contains(text)).map(|it| it.0).collect()
}

fn on_two_processes(program: &Path, folder: &Path) -> Value {
    let free = || TcpListener::bind("127.0.0.1:0").unwrap();
    let addresses = [free(), free()].map(|it| format!("{}\n", it.local_addr().unwrap()));
    let (hosts, recording) = (folder.join("hosts"), folder.join("processes"));
    std::fs::write(&hosts, addresses.concat()).unwrap();
    let processes = ["0", "1"].map(|process| {
        let mut command = Command::new(program);
        command.args(["-n", "2", "-p", process, "-h"]).arg(&hosts).env("TAUTLINE_RUN", "two");
        Running::start(command.env("TAUTLINE", format!("record:{}", recording.display())))
    });
    processes.into_iter().for_each(|process| drop(process.finish().exits(0)));
    analyze(recording, &["--epoch-range", "1.."])
}

#[track_caller]
fn check(analysis: &Value) {
    assert_eq!(kinds(analysis, "problems"), [""; 0], "{}", analysis["problems"]);
    let reduce = format!("reduce at {SOURCE}:{}", lines_with("// built: reduce")[0]);
    let headline = analysis["headline"].as_str().unwrap();
    assert!(headline.contains(&reduce), "{headline}");
}

fn check_lines(analysis: &Value) {
    let operators = analysis["operators"].as_array().unwrap();
    let built = operators.iter().filter(|operator| operator["role"] != "driver");
    built.for_each(|operator| assert_eq!(operator["location"]["file"], SOURCE, "{operator}"));
    let at = |text| {
        let lines = lines_with(text);
        operators.iter().filter(move |it| lines.iter().any(|&line| it["location"]["line"] == line))
    };
    let helpers = at("// built: helper").map(|it| it["callers"][0]["line"].as_u64().unwrap());
    let mut callers: Vec<_> = helpers.collect();
    callers.sort_unstable();
    callers.dedup();
    assert_eq!(callers, lines_with("// calls: helper"));
    assert_eq!(at(".iterate(").filter(|operator| operator["role"] == "scope").count(), 1);
    assert_eq!(at("worker.dataflow(").filter(|operator| operator["role"] == "scope").count(), 2);
    assert!(at(".semijoin(").any(|operator| operator["name"] == "Join"));
}

fn records(feature: &str) {
    let (_turn, folder) = (alone(), tempfile::tempdir().unwrap());
    let (program, threads) = (build(feature), folder.path().join("threads"));
    let mut record = tautline(["record", "--format", "json", "-o"]);
    let analysis = run(record.arg(&threads).arg("--").arg(&program).arg("-w2")).json();
    check(&analysis);
    check_lines(&analysis);
    assert!(analysis["code"]["by_line"][0]["line"] == lines_with("black_box")[0]);
    let operators = analysis["operators"].as_array().unwrap();
    assert!(operators.iter().any(|it| it["arrangement"]["records"].as_u64() >= Some(1000)));

    // An epoch that closed before its loop had finished would hold none of the scoring.
    let epochs = analyze(&threads, &["--epochs"]);
    let lengths = epochs["epochs"].as_array().unwrap().iter().take(20);
    let lengths: Vec<_> = lengths.map(|epoch| epoch["latency_ns"].as_u64().unwrap()).collect();
    assert!(lengths.len() == 20 && lengths.iter().all(|&ns| ns > 2_000_000), "{lengths:?}");

    check(&on_two_processes(&program, folder.path()));
}

macro_rules! releases {
    ($($(#[$attribute:meta])* $feature:ident),*) => {$(
        #[test]
        $(#[$attribute])*
        fn $feature() {
            records(stringify!($feature));
        }
    )*};
}

releases! {
    v12,
    v25,
    #[ignore = "its neighbours have the same logs"]
    v26,
    #[ignore = "its neighbours have the same logs"]
    v27,
    v28,
    #[ignore = "its neighbours have the same logs"]
    v29,
    #[ignore = "its neighbours have the same logs"]
    v30,
    v31,
    #[ignore = "the other tests use this release"]
    v32
}
