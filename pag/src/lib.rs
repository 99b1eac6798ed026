//! A timely dataflow that builds a run's program activity graph and finds its critical path.
//!
//! Records go in under the timestamp `Pair(epoch, time)`. Out come a [`Window`] for each epoch and
//! a [`Summary`] of the run. The answers do not depend on the number of threads or on how the input
//! is batched. `docs/model.md` in the repository defines them. For queries of your own, [`plain`]
//! gives the edges as a differential collection.
//!
//! Here worker 1 waits for a message from worker 0, so the path crosses it:
//!
//! ```
//! use std::sync::mpsc;
//! use std::time::Duration;
//!
//! use tautline_logformat::ActivityType::{DataMessage, Processing};
//! use tautline_logformat::EventType::{End, Received, Sent, Start};
//! use tautline_logformat::{LogRecord, Pair};
//! use tautline_pag::{Config, Output};
//! use timely::dataflow::InputHandle;
//! use timely::dataflow::operators::Inspect;
//!
//! let at = |ms, worker, activity, event| {
//!     LogRecord::new(Duration::from_millis(ms), worker, activity, event)
//! };
//! let records = [
//!     LogRecord { operator_id: Some(1), ..at(0, 0, Processing, Start) },
//!     LogRecord { operator_id: Some(1), ..at(10, 0, Processing, End) },
//!     LogRecord { remote_worker: Some(1), ..at(10, 0, DataMessage, Sent) },
//!     LogRecord { remote_worker: Some(0), ..at(12, 1, DataMessage, Received) },
//!     LogRecord { operator_id: Some(2), ..at(12, 1, Processing, Start) },
//!     LogRecord { operator_id: Some(2), ..at(20, 1, Processing, End) },
//! ];
//!
//! let (results, summaries) = mpsc::channel();
//! timely::execute_directly(move |worker| {
//!     let mut input = InputHandle::new();
//!     worker.dataflow(|scope| {
//!         tautline_pag::analyze(input.to_stream(scope), &Config::new([0, 1])).inspect(move |out| {
//!             if let Output::Summary(summary) = out {
//!                 results.send(summary.clone()).unwrap();
//!             }
//!         });
//!     });
//!     for record in records {
//!         input.advance_to(Pair(record.epoch, record.timestamp));
//!         input.send(record);
//!         worker.step();
//!     }
//! });
//!
//! let path: Vec<_> = (summaries.recv().unwrap().usage.iter())
//!     .filter(|usage| usage.path_ns > 0)
//!     .map(|usage| (usage.charge.operator(), usage.path_ns / 1_000_000))
//!     .collect();
//! assert_eq!(path, [(Some(1), 10), (Some(2), 8), (None, 2)]);
//! ```

#![deny(missing_docs)]
#![forbid(unsafe_code)]

mod answers;
mod charge;
mod config;
mod dataflow;
mod graph;
mod matching;
pub mod plain;
mod problems;
mod results;
mod sections;
mod slice;
mod slicer;
mod timeline;

pub use answers::replay::Replay;
pub use answers::scenario::{Change, Scenario, Target};
pub use answers::slack::{BackwardPass, Slack};
pub use charge::Charge;
pub use config::{Config, Windows};
pub use dataflow::{analyze, analyze_slices};
pub use graph::{Edge, Graph, Place};
pub use results::{Backpressure, CodeUsage, Output, Prediction, Summary, Usage, Wait, Window};
pub use slice::{Batch, Cut, Placement, Slice, Time};
pub use slicer::Slicer;

/// The earlier name of [`Batch`].
pub type Run = Batch;
/// The earlier name of [`BackwardPass`].
pub type Hindsight = BackwardPass;
/// The earlier name of [`Slack`].
pub type Verdicts = Slack;
