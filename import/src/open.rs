//! Telling what an input is by its content.

use std::path::PathBuf;

use crate::{Error, Trace};

/// How to open an input.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// `(index, count)`: read only the records of this process's share of the workers, when
    /// `count` processes analyse together.
    pub share: Option<(usize, usize)>,
}

/// Opens `inputs`, which together hold one run. `-` is standard input.
pub fn open(inputs: &[PathBuf], options: &Options) -> Result<Trace, Error> {
    crate::recording::open(inputs, options)
}
