//! The graph's edges as a differential collection, for queries of your own.
//!
//! This is the definition of the edges, with a row for each record. `reduce` pairs each worker's
//! Starts with its Ends, and `join` pairs each send with its receipt. The result has the same work
//! and the same messages as a [`Graph`](crate::Graph), but no windows, and no wait is explained.
//!
//! The operators keep every record, and read a worker's records again whenever the input advances.
//! So advance it seldom, and use [`analyze`](crate::analyze) for a large or endless run.
//!
//! This query finds the slowest message on each link:
//!
//! ```
//! use std::sync::mpsc;
//! use std::time::Duration;
//!
//! use tautline_logformat::ActivityType::DataMessage;
//! use tautline_logformat::EventType::{Received, Sent};
//! use tautline_logformat::{LogRecord, Pair};
//! use tautline_pag::{Config, plain};
//! use timely::dataflow::InputHandle;
//!
//! let message = |ns, worker, event| LogRecord {
//!     remote_worker: Some(1 - worker),
//!     ..LogRecord::new(Duration::from_nanos(ns), worker, DataMessage, event)
//! };
//! let records =
//!     [message(0, 0, Sent), message(2, 1, Received), message(3, 0, Sent), message(8, 1, Received)];
//!
//! let (results, changes) = mpsc::channel();
//! timely::execute_directly(move |worker| {
//!     let mut input = InputHandle::new();
//!     worker.dataflow(|scope| {
//!         plain::edges(input.to_stream(scope), &Config::new([0, 1]))
//!             .flat_map(|edge| Some((edge.charge.link()?, edge.end_ns - edge.start_ns)))
//!             .reduce(|_link, flights, slowest| slowest.push((*flights[flights.len() - 1].0, 1)))
//!             .inspect(move |(row, _time, diff)| results.send((*row, *diff)).unwrap());
//!     });
//!     for record in records {
//!         input.advance_to(Pair(record.epoch, record.timestamp));
//!         input.send(record);
//!     }
//! });
//!
//! // The flight of 2 ns is the slowest until the one of 5 ns has ended.
//! let changes: Vec<_> = changes.iter().collect();
//! let expected = [(((0, 1), 2), 1), (((0, 1), 2), -1), (((0, 1), 5), 1)];
//! assert!(changes.len() == 3 && expected.iter().all(|change| changes.contains(change)));
//! ```

use differential_dataflow::{AsCollection, VecCollection};
use serde::{Deserialize, Serialize};
use tautline_logformat::ActivityType::{
    self, DataMessage, Processing, Scheduling, Spinning, Waiting,
};
use tautline_logformat::{EventType, LogRecord};
use timely::dataflow::StreamVec;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::Operator;

use crate::config::nanos;
use crate::{Charge, Config, Time};

type Collection<'scope, D> = VecCollection<'scope, Time, D, isize>;

/// A stretch of one activity on one worker, or a message's flight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Edge {
    /// Nanoseconds on the records' own clock.
    pub start_ns: u64,
    /// Nanoseconds on the records' own clock.
    pub end_ns: u64,
    /// Its worker, activity and operator, or its link.
    pub charge: Charge,
}

impl Edge {
    /// Whether it is a local edge that is not idle.
    pub fn is_work(&self) -> bool {
        self.charge.worker().is_some() && !matches!(self.charge.activity(), Spinning | Waiting)
    }
}

/// The edges of `records`. An edge is retracted if later records show it to be another.
///
/// Time in which a worker has no open activity has no edge. Nor has a send or a receipt that lacks
/// its other end, which [`analyze`](crate::analyze) reports as a problem.
// Differential's operators take minutes to compile. `#[inline]` on the functions that build them
// leaves that cost to the programs that call this one.
#[inline]
pub fn edges<'scope>(
    records: StreamVec<'scope, Time, LogRecord>,
    config: &Config,
) -> VecCollection<'scope, Time, Edge, isize> {
    let records = records.unary(Pipeline, "Insert", |_, _| {
        |input, output| {
            input.for_each(|capability, records: &mut Vec<LogRecord>| {
                let Some(&time) = capability.least() else { return };
                let updates = records.drain(..).map(|record| (record, time, 1));
                output.session(&capability).give_iterator(updates);
            });
        }
    });
    let records = StreamVec::as_collection(records);
    local_edges(records.clone(), config.horizon_ns()).concat(message_edges(records, config))
}

/// What a send and its receipt have in common: the link, the channel and the correlator.
type MessageKey = (Charge, Option<u64>, Option<u64>);

