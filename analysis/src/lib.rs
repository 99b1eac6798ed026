//! Finds what held a parallel dataflow up, and what a fix would gain.

#![forbid(unsafe_code)]

mod options;
mod scaling;

// These modules serve `tautline-render` and the command. They are not part of the interface, and
// may change in any release.
#[doc(hidden)]
pub mod alerts;
#[doc(hidden)]
pub mod catalog;
#[doc(hidden)]
pub mod code;
#[doc(hidden)]
pub mod diff;
#[doc(hidden)]
pub mod findings;
#[doc(hidden)]
pub mod folder;
#[doc(hidden)]
pub mod headline;
#[doc(hidden)]
pub mod live;
#[doc(hidden)]
pub mod pipeline;
#[doc(hidden)]
pub mod profile;
#[doc(hidden)]
pub mod replay;
#[doc(hidden)]
pub mod schedule;
#[doc(hidden)]
pub mod select;
#[doc(hidden)]
pub mod spool;
#[doc(hidden)]
pub mod stored;
#[doc(hidden)]
pub mod sync;
#[doc(hidden)]
pub mod units;
#[doc(hidden)]
pub mod whereabouts;

pub use options::Options;
