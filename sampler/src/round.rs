//! What the collector hands to the resolver.

use std::sync::Arc;

use tautline_logformat::code::{Location, Lost};

use crate::binary::Binary;

/// The running time between two samples. It is no round number, so that a program with a rhythm of
/// its own is not caught at the same point each time.
pub const PERIOD_NS: u64 = 1_003_009;

/// An instruction, named in a way that does not depend on where its binary was loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// The binary's position among those of all rounds so far.
    pub binary: usize,
    /// The address that the binary's symbols and debug information use.
    pub offset: u64,
}

/// A sample whose stack is unwound but not yet named.
pub struct Unwound {
    pub worker: u64,
    pub timestamp: u64,
    /// The innermost comes first.
    pub addresses: Vec<Address>,
}

/// Everything that the collector found in one look at the workers.
#[derive(Default)]
pub struct Round {
    /// The binaries that no earlier round has had.
    pub binaries: Vec<Arc<Binary>>,
    pub samples: Vec<Unwound>,
    pub complete_until: Vec<(u64, u64)>,
    pub lost: Vec<Lost>,
    pub missing: Vec<String>,
    /// The lines that built operators.
    pub places: Vec<Location>,
}
