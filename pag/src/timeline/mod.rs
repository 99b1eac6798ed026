//! From matched records to each worker's edges, with its waits explained.

mod activity;
mod lane;
mod shard;

pub(crate) use shard::{Bundle, Close, PairedRun, Part, Shard, SplitRun};
