//! Opens whatever holds a run: a recording's folder, or a file in any supported format.
//!
//! Every format becomes a [`Trace`]: each worker's records in order, in blocks on disk, beside the
//! facts about the run. A trace can be read any number of times, in constant memory.

#![deny(missing_docs, unsafe_code)]

mod archive;
mod block_codecs;
mod builder;
mod chrome;
mod coverage;
mod cursor;
mod detect;
mod error;
mod facts;
mod format;
mod implied;
mod input;
mod json;
mod open;
mod options;
mod otf2;
mod recording;
mod repeats;
mod snailtrail;
mod spans;
mod spark;
mod stack_cursor;
#[doc(hidden)]
pub mod stream;
mod tally;
pub mod text;
mod trace;
mod words;

pub use cursor::Cursor;
pub use error::Error;
pub use implied::with_implied;
pub use open::open;
pub use options::Options;
pub use recording::why_different_runs;
pub use trace::{Stream, Trace};
