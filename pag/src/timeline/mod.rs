//! From matched records to each worker's edges, with its waits explained.
//!
//! ```text
//! records:  Start Map   End Map   Start Waiting   Received   End Waiting
//! edges:        └── Map ───┴── gap ─────┴────── idle ──┴── idle ──┘
//! ```
//!
//! Consecutive idle edges form an *idle run*. If a message ended it, as here, it becomes one
//! blocked edge, and that message is its *waker*. [`worker`] does this for one worker, and
//! [`shard`] for all the workers of one analysis thread.

mod activity;
mod shard;
mod worker;

pub(crate) use shard::{Bundle, Close, PairedBatch, Part, Shard, SplitBatch};
