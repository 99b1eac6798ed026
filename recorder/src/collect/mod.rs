//! Gathers what a worker's loggers deliver, and hands it over one step at a time.

mod calls;
mod collector;
mod coverage;
mod parts;
mod pointstamps;
mod type_name;

pub use calls::Calls;
pub use collector::{Collector, MainEvent, Progress};
pub use parts::{LoggedChannel, LoggedOperator};
pub use type_name::{first_number, outer_and_inner};
