//! What every analysis does, whether its records come from files or from live streams.
//!
//! ```text
//! extents of the blocks ──► clocks ──► timebase ──► cuts ──► slices ──► driver ──► outputs
//! ```
//!
//! A source first says what its blocks of records cover, without decoding them. From that and from
//! a trial matching of the messages, [`clocks`] finds the [`Timebase`]: what each worker's clock
//! read when the run started. [`cuts`] then chooses the instants at which to cut all workers'
//! records into slices, and the [`Dataflow`] analyses the slices that the source feeds it.
//!
//! A file is a stream that has ended. So [`stored`](crate::stored) takes each step once for the
//! whole run, and [`live`](crate::live) takes it on the records that have come so far.

pub mod clocks;
pub mod cuts;
mod driver;
mod extent;
mod timebase;

pub use clocks::Shift;
pub use driver::{Dataflow, Feed, Network, local_network};
pub use extent::{Extent, WorkerIndex};
pub use timebase::{Origin, Timebase};
