//! A program that logs for itself gets what it would get without a recording, and so does that.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use tautline_logformat::ActivityType::{DataMessage, Processing};
use tautline_timely::{Builder, insert_logger};
use timely::logging::{TimelyEvent, TimelyEventBuilder, TimelyProgressEventBuilder};
use timely::worker::Worker;

use crate::programs::{Exchanger, alone, compute, execute};
use crate::recorded::{Recorded, assert_clean};

type Log = Rc<RefCell<Vec<(Duration, TimelyEvent)>>>;

fn log_events(worker: &Worker) -> Log {
    let log = Log::default();
    let own = Rc::clone(&log);
    insert_logger::<TimelyEventBuilder, _>(worker, "timely", move |_, events| {
        own.borrow_mut().extend(events.take().into_iter().flatten());
    });
    log
}

/// Runs two dataflows, of which the second is built after some steps. Returns what the program's
/// loggers got, and the recording.
fn run(attach_first: Option<bool>) -> (Vec<(Duration, TimelyEvent)>, usize, Vec<Recorded>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_owned();
    let guards = timely::execute(timely::Config::thread(), move |worker| {
        let attach = |worker: &Worker, now| {
            if attach_first == Some(now) {
                Builder::new().record(&path).attach(worker);
            }
        };
        attach(worker, true);
        let (log, progress) = (log_events(worker), Rc::new(RefCell::new(0)));
        let counter = Rc::clone(&progress);
        let name = "timely/progress/u64";
        insert_logger::<TimelyProgressEventBuilder<u64>, _>(worker, name, move |_, events| {
            *counter.borrow_mut() += events.as_ref().map_or(0, Vec::len);
        });
        attach(worker, false);
        let mut first = Exchanger::doing(worker, || compute(1));
        first.run(worker, 20);
        Exchanger::new(worker).run(worker, 200);
        (log.take(), progress.take())
    });
    let (log, progress) = guards.unwrap().join().remove(0).unwrap();
    (log, progress, Recorded::of_folder(folder.path()))
}

#[test]
fn both_sides_get_every_event_with_its_time() {
    let _turn = alone();
    let (plain, plain_progress, _) = run(None);
    let events = |log: &[(_, TimelyEvent)]| Vec::from_iter(log.iter().map(|it| it.1.clone()));
    for attach_first in [true, false] {
        let (log, progress, recorded) = run(Some(attach_first));
        assert_eq!(events(&log), events(&plain));
        assert!(progress == plain_progress && progress > 0);
        assert_clean(&recorded);
        assert!(recorded[0].milliseconds(Processing, "Work") >= 20);

        // The two clocks differ only in their origin.
        let own = log.iter().filter(|(_, event)| matches!(event, TimelyEvent::Messages(_)));
        let stored = recorded[0].events.iter().filter(|it| it.activity_type == DataMessage);
        let offsets: Vec<_> =
            own.zip(stored).map(|(own, it)| it.timestamp - own.0.as_nanos() as u64).collect();
        assert!(offsets.len() > 400 && offsets.iter().all(|&offset| offset == offsets[0]));
    }
}

#[test]
fn a_logger_that_the_program_removes_is_dropped() {
    let (_turn, folder) = (alone(), tempfile::tempdir().unwrap());
    let path = folder.path().to_owned();
    execute(1, move |worker| {
        Builder::new().record(&path).attach(worker);
        let log = log_events(worker);
        Exchanger::new(worker).run(worker, 3);
        worker.log_register().unwrap().remove("timely");
        (0..10).for_each(|_| _ = worker.step());
        assert_eq!(Rc::strong_count(&log), 1);
    });
}
