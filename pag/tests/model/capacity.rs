//! Worked examples of bounded buffers. Times are in milliseconds.

use std::collections::BTreeMap;
use std::time::Duration;

use tautline_logformat::ActivityType::{self, Capacity, DataMessage, Processing, Waiting};
use tautline_logformat::EventType::{self, End, Received, Sent, Start};
use tautline_logformat::{LogRecord, ProblemKind};
use tautline_pag::{Change, Charge, Config, Scenario, Summary, Target, Wait};

use crate::drive::{Batching, analyse};
use crate::path;
use crate::reference::Reference;

const MS: u64 = 1_000_000;

#[derive(Default)]
struct Trace(Vec<LogRecord>);

impl Trace {
    fn log(
        &mut self,
        ms: u64,
        worker: u64,
        kind: ActivityType,
        event: EventType,
    ) -> &mut LogRecord {
        let record = LogRecord::new(Duration::from_millis(ms), worker, kind, event);
        self.0.push(LogRecord { seq_no: self.0.len() as u64, ..record });
        self.0.last_mut().unwrap()
    }

    /// Each worker runs the operator that has its own number.
    fn span(&mut self, worker: u64, kind: ActivityType, from: u64, to: u64) {
        let operator = (kind == Processing).then_some(worker);
        if from < to {
            self.log(from, worker, kind, Start).operator_id = operator;
            self.log(to, worker, kind, End).operator_id = operator;
        }
    }

    fn end(&mut self, ms: u64, worker: u64, kind: ActivityType, event: EventType, remote: u64) {
        self.log(ms, worker, kind, event).remote_worker = Some(remote);
    }

    /// Simulates a chain of workers with room for two buffers between neighbours. Worker `w` takes
    /// `costs[w](k)` for buffer `k`. It needs the room before it starts, and frees its input after.
    fn pipeline(buffers: usize, costs: &[&dyn Fn(usize) -> u64]) -> Self {
        let (mut trace, mut done) = (Self::default(), vec![Vec::<u64>::new(); costs.len()]);
        for k in 0..buffers {
            for (w, cost) in costs.iter().enumerate() {
                let (worker, mut now) = (w as u64, done[w].last().copied().unwrap_or(0));
                let room = done.get(w + 1).filter(|_| k >= 2).map(|next| next[k - 2]);
                let needs = [
                    room.map(|freed| (freed, Capacity, worker + 1)),
                    (w > 0).then(|| (done[w - 1][k], DataMessage, worker - 1)),
                ];
                for (ready, kind, remote) in needs.into_iter().flatten() {
                    trace.span(worker, Waiting, now, ready);
                    now = now.max(ready);
                    trace.end(now, worker, kind, Received, remote);
                }
                trace.span(worker, Processing, now, now + cost(k));
                done[w].push(now + cost(k));
                if w + 1 < costs.len() {
                    trace.end(done[w][k], worker, DataMessage, Sent, worker + 1);
                }
                if w > 0 {
                    trace.end(done[w][k], worker, Capacity, Sent, worker - 1);
                }
            }
        }
        trace
    }

    /// The summary, whose path the reference must agree with.
    fn summary(&self, changes: Vec<Change>) -> Summary {
        let mut config = Config::new(self.0.iter().map(|record| record.local_worker));
        config.scenarios = vec![Scenario::new(changes)];
        let summary = analyse(&self.0, &config, 1, Batching::Whole).summary;
        assert_eq!(summary, analyse(&self.0, &config, 2, Batching::Finest).summary);
        assert_eq!(summary.problems, []);
        assert_eq!(path(&summary.usage), Reference::new(&self.0, &config).run_path(0));
        summary
    }
}

fn work(worker: u64) -> Charge {
    Charge::Local { worker, activity: Processing, operator: Some(worker) }
}

fn waiting(worker: u64) -> Charge {
    Charge::Local { worker, activity: Waiting, operator: None }
}

fn in_ms(waits: &[Wait]) -> Vec<(u64, Option<u64>, u64)> {
    waits.iter().map(|wait| (wait.waiter, wait.cause, wait.ns / MS)).collect()
}

