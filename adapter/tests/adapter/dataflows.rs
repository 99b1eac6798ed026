//! Names, messages and scopes.

use std::cell::Cell;
use std::rc::Rc;

use tautline_logformat::ActivityType::{ControlMessage, DataMessage, Processing};
use tautline_logformat::fact::Role;
use tautline_logformat::sample::Reading;
use tautline_logformat::{EventType, Fact, ProblemKind};
use tautline_timely::Builder;
use timely::dataflow::InputHandleVec;
use timely::dataflow::channels::Message;
use timely::dataflow::operators::generic::builder_raw::OperatorBuilder;
use timely::dataflow::operators::vec::{Filter, Map};
use timely::dataflow::operators::{
    Concat, ConnectLoop, Enter, Exchange, Leave, LoopVariable, Probe,
};
use timely::logging::{TimelyEventBuilder, TimelyProgressEventBuilder};
use timely::order::Product;
use timely::progress::{Stamp, Timestamp};
use timely::worker::Worker;

use crate::programs::{Exchanger, alone, compute, execute, record, record_with, stage};
use crate::recorded::{Recorded, assert_clean};

/// Counts down in a loop inside a region, moving to another worker each time.
fn countdown<I: Timestamp<Summary: From<u8>>>(worker: &mut Worker) {
    let mut input = InputHandleVec::<u64, u64>::new();
    let probe = worker.dataflow_named("Main", |scope| {
        let numbers = input.to_stream(scope);
        let left = scope.region_named("Outer", |region| {
            let done = region.iterative::<I, _, _>(|inner| {
                let (handle, again) = inner.loop_variable(1.into());
                let all = numbers.enter(region).enter(inner).concat(again).exchange(|n| *n);
                let all = stage(all, "Step", || {});
                all.clone().filter(|n| *n > 0).map(|n| n - 1).connect_loop(handle);
                all.leave(region)
            });
            done.leave(scope)
        });
        left.probe().0
    });
    for epoch in 1..=20 {
        input.send(5);
        input.advance_to(epoch);
        worker.step_while(|| probe.less_than(&epoch));
    }
}

#[test]
fn every_message_matches_and_none_runs_backwards() {
    for workers in [1, 2, 3] {
        let run = record(workers, |worker| Exchanger::new(worker).run(worker, 2000));
        assert!(assert_clean(&run).iter().all(|(kind, _)| *kind == ControlMessage));
        let data = run.iter().flat_map(|worker| &worker.events).filter(|event| {
            (event.activity_type, event.event_type) == (DataMessage, EventType::Received)
        });
        // Each record passes the exchange, the operator and the probe.
        assert_eq!(data.flat_map(|event| event.length()).sum::<u64>(), workers as u64 * 4000 * 3);
        assert!(matches!(&run[0].facts[0], Fact::Engine(engine) if engine.name == "timely"));
        assert_eq!(run[0].header.pid, std::process::id());
        assert_eq!(run[0].header.thread.is_some(), cfg!(target_os = "linux"));
        assert!(run[0].operator("Dataflow").anonymous && !run[0].operator("Work").anonymous);
    }
}

#[test]
fn nested_scopes_are_named_and_joined_by_channels() {
    let run = record(2, countdown::<u64>);
    assert_clean(&run);
    let worker = &run[1];
    let chain = ["Step", "Iterative", "Outer", "Main"].map(|name| worker.operator(name));
    assert!(chain.windows(2).all(|pair| pair[0].parent == Some(pair[1].operator_id)));
    assert_eq!(chain.map(|op| op.role), [Role::Operator, Role::Scope, Role::Scope, Role::Scope]);

    let channel_into = |name| {
        let to = worker.operator(name).operator_id;
        let channel = worker.facts.iter().find_map(|fact| match fact {
            Fact::Channel(channel) if channel.to == to => Some(channel),
            _ => None,
        });
        channel.unwrap()
    };
    assert_eq!(channel_into("Step").from, worker.operator("Exchange").operator_id);
    assert_eq!(channel_into("Step").data_type.as_deref(), Some("alloc::vec::Vec<u64>"));
    assert_eq!(channel_into("Probe").from, worker.operator("Outer").operator_id);
    assert_eq!(worker.epochs(), Vec::from_iter(0..=20));
}

