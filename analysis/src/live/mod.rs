//! Analysing a program while it runs.

pub mod analysis;
pub mod intake;
mod open;
pub mod port;
pub mod save;
mod secret;
pub mod sources;
pub mod stall;

pub use secret::Secret;
