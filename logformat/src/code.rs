//! Places in a program's source code.

mod source_file;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use source_file::SourceFile;

/// A place in a source file. It displays as `src/main.rs:57`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Location {
    /// The file's path from `directory`, which is how the compiler's own messages name it.
    pub file: String,
    /// The line, counted from 1.
    pub line: u32,
    /// The column, counted from 1. It is 0 where the compiler recorded none.
    pub column: u32,
    /// The folder that held `file` when the program was built. It is empty where that is unknown.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub directory: String,
}

impl Location {
    /// The place at `line` and `column` of `file`.
    pub fn new(file: impl Into<String>, line: u32, column: u32) -> Self {
        Self { file: file.into(), line, column, directory: String::new() }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
