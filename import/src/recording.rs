//! Indexing the streams of a recording.

use std::path::PathBuf;

use crate::{Error, Options, Trace};

pub fn open(_files: &[PathBuf], _options: &Options) -> Result<Trace, Error> {
    todo!()
}
