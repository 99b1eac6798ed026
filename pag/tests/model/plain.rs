//! The two ways in for a stream of records, fed in the order of `Pair`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tautline_logformat::ActivityType::Processing;
use tautline_logformat::EventType::{End, Start};
use tautline_logformat::{LogRecord, Pair, ProblemKind};
use tautline_pag::{Charge, Config, Time, plain};
use timely::dataflow::operators::Inspect;
use timely::dataflow::{InputHandle, StreamVec};

use crate::drive::{Answer, Batching, analyse};
use crate::random;

/// Feeds `records` to the dataflow that `build` makes, and advances the input before every
/// `stride`th. Returns what the dataflow had gathered before its input closed, and at the end.
fn feed<T: Default + Send + 'static, Seen: Send + 'static>(
    records: &[LogRecord],
    (threads, stride): (usize, usize),
    build: impl Fn(StreamVec<'_, Time, LogRecord>, Arc<Mutex<T>>) + Send + Sync + 'static,
    before_close: fn(&T) -> Seen,
) -> (Seen, T) {
    let mut records = records.to_vec();
    records.sort_by_key(|record| Pair(record.epoch, record.timestamp));
    let gathered = Arc::new(Mutex::new(T::default()));
    let shared = gathered.clone();
    let run = timely::execute(timely::Config::process(threads), move |worker| {
        let mut input = InputHandle::new();
        worker.dataflow(|scope| build(input.to_stream(scope), shared.clone()));
        for (index, record) in records.iter().enumerate() {
            if index % stride == 0 {
                input.advance_to(Pair(record.epoch, record.timestamp));
                worker.step();
            }
            if index % threads == worker.index() {
                input.send(record.clone());
            }
        }
        before_close(&shared.lock().unwrap())
    });
    let seen = run.unwrap().join().into_iter().map(Result::unwrap).next().unwrap();
    (seen, std::mem::take(&mut *gathered.lock().unwrap()))
}

/// The number of windows that came out before the input closed, and the answer.
fn stream(records: &[LogRecord], config: &Config, threads: usize) -> (usize, Answer) {
    let config = config.clone();
    let build = move |records: StreamVec<'_, Time, LogRecord>, answer: Arc<Mutex<Answer>>| {
        tautline_pag::analyze(records, &config).inspect(move |it| answer.lock().unwrap().add(it));
    };
    feed(records, (threads, 1), build, |answer| answer.windows.len())
}

#[test]
fn records_in_the_order_of_pair_get_the_answer_of_the_whole_file() {
    for seed in 0..60 {
        let (records, config) = random::trace(seed);
        let whole = analyse(&records, &config, 1, Batching::Whole);
        let (_, streamed) = stream(&records, &config, 1 + seed as usize % 2);
        assert_eq!(streamed.summary, whole.summary, "seed {seed}");
        assert_eq!(streamed.windows, whole.windows, "seed {seed}");
    }
}

#[test]
fn epochs_that_overlap_by_minutes_come_out_before_the_input_ends() {
    let work = |epoch: u64| {
        [(0, Start), (150, End)].map(|(after, event)| {
            let time = Duration::from_secs(epoch * 50 + after);
            LogRecord { epoch, ..LogRecord::new(time, epoch % 4, Processing, event) }
        })
    };
    let (records, mut config) = ((0..100).flat_map(work).collect::<Vec<_>>(), Config::new(0..4));
    let (early, streamed) = stream(&records, &config, 1);
    assert_eq!(streamed.summary, analyse(&records, &config, 1, Batching::Whole).summary);
    assert!(early >= 90, "only {early} windows came out before the end");

    config.epoch_overlap = Duration::ZERO;
    let problems = stream(&records, &config, 1).1.summary.problems;
    assert!(problems.iter().any(|problem| problem.kind == ProblemKind::LateRecord));
}

type Edges = Vec<(Charge, u64, u64)>;

/// Sorts `edges`, and joins the local ones that differ only in where they were split.
fn joined(mut edges: Edges) -> Edges {
    edges.sort_unstable();
    edges.dedup_by(|next, edge| {
        let continues = edge.0.worker().is_some() && (edge.0, edge.2) == (next.0, next.1);
        edge.2 = if continues { next.2 } else { edge.2 };
        continues
    });
    edges
}

#[test]
fn the_plain_operators_give_the_same_edges_as_the_graph() {
    let mut compared = 0;
    for seed in 0..80 {
        let (records, mut config) = random::trace(seed);
        config.keep_graph = true;
        let batched = analyse(&records, &config, 1, Batching::Random(seed));
        if !batched.summary.problems.is_empty() {
            continue;
        }
        type Counts = BTreeMap<plain::Edge, isize>;
        let build = move |records: StreamVec<'_, Time, LogRecord>, counts: Arc<Mutex<Counts>>| {
            plain::edges(records, &config).inspect(move |(edge, _, diff)| {
                *counts.lock().unwrap().entry(*edge).or_default() += diff;
            });
        };
        let ((), counts) = feed(&records, (1 + seed as usize % 2, 50), build, |_| ());
        let start = records.iter().map(|record| record.timestamp).min().unwrap().as_nanos() as u64;
        let mut actual = Edges::new();
        for (edge, count) in counts {
            // The graph starts after the run's first instant.
            if (edge.is_work() || edge.charge.link().is_some()) && edge.end_ns > start {
                let edge = (edge.charge, edge.start_ns - start, edge.end_ns - start);
                actual.extend(std::iter::repeat_n(edge, usize::try_from(count).unwrap()));
            }
        }

        let windows = batched.graphs.iter().flat_map(|graph| {
            (0..graph.windows().len()).flat_map(move |window| graph.edges(window))
        });
        let (wakers, others): (Vec<_>, Vec<_>) = windows.partition(|edge| edge.wakes);
        let others = others.iter().filter(|edge| edge.work || edge.charge.link().is_some());
        let mut actual = joined(actual);
        for edge in joined(others.map(|it| (it.charge, it.start_ns, it.end_ns)).collect()) {
            let position = actual.binary_search(&edge);
            actual.remove(position.unwrap_or_else(|_| panic!("seed {seed} lacks {edge:?}")));
            compared += 1;
        }
        // A waker arrives when the wait ends, which may be before its receipt is logged.
        let wakers = joined(wakers.iter().map(|it| (it.charge, it.start_ns, it.end_ns)).collect());
        assert_eq!(actual.len(), wakers.len(), "seed {seed}");
        for (plain, waker) in actual.iter().zip(&wakers) {
            assert!((plain.0, plain.1) == (waker.0, waker.1) && plain.2 >= waker.2, "seed {seed}");
        }
    }
    assert!(compared > 5_000, "only {compared} edges were compared");
}
