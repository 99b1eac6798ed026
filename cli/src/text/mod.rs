//! Results for a terminal. Whatever comes from a trace passes through [`printable`] first.

mod details;
mod headline;
mod overview;
mod style;

pub use details::{chain, operator_table, wait_table, window_line};
pub use headline::{headline, subject, subject_of_run, whereabouts};
pub use overview::{overview, problems};
pub use style::{BOLD, bar, change, table, wrapped};

use std::io::Write;

use crate::catalog::printable;

pub fn error(message: &str) {
    say(style::BAD, "error", message);
}

pub fn warning(message: &str) {
    say(style::WARN, "warning", message);
}

fn say(style: anstyle::Style, label: &str, message: &str) {
    let lines: Vec<_> = message.split('\n').map(printable).collect();
    // With standard error closed there is nobody left to tell.
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", lines.join("\n"));
}
