//! Either side is killed, stopped, late or stuck.

use std::io::Write;
use std::thread::sleep;
use std::time::Duration;

use libc::{SIGCONT, SIGKILL, SIGSTOP};
use serde_json::{Value, json};
use tautline_tests::{Running, analyze, binary, eventually, kinds};

use crate::support::*;

fn completeness(results: &Results) -> Vec<bool> {
    let mut runs: Vec<_> = results.windows.iter().map(|it| it["complete"] == true).collect();
    runs.dedup();
    runs
}

fn last_epoch(windows: &[Value]) -> u64 {
    windows.iter().filter_map(|window| window["epoch"].as_u64()).max().unwrap()
}

#[test]
fn the_program_outlives_a_killed_profiler_and_finds_the_next() {
    let (first, address) = Profiler::listen(&[]);
    let destination = format!("connect:{address}");
    let _program = Running::start(&mut example("paced-source", &destination, &ENDLESS));
    first.goes_on(5);
    first.0.signal(SIGKILL);
    let before = last_epoch(&first.lines("window"));
    first.0.finish();
    sleep(Duration::from_millis(500));

    let second = Profiler::start(&mut live("watch", &["--listen", &address]));
    second.goes_on(5);
    let results = second.leave();
    assert!(results.windows[0]["epoch"].as_u64().unwrap() > before + 1, "it ran on meanwhile");
    assert!(results.problem("dropped_records").contains("dropped"));
    assert!(results.summary["operators"].to_string().contains("Enrich"));
}

#[test]
fn a_stopped_profiler_shows_the_gap_and_resumes() {
    let program =
        Running::start(example("bare-exchange", "listen", &ENDLESS).args(["--batch", "2"]));
    let profiler =
        Profiler::start(&mut live("attach", &[&listening(&program), "--window", "50ms"]));
    profiler.goes_on(2);
    let mut pause = Duration::from_secs(1);
    eventually("the program's buffer overflows", || {
        profiler.0.signal(SIGSTOP);
        sleep(pause);
        profiler.0.signal(SIGCONT);
        profiler.goes_on(pause.as_millis() as usize / 50);
        pause *= 2;
        profiler.0.so_far()[1].contains("dropped").then_some(())
    });
    let gap = profiler.prints("window", |window| window["complete"] == false)["end_ns"].as_u64();
    profiler
        .prints("window", |window| window["complete"] == true && window["end_ns"].as_u64() > gap);
    let results = profiler.leave();
    assert!(results.problem("dropped_records").contains("were not read in time"));
    assert!(!kinds(&results.summary, "problems").contains(&"lost_worker"));
}

#[test]
fn a_killed_process_is_lost_and_all_that_it_sent_is_used() {
    let (folder, (profiler, address)) = (tempfile::tempdir().unwrap(), Profiler::listen(&[]));
    let programs = two_processes(folder.path(), &format!("connect:{address}"), &ENDLESS);
    profiler.goes_on(10);
    programs[1].signal(SIGKILL);
    profiler.says("worker 1 is lost");
    drop(programs);
    let results = profiler.exits(0);
    assert!(results.problem("lost_worker").contains("Worker 1's stream ended without a goodbye"));
    assert_eq!(completeness(&results), [true, false]);
    assert_eq!(results.windows.last().unwrap()["end_ns"], results.summary["duration_ns"]);
}

#[test]
fn a_process_that_is_silent_for_two_seconds_is_waited_for() {
    let (folder, (profiler, address)) = (tempfile::tempdir().unwrap(), Profiler::listen(&[]));
    let programs = two_processes(folder.path(), &format!("connect:{address}"), &ENDLESS);
    profiler.goes_on(5);
    programs[1].signal(SIGSTOP);
    sleep(Duration::from_secs(2));
    let stall = profiler.prints("stall", |stall| stall["silent"] == json!([1]));
    assert!(stall["message"].as_str().unwrap().ends_with("Waiting for worker 1, which is silent."));
    programs[1].signal(SIGCONT);
    profiler.goes_on(10);
    profiler.says("The stall is over");
    let results = profiler.leave();
    assert_eq!(results.summary["complete"], true, "{}", results.summary["problems"]);
    let epochs: Vec<_> = results.windows.iter().filter_map(|it| it["epoch"].as_u64()).collect();
    assert!(epochs.windows(2).all(|pair| pair[1] == pair[0] + 1), "{epochs:?}");
}

