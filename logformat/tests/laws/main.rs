//! Property tests of the core types and the recording format.

#[cfg(feature = "dataflow")]
mod pair;
mod record;
mod recording;
