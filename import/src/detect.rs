//! Telling what an input is by its first bytes.

use std::path::Path;

use tautline_logformat::recording::{EXTENSION, MAGIC};

use crate::format::Format;
use crate::text::Line;
use crate::{otf2, snailtrail};

const UNKNOWN: &str = "it is in no format that Tautline reads (a recording, JSON Lines, \
    MessagePack, a Spark event log, Chrome trace JSON, OTF2 or SnailTrail 1)";

/// The format of the file that begins with `head`, or why it has none.
pub fn format_of(path: &Path, head: &[u8]) -> Result<Format, &'static str> {
    // A stream whose first bytes are damaged must still count as its run's.
    let named_as_stream = path.extension().is_some_and(|extension| extension == EXTENSION);
    match (head, head.trim_ascii_start()) {
        _ if head.starts_with(MAGIC) => Ok(Format::Recording),
        (_, text @ [b'{', ..]) if !named_as_stream || text.starts_with(b"{\"") => {
            Ok(of_object(text))
        }
        _ if named_as_stream => Ok(Format::Recording),
        (_, []) => Err("it is empty"),
        ([0xff, 0xfe, ..] | [0xfe, 0xff, ..], _) => Err("it is UTF-16 text: save it as UTF-8"),
        ([0x81..=0x8f, key, ..] | [0xde, _, _, key, ..] | [0xdf, _, _, _, _, key, ..], _) if matches!(key, 0xa0..=0xbf | 0xd9..=0xdb) => {
            Ok(Format::MessagePack)
        }
        _ if otf2::recognises(head) => Ok(Format::Otf2),
        _ if snailtrail::recognises(head) => Ok(Format::SnailTrail),
        (_, text @ [b'[', ..]) if has_key(text, "ph") => Ok(Format::Chrome),
        (_, text @ [b'[', ..]) if has_key(text, "event_type") => {
            Err("it is a JSON array: write one record a line instead (jq -c '.[]')")
        }
        ([0x82, b'S', b'N', b'A', b'P', ..] | [b'Z', b'V', 0 | 1, ..], _) => {
            Err("it is compressed with snappy or lzf: set spark.eventLog.compression.codec to zstd")
        }
        _ => Err(UNKNOWN),
    }
}

/// The format of `text`, which begins with a JSON object.
fn of_object(text: &[u8]) -> Format {
    let line = text.split(|&byte| byte == b'\n').next().unwrap_or_default();
    // What precedes a Chrome trace's events can be longer than the head.
    let chrome_keys = ["traceEvents", "schemaVersion", "displayTimeUnit", "stackFrames"];
    match Line::parse(line) {
        Ok(Line::Unknown) | Err(_) if has_key(line, "Event") => Format::Spark,
        Ok(Line::Unknown) if has_key(line, "traceEvents") => Format::Chrome,
        Err(_) if chrome_keys.iter().any(|key| has_key(text, key)) => Format::Chrome,
        _ => Format::JsonLines,
    }
}

fn has_key(text: &[u8], key: &str) -> bool {
    let quoted = format!("\"{key}\"");
    text.windows(quoted.len()).any(|window| window == quoted.as_bytes())
}
