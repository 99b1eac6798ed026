//! Runs real timely programs under the adapter, and reads back what it wrote.

mod between_steps;
mod dataflows;
mod epochs;
#[cfg(unix)]
mod failures;
#[cfg(unix)]
mod live;
mod own_loggers;
mod programs;
mod recorded;
