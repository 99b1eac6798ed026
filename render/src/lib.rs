//! Shows the results of `tautline-analysis` as text, JSON, pages and exports.

#![forbid(unsafe_code)]

// These modules serve the command. They are not part of the interface, and may change in any
// release.
#[doc(hidden)]
pub mod diff;
#[doc(hidden)]
pub mod export;
#[doc(hidden)]
pub mod json;
#[doc(hidden)]
pub mod live;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod text;
