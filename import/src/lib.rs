//! Opens whatever holds a run: a recording's folder, or a file in any supported format.
//!
//! Every format becomes a [`Trace`]: each worker's records in order, in blocks on disk, beside the
//! facts about the run. A trace can be read any number of times, in constant memory.

#![deny(missing_docs)]

mod builder;
mod cursor;
mod error;
mod facts;
mod format;
mod input;
mod open;
mod recording;
pub mod text;
mod trace;

pub use cursor::Cursor;
pub use error::Error;
pub use open::{Options, open};
pub use trace::{Stream, Trace};
