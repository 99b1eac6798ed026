//! The sentences that say what the sampler could not find out, and which setting would supply it.

use std::fmt::Display;

pub use tautline_logformat::code::{NO_LINES, STRIPPED};

pub fn changed_source(file: &str) -> String {
    format!("{file} has changed since the program was built, so its source is not shown. Rebuild.")
}

pub fn absent_source(path: impl Display) -> String {
    format!(
        "{path} cannot be read, so its source is not shown. Record where the program was built."
    )
}

pub fn unwritten(cause: impl Display) -> String {
    format!("Stack samples are missing from some point on, because {cause}.")
}