#[test]
fn a_late_worker_is_waited_for() {
    let (profiler, address) = Profiler::listen(&[]);
    let mut early = Puppet::connect(&address, 0, |_| {});
    early.run(0..5);
    profiler.says("worker 1, which has not connected");
    assert_eq!(profiler.lines("window").len(), 0);
    Puppet::connect(&address, 1, |_| {}).finish(0..6);
    early.finish(5..6);
    let results = profiler.exits(0);
    assert_eq!((results.windows.len(), &results.summary["problems"]), (6, &json!([])));
}

#[test]
fn the_others_go_on_without_a_lost_worker_until_it_is_back() {
    let folder = tempfile::tempdir().unwrap();
    let (profiler, address) = Profiler::listen(&["-o", folder.path().to_str().unwrap()]);
    let [mut sender, mut receiver] = puppets(&address);
    sender.run(0..10);
    receiver.run(0..5);
    receiver.writer.get_mut().write_all(b"\x89TLB half a block").unwrap();
    drop(receiver);
    let without = profiler.prints("window", |window| window["epoch"] == 8);
    assert_eq!(without["complete"], false);

    let receiver = Puppet::connect(&address, 1, |header| header.part = 1);
    profiler.says("worker 1 is back");
    receiver.finish(10..15);
    sender.finish(10..15);
    let results = profiler.exits(0);
    assert_eq!((completeness(&results), results.windows.len()), (vec![true, false, true], 15));
    assert!(results.problem("unmatched_send").contains("worker 1"));
    for analysis in [&results.summary, &analyze(folder.path(), &[])] {
        assert_eq!(kinds(analysis, "problems"), ["dropped_records", "unmatched_send"]);
        assert_eq!(analysis["problems"][1]["count"], 5);
    }
}

#[test]
fn an_input_that_is_never_advanced_is_named() {
    let mut command = live("watch", &["--max-stall", "2s", "--"]);
    let profiler = Profiler::start(command.arg(binary("stuck-input")).args(ENDLESS));
    let cause = "It is held by Input (which feeds Prices) on worker 1.";
    let names_it = |line: &Value| line["message"].as_str().unwrap().ends_with(cause);
    let stall = profiler.prints("stall", names_it);
    assert_eq!((&stall["held_epoch"], &stall["holding"][0]["worker"]), (&json!(0), &json!(1)));
    profiler.says(cause);
    profiler.prints("alert", names_it);
    profiler.0.signal(libc::SIGTERM);
    profiler.exits(1);
}

#[test]
fn a_clock_that_is_ahead_is_brought_in_line() {
    let (profiler, address) = Profiler::listen(&[]);
    let mut workers = [(0, "fast"), (1, "right")].map(|(worker, host)| {
        Puppet::connect(&address, worker, |header| {
            (header.host, header.clock) = (host.into(), host.into())
        })
    });
    workers[0].ahead = 3000 * MS;
    workers.iter_mut().for_each(|worker| worker.run(0..120));
    profiler.goes_on(100);
    workers.into_iter().for_each(|worker| worker.finish(120..150));
    let results = profiler.exits(0);
    // Messages go one way only, so their flight of 1 ms cannot be told from the clock's error.
    assert_eq!(results.summary["clock_shifts"][1]["offset_ns"], 2999 * MS);
    assert_eq!(kinds(&results.summary, "problems"), ["clock_skew"]);
    assert_eq!((results.windows.len(), &results.summary["duration_ns"]), (150, &json!(1498 * MS)));
}
