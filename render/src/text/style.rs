//! The look that all text output shares.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use tautline_analysis::units::{duration, percent, share};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const PATH: Style = AnsiColor::Cyan.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// The width for rows of figures: the terminal's, or a generous one for a pipe.
pub fn full_width() -> usize {
    let terminal = terminal_size::terminal_size_of(io::stdout());
    terminal.map_or(120, |(width, _)| usize::from(width.0).max(60))
}

/// The width for sentences, which read badly when they are wider.
pub fn width() -> usize {
    full_width().min(100)
}

/// A bar of `cells` cells when full, padded to that width.
pub fn bar(share: f64, cells: usize) -> String {
    let eighths = (share.clamp(0.0, 1.0) * 8.0 * cells as f64).round() as usize;
    let tip = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
    format!("{:cells$}", "█".repeat(eighths / 8) + tip)
}

pub fn or_dash<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or("-".into(), show)
}

/// `-30%`, from one duration to another.
pub fn change(before: u64, after: u64) -> String {
    match share(after.abs_diff(before), before) {
        _ if before == 0 && after > 0 => "new".into(),
        ..0.005 => "no change".into(),
        share @ 0.995..1.0 if after < before => format!("-{:.1}%", (share * 1000.0).floor() / 10.0),
        0.995..1.0 => "+100%".into(),
        share @ 10.0.. => format!("{:.0} times as long", share + 1.0),
        share => format!("{}{}", if after < before { "-" } else { "+" }, percent(share)),
    }
}

/// `256 ms instead of 461 ms (-44%)`.
pub fn instead(before: u64, after: u64) -> String {
    format!("{} instead of {} ({})", duration(after), duration(before), change(before, after))
}

/// Writes `text` after `lead`, wrapped, with the later lines indented as far as the first.
pub fn wrapped(out: &mut dyn Write, lead: &str, text: &str) -> io::Result<()> {
    let indent = " ".repeat(textwrap::core::display_width(lead));
    let options = textwrap::Options::new(width()).initial_indent(lead).subsequent_indent(&indent);
    let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation).break_words(false);
    writeln!(out, "{}", textwrap::fill(&glue_units(text), options).replace(GLUE, " "))
}

/// A remark below a table.
pub fn note(out: &mut dyn Write, text: &str) -> io::Result<()> {
    wrapped(out, "", &format!("{DIM}{text}{DIM:#}"))
}

/// A space at which no line breaks.
const GLUE: char = '\u{a0}';

/// Keeps each number on one line with its unit.
fn glue_units(text: &str) -> String {
    let mut words = text.split(' ');
    let mut glued = words.next().unwrap_or("").to_owned();
    for word in words {
        let letters = word.split(|c: char| !c.is_alphabetic()).next().unwrap_or("");
        let is_unit = ["ns", "µs", "ms", "s", "min", "h"].contains(&letters);
        glued.push(if is_unit && glued.ends_with(|c: char| c.is_ascii_digit()) {
            GLUE
        } else {
            ' '
        });
        glued.push_str(word);
    }
    glued
}
