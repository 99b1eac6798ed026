//! What is known of a window before its edges are looked at.

use serde::{Deserialize, Serialize};

use super::inputs::EpochInput;

/// Where a window ends. It starts where the one before ended.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Bounds {
    pub end: u64,
    pub epoch: Option<u64>,
    /// The lane of the closing record.
    pub closer: Option<u32>,
    pub input: EpochInput,
    /// Whether it is only a piece of its epoch, and not the last.
    pub goes_on: bool,
    /// If it is a piece other than the first, where the first piece starts.
    pub goes_on_from: Option<u64>,
}

impl Bounds {
    pub fn is_piece(&self) -> bool {
        self.goes_on || self.goes_on_from.is_some()
    }

    /// An end that no record marks.
    pub(super) fn at(end: u64, epoch: Option<u64>) -> Self {
        Self {
            end,
            epoch,
            closer: None,
            input: EpochInput::default(),
            goes_on: false,
            goes_on_from: None,
        }
    }
}
