//! What changed between two runs or two sets of runs, and whether that is more than noise.
//!
//! Each run is a [`Side`]. Their operators are paired, and a [`Comparison`] holds the figures.

pub mod comparison;
mod interval;
pub mod noise;
mod pairing;
mod sets;
pub mod side;

pub use comparison::Comparison;
pub use interval::Interval;
pub use sets::Sets;
pub use side::Side;
