//! What the graph says.
//!
//! Each window's path and participation need only its own section ([`windows`]), so sections are
//! worked on in parallel. The run's path, the waits and the replays carry a little state from each
//! section to the next ([`run`]).

mod backpressure;
mod code;
mod count;

mod long_window;
mod participation;
mod path_end;
mod path_tree;
pub(crate) mod replay;
pub(crate) mod run;
mod scales;
pub(crate) mod scenario;
pub(crate) mod slack;
mod sums;

mod waits;
pub(crate) mod windows;
