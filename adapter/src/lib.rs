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
//! [`span`] names parts of the program's own code, and [`mark_epoch`] sets epochs by hand.
//!
//! Recording never panics in, waits for or stops the program. A second thread does the writing, and
//! records that it cannot write in time are dropped and counted.
//!
//! # Features
//!
//! - `differential`: also records the size of each arrangement.

#![deny(missing_docs)]

mod builder;
mod clock;
mod collect;
mod destination;
mod engine;
#[cfg(unix)]
pub mod listen;
mod marks;
mod output;
mod record;
mod system;

pub use builder::Builder;
pub use marks::{Span, mark_epoch, span};

/// Records `worker` if `TAUTLINE` asks for it. Call it before building any dataflow.
///
/// The recording ends when the worker does, which then waits at most two seconds for the writing.
pub fn attach(worker: &timely::worker::Worker) {
    Builder::new().attach(worker);
}

/// Tells the user, once for all the workers of a process.
fn warn(message: &str) {
    use std::io::Write;

    static SAID: std::sync::Mutex<Vec<String>> = std::sync::Mutex::new(Vec::new());
    let mut said = lock(&SAID);
    if said.len() < 64 && !said.iter().any(|earlier| earlier == message) {
        said.push(message.to_owned());
        drop(said);
        // `eprintln!` would panic if standard error were closed.
        let _ = std::io::stderr().write_all(format!("tautline: {message}\n").as_bytes());
    }
}

/// Locks without passing another thread's panic on to the program.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
