//! Records a timely or differential dataflow program for Tautline.
//!
//! Add one line, before the first dataflow is built:
//!
//! ```
//! use timely::dataflow::operators::{Inspect, ToStream};
//!
//! timely::execute(timely::Config::process(2), |worker| {
//!     tautline_timely::attach(worker);
//!
//!     worker.dataflow::<u64, _, _>(|scope| {
//!         (0..3).to_stream(scope).container::<Vec<_>>().inspect(|x| println!("{x}"));
//!     });
//! })
//! .unwrap();
//! ```
//!
//! It does nothing unless `tautline` started the program, or `TAUTLINE` is set to `record:DIR`,
//! `connect:HOST:PORT` or `listen`. [`Builder`] offers the same in code, and other timestamp types.
//! [`span`] names parts of the program's own code, [`mark_epoch`] sets epochs by hand, and
//! [`input_arrived`] makes latency include the input's queue.
//!
//! This crate is for timely 0.32. For other releases, use `tautline-recorder`, which does the work.
//!
//! Recording never panics in, waits for or stops the program. A second thread does the writing, and
//! records that it cannot write in time are dropped and counted.
//!
//! # Features
//!
//! - `differential`: also records the size of each arrangement.

#![deny(missing_docs)]

mod builder;
mod marks;

pub use builder::Builder;
pub use marks::{input_arrived, mark_epoch, span};
#[cfg(unix)]
pub use tautline_recorder::listen;
pub use tautline_recorder::{Span, first_number};

/// Records `worker` if `TAUTLINE` asks for it. Call it before building any dataflow.
///
/// The recording ends when the worker does, which then waits at most two seconds for the writing.
pub fn attach(worker: &timely::worker::Worker) {
    Builder::new().attach(worker);
}

/// Registers a logger of the program's own, in place of `worker.log_register().insert(name, action)`.
///
/// A worker has only one logger of each name. With this call, before or after [`attach`], both the
/// program and the recorder get every event with its true time.
///
/// ```
/// use timely::logging::TimelyEventBuilder;
///
/// timely::execute_directly(|worker| {
///     tautline_timely::attach(worker);
///     tautline_timely::insert_logger::<TimelyEventBuilder, _>(worker, "timely", |_, events| {
///         println!("{} events", events.as_ref().map_or(0, Vec::len));
///     });
/// });
/// ```
pub fn insert_logger<CB, F>(worker: &timely::worker::Worker, name: &str, action: F)
where
    CB: timely::ContainerBuilder,
    F: FnMut(&std::time::Duration, &mut Option<CB::Container>) + 'static,
{
    tautline_recorder::insert_logger!(worker, "0.32", CB, name, action);
}
