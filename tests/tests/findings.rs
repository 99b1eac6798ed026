//! Each finding has a trace that raises it, and a near miss that does not.

use serde_json::{Value, json};
use tautline_tests::rounds::{MS, Rounds};
use tautline_tests::{analyze, kinds, run, tautline};

const NOTHING: [&str; 0] = [];

fn analysis(trace: &Rounds) -> Value {
    analyze(trace.file().path(), &[])
}

#[track_caller]
fn assert_finds<const N: usize>(trace: Rounds, expected: [&str; N]) {
    let analysis = analysis(&trace);
    assert_eq!(kinds(&analysis, "problems"), NOTHING);
    assert_eq!(kinds(&analysis, "findings"), expected, "{:#}", analysis["findings"]);
}

/// Each worker's milliseconds and records in operator 0, in each of 20 epochs.
fn shared(loads: &[(u64, u64)]) -> Rounds {
    Rounds::new(loads.len(), &["Join"]).repeat(20, |trace, _| {
        for (worker, &(ms, records)) in loads.iter().enumerate().filter(|(_, load)| load.0 > 0) {
            trace.work(worker, 0, ms * MS, records);
        }
    })
}

#[test]
fn a_balanced_run_has_no_finding() {
    assert_finds(shared(&[(10, 100), (11, 105), (10, 98), (9, 97)]), NOTHING);
}

#[test]
fn data_skew() {
    let found = &analysis(&shared(&[(2, 20), (2, 20), (10, 100), (2, 20)]))["findings"][0];
    assert_eq!(
        (&found["kind"], &found["operator"], &found["worker"]),
        (&json!("data_skew"), &json!(0), &json!(2))
    );
    // Even shares take 4 ms instead of 10, in each of 20 epochs.
    assert!(found["gain_ns"].as_u64().unwrap().abs_diff(120 * MS) < MS, "{found}");
    assert_finds(shared(&[(8, 80), (8, 80), (10, 100), (8, 80)]), NOTHING);
}

#[test]
fn a_slow_worker() {
    assert_finds(shared(&[(3, 100), (9, 100), (3, 100)]), ["slow_worker"]);
    assert_finds(shared(&[(8, 100), (10, 100), (8, 100)]), NOTHING);
}

#[test]
fn a_serial_stage() {
    let with_serial = |ms| {
        Rounds::new(3, &["Map", "Sort"]).repeat(20, |trace, _| {
            (0..3).for_each(|worker| trace.work(worker, 0, 20 * MS, 100));
            trace.work(0, 1, ms * MS, 300);
        })
    };
    assert_finds(with_serial(10), ["serial_stage"]);
    assert_finds(with_serial(1), NOTHING);
}

#[test]
fn serial_operators_on_one_worker_are_one_finding() {
    let trace = Rounds::new(2, &["A", "B", "C", "D", "E"]).repeat(20, |trace, _| {
        (0..5).for_each(|operator| trace.work(0, operator, 2 * MS, 10));
    });
    assert_eq!(
        analysis(&trace)["findings"][0]["title"],
        "A and 4 other operators run on worker 0 alone"
    );
    assert_finds(trace, ["serial_stage"]);
}

#[test]
fn of_many_serial_stages_the_largest_are_shown() {
    let trace = Rounds::new(4, &["A", "B", "C", "D"]).repeat(40, |trace, epoch| {
        let worker = epoch % 4;
        trace.work(worker as usize, worker, (10 + worker) * MS, 10);
    });
    let analysis = analysis(&trace);
    let findings = analysis["findings"].as_array().unwrap();
    assert_eq!(findings.iter().map(|found| &found["worker"]).collect::<Vec<_>>(), [3, 2, 1]);
}

#[test]
fn workers_that_take_turns() {
    let in_turn = |ms| {
        Rounds::new(2, &["Reduce"]).repeat(20, |trace, epoch| {
            (0..2).for_each(|worker| {
                trace.work(worker, 0, if epoch % 2 == worker as u64 { 10 } else { ms } * MS, 10)
            });
        })
    };
    assert_finds(in_turn(1), ["uneven_work"]);
    assert_finds(in_turn(8), NOTHING);
}

#[test]
fn a_long_activation() {
    let with_one_of = |ms| {
        Rounds::new(2, &["Compact"]).repeat(100, |trace, epoch| {
            trace.work(0, 0, MS, 10);
            trace.work(1, 0, if epoch == 40 { ms } else { 1 } * MS, 10);
        })
    };
    assert_finds(with_one_of(60), ["long_activation"]);
    assert_finds(with_one_of(9), NOTHING);
}

#[test]
fn driver_code_and_its_largest_span() {
    let with_driver = |ms| {
        let mut trace = Rounds::new(2, &["Map"]).repeat(20, |trace, _| {
            trace.work(0, 2, ms * MS, 0);
            (0..2).for_each(|worker| trace.work(worker, 0, 10 * MS, 10));
        });
        trace.lines.push(json!({"operator_id": 1, "name": "(driver)", "role": "driver"}));
        trace.lines.push(json!({"operator_id": 2, "name": "parse", "role": "driver", "parent": 1}));
        trace
    };
    let found = &analysis(&with_driver(10))["findings"][0];
    assert_eq!(
        (&found["kind"], &found["operator"], &found["gain_ns"]),
        (&json!("driver_code"), &json!(2), &json!(100 * MS))
    );
    assert_finds(with_driver(2), NOTHING);
}

