//! What the example programs share: their flags, planted costs, and a loop over epochs.
//!
//! Each program in `src/bin` has a known bottleneck. `--speedup` and `--even` really remove it, so
//! that a prediction can be checked against a rerun.

#![deny(missing_docs)]

mod cost;
mod example;
mod floor;
mod service;

pub use cost::{Cost, Plant};
pub use example::{Example, Run};
pub use service::{Mistake, Service};

use timely::dataflow::InputHandleVec;

/// The input of most examples: numbers, in numbered epochs.
pub type Input = InputHandleVec<u64, u64>;
