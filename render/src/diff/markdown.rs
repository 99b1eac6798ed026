//! A comparison as Markdown, for a pull request.

use std::io::{Result, Write};

use super::page::{Page, Table};

impl Page {
    pub fn markdown(&self, out: &mut dyn Write) -> Result<()> {
        writeln!(out, "### {}", escape(&self.headline))?;
        writeln!(out)?;
        self.lead.iter().try_for_each(|line| writeln!(out, "{}  ", escape(line)))?;
        for Table { header, rows } in &self.tables {
            let line = |cells: &[String]| {
                cells.iter().map(|cell| format!("| {} ", escape(cell))).collect::<String>()
            };
            writeln!(out, "\n{}|\n|:--{}|", line(header), "|--:".repeat(header.len() - 1))?;
            rows.iter().try_for_each(|row| writeln!(out, "{}|", line(&row.cells())))?;
        }
        writeln!(out)?;
        self.notes.iter().try_for_each(|note| writeln!(out, "- {}", escape(note)))
    }
}

/// Keeps `text` from being markup. A space of no width also keeps it from becoming a link, a
/// mention or a reference, which forges make even of escaped text.
fn escape(text: &str) -> String {
    const BREAK: &str = "&#8203;";
    let (mut escaped, text) = (String::new(), text.trim());
    // At the start of a line, this would open a list or underline a heading.
    let marker =
        text.split(' ').next().unwrap_or("").trim_start_matches(|c: char| c.is_ascii_digit());
    if !marker.is_empty() && text != "-" && marker.chars().all(|c| "-+=.)".contains(c)) {
        escaped.push_str(BREAK);
    }
    for c in text.chars() {
        if "\\`*_[]<>|~&$#".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
        if matches!(c, '@' | '#') {
            escaped.push_str(BREAK);
        }
    }
    escaped.replace("://", &format!(":{BREAK}//")).replace("www.", &format!("www{BREAK}."))
}
