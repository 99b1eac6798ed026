//! The look that all text output shares.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use comfy_table::{CellAlignment, Table, presets};

use crate::units::percent;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const PATH: Style = AnsiColor::Cyan.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// The terminal's width, within what reads well. A pipe gets the widest.
pub fn width() -> usize {
    let terminal = terminal_size::terminal_size_of(io::stdout());
    terminal.map_or(100, |(width, _)| usize::from(width.0).clamp(60, 100))
}

/// A bar of `cells` cells when full, padded to that width.
pub fn bar(share: f64, cells: usize) -> String {
    let eighths = (share.clamp(0.0, 1.0) * 8.0 * cells as f64).round() as usize;
    let tip = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
    format!("{:cells$}", "█".repeat(eighths / 8) + tip)
}

/// `-30%`, from one duration to another.
pub fn change(before: u64, after: u64) -> String {
    match crate::units::share(after.abs_diff(before), before) {
        _ if before == 0 && after > 0 => "new".into(),
        ..0.005 => "no change".into(),
        share @ 0.995..1.0 if after < before => format!("-{:.1}%", (share * 1000.0).floor() / 10.0),
        share @ 10.0.. => format!("{:.0} times as long", share + 1.0),
        share => format!("{}{}", if after < before { "-" } else { "+" }, percent(share)),
    }
}

/// Writes `text` after `lead`, wrapped, with the later lines indented as far as the first.
pub fn wrapped(out: &mut dyn Write, lead: &str, text: &str) -> io::Result<()> {
    let indent = " ".repeat(textwrap::core::display_width(lead));
    let options = textwrap::Options::new(width()).initial_indent(lead).subsequent_indent(&indent);
    let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation).break_words(false);
    // A number and its unit stay on one line.
    let mut glued = String::new();
    for word in text.split(' ') {
        let is_unit = ["ns", "µs", "ms", "s", "min", "h"]
            .contains(&word.split(|c: char| !c.is_alphabetic()).next().unwrap_or(""));
        glued.push(if is_unit && glued.ends_with(|c: char| c.is_ascii_digit()) {
            '\u{a0}'
        } else {
            ' '
        });
        glued.push_str(word);
    }
    writeln!(out, "{}", textwrap::fill(&glued[1..], options).replace('\u{a0}', " "))
}

/// Writes a table whose first `left` columns are text, and the rest numbers.
pub fn table(
    out: &mut dyn Write,
    left: usize,
    header: Vec<String>,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> io::Result<()> {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(header).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        column.set_cell_alignment(if index < left {
            CellAlignment::Left
        } else {
            CellAlignment::Right
        });
    }
    for (index, line) in table.lines().enumerate() {
        let style = if index == 0 { BOLD } else { Style::new() };
        writeln!(out, "{style}{}{style:#}", line.trim_end())?;
    }
    Ok(())
}
