//! Why an input gives no trace.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// An input that cannot be used. The message names the file and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct Error {
    path: PathBuf,
    cause: String,
}

impl Error {
    pub(crate) fn new(path: &Path, cause: impl Display) -> Self {
        Self { path: path.to_owned(), cause: cause.to_string() }
    }

    /// For `map_err`: blames `path` for any cause.
    pub(crate) fn at<E: Display>(path: &Path) -> impl Fn(E) -> Self {
        move |cause| Self::new(path, cause)
    }

    /// The file or folder at fault.
    pub fn path(&self) -> &Path {
        &self.path
    }
}
