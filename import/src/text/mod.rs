//! Records as text: JSON Lines, or the same maps as a MessagePack sequence.
//!
//! `docs/json-lines.md` in the repository specifies the lines. [`open`](crate::open) reads whole
//! files of them, [`Line::parse`] reads one from a stream, and [`write()`] writes any trace.
//!
//! ```
//! use tautline_import::text::Line;
//!
//! let line = Line::parse(br#"{"workers": 4}"#)?;
//! assert_eq!(line, Line::Workers(4));
//! # Ok::<(), tautline_import::text::LineError>(())
//! ```

mod fields;
mod file;
mod line;
mod next;
mod writer;

pub(crate) use file::import;
pub use line::{Line, LineError, MAX_LINE};
pub use writer::{Encoding, WriteError, write};
