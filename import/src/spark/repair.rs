//! Mending a line that is nearly JSON, as other tools that rewrite a log leave it.

/// `line` with its bad bytes, bad escapes and control characters replaced, and `null` for `NaN`.
pub fn repair(line: &[u8]) -> String {
    let text = String::from_utf8_lossy(line.trim_ascii());
    let (mut rest, mut mended, mut in_string) = (&*text, String::new(), false);
    while let Some(next) = rest.chars().next() {
        let own = &rest[..next.len_utf8()];
        let (length, replacement) = match next {
            '"' => {
                in_string = !in_string;
                (1, own)
            }
            '\\' if in_string => escape(rest),
            '\0'..' ' => (1, " "),
            _ if in_string => (own.len(), own),
            _ => match ["NaN", "Infinity", "-Infinity"].iter().find(|&&it| rest.starts_with(it)) {
                Some(word) => (word.len(), "null"),
                None => (own.len(), own),
            },
        };
        mended.push_str(replacement);
        rest = &rest[length..];
    }
    mended
}

/// The length of the escape that begins `text`, and what to write for it.
fn escape(text: &str) -> (usize, &str) {
    let unit = text.get(2..6).and_then(|digits| u16::from_str_radix(digits, 16).ok());
    match (text.as_bytes().get(1), unit) {
        (Some(b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't'), _) => (2, &text[..2]),
        // Spark shortens long descriptions, and can cut a surrogate pair in half.
        (Some(b'u'), Some(0xd800..=0xdfff)) => (6, "\u{fffd}"),
        (Some(b'u'), Some(_)) => (6, &text[..6]),
        _ => (1, "\\\\"),
    }
}
