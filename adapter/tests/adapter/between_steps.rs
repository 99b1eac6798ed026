//! Idleness, the program's own code, and spans.

use tautline_logformat::ActivityType::{Processing, Waiting};
use tautline_logformat::fact::Role;
use tautline_timely::span;
use timely::container::NoopBuilder;
use timely::dataflow::operators::generic::operator::source;

use crate::programs::{Exchanger, compute, idle, record};
use crate::recorded::assert_clean;

#[test]
fn idle_steps_become_waiting_whether_they_park_or_spin() {
    let run = record(2, |worker| {
        let mut exchanger = Exchanger::new(worker);
        exchanger.run(worker, 1);
        idle(worker, 200, worker.index() == 0);
    });
    assert_clean(&run);
    for worker in &run {
        assert!(worker.milliseconds(Waiting, "") >= 170, "{:?}", worker.own_time());
        assert!(worker.events.len() < 1000);
    }
}

/// A wait after such a step would lead the path to whoever sent a message during it.
#[test]
fn a_long_step_is_followed_by_no_wait() {
    let run = record(1, |worker| Exchanger::doing(worker, || compute(30)).run(worker, 5));
    assert_clean(&run);
    let waits = run[0].events.iter().filter(|event| event.activity_type == Waiting);
    assert_eq!(waits.filter(|event| (1..4).contains(&event.epoch)).count(), 0);
}

#[test]
fn a_source_that_only_polls_is_waiting() {
    let run = record(1, |worker| {
        worker.dataflow::<u64, _, _>(|scope| {
            source::<_, NoopBuilder<Vec<u64>>, _, _>(scope, "Poll", |capability, info| {
                let activator = scope.activator_for(info.address);
                move |_| {
                    let _held = &capability;
                    activator.activate();
                }
            });
        });
        idle(worker, 200, true);
        worker.drop_dataflow(0);
    });
    assert_clean(&run);
    assert!(run[0].milliseconds(Waiting, "") >= 150, "{:?}", run[0].own_time());
}

#[test]
fn computing_between_steps_is_the_driver_after_any_kind_of_step() {
    let run = record(1, |worker| {
        let mut exchanger = Exchanger::new(worker);
        for _ in 0..5 {
            exchanger.run(worker, 1);
            compute(10);
            idle(worker, 1, false);
            compute(10);
            idle(worker, 1, true);
            compute(10);
        }
    });
    assert_clean(&run);
    assert!(run[0].milliseconds(Processing, "(driver)") >= 135, "{:?}", run[0].own_time());
}

#[cfg(target_os = "linux")]
#[test]
fn a_sleeping_driver_waits_and_a_sleeping_operator_works() {
    use std::thread::sleep;
    use std::time::Duration;

    let run = record(1, |worker| {
        let mut exchanger = Exchanger::doing(worker, || sleep(Duration::from_millis(2)));
        for _ in 0..5 {
            sleep(Duration::from_millis(20));
            exchanger.run(worker, 1);
        }
        for _ in 0..5 {
            compute(10);
            exchanger.run(worker, 1);
        }
    });
    assert_clean(&run);
    let times = run[0].own_time();
    assert!(run[0].milliseconds(Waiting, "(driver)") >= 80, "{times:?}");
    assert!(run[0].milliseconds(Processing, "(driver)") >= 45, "{times:?}");
    assert!(run[0].milliseconds(Processing, "Work") >= 20, "{times:?}");
}

#[test]
fn spans_split_the_driver_and_leave_out_steps() {
    let run = record(2, |worker| {
        let mut exchanger = Exchanger::new(worker);
        if worker.index() == 1 {
            drop(span(worker, "only here"));
        }
        let _outer = span(worker, "read");
        compute(20);
        let inner = span(worker, "parse");
        compute(40);
        drop(inner);
        exchanger.run(worker, 1);
        idle(worker, 300, true);
    });
    assert_clean(&run);
    for worker in &run {
        let (driver, parse) = (worker.operator("(driver)"), worker.operator("parse"));
        assert_eq!((parse.role, parse.parent), (Role::Driver, Some(driver.operator_id)));
        assert_eq!(parse, run[0].operator("parse"));
        assert!(parse.operator_id < 1 << 53);
        let time =
            |name| worker.milliseconds(Processing, name) + worker.milliseconds(Waiting, name);
        assert!(
            time("parse") >= 40 && (20..250).contains(&time("read")),
            "{:?}",
            worker.own_time()
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn processor_time_is_sampled() {
    use tautline_logformat::sample::Reading;

    let run = record(1, |worker| {
        let _exchanger = Exchanger::new(worker);
        compute(200);
        idle(worker, 400, true);
    });
    let (mut samples, mut elapsed, mut wanted) = (0, 0, 0);
    for reading in run[0].readings() {
        if let Reading::Cpu(cpu) = reading {
            samples += 1;
            elapsed += cpu.elapsed_ns / 1000;
            wanted += (cpu.running_ns + cpu.runnable_ns.unwrap_or(0)) / 1000;
        }
    }
    assert!(samples >= 3 && elapsed >= 590_000, "{samples} samples of {elapsed} µs");
    assert!((150_000..elapsed - 300_000).contains(&wanted), "{wanted} of {elapsed} µs");
}
