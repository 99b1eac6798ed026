//! Streams over sockets.

use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{JoinHandle, sleep};
use std::time::{Duration, Instant};

use tautline_logformat::ActivityType::{Processing, Waiting};
use tautline_logformat::sample::Reading;
use tautline_timely::{Builder, listen};
use timely::worker::Worker;

use crate::programs::{Exchanger, alone, compute, execute, idle};
use crate::recorded::{Recorded, assert_clean};

/// A program on threads of its own, which goes on until it is stopped.
struct Running {
    stop: Arc<AtomicBool>,
    thread: JoinHandle<()>,
}

impl Running {
    fn start(
        workers: usize,
        builder: impl Fn() -> Builder + Send + Sync + 'static,
        program: fn(&mut Worker, &dyn Fn() -> bool),
    ) -> Self {
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = Arc::clone(&stop);
        let thread = std::thread::spawn(move || {
            execute(workers, move |worker| {
                builder().attach(worker);
                program(worker, &|| !stopped.load(Relaxed));
            });
        });
        Self { stop, thread }
    }

    fn stop(self) {
        self.stop.store(true, Relaxed);
        self.thread.join().unwrap();
    }
}

fn paced(worker: &mut Worker, running: &dyn Fn() -> bool) {
    let mut exchanger = Exchanger::new(worker);
    while running() {
        exchanger.run(worker, 1);
        idle(worker, 2, true);
    }
}

fn listener() -> (TcpListener, impl Fn() -> Builder + Send + Sync + 'static) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, move || Builder::new().connect(&address).token("secret"))
}

fn accept(listener: &TcpListener) -> TcpStream {
    let (socket, _) = listener.accept().unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    socket
}

#[test]
fn a_listener_that_starts_late_gets_the_whole_run() {
    let _turn = alone();
    let (listener, builder) = listener();
    let address = listener.local_addr().unwrap();
    drop(listener);
    let program = Running::start(2, builder, paced);
    sleep(Duration::from_millis(300));
    let listener = TcpListener::bind(address).unwrap();
    let readers =
        [(); 2].map(|()| accept(&listener)).map(|s| std::thread::spawn(|| Recorded::read(s)));
    program.stop();
    let mut run = readers.map(|reader| reader.join().unwrap());
    run.sort_by_key(|worker| worker.header.worker);
    assert_clean(&run);
    assert_eq!(run[0].epochs()[0], 0);
    assert_eq!((run[1].header.part, run[1].header.token.as_deref()), (0, Some("secret")));
}

#[test]
fn a_new_connection_restates_the_names_and_reports_the_gap() {
    let _turn = alone();
    let (listener, builder) = listener();
    let program = Running::start(1, builder, paced);
    let first = Recorded::read_until(accept(&listener), |so_far| so_far.events.len() > 100);
    let socket = accept(&listener);
    let reader = std::thread::spawn(|| Recorded::read(socket));
    sleep(Duration::from_millis(100));
    program.stop();
    let second = reader.join().unwrap();
    assert_eq!((first.header.part, second.header.part), (0, 1));
    assert_eq!(second.operator("Work"), first.operator("Work"));
    let [gap] = second.gaps()[..] else { panic!("{:?}", second.gaps()) };
    assert!(gap.records > 0 && gap.until <= second.events[0].timestamp);
    assert!(second.goodbye && second.own_time().contains_key(&(Waiting, "")));
}

#[test]
fn an_idle_worker_keeps_promising_whether_it_parks_or_spins() {
    let _turn = alone();
    let parking: fn(&mut Worker, &dyn Fn() -> bool) = |worker, _| {
        let mut exchanger = Exchanger::new(worker);
        exchanger.run(worker, 3);
        idle(worker, 600, true);
    };
    let spinning: fn(&mut Worker, &dyn Fn() -> bool) = |worker, _| {
        let mut exchanger = Exchanger::new(worker);
        exchanger.run(worker, 3);
        idle(worker, 600, false);
    };
    for program in [parking, spinning] {
        let (listener, builder) = listener();
        let program = Running::start(1, builder, program);
        let worker = Recorded::read(accept(&listener));
        program.stop();
        let mut promises: Vec<_> = worker.watermarks.iter().filter(|mark| mark.1 == 3).collect();
        promises.dedup();
        assert!(promises.len() >= 10, "{promises:?}");
    }
}

#[test]
fn no_promise_passes_a_message_that_waits_in_timelys_buffer() {
    let _turn = alone();
    let (listener, builder) = listener();
    let program = Running::start(2, builder, |worker, _| {
        let mut exchanger = Exchanger::new(worker);
        for _ in 0..3 {
            idle(worker, 30, true);
            exchanger.feed();
            // The other worker receives meanwhile, so a send that was put off would run backwards.
            sleep(Duration::from_millis(80 * worker.index() as u64));
            exchanger.wait(worker);
        }
    });
    let mut run = [(); 2].map(|()| accept(&listener)).map(Recorded::read);
    program.stop();
    run.sort_by_key(|worker| worker.header.worker);
    assert_clean(&run);
}

