//! Traces with problems: each is counted, and the path still spans the run.

use std::time::Duration;

use tautline_logformat::ActivityType::{self, DataMessage, Processing, Waiting};
use tautline_logformat::EventType::{self, End, Received, Sent, Start};
use tautline_logformat::sample::Reading;
use tautline_logformat::{Event, LogRecord, ProblemKind, Sample};
use tautline_pag::{Charge, Config, Output, Placement, Scenario, Slicer, Summary, Windows};
use timely::dataflow::operators::ToStream;
use timely::dataflow::operators::capture::{self, Capture};

use crate::drive::{Batching, analyse};
use crate::{path, random};

/// Milliseconds, worker, activity, event, and the remote worker of a message.
type Row = (u64, u64, ActivityType, EventType, Option<u64>);

fn records(rows: &[Row]) -> Vec<LogRecord> {
    let record = |(&(ms, worker, activity, event, remote_worker), seq_no): (&Row, u64)| LogRecord {
        seq_no,
        remote_worker,
        ..LogRecord::new(Duration::from_millis(ms), worker, activity, event)
    };
    rows.iter().zip(0..).map(record).collect()
}

fn summarise(rows: &[Row]) -> Summary {
    analyse(&records(rows), &Config::new([0, 1]), 2, Batching::Whole).summary
}

fn problems(summary: &Summary) -> Vec<(ProblemKind, u64)> {
    summary.problems.iter().map(|problem| (problem.kind, problem.count)).collect()
}

fn local(worker: u64, activity: ActivityType, ms: u64) -> (Charge, u64) {
    (Charge::Local { worker, activity, operator: None }, ms * 1_000_000)
}

#[test]
fn an_unended_activity_runs_to_its_workers_last_record() {
    let summary = summarise(&[
        (0, 0, Processing, Start, None),
        (4, 0, Waiting, End, None),
        (0, 1, Waiting, Start, None),
        (9, 1, Waiting, End, None),
    ]);
    assert_eq!(
        problems(&summary),
        [(ProblemKind::UnmatchedStart, 1), (ProblemKind::UnmatchedEnd, 1)]
    );
    assert_eq!(
        path(&summary.usage),
        [local(0, Processing, 4), (Charge::Skipped, 5_000_000)].into()
    );
}

#[test]
fn a_message_slower_than_the_horizon_is_no_edge() {
    let rows = |arrival| {
        [
            (0, 0, DataMessage, Sent, Some(1)),
            (arrival, 1, DataMessage, Received, Some(0)),
            (arrival, 1, Processing, Start, None),
            (arrival + 1, 1, Processing, End, None),
        ]
    };
    assert_eq!(problems(&summarise(&rows(60_000))), []);
    for batching in [Batching::Whole, Batching::Finest] {
        let summary = analyse(&records(&rows(60_001)), &Config::new([0, 1]), 1, batching).summary;
        assert_eq!(
            problems(&summary),
            [(ProblemKind::UnmatchedSend, 1), (ProblemKind::UnmatchedReceive, 1)]
        );
        assert_eq!(
            path(&summary.usage),
            [local(1, Processing, 1), local(1, Waiting, 60_001)].into()
        );
    }
}

#[test]
fn a_message_that_ran_backwards_takes_no_time() {
    let summary = summarise(&[
        (0, 0, Processing, Start, None),
        (6, 0, Processing, End, None),
        (6, 0, DataMessage, Sent, Some(1)),
        (5, 1, DataMessage, Received, Some(0)),
        (5, 1, Processing, Start, None),
        (9, 1, Processing, End, None),
    ]);
    assert_eq!(problems(&summary), [(ProblemKind::ClockSkew, 1)]);
    assert_eq!(path(&summary.usage), [local(0, Processing, 5), local(1, Processing, 4)].into());
}