#[inline]
fn message_edges<'scope>(
    records: Collection<'scope, LogRecord>,
    config: &Config,
) -> Collection<'scope, Edge> {
    let (workers, horizon) = (config.workers().to_vec(), config.horizon_ns());
    let end = |record: &LogRecord, from, to| {
        let link = Charge::Message { activity: record.activity_type, from, to };
        let key = (link, record.channel_id, record.correlator_id);
        (from != to).then_some((key, nanos(record.timestamp)))
    };
    let sends = records.clone().filter(|it| it.event_type == EventType::Sent).flat_map(move |it| {
        // A send that names no receiver is a broadcast.
        let receivers = it.remote_worker.map_or_else(|| workers.clone(), |to| vec![to]);
        receivers.into_iter().filter_map(move |to| end(&it, it.local_worker, to))
    });
    let receipts = records
        .filter(|it| it.event_type == EventType::Received)
        .flat_map(move |it| end(&it, it.remote_worker?, it.local_worker));
    numbered(sends)
        .join_map(numbered(receipts), |&((charge, ..), _), &sent, &received| Edge {
            start_ns: sent.min(received),
            end_ns: received,
            charge,
        })
        .filter(move |edge| edge.end_ns - edge.start_ns <= horizon)
}

/// Numbers the repeats of each key by time, so that the nth send meets the nth receipt.
#[inline]
fn numbered(ends: Collection<'_, (MessageKey, u64)>) -> Collection<'_, ((MessageKey, u64), u64)> {
    ends.reduce(|_, times, output| output.extend((0..).zip(each(times).copied()).map(|it| (it, 1))))
        .map(|(key, (number, time))| ((key, number), time))
}

#[inline]
fn local_edges(records: Collection<'_, LogRecord>, horizon: u64) -> Collection<'_, Edge> {
    records
        .map(|record| (record.local_worker, record))
        .reduce(move |&worker, records, output| {
            output.extend(timeline(worker, each(records), horizon).map(|edge| (edge, 1)));
        })
        .map(|(_, edge)| edge)
}

/// A Start, and what is known of the activity that it began.
struct Activity<'a> {
    start: &'a LogRecord,
    /// The time of its End, or of the latest record while it is open.
    end_ns: u64,
    handled_data: bool,
}

/// One worker's edges. The time between two of its records belongs to the innermost open activity.
fn timeline<'a>(
    worker: u64,
    records: impl Iterator<Item = &'a LogRecord>,
    horizon: u64,
) -> impl Iterator<Item = Edge> {
    let (mut activities, mut open) = (Vec::<Activity<'_>>::new(), Vec::<usize>::new());
    let (mut stretches, mut previous) = (Vec::new(), 0);
    for record in records {
        let now = nanos(record.timestamp);
        stretches.extend(open.last().filter(|_| previous < now).map(|&it| (it, previous, now)));
        open.iter().for_each(|&it| activities[it].end_ns = now);
        previous = now;
        match record.event_type {
            EventType::Start => {
                open.push(activities.len());
                activities.push(Activity { start: record, end_ns: now, handled_data: false });
            }
            EventType::End => {
                let kind = |it: &LogRecord| (it.activity_type, it.operator_id);
                let ended = open.iter().rposition(|&it| kind(activities[it].start) == kind(record));
                if let Some(ended) = ended {
                    activities[open.remove(ended)].handled_data |= record.length > Some(0);
                }
            }
            EventType::Sent | EventType::Received => {
                if let Some(&innermost) = open.last() {
                    activities[innermost].handled_data |= record.activity_type == DataMessage;
                }
            }
        }
    }
    stretches.into_iter().map(move |(owner, start_ns, end_ns)| {
        let (activity, operator) =
            (activities[owner].kind(horizon), activities[owner].start.operator_id);
        Edge { start_ns, end_ns, charge: Charge::Local { worker, activity, operator } }
    })
}

impl Activity<'_> {
    /// `Scheduling` is work if it handled data or outlasted the horizon, and is idle otherwise.
    fn kind(&self, horizon: u64) -> ActivityType {
        let is_long = self.end_ns - nanos(self.start.timestamp) > horizon;
        match self.start.activity_type {
            Scheduling if self.handled_data || is_long => Processing,
            Scheduling | Spinning if self.start.operator_id.is_none() => Waiting,
            Scheduling => Spinning,
            logged => logged,
        }
    }
}

/// The values of a group in order, each as often as it occurs.
fn each<'a, T>(group: &[(&'a T, isize)]) -> impl Iterator<Item = &'a T> {
    group.iter().flat_map(|&(value, count)| std::iter::repeat_n(value, count.max(0) as usize))
}
