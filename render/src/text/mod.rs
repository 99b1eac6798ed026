//! Results for a terminal. Whatever comes from a trace passes through `printable` first.

mod chain;
mod code;
mod epochs;
mod operators;
mod overview;
mod plan;
mod style;
mod table;
mod waits;
mod what_if;
mod windows;

pub use chain::chain;
pub use operators::operator_table;
pub use overview::{overview, problems};
pub(crate) use style::instead;
pub use style::{BAD, BOLD, WARN, bar, change, wrapped};
pub use table::table;
pub use waits::wait_table;
pub use what_if::what_if;
pub use windows::WindowTable;
