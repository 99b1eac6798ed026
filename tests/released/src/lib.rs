//! A program written against the libraries as they were released at commit d329eaa.
//!
//! It calls every public function with its released signature, reads every field, matches every
//! variant, and relies on every trait that a type had. So it stops compiling when a change would
//! break a user's program. Add to it at each release, and never change what it has.

// Compiling is the whole check, so nothing here is called, and the style follows the interfaces.
#![allow(dead_code, deprecated, clippy::all)]

mod adapter;
mod import;
mod logformat;
mod pag;

/// What nearly every released type is.
trait Plain: Send + Sync + Clone + std::fmt::Debug {}
impl<T: Send + Sync + Clone + std::fmt::Debug> Plain for T {}

/// A plain type that can also be written and read back.
trait Stored: Plain + serde::Serialize + serde::de::DeserializeOwned {}
impl<T: Plain + serde::Serialize + serde::de::DeserializeOwned> Stored for T {}

/// Compiles only where the value has the type that is named.
fn has<T>(_: T) {}

fn pair_is_a_timestamp() -> impl timely::progress::Timestamp + timely::order::TotalOrder + Copy {
    tautline_logformat::Pair(0_u64, std::time::Duration::ZERO)
}
