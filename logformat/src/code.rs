//! Places in a program's source code.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A place in a source file. It displays as `src/main.rs:57`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Location {
    /// The file's path, as the program's debug information has it.
    pub file: String,
    /// The line, counted from 1.
    pub line: u32,
    /// The column, counted from 1. It is 0 where the compiler recorded none.
    pub column: u32,
}

impl Location {
    /// The place at `line` and `column` of `file`.
    pub fn new(file: impl Into<String>, line: u32, column: u32) -> Self {
        Self { file: file.into(), line, column }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
