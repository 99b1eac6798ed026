//! Records a timely or differential dataflow program for Tautline, on timely 0.12 or 0.25 to 0.32.
//!
//! This crate does not depend on timely. [`attach!`] connects it to the program's own:
//!
//! ```
//! timely::execute_directly(|worker| {
//!     tautline_recorder::attach!(worker, "0.32");
//!     // Build the dataflows here.
//! });
//! ```
//!
//! It does nothing unless `tautline` started the program, or `TAUTLINE` is set to `record:DIR`,
//! `connect:HOST:PORT` or `listen`. [`Builder`] offers the same in code. [`span`] names parts of the
//! program's own code, [`mark_epoch`] sets epochs by hand, and [`input_arrived`] makes latency include
//! the input's queue. A program with loggers of its own registers them with [`insert_logger!`].
//!
//! Recording never panics in, waits for or stops the program. A second thread does the writing, and
//! records that it cannot write in time are dropped and counted.

#![deny(missing_docs)]

mod builder;
mod clock;
#[allow(missing_docs, reason = "only the macros use its public items")]
mod collect;
#[doc(hidden)]
pub mod connect;
mod engine;
#[allow(missing_docs, reason = "only the macros use its public items")]
mod event;
mod lines;
#[cfg(unix)]
pub mod listen;
mod macros;
mod marks;
mod notice;
mod output;
mod record;
mod settings;
mod shape;
mod system;

pub use builder::Builder;
pub use collect::first_number;
pub use marks::{Span, input_arrived, mark_epoch, span};
