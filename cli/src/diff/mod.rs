//! What changed between two runs, and whether that is more than noise.
//!
//! Each run is a [`Side`]. Their operators are paired, a [`Comparison`] holds the figures, and a
//! [`Page`] puts them in words for the terminal, Markdown or HTML.

mod comparison;
mod html;
mod markdown;
mod noise;
mod page;
mod pairing;
mod row;
mod sentences;
mod side;

pub use comparison::Comparison;
pub use page::Page;
pub use side::Side;
