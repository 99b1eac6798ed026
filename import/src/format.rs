//! Telling what an input is by its first bytes.

use std::fmt;
use std::path::Path;

use tautline_logformat::recording::{EXTENSION, MAGIC};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Recording,
    JsonLines,
    MessagePack,
}

const UNKNOWN: &str = "it is in no format that Tautline reads (a recording, JSON Lines, \
    MessagePack, a Spark event log, Chrome trace JSON, OTF2 or SnailTrail 1)";

impl Format {
    /// The format of the file that begins with `head`, or why it has none.
    pub fn of(path: &Path, head: &[u8]) -> Result<Self, &'static str> {
        // A stream whose first bytes are damaged must still count as its run's.
        let named_as_stream = path.extension().is_some_and(|extension| extension == EXTENSION);
        match (head, head.trim_ascii_start()) {
            _ if head.starts_with(MAGIC) => Ok(Self::Recording),
            (_, text @ [b'{', ..]) if !named_as_stream || text.starts_with(b"{\"") => {
                Ok(Self::JsonLines)
            }
            _ if named_as_stream => Ok(Self::Recording),
            (_, []) => Err("it is empty"),
            ([0xff, 0xfe, ..] | [0xfe, 0xff, ..], _) => Err("it is UTF-16 text: save it as UTF-8"),
            ([0x81..=0x8f, key, ..] | [0xde, _, _, key, ..] | [0xdf, _, _, _, _, key, ..], _)
                if matches!(key, 0xa0..=0xbf | 0xd9..=0xdb) =>
            {
                Ok(Self::MessagePack)
            }
            _ => Err(UNKNOWN),
        }
    }

    /// Whether files of the two formats can hold one run between them.
    pub fn mixes_with(self, other: Self) -> bool {
        let text = |format| matches!(format, Self::JsonLines | Self::MessagePack);
        self == other || text(self) && text(other)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Recording => "a recording",
            Self::JsonLines => "JSON Lines",
            Self::MessagePack => "MessagePack",
        })
    }
}