#[test]
fn wakers_that_wait_for_each_other_are_a_cycle() {
    let summary = summarise(&[
        (0, 0, Processing, Start, None),
        (1, 0, Processing, End, None),
        (5, 0, DataMessage, Received, Some(1)),
        (5, 0, DataMessage, Sent, Some(1)),
        (5, 1, DataMessage, Received, Some(0)),
        (5, 1, DataMessage, Sent, Some(0)),
    ]);
    assert_eq!(problems(&summary), [(ProblemKind::Cycle, 1)]);
    assert_eq!(path(&summary.usage).values().sum::<u64>(), 5_000_000);
}

#[test]
fn windows_stand_in_while_no_epoch_closes() {
    let mut config = Config::new([0]);
    config.windows = Windows::EpochsUnlessStalled(Duration::from_secs(3));
    let rows = [(0, 0, Processing, Start, None), (5_500, 0, Processing, End, None)];
    let windows = analyse(&records(&rows), &config, 1, Batching::Finest).windows;
    let ends: Vec<_> =
        windows.iter().map(|window| (window.epoch, window.end_ns / 1_000_000)).collect();
    assert_eq!(ends, [(None, 3_000), (None, 4_000), (None, 5_000), (Some(0), 5_500)]);
}

#[test]
fn the_path_spans_a_run_however_it_is_mangled() {
    for seed in 0..300 {
        let (mut records, mut config) = random::trace(seed);
        let mut random = fastrand::Rng::with_seed(seed);
        records.retain(|_| random.u8(..10) > 0);
        for record in &mut records {
            if random.u8(..10) == 0 {
                record.timestamp += Duration::from_nanos(random.u64(..12) * random::tick(seed));
            }
        }
        let mut unchanged = Scenario::default();
        unchanged.find_path = true;
        config.scenarios = vec![unchanged];
        let answer = analyse(&records, &config, 1 + seed as usize % 2, Batching::Random(seed));
        let times = records.iter().map(|record| record.timestamp.as_nanos() as u64);
        let length = times.clone().max().unwrap() - times.min().unwrap();
        assert_eq!(path(&answer.summary.usage).values().sum::<u64>(), length, "seed {seed}");
        assert_eq!(answer.summary.predictions[0].duration_ns, length, "seed {seed}");
        for window in answer.windows {
            let sum: f64 = window.usage.iter().map(|usage| usage.participation).sum();
            assert!((sum - 1.0).abs() < 1e-9, "seed {seed}: participation sums to {sum}");
            assert_eq!(
                path(&window.usage).values().sum::<u64>(),
                window.length_ns(),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn messages_from_before_a_run_was_joined_are_no_problem() {
    let rows = [
        (0, 0, DataMessage, Sent, Some(1)),
        (2, 1, Waiting, Start, None),
        (3, 1, Waiting, End, None),
        (3, 0, DataMessage, Received, Some(1)),
        (70_000, 0, DataMessage, Received, Some(1)),
        (70_000, 0, DataMessage, Sent, Some(1)),
    ];
    let strays = |joined: &'static [(u64, u64)]| {
        let outputs = timely::execute_directly(move |worker| {
            let config = Config::new([0, 1]);
            let placement = Placement::in_turn(&config, 1);
            let mut slicer = Slicer::new(&config, &placement);
            for record in records(&rows) {
                slicer.extend(record.local_worker, Event::from_record(&record).as_slice());
            }
            for &(ms, worker) in joined {
                slicer.sample(Sample::new(ms * 1_000_000, worker, Reading::Resumed));
            }
            worker.dataflow(|scope| {
                let slices = slicer.finish().to_stream(scope);
                tautline_pag::analyze_slices(slices, &config, &placement).capture()
            })
        });
        let last = outputs.iter().filter_map(|event| match event {
            capture::Event::Messages(_, mut outputs) => outputs.pop(),
            capture::Event::Progress(_) => None,
        });
        let Some(Output::Summary(summary)) = last.last() else { panic!("no summary") };
        problems(&summary)
    };
    let each =
        |count| [ProblemKind::UnmatchedSend, ProblemKind::UnmatchedReceive].map(|k| (k, count));
    assert_eq!(strays(&[]), each(2));
    assert_eq!(strays(&[(0, 0), (2, 1)]), each(1));
    assert_eq!(strays(&[(4, 0), (4, 1)]), each(2), "a gap later in the run excuses nothing");
}
