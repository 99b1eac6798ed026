//! The line of the user's code that built each operator.
//!
//! The worker only copies return addresses from its stack (`unwind`). A thread of its own looks them
//! up in the program's debug information (`symbols`), which may take a second. So the writer first
//! states a dataflow without lines, and states it again when they are known (`statement`).

mod description;
mod statement;
mod symbols;
mod unwind;

pub use description::{Description, Origin};
pub use statement::Statements;
pub use symbols::{Stack, wait_for_symbols};
pub use unwind::Unwinder;