fn with_input(rest: impl Fn(&Rounds, u64) -> u64) -> Rounds {
    Rounds::new(1, &["Map"]).repeat(60, |trace, epoch| {
        // A timer is never exact.
        trace.wait(0, rest(trace, epoch) + fastrand::Rng::with_seed(epoch).u64(..100_000));
        trace.sample(0, json!({"input_ended": epoch}));
        trace.work(0, 0, 4 * MS, 10);
    })
}

#[test]
fn waiting_for_input() {
    assert_finds(with_input(|_, _| 6 * MS), ["waiting_for_input"]);
    assert_finds(with_input(|_, _| MS), NOTHING);
}

#[test]
fn a_process_that_starts_late_is_not_waiting_for_input() {
    let mut trace = Rounds::new(2, &["Map"]);
    trace.lines.push(json!({"fact": {"engine": {"name": "timely"}}}));
    // The adapter begins with a moment of work and a gap, so that no queued message wakes it.
    trace.now[1] = 1_000 * MS;
    trace.work(1, 0, 1, 0);
    trace.now[1] += 1;
    let trace =
        trace.repeat(20, |trace, _| (0..2).for_each(|worker| trace.work(worker, 0, 10 * MS, 1)));
    let text = run(tautline(["analyze"]).arg(trace.file().path())).stdout;
    assert!(
        text.starts_with("Map")
            && text.contains("Worker 1 started 1.00 s late")
            && text.contains("--from 1000ms"),
        "{text}"
    );
    assert_finds(trace, NOTHING);
}

#[test]
fn faster_work_gains_nothing_when_the_input_keeps_a_schedule() {
    let gain_ms = |trace: Rounds, flags: &[&str]| {
        let file = trace.file();
        let mut what_if = tautline(["what-if", "--format", "json", "--speedup", "Map=2"]);
        let result = run(what_if.arg(file.path()).args(flags)).json();
        (result["duration_ns"].as_u64().unwrap() - result["predicted_ns"].as_u64().unwrap()) / MS
    };
    let on_schedule = || with_input(|trace, epoch| (epoch + 1) * 10 * MS - trace.now[0]);
    assert_eq!(gain_ms(on_schedule(), &[]), 2);
    assert_eq!(gain_ms(on_schedule(), &["--paced=false"]), 120);
    assert_eq!(gain_ms(with_input(|_, _| 6 * MS), &[]), 120);
}

#[test]
fn a_faster_driver_waits_as_long_for_its_input() {
    let mut trace = Rounds::new(1, &["Map"]).repeat(20, |trace, _| {
        trace.wait(0, 6 * MS);
        trace.work(0, 1, 4 * MS, 0);
        trace.work(0, 0, MS, 10);
    });
    for wait in trace.lines.iter_mut().filter(|line| line["activity_type"] == "Waiting") {
        wait["operator_id"] = 1.into();
    }
    trace.lines.push(json!({"operator_id": 1, "name": "(driver)", "role": "driver"}));
    let mut what_if = tautline(["what-if", "--format", "json", "--speedup", "(driver)=2"]);
    assert_eq!(run(what_if.arg(trace.file().path())).json()["predicted_ns"], 180 * MS);
    assert_eq!(analysis(&trace)["twice_as_fast"]["predicted_ns"], 180 * MS);
}

#[test]
fn epochs_that_are_too_fine() {
    let with_work = |ns| {
        Rounds::new(2, &["Map"])
            .repeat(200, |trace, _| (0..2).for_each(|worker| trace.work(worker, 0, ns, 1)))
    };
    assert_finds(with_work(5_000), ["progress_tracking"]);
    assert_finds(with_work(50_000), NOTHING);
}

#[test]
fn a_slow_link() {
    let with_flight = |ms| {
        let mut trace = Rounds::new(2, &["Map"]);
        trace.flight_ns = ms * MS;
        trace.repeat(20, |trace, _| (0..2).for_each(|worker| trace.work(worker, 0, 10 * MS, 1)))
    };
    assert_finds(with_flight(10), ["slow_link", "slow_link"]);
    assert_finds(with_flight(1), NOTHING);
}

#[test]
fn a_growing_arrangement() {
    let with_size = |size: fn(u64) -> u64| {
        Rounds::new(1, &["Arrange"]).repeat(60, |trace, epoch| {
            trace.work(0, 0, MS, 1);
            trace.sample(
                0,
                json!({"arrangement": {"operator_id": 0, "records": size(epoch), "added": 1000}}),
            );
        })
    };
    assert_finds(with_size(|epoch| 1000 * (epoch + 1)), ["growing_arrangement"]);
    assert_finds(with_size(|epoch| 50_000 + epoch % 8 * 5_000), NOTHING);
}

#[test]
fn an_overloaded_machine_is_not_blamed_on_the_program() {
    let with_queue = |ms: u64| {
        Rounds::new(2, &["Map"]).repeat(20, |trace, _| {
            trace.work(0, 0, 3 * MS, 100);
            trace.work(1, 0, 9 * MS, 100);
            let [all, queued] = [9 * MS, ms * MS];
            let cpu = json!({"elapsed_ns": all, "running_ns": all - queued, "runnable_ns": queued});
            trace.sample(1, json!({"cpu": cpu}));
        })
    };
    assert_finds(with_queue(6), ["off_cpu"]);
    assert_finds(with_queue(1), ["slow_worker"]);
}
