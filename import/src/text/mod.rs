//! Records as text: JSON Lines, or the same maps as a MessagePack sequence.
//!
//! `docs/json-lines.md` in the repository specifies the lines.
//!
//! ```
//! use tautline_import::text::{Encoding, Line, Writer};
//!
//! let text = br#"{"operator_id":1,"name":"Parse"}"#;
//! let line = Line::parse(text)?;
//! assert!(matches!(line, Line::Fact(_)));
//!
//! let mut writer = Writer::new(Vec::new(), Encoding::JsonLines);
//! writer.line(&line)?;
//! assert_eq!(writer.into_inner().trim_ascii_end(), text);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod fields;
mod file;
mod line;
mod writer;

pub(crate) use file::import;
pub use line::{Line, LineError};
pub use writer::{Encoding, WriteError, Writer};

/// The most bytes in one line, or in one MessagePack map.
pub const MAX_LINE: usize = 16 << 20;
