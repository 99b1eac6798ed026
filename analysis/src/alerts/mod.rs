//! Alert rules, and the evaluator that applies them to windows as they close.
//!
//! [`read_rules`] reads the [`Rule`]s. An [`Evaluator`] takes each window, and returns the
//! [`Alert`]s that fired or resolved. It reads no clock and does no output, so a recording and a
//! live run are judged alike.

mod alert;
mod evaluator;
mod file;
mod measure;
mod rule;
mod selector;
mod tracker;

pub use alert::{Alert, State};
pub use evaluator::Evaluator;
pub use file::{parse_rules, read_rules};
pub use rule::{Measure, Rule, Unit};
pub use tracker::Outcome;
