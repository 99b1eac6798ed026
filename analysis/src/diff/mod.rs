//! What changed between two runs, and whether that is more than noise.
//!
//! Each run is a [`Side`]. Their operators are paired, and a [`Comparison`] holds the figures.

pub mod comparison;
pub mod noise;
mod pairing;
pub mod side;

pub use comparison::Comparison;
pub use side::Side;
