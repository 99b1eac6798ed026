//! Turns rounds of timely's events into records, facts and samples.

mod arrangements;
mod counts;
mod dataflow;
mod dataflows;
mod interval;
mod meter;
mod plan;
mod queue;
mod recorder;
mod spans;
mod timeline;

pub use queue::{Entry, Loss};
pub use recorder::{Batch, Recorder, WorkerExit};
