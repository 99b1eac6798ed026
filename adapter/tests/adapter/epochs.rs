//! Epochs, the end of their input, and who holds them open.

use tautline_logformat::ActivityType::DataMessage;
use tautline_logformat::sample::{Frontier, Reading};
use tautline_timely::{Builder, mark_epoch};
use timely::dataflow::InputHandleVec;
use timely::dataflow::operators::generic::source;
use timely::dataflow::operators::{Concat, Probe, ToStream};

use crate::programs::{Exchanger, compute, idle, record, record_with, stage};
use crate::recorded::{Recorded, assert_clean};

/// The epochs of the data messages that `worker` logged.
fn data_epochs(worker: &Recorded) -> Vec<u64> {
    let data = worker.events.iter().filter(|event| event.activity_type == DataMessage);
    let mut epochs: Vec<_> = data.map(|event| event.epoch).collect();
    epochs.dedup();
    epochs
}

#[test]
fn each_epoch_is_found_and_its_input_ends_before_its_work() {
    let run = record(2, |worker| Exchanger::doing(worker, || compute(1)).run(worker, 30));
    assert_clean(&run);
    for worker in &run {
        assert_eq!(data_epochs(worker), Vec::from_iter(0..30));
        let work = Some(worker.operator("Work").operator_id);
        for epoch in 0..30 {
            let ended = worker.samples.iter().find(|s| s.sample == Reading::InputEnded(epoch));
            let in_epoch = || worker.events.iter().filter(|event| event.epoch == epoch);
            let fed = in_epoch().find(|event| event.activity_type == DataMessage).unwrap();
            let worked = in_epoch().rfind(|event| event.operator_id() == work).unwrap();
            let ended = ended.unwrap().timestamp;
            assert!(fed.timestamp <= ended && ended + 1_000_000 <= worked.timestamp, "{epoch}");
        }
    }
}

#[test]
fn input_from_operators_ends_before_the_work_in_the_same_step() {
    let run = record(1, |worker| {
        worker.dataflow::<u64, _, _>(|scope| {
            let numbers = source(scope, "Source", |capability, _| {
                let mut capability = Some(capability);
                move |output| {
                    capability.take().into_iter().for_each(|at| output.session(&at).give(1))
                }
            });
            stage(numbers.concat((0..10).to_stream(scope)), "Work", || compute(5)).probe();
        });
    });
    let (worker, work) = (&run[0], Some(run[0].operator("Work").operator_id));
    let ended = worker.samples.iter().find(|s| s.sample == Reading::InputEnded(0)).unwrap();
    let worked = worker.events.iter().rfind(|event| event.operator_id() == work).unwrap();
    assert!(ended.timestamp + 5_000_000 <= worked.timestamp);
}

#[test]
fn a_dataflow_that_stands_still_holds_no_epoch_back() {
    let run = record(2, |worker| {
        let never = Exchanger::new(worker);
        // Only one worker keeps this input, so the other cannot tell from its own that it rests.
        let _never = (worker.index() == 0).then_some(never);
        let mut once = Exchanger::new(worker);
        let mut main = Exchanger::new(worker);
        once.input.advance_to(1);
        main.run(worker, 20);
    });
    assert_clean(&run);
    assert!(run.iter().all(|worker| data_epochs(worker) == Vec::from_iter(0..20)));
}

#[test]
fn an_epoch_lasts_until_every_dataflow_at_work_is_done() {
    let run = record(2, |worker| {
        let mut quick = Exchanger::new(worker);
        let mut slow = Exchanger::doing(worker, || compute(2));
        for _ in 0..10 {
            quick.feed();
            slow.feed();
            quick.wait(worker);
            slow.wait(worker);
        }
    });
    for worker in &run {
        let data = worker.events.iter().filter(|event| event.activity_type == DataMessage);
        let mut counts = [0; 10];
        data.for_each(|event| counts[event.epoch as usize] += event.length().unwrap());
        // A record may come early, from a worker that is ahead, but none after its epoch.
        let each = counts.iter().sum::<u64>() / 10;
        let so_far = |epochs: usize| counts[..epochs].iter().sum::<u64>();
        assert!((1..10).all(|epochs| so_far(epochs) >= each * epochs as u64), "{counts:?}");
        assert!(counts.iter().all(|&count| count > 0), "{counts:?}");
    }
}

#[test]
fn epochs_can_be_marked_by_hand() {
    let run = record_with(2, Builder::manual_epochs, |worker| {
        let mut exchanger = Exchanger::new(worker);
        for mark in [1, 2, 1, 7] {
            exchanger.run(worker, 10);
            mark_epoch(worker, mark);
        }
    });
    assert_clean(&run);
    assert_eq!(run[1].epochs(), [0, 1, 2, 7]);
}

#[test]
fn a_stall_names_the_input_and_the_worker_that_hold_it() {
    let run = record(2, |worker| {
        let mut inputs = [(); 2].map(|()| InputHandleVec::<u64, u64>::new());
        worker.dataflow(|scope| {
            let moving = inputs[0].to_stream(scope);
            stage(inputs[1].to_stream(scope).concat(moving), "Work", || {}).probe();
        });
        inputs[0].advance_to(5);
        if worker.index() == 0 {
            inputs[1].advance_to(5);
        }
        idle(worker, 1500, true);
    });
    let stall = |worker: &Recorded| -> Frontier {
        let stall = worker.readings().find_map(|reading| match reading {
            Reading::Frontier(stall) => Some(stall.clone()),
            _ => None,
        });
        stall.unwrap()
    };
    let stuck = run[1].operators().filter(|operator| operator.name == "Input").nth(1).unwrap();
    assert_eq!((stall(&run[1]).epoch, stall(&run[1]).holding), (0, vec![stuck.operator_id]));
    assert_eq!(stall(&run[0]).holding, []);
}
