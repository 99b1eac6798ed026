//! The records that describe a run, and the format in which they are stored.
//!
//! A [`LogRecord`] says that an activity started or ended, or that a message was sent or received.
//! Beside the records travel [`Fact`]s, such as an operator's name, and [`Sample`]s, which are
//! facts about one worker at one time. The [`recording`] module stores all three.
//!
//! ```
//! use std::time::Duration;
//! use tautline_logformat::{ActivityType, EventType, LogRecord};
//!
//! let at = Duration::from_millis(3);
//! let start = LogRecord {
//!     operator_id: Some(1),
//!     ..LogRecord::new(at, 0, ActivityType::Processing, EventType::Start)
//! };
//! let bytes = rmp_serde::to_vec_named(&start).unwrap();
//! assert_eq!(rmp_serde::from_slice::<LogRecord>(&bytes).unwrap(), start);
//! ```
//!
//! # Features
//!
//! - `dataflow`: [`Pair`] is a timely timestamp and a differential lattice.
//! - `abomonation`: the core types derive `Abomonation`. Never decode bytes from outside your
//!   program with it, since it trusts them (RUSTSEC-2021-0120).

#![deny(missing_docs)]
// `abomonation_derive` puts its impls inside a constant.
#![cfg_attr(feature = "abomonation", allow(non_local_definitions))]

mod category;
pub mod code;
mod event;
pub mod fact;
mod pair;
pub mod plan;
mod problem;
mod record;
pub mod recording;
pub mod sample;
pub mod task;

pub use event::Event;
pub use fact::Fact;
pub use pair::Pair;
pub use problem::{Problem, ProblemKind};
pub use record::{ActivityType, EventType, LogRecord};
pub use sample::Sample;

/// The most workers that one run may have.
pub const MAX_WORKERS: usize = 65_536;