#[test]
fn backpressure_is_blamed_on_the_end_of_the_chain() {
    let summary = Trace::pipeline(20, &[&|_| 1, &|_| 2, &|_| 10]).summary(Vec::new());
    assert_eq!(
        path(&summary.usage),
        [(work(0), MS), (work(1), 2 * MS), (work(2), 200 * MS)].into()
    );
    let backpressure = summary.backpressure;
    assert_eq!(in_ms(&backpressure.blocked), [(0, Some(1), 146), (1, Some(2), 144)]);
    let caused: BTreeMap<_, _> = backpressure.caused_waiting.into_iter().collect();
    assert_eq!(caused.values().sum::<u64>(), (146 + 144) * MS);
    assert!(caused[&work(2)] > 240 * MS, "{caused:?}");
}

#[test]
fn a_buffer_in_a_queue_is_not_in_flight() {
    let summary = Trace::pipeline(20, &[&|_| 3, &|_| 10]).summary(Vec::new());
    let links: Vec<_> =
        summary.usage.iter().filter(|usage| usage.charge.link().is_some()).collect();
    assert_eq!(links.iter().map(|usage| usage.count).collect::<Vec<_>>(), [20, 18]);
    for usage in links {
        assert_eq!((usage.total_ns, usage.path_ns, usage.participation), (0, 0, 0.0));
    }
}

#[test]
fn backpressure_that_appears_only_after_a_fix_is_predicted() {
    // Each half of the buffers is costly for another worker, behind a source that hides this.
    let (early, late) = (|k| if k < 10 { 23 } else { 5 }, |k| if k < 10 { 3 } else { 29 });
    let recorded = Trace::pipeline(20, &[&|_| 64, &late, &early]);
    let faster = || vec![Change::Speedup(Target::Operators([0].into()), 32.0)];
    let summary = recorded.summary(faster());
    assert_eq!(summary.backpressure.blocked, []);
    let rerun = Trace::pipeline(20, &[&|_| 2, &late, &early]).summary(Vec::new());
    assert_eq!(summary.predictions[0].duration_ns, rerun.duration_ns());

    let mut unbounded = recorded;
    unbounded.0.retain(|record| record.activity_type != Capacity);
    let optimistic = unbounded.summary(faster()).predictions[0].duration_ns;
    assert_eq!((optimistic / MS, rerun.duration_ns() / MS), (327, 507));
}

#[test]
fn room_that_lay_free_wakes_nobody() {
    // The source sleeps from 5 to 20 because of a rate limit, and then takes room freed at 3.
    let mut trace = Trace::default();
    trace.span(0, Processing, 0, 5);
    trace.span(1, Processing, 0, 3);
    trace.end(3, 1, Capacity, Sent, 0);
    trace.span(0, Waiting, 5, 20);
    trace.end(20, 0, Capacity, Received, 1);
    trace.span(0, Processing, 20, 22);
    let summary = trace.summary(Vec::new());
    assert_eq!(path(&summary.usage), [(work(0), 7 * MS), (waiting(0), 15 * MS)].into());
    assert_eq!(summary.backpressure.blocked, []);
}

#[test]
fn a_brief_wait_is_not_blamed_on_a_buffer_that_was_long_queued() {
    let mut trace = Trace::default();
    trace.span(0, Processing, 0, 2);
    trace.end(2, 0, DataMessage, Sent, 1);
    trace.span(1, Processing, 0, 50);
    trace.span(1, Waiting, 50, 51);
    trace.end(51, 1, DataMessage, Received, 0);
    trace.span(1, Processing, 51, 60);
    let flight = Charge::Message { activity: DataMessage, from: 0, to: 1 };
    assert_eq!(path(&trace.summary(Vec::new()).usage)[&flight], 49 * MS);

    trace.end(50, 1, Capacity, Sent, 0);
    let expected = [(work(1), 59 * MS), (waiting(1), MS)];
    assert_eq!(path(&trace.summary(Vec::new()).usage), expected.into());
}

#[test]
fn room_may_be_taken_after_the_horizon_but_must_have_been_freed() {
    let mut trace = Trace::default();
    trace.end(0, 1, Capacity, Sent, 0);
    trace.end(100_000, 0, Capacity, Received, 1);
    let problems = |trace: &Trace, batching| {
        let summary = analyse(&trace.0, &Config::new([0, 1]), 1, batching).summary;
        summary.problems.iter().map(|problem| (problem.kind, problem.count)).collect::<Vec<_>>()
    };
    assert_eq!([Batching::Whole, Batching::Finest].map(|cuts| problems(&trace, cuts)), [[], []]);
    trace.end(100_001, 0, Capacity, Received, 1);
    assert_eq!(problems(&trace, Batching::Whole), [(ProblemKind::UnmatchedReceive, 1)]);
}