#[test]
fn loops_of_many_like_dataflows_are_observed_though_none_has_run_yet() {
    let run = record(2, |worker| {
        let build = |_| {
            let mut input = InputHandleVec::<u64, u64>::new();
            worker.dataflow(|scope| {
                let numbers = input.to_stream(scope);
                scope.iterative::<u64, _, _>(|inner| {
                    let (handle, again) = inner.loop_variable(1);
                    let all = numbers.enter(inner).concat(again).exchange(|n| *n);
                    all.filter(|n| *n > 0).map(|n| n - 1).connect_loop(handle);
                });
            });
            input
        };
        let inputs: Vec<_> = (0..40).map(build).collect();
        inputs.into_iter().for_each(|mut input| input.send(5));
    });
    assert_clean(&run);
}

#[test]
fn an_unseen_timestamp_type_names_the_line_to_add() {
    let run = record(2, countdown::<u16>);
    let [problem] = run[0].problems()[..] else { panic!("{:?}", run[0].problems()) };
    assert_eq!(problem.kind, ProblemKind::Unobserved);
    assert!(problem.message.contains("Iterative in Outer in Main"), "{}", problem.message);
    assert!(problem.message.contains("Builder::new().timestamp::<T>().attach(worker)"));
    assert_eq!(run[0].epochs(), Vec::from_iter(0..=20));

    assert_clean(&record_with(2, Builder::timestamp::<Product<u64, u16>>, countdown::<u16>));
}

#[test]
fn an_unseen_root_timestamp_is_reported_until_it_is_given() {
    let program = |worker: &mut Worker| {
        let mut input = InputHandleVec::<u8, u64>::new();
        let probe = worker.dataflow(|scope| input.to_stream(scope).probe().0);
        for time in 1..=6 {
            input.advance_to(time);
            worker.step_while(|| probe.less_than(&time));
        }
    };
    let line = "root_timestamp::<T>(tautline_timely::first_number)";
    assert!(record(2, program)[0].problems()[0].message.contains(line));
    let run = record_with(2, |it| it.root_timestamp::<u8>(tautline_timely::first_number), program);
    assert_eq!(run[0].epochs(), Vec::from_iter(0..=6));
    let run = record_with(2, |builder| builder.root_timestamp::<u8>(|t| u64::from(t / 2)), program);
    assert_clean(&run);
    assert_eq!(run[0].epochs(), [0, 1, 2, 3]);
}

#[test]
fn dataflows_built_and_dropped_close_their_channels() {
    let run = record(2, |worker| {
        for round in 0..50 {
            let index = worker.next_dataflow_index();
            let mut exchanger = Exchanger::new(worker);
            exchanger.run(worker, 1);
            exchanger.feed();
            if round % 2 == 0 {
                worker.step();
                worker.drop_dataflow(index);
            }
        }
    });
    assert!(!assert_clean(&run).is_empty());
    let closed = run[0].readings().filter(|r| matches!(r, Reading::ChannelsClosed(..)));
    assert_eq!(closed.count(), 50);
    assert_eq!(run[0].operators().filter(|operator| operator.name == "Work").count(), 50);
}

#[test]
fn empty_messages_and_unused_operators_are_fine() {
    let run = record(2, |worker| {
        worker.dataflow::<u64, _, _>(|scope| {
            // Timely's own outputs leave empty containers out, so this one is built by hand.
            let mut builder = OperatorBuilder::new("Empty".into(), scope);
            let (mut output, empties) = builder.new_output::<Vec<u64>>();
            let (mut is_first, sends) = (true, scope.index() == 0);
            builder.build(move |progress| {
                if std::mem::take(&mut is_first) {
                    progress.internals[0].update(0, -1);
                    if sends {
                        Message::push_at(&mut Vec::new(), Stamp::from_elem(0), &mut output);
                        progress.pushed[0] = true;
                    }
                }
                false
            });
            stage(stage(empties, "Reader", || {}), "Unused", || unreachable!());
        });
    });
    assert_clean(&run);
    let empty = |worker: &Recorded| worker.events.iter().filter(|e| e.length() == Some(0)).count();
    assert_eq!((empty(&run[0]), empty(&run[1])), (2, 0));
    assert_eq!(run[1].operator("Unused"), run[0].operator("Unused"));
}

#[test]
fn a_long_step_and_a_long_load_keep_their_order() {
    let run = record(2, |worker| {
        let mut input = InputHandleVec::<u64, u64>::new();
        worker
            .dataflow(|scope| drop(stage(input.to_stream(scope), "Work", || {}).exchange(|n| *n)));
        for record in 0..20_000 {
            let _span = tautline_timely::span(worker, "load");
            input.send(record);
            input.flush();
        }
    });
    assert_clean(&run);
    let load = Some(run[0].operator("load").operator_id);
    let in_span = || run[0].events.iter().filter(|event| event.operator_id() == load);
    // Where the host stops the thread for a while, that reads as a sleep, which takes six records.
    let sleeps = in_span()
        .filter(|event| event.activity_type == tautline_logformat::ActivityType::Waiting)
        .count()
        / 2;
    assert_eq!(in_span().count(), 40_000 + 6 * sleeps);
}

