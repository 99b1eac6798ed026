//! The parts into which an engine's users divide a run.

use serde::{Deserialize, Serialize};

/// Operators that an engine's users think of as one part of the run, such as data loading.
///
/// The analysis divides the critical path among the categories, and reports the largest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Category {
    /// The kind of finding, such as `data_loading`.
    pub kind: String,
    /// What users call it, worded to follow "held up by".
    pub name: String,
    /// What to do if it holds up the run.
    pub next_step: String,
    /// The ids of its operators.
    pub operators: Vec<u64>,
}

impl Category {
    /// A category with no operators yet.
    pub fn new(
        kind: impl Into<String>,
        name: impl Into<String>,
        next_step: impl Into<String>,
    ) -> Self {
        let (kind, name, next_step) = (kind.into(), name.into(), next_step.into());
        Self { kind, name, next_step, operators: Vec::new() }
    }
}
