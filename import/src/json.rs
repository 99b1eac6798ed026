//! What the JSON formats share.

/// The cause of `error` and its column. The caller knows the line better.
pub fn describe(error: &serde_json::Error) -> String {
    format!("{} (column {})", cause(error), error.column())
}

/// The cause of `error`, without its position.
pub fn cause(error: &serde_json::Error) -> String {
    let mut text = error.to_string();
    text.truncate(text.rfind(" at line ").unwrap_or(text.len()));
    text
}