#[test]
fn the_step_after_many_spans_keeps_its_times() {
    // Timely flushes its loggers in a random order. Of these few, its main one is often the last.
    let few = |builder: Builder| builder.root_timestamp::<u64>(|t| *t).only_listed_timestamps();
    for _ in 0..30 {
        let run = record_with(1, few, |worker| {
            let mut exchanger = Exchanger::doing(worker, || compute(2));
            (0..3000).for_each(|_| drop(tautline_timely::span(worker, "load")));
            exchanger.run(worker, 1);
        });
        assert!(run[0].milliseconds(Processing, "Work") >= 2);
    }
}

fn count_events(worker: &Worker) -> Rc<Cell<usize>> {
    let count = Rc::new(Cell::new(0));
    let counter = Rc::clone(&count);
    worker.log_register().unwrap().insert::<TimelyEventBuilder, _>("timely", move |_, events| {
        counter.set(counter.get() + events.as_ref().map_or(0, Vec::len));
    });
    count
}

#[test]
fn the_programs_own_logger_is_not_displaced() {
    let _turn = alone();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_owned();
    execute(1, move |worker| {
        let count = count_events(worker);
        Builder::new().record(&path).attach(worker);
        Exchanger::new(worker).run(worker, 3);
        assert!(count.get() > 0);
    });
    let run = Recorded::of_folder(folder.path());
    assert!(run[0].problems()[0].message.contains("insert_logger"));
}

#[test]
fn being_displaced_or_attached_late_is_reported() {
    let displaced = record(1, |worker| {
        count_events(worker);
        Exchanger::new(worker).run(worker, 5);
    });
    assert!(displaced[0].problems()[0].message.contains("replaced the \"timely\" logger"));

    let without_progress = record(2, |worker| {
        let mut registry = worker.log_register().unwrap();
        registry.insert::<TimelyProgressEventBuilder<u64>, _>("timely/progress/u64", |_, _| {});
        drop(registry);
        Exchanger::new(worker).run(worker, 5);
    });
    assert!(
        without_progress[0].problems()[0].message.contains("own \"timely/progress/u64\" logger")
    );

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_owned();
    execute(1, move |worker| {
        let mut early = Exchanger::new(worker);
        Builder::new().record(&path).attach(worker);
        early.run(worker, 3);
    });
    assert!(Recorded::of_folder(folder.path())[0].problems()[0].message.contains("Move the call"));
}

#[test]
fn attaching_twice_and_flushing_by_hand_do_no_harm() {
    let run = record(2, |worker| {
        Builder::new().listen().attach(worker);
        let mut exchanger = Exchanger::new(worker);
        for _ in 0..200 {
            exchanger.feed();
            worker.logging().unwrap().flush();
            exchanger.wait(worker);
            worker.log_register().unwrap().flush();
        }
    });
    assert_clean(&run);
}

#[test]
fn nothing_is_registered_unless_asked() {
    execute(1, |worker| {
        tautline_timely::attach(worker);
        drop(tautline_timely::span(worker, "unrecorded"));
        assert_eq!(worker.log_register().unwrap().names().count(), 0);
    });
}

#[cfg(feature = "differential")]
#[test]
fn an_arrangements_size_and_churn_are_sampled() {
    use differential_dataflow::input::Input;

    let run = record(1, |worker| {
        let (mut input, _trace, probe) = worker.dataflow::<u64, _, _>(|scope| {
            let (input, rows) = scope.new_collection::<u64, isize>();
            let arranged = rows.arrange_by_self_named("Table");
            (input, arranged.trace, arranged.stream.probe().0)
        });
        for epoch in 1..=30 {
            (0..100).for_each(|row| input.insert(epoch * 100 + row));
            input.advance_to(epoch);
            input.flush();
            worker.step_while(|| probe.less_than(&epoch));
        }
    });
    let sizes = run[0].readings().filter_map(|reading| match reading {
        Reading::Arrangement(size) => Some(size),
        _ => None,
    });
    let sizes: Vec<_> = sizes.collect();
    assert!(sizes.iter().all(|size| size.operator_id == run[0].operator("Table").operator_id));
    assert_eq!(sizes.last().unwrap().records, 3000);
    assert_eq!(sizes.iter().map(|size| size.added).sum::<u64>(), 3000);
}
