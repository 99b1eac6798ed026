//! Telling what an input is by its first bytes.

use std::path::Path;

use tautline_logformat::recording::{EXTENSION, MAGIC};

use crate::format::Format;
use crate::text::Line;
use crate::{archive, otf2, snailtrail, spark};

const UNKNOWN: &str = "it is in no format that Tautline reads (a recording, JSON Lines, \
    MessagePack, a Spark event log, Chrome trace JSON, OTF2 or SnailTrail 1)";

/// The keys of a Chrome trace's outer object. What precedes its events can be longer than the head.
const CHROME_KEYS: &[&str] = &[
    "traceEvents",
    "schemaVersion",
    "displayTimeUnit",
    "stackFrames",
    "otherData",
    "systemTraceEvents",
    "deviceProperties",
];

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
        // Spark creates a rolling log's next part before it has anything to write there.
        (_, []) if spark::rolling_index(path).is_some() => Ok(Format::Spark),
        (_, []) => Err("it is empty"),
        ([0xff, 0xfe, ..] | [0xfe, 0xff, ..], _) => Err("it is UTF-16 text: save it as UTF-8"),
        _ if begins_a_map(head) => Ok(Format::MessagePack),
        _ if archive::recognises(head) => Ok(Format::Zip),
        _ if otf2::recognises(head) => Ok(Format::Otf2),
        _ if snailtrail::recognises(head) => Ok(Format::SnailTrail),
        (_, text @ [b'[', ..]) if has_key(text, 2, &["ph"]) => Ok(Format::Chrome),
        (_, text @ [b'[', ..]) if has_key(text, 2, &["event_type"]) => {
            Err("it is a JSON array: write one record a line instead (jq -c '.[]')")
        }
        _ => Err(UNKNOWN),
    }
}

/// Whether `head` begins a MessagePack map whose first key is a string.
fn begins_a_map(head: &[u8]) -> bool {
    let ([0x81..=0x8f, key, ..] | [0xde, _, _, key, ..] | [0xdf, _, _, _, _, key, ..]) = head
    else {
        return false;
    };
    matches!(key, 0xa0..=0xbf | 0xd9..=0xdb)
}

/// The format of `text`, which begins with a JSON object.
fn of_object(text: &[u8]) -> Format {
    let mut lines = text.split(|&byte| byte == b'\n');
    let is_event = |line: &[u8]| has_key(line, 1, &["Event"]);
    let first = lines.next().unwrap_or_default();
    match Line::parse(first) {
        Ok(line) if line != Line::Unknown => Format::JsonLines,
        _ if has_key(text, 1, CHROME_KEYS) => Format::Chrome,
        _ if is_event(first) => Format::Spark,
        // A log whose first line is damaged is known by its second.
        Err(_) if lines.next().is_some_and(is_event) => Format::Spark,
        _ => Format::JsonLines,
    }
}

/// Whether the JSON value that begins `text` has one of `keys`, inside exactly `depth` brackets.
/// The value may be cut short, or hold what JSON forbids, such as `NaN`.
fn has_key(text: &[u8], depth: usize, keys: &[&str]) -> bool {
    let (mut rest, mut open) = (text, 0usize);
    while let Some(&byte) = rest.split_off_first() {
        match byte {
            b'{' | b'[' => open += 1,
            b'}' | b']' if open <= 1 => return false,
            b'}' | b']' => open -= 1,
            b'"' => {
                let mut escaped = false;
                let is_end = |&byte: &u8| {
                    let ends = byte == b'"' && !escaped;
                    escaped = byte == b'\\' && !escaped;
                    ends
                };
                let Some(length) = rest.iter().position(is_end) else { return false };
                let string = &rest[..length];
                rest = &rest[length + 1..];
                let is_key = open == depth && rest.trim_ascii_start().starts_with(b":");
                if is_key && keys.iter().any(|key| key.as_bytes() == string) {
                    return true;
                }
            }
            _ => {}
        }
    }
    false
}
