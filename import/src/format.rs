//! The formats that an input can have.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Recording,
    JsonLines,
    MessagePack,
    Spark,
    Chrome,
    Otf2,
    SnailTrail,
    /// An archive of files in the other formats.
    Zip,
}

impl Format {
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
            Self::Otf2 => "an OTF2 archive",
            Self::Spark => "a Spark event log",
            Self::Chrome => "a Chrome trace",
            Self::SnailTrail => "a SnailTrail 1 trace",
            Self::Zip => "a zip archive",
        })
    }
}
