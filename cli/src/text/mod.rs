//! Results for a terminal. Whatever comes from a trace passes through [`printable`] first.

mod chain;
mod headline;
mod operators;
mod overview;
mod style;
mod table;
mod waits;
mod what_if;
mod whereabouts;
mod windows;

pub use chain::chain;
pub use headline::{headline, subject, unowned};
pub use operators::operator_table;
pub use overview::{overview, problems};
pub use style::{BOLD, bar, change, wrapped};
pub use table::table;
pub use waits::wait_table;
pub use what_if::what_if;
pub use whereabouts::whereabouts;
pub use windows::WindowTable;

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
