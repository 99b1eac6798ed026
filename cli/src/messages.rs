//! Errors and warnings, on standard error.

use std::io::Write;

use tautline_analysis::catalog::printable;
use tautline_render::text::{BAD, WARN};

pub fn error(message: &str) {
    say(BAD, "error", message);
}

pub fn warning(message: &str) {
    say(WARN, "warning", message);
}

fn say(style: anstyle::Style, label: &str, message: &str) {
    let lines: Vec<_> = message.split('\n').map(printable).collect();
    // With standard error closed there is nobody left to tell.
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", lines.join("\n"));
}