/// Makes more records than the adapter's buffer and the socket's can hold.
fn flood(worker: &mut Worker) -> Exchanger {
    let mut exchanger = Exchanger::new(worker);
    exchanger.run(worker, 250_000);
    exchanger
}

#[test]
fn a_reader_that_stops_costs_counted_records_and_then_resumes() {
    static FLOODED: AtomicBool = AtomicBool::new(false);
    let _turn = alone();
    let (listener, builder) = listener();
    let program = Running::start(1, builder, |worker, running| {
        let mut exchanger = flood(worker);
        FLOODED.store(true, Relaxed);
        while running() {
            exchanger.run(worker, 1);
            idle(worker, 2, true);
        }
    });
    let socket = accept(&listener);
    while !FLOODED.load(Relaxed) {
        sleep(Duration::from_millis(10));
    }
    let resumed = |so_far: &Recorded| so_far.events.last().is_some_and(|e| e.epoch > 250_000);
    let worker = Recorded::read_until(&socket, resumed);
    drop((socket, listener));
    program.stop();
    let dropped: u64 = worker.gaps().iter().map(|gap| gap.records).sum();
    assert!(dropped > 0 && !worker.damaged);
    assert_eq!(worker.events.last().unwrap().seq_no + 1, worker.events.len() as u64 + dropped);
    assert!(worker.readings().any(|reading| *reading == Reading::Resumed));
}

#[test]
fn the_program_waits_two_seconds_at_most_for_a_reader_that_has_stopped() {
    let _turn = alone();
    let (_listener, builder) = listener();
    let guards = timely::execute(timely::Config::thread(), move |worker| {
        builder().attach(worker);
        flood(worker);
        Instant::now()
    });
    let waited = guards.unwrap().join().remove(0).unwrap().elapsed();
    // The rest is room for a busy machine.
    assert!(waited < Duration::from_secs(3), "{waited:?}");
}

#[test]
fn a_reader_can_attach_leave_and_come_back() {
    let _turn = alone();
    let path = listen::socket_path(std::process::id());
    let program = Running::start(
        2,
        || Builder::new().listen(),
        |worker, running| {
            for _ in 0..20 {
                Exchanger::new(worker).run(worker, 1);
            }
            paced(worker, running);
        },
    );
    sleep(Duration::from_millis(400));
    assert_eq!(path.parent().unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o700);

    let mut latest = 0;
    let mut stuck = Vec::new();
    for visit in 0..4 {
        let sockets = listen::connect(std::process::id()).unwrap();
        assert_eq!(sockets.len(), 2);
        let mut reached = 0;
        for (index, socket) in (0..).zip(&sockets) {
            let worker = Recorded::read_until(socket, |so_far| so_far.epochs().len() > 5);
            assert_eq!(worker.header.worker, index);
            assert!(worker.epochs()[0] > latest && worker.gaps().is_empty());
            assert_eq!(worker.operators().filter(|operator| operator.name == "Work").count(), 1);
            assert!(worker.own_time().contains_key(&(Waiting, "")));
            reached = worker.epochs()[0];
        }
        latest = reached;
        // Every other reader just stops reading, and the next one takes its place.
        stuck.extend((visit % 2 == 0).then_some(sockets));
    }
    program.stop();
    assert!(!path.exists());
}

#[test]
fn attaching_to_a_parked_worker_shows_it_waiting() {
    let _turn = alone();
    let program = Running::start(
        1,
        || Builder::new().listen(),
        |worker, _| {
            let mut exchanger = Exchanger::new(worker);
            exchanger.run(worker, 4);
            idle(worker, 1500, true);
        },
    );
    sleep(Duration::from_millis(300));
    let worker = Recorded::read(&listen::connect(std::process::id()).unwrap()[0]);
    program.stop();
    assert_eq!((worker.events[0].activity_type, worker.events[0].epoch), (Waiting, 4));
    assert!(worker.watermarks.len() > 5 && worker.goodbye);
    assert!(worker.milliseconds(Waiting, "") > 300);
}

#[test]
fn attaching_to_a_busy_worker_begins_at_its_next_park() {
    let _turn = alone();
    let program = Running::start(
        1,
        || Builder::new().listen(),
        |worker, running| {
            let _exchanger = Exchanger::new(worker);
            while running() {
                worker.step_or_park(Some(Duration::from_millis(1)));
                compute(50);
            }
        },
    );
    sleep(Duration::from_millis(300));
    let socket = listen::connect(std::process::id()).unwrap().remove(0);
    let worker = Recorded::read_until(socket, |so_far| so_far.events.len() > 10);
    program.stop();
    assert_eq!(worker.events[0].activity_type, Waiting);
    // Where the host stops the thread for a while, that reads as the driver's sleep.
    let driver = [Processing, Waiting].map(|activity| worker.milliseconds(activity, "(driver)"));
    assert!(driver[0] > 0 && driver[0] + driver[1] >= 49, "{:?}", worker.own_time());
}
