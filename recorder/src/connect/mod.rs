//! What the macros connect to the program's own timely. None of it is a stable interface.

mod guest;
mod logger;
mod loggers;
mod registry;
mod setup;
mod shared;
mod side;

pub use guest::share;
pub use logger::{Action, Buffer, Logger, MainLogger};
pub(crate) use loggers::{Marks, marks_of_this_thread};
pub use setup::{Rule, Setup, TypedProgress, Worker, attach};

pub use crate::collect::{
    Calls, Collector, LoggedChannel, LoggedOperator, MainEvent, Progress, outer_and_inner,
};
pub use crate::event::{Port, TraceChange};
