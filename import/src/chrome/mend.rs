//! Rewriting what real writers take for JSON as JSON.
//!
//! PyTorch does not escape names, so a Windows path, a quote or a byte of another encoding goes
//! into the file as it is. Python writes `NaN`. Others leave out a value or a comma.

use memchr::memmem;
use serde_json::Value;

/// The key that every event has. It marks where events lie when their brackets cannot be trusted.
pub const PHASE_KEY: &[u8] = b"\"ph\"";
const MAX_DEPTH: usize = 64;

/// The value that begins `bytes` as valid JSON, and how many bytes it took.
pub fn value(bytes: &[u8]) -> Option<(String, usize)> {
    let mut mender = Mender { rest: bytes, json: String::new() };
    mender.value(b'}', 0)?;
    Some((mender.json, bytes.len() - mender.rest.len()))
}

/// Where the first event begins that does not begin at the first byte.
pub fn next_event(bytes: &[u8]) -> Option<usize> {
    let mut from = 1;
    memmem::find_iter(bytes, PHASE_KEY).find_map(|key| {
        let mut closed = 0usize;
        (std::mem::replace(&mut from, key)..key).rev().find(|&at| match bytes[at] {
            b'{' if closed == 0 => true,
            byte => {
                closed = closed + usize::from(byte == b'}') - usize::from(byte == b'{');
                false
            }
        })
    })
}

struct Mender<'a> {
    rest: &'a [u8],
    json: String,
}

impl Mender<'_> {
    fn peek(&mut self) -> Option<u8> {
        self.rest = self.rest.trim_ascii_start();
        self.rest.first().copied()
    }

    /// `closer` ends the object or array that holds the value.
    fn value(&mut self, closer: u8, depth: usize) -> Option<()> {
        match self.peek()? {
            b'{' => self.members(*b"{}", depth),
            b'[' => self.members(*b"[]", depth),
            b'"' => self.string(|after| ends_a_value(after, closer)),
            _ => self.word(),
        }
    }

    fn members(&mut self, [opener, closer]: [u8; 2], depth: usize) -> Option<()> {
        self.rest = &self.rest[1..];
        self.json.push(opener.into());
        let mut separator = "";
        loop {
            match self.peek().filter(|_| depth < MAX_DEPTH)? {
                b',' => self.rest = &self.rest[1..],
                byte if byte == closer => break,
                b'}' | b']' => return None,
                _ => {
                    self.json.push_str(std::mem::replace(&mut separator, ","));
                    if opener == b'{' {
                        self.key()?;
                    }
                    self.value(closer, depth + 1)?;
                }
            }
        }
        self.rest = &self.rest[1..];
        self.json.push(closer.into());
        Some(())
    }

    fn key(&mut self) -> Option<()> {
        self.string(|after| after.trim_ascii_start().starts_with(b":"))?;
        self.rest = self.rest.trim_ascii_start().strip_prefix(b":")?;
        self.json.push(':');
        Some(())
    }

    /// A string ends at a quote after which comes what `may_follow` accepts. Unless it is a proper
    /// JSON string, its backslashes stand for themselves.
    fn string(&mut self, may_follow: impl Fn(&[u8]) -> bool) -> Option<()> {
        let (quoted, text) = (self.rest, self.rest.strip_prefix(b"\"")?);
        let mut escaped = false;
        let unescaped_quote = text.iter().position(|&byte| {
            let ends = byte == b'"' && !escaped;
            escaped = byte == b'\\' && !escaped;
            ends
        });
        let proper = unescaped_quote.filter(|&end| may_follow(&text[end + 1..])).and_then(|end| {
            let string = String::from_utf8_lossy(&quoted[..end + 2]);
            Some((serde_json::from_str::<String>(&string).ok()?, end))
        });
        let (string, end) = proper.or_else(|| {
            let end = memchr::memchr_iter(b'"', text).find(|&end| may_follow(&text[end + 1..]))?;
            Some((String::from_utf8_lossy(&text[..end]).into_owned(), end))
        })?;
        self.json.push_str(&Value::from(string).to_string());
        self.rest = &text[end + 1..];
        Some(())
    }

    /// A number or a literal stays, nothing becomes `null`, and any other word a string.
    fn word(&mut self) -> Option<()> {
        let end = self.rest.iter().position(|byte| b",}]\"\n".contains(byte))?;
        let (word, rest) = self.rest.split_at(end);
        match String::from_utf8_lossy(word).trim() {
            "" => self.json.push_str("null"),
            word if serde_json::from_str::<Value>(word).is_ok() => self.json.push_str(word),
            word => self.json.push_str(&Value::from(word).to_string()),
        }
        self.rest = rest;
        Some(())
    }
}

/// Whether `after` can follow a value in the object or array that `closer` ends.
fn ends_a_value(after: &[u8], closer: u8) -> bool {
    let closes = |text: &[u8]| match text.trim_ascii_start() {
        [byte, rest @ ..] if *byte == closer => {
            matches!(rest.trim_ascii_start(), [] | [b',' | b'}' | b']' | b'{', ..])
        }
        _ => false,
    };
    match after.trim_ascii_start() {
        [b',', next @ ..] => closer == b']' || begins_with_key(next) || closes(next),
        next => closes(next) || begins_with_key(next),
    }
}

fn begins_with_key(text: &[u8]) -> bool {
    let Some(key) = text.trim_ascii_start().strip_prefix(b"\"") else { return false };
    let end = memchr::memchr2(b'"', b',', key).filter(|&end| key[end] == b'"');
    end.is_some_and(|end| key[end + 1..].trim_ascii_start().starts_with(b":"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    #[test]
    fn what_writers_leave_behind_becomes_json() {
        for (text, expected) in [
            (
                &br#"{"a": "pkg\model\new.py", "b": 1}"#[..],
                json!({"a": r"pkg\model\new.py", "b": 1}),
            ),
            (br#"{"a": "dir\", "b": 1}"#, json!({"a": r"dir\", "b": 1})),
            (br#"{"a": "f("x", "y")", "b": "\"\n"}"#, json!({"a": r#"f("x", "y")"#, "b": "\"\n"})),
            (b"{\"a\": \"caf\xe9\tx\"}", json!({"a": "caf\u{fffd}\tx"})),
            (
                br#"{"a": [NaN, -Infinity, 0x1f, 1.5,]}"#,
                json!({"a": ["NaN", "-Infinity", "0x1f", 1.5]}),
            ),
            (br#"{"a": , "b": "c" "d": {},}"#, json!({"a": null, "b": "c", "d": {}})),
        ] {
            let (json, length) = super::value(text).unwrap();
            assert_eq!(
                (serde_json::from_str::<Value>(&json).unwrap(), length),
                (expected, text.len())
            );
        }
        assert_eq!(super::value(br#"{"a": [1}"#), None);
    }
}
