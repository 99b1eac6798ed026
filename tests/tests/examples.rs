//! Records each example with the real binary, and finds the bottleneck that was planted in it.
//!
//! The margins leave room for a noisy machine with two cores.

use std::fs::File;
use std::path::Path;

use serde_json::Value;
use tautline_logformat::recording::{Item, Reader};
use tautline_tests::{
    alone, analyze, binary, free_addresses, kinds, path_share, record, repository, run, tautline,
    undisturbed,
};

/// Records two processes of one worker each, and analyses the time in which both ran.
fn record_two_processes(folder: &Path, example: &str) -> Value {
    let hosts = folder.with_extension("hosts");
    std::fs::write(&hosts, free_addresses(2).join("\n")).unwrap();
    let both = r#""$0" -n2 -p0 -h "$1" & "$0" -n2 -p1 -h "$1" && wait $!"#;
    let mut command = tautline(["record", "--format", "json", "-o"]);
    command.arg(folder).args(["--", "sh", "-c", both]).arg(binary(example)).arg(hosts);
    let whole = run(&mut command).json();
    assert_eq!(clean(&whole), Ok(()));

    // Timely looks for connections once a second, so one process starts up to a second late.
    let late = first_time(folder, 0).abs_diff(first_time(folder, 1));
    let links = whole["critical_path"]["by_link"].as_array().unwrap().iter();
    let in_flight: u64 = links.map(|link| link["ns"].as_u64().unwrap()).sum();
    assert!(in_flight < 500_000_000, "a start {late} ns late was blamed on a link");
    analyze(folder, &["--from", &format!("{late}ns")])
}

fn first_time(folder: &Path, worker: u64) -> u64 {
    let file = File::open(folder.join(format!("worker-{worker}.taut"))).unwrap();
    let mut reader = Reader::new(file).unwrap();
    loop {
        match reader.next_item().unwrap().unwrap() {
            Item::Records(block) if block.extent().records > 0 => return block.extent().first_time,
            _ => {}
        }
    }
}

/// Checks an example when it parks, when it steps in a loop, as two processes, and in `datasets`.
fn in_every_mode(example: &str, check: impl Fn(&Value) -> Result<(), String>) {
    let _turn = alone();
    let folder = tempfile::tempdir().unwrap();
    let folder = |name| folder.path().join(name);
    for (mode, analysis) in [
        ("parking", undisturbed(&folder("parking"), |to| record(to, example, &[]))),
        ("stepping", undisturbed(&folder("stepping"), |to| record(to, example, &["--spin"]))),
        (
            "two processes",
            undisturbed(&folder("processes"), |to| record_two_processes(to, example)),
        ),
        ("dataset", analyze(repository("datasets").join(example), &[])),
    ] {
        if let Err(what) = clean(&analysis).and_then(|()| check(&analysis)) {
            panic!("{example}, {mode}: {what}\n{}", analysis["critical_path"]);
        }
    }
}

/// Every message matched, and none ran backwards: either would be a problem.
fn clean(analysis: &Value) -> Result<(), String> {
    let whole = analysis["complete"] == true && analysis["workers"] == 2;
    expect(whole && kinds(analysis, "problems").is_empty(), &analysis["problems"].to_string())
}

fn expect(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}

/// Checks that `value` is first in one of the path's lists, with more than `share` of the path.
fn leads(analysis: &Value, what: &str, value: impl Into<Value>, share: f64) -> Result<(), String> {
    let (first, value) = (&analysis["critical_path"][format!("by_{what}")][0], value.into());
    let key = if what == "operator" { "name" } else { what };
    let found = first["ns"].as_f64().unwrap() / analysis["duration_ns"].as_f64().unwrap();
    expect(first[key] == value && found > share, &format!("{value} should lead with over {share}"))
}

#[test]
fn a_skewed_join_is_found_on_its_worker() {
    in_every_mode("skewed-join", |analysis| {
        leads(analysis, "operator", "SkewedJoin", 0.5).and(leads(analysis, "worker", 1, 0.5))
    });
}

#[test]
fn the_busiest_operator_is_not_blamed_when_it_is_off_the_path() {
    in_every_mode("decoy", |analysis| {
        let operators = analysis["operators"].as_array().unwrap();
        let busiest = operators.iter().max_by_key(|operator| operator["busy_ns"].as_u64()).unwrap();
        expect(busiest["name"] == "Decoy", "the decoy should be the busiest")?;
        expect(path_share(analysis, "Decoy") < 0.05, "the decoy should be under 5%")?;
        leads(analysis, "operator", "Bottleneck", 0.15).and(leads(analysis, "worker", 0, 0.7))
    });
}

#[test]
fn the_path_follows_a_relay_from_worker_to_worker() {
    in_every_mode("relay", |analysis| {
        // On a shared processor the receiver can preempt the sender, which then holds the epoch
        // open in place of a short leg. So the two legs on worker 0 count together.
        let legs = path_share(analysis, "FirstLeg") + path_share(analysis, "LastLeg");
        expect(legs > 0.1, "worker 0's legs should be on the path")?;
        leads(analysis, "operator", "MiddleLeg", 0.35).and(leads(analysis, "worker", 1, 0.35))
    });
}

#[test]
fn slow_code_between_steps_is_the_driver() {
    in_every_mode("slow-driver", |analysis| {
        leads(analysis, "operator", "(driver)", 0.5).and(leads(analysis, "worker", 0, 0.5))
    });
}

#[test]
fn a_paced_source_is_waited_for() {
    in_every_mode("paced-source", |analysis| leads(analysis, "activity", "Waiting", 0.4));
}

#[test]
fn a_reduce_inside_a_loop_is_found_with_its_scopes() {
    in_every_mode("iterate-reduce", |analysis| {
        let scopes = &analysis["critical_path"]["by_operator"][0]["scopes"];
        expect(scopes[1] == "Iterate", "it should be in the loop")?;
        leads(analysis, "operator", "LeastLabel", 0.4)
    });
}

#[test]
fn the_other_examples_record_cleanly_and_show_their_cost() {
    let _turn = alone();
    for (example, flags, operator) in [
        ("named-spans", "--epochs 20", Some("parse")),
        ("slow-worker", "--epochs 20", Some("Score")),
        ("serial-stage", "--epochs 20", Some("SerialSort")),
        (
            "serial-stage",
            "--epochs 20 --speedup SerialSort=50 --speedup Publish=50",
            Some("Prepare"),
        ),
        ("fine-epochs", "--epochs 2000", Some("Dataflow")),
        ("moving-bottleneck", "--epochs 20", Some("Compress")),
        ("balanced", "--epochs 5", None),
        ("growing-arrangement", "--epochs 20", None),
        ("stuck-input", "--epochs 2", None),
        ("bfs", "--epochs 20", None),
        ("bare-exchange", "--epochs 1000", None),
        ("dataflow-churn", "--epochs 200", None),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let analysis = record(folder.path(), example, &Vec::from_iter(flags.split(' ')));
        let found = operator.map_or(Ok(()), |name| leads(&analysis, "operator", name, 0.1));
        if let Err(what) = clean(&analysis).and(found) {
            panic!("{example} {flags}: {what}\n{}", analysis["critical_path"]);
        }
    }
}
