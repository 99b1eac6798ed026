//! Opens whatever holds a run: a recording's folder, or a file in any supported format.
//!
//! Every format becomes a [`Trace`]: each worker's records in order, in blocks on disk, beside the
//! facts about the run. A trace can be read any number of times, in constant memory.

#![deny(missing_docs, unsafe_code)]

mod builder;
mod chrome;
mod coverage;
mod cursor;
mod error;
mod facts;
mod format;
mod input;
mod json;
mod open;
mod otf2;
mod recording;
mod sketch;
mod snailtrail;
mod spark;
mod tally;
pub mod text;
mod trace;

pub use cursor::Cursor;
pub use error::Error;
pub use open::{Options, open};
pub use recording::why_different_runs;
pub use trace::{Stream, Trace};
