//! Places in a program's source code, and the facts that give stack samples their meaning.
//!
//! Every struct here may gain fields. Make one with `new`, then set what else you know.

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

/// The subfolder of a recording that holds the streams of stack samples.
pub const STACKS_FOLDER: &str = "stacks";

/// The [`Code::Missing`] sentence for a program without debug information.
pub const NO_LINES: &str = "The program has no debug information, so no lines of code are named. \
    Add debug = \"limited\" under [profile.release] in its Cargo.toml.";

/// The [`Code::Missing`] sentence for a program without symbols.
pub const STRIPPED: &str = "The program is stripped, so neither its functions nor its lines are \
    named. Set strip = false and debug = \"limited\" under [profile.release] in its Cargo.toml.";

/// Something that a sampler found out about the program's code.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Code {
    /// A function that stacks refer to.
    Frame(Frame),
    /// A stack that samples refer to.
    Stack(CallStack),
    /// The text of one line of the user's code.
    Source(SourceLine),
    /// Samples that were taken and could not be kept.
    Lost(Lost),
    /// A sentence that says what could not be found out, and which setting would supply it.
    Missing(String),
}

/// A function on a call stack. An inlined function is a frame like any other.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Frame {
    /// Its id in [`CallStack::frames`].
    pub frame_id: u64,
    /// The function's full name without generic arguments. Code that has no name gets that of its
    /// binary in square brackets, such as `[libc.so.6]`.
    pub function: String,
    /// Whether the function is the user's own code.
    pub own: bool,
    /// The line that was running, if it is the user's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
}

impl Frame {
    /// A frame of a library's function.
    pub fn new(frame_id: u64, function: impl Into<String>) -> Self {
        Self { frame_id, function: function.into(), ..Self::default() }
    }
}

/// The functions that were running when a sample was taken.
///
/// Inside an operator it begins where the engine called that operator, so that the line of the
/// user's code that drives the engine is not blamed for every operator's work.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct CallStack {
    /// Its id in the samples.
    pub stack_id: u64,
    /// The ids of its frames, outermost first.
    pub frames: Vec<u64>,
}

impl CallStack {
    /// The stack of `frames`, outermost first.
    pub fn new(stack_id: u64, frames: Vec<u64>) -> Self {
        Self { stack_id, frames }
    }
}

/// One line of the user's code, as it was when the program was built.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct SourceLine {
    /// The same as [`Location::file`].
    pub file: String,
    /// The line's number, counted from 1.
    pub line: u32,
    /// Its text, without the line ending.
    pub text: String,
}

impl SourceLine {
    /// Line `line` of `file`.
    pub fn new(file: impl Into<String>, line: u32, text: impl Into<String>) -> Self {
        Self { file: file.into(), line, text: text.into() }
    }
}

/// How many of one worker's samples have been lost so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Lost {
    /// The worker whose samples they were.
    pub worker: u64,
    /// How many there have been since sampling began.
    pub samples: u64,
}

impl Lost {
    /// `samples` lost samples of `worker`.
    pub fn new(worker: u64, samples: u64) -> Self {
        Self { worker, samples }
    }
}
