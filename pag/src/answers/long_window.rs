//! Putting the pieces of a long epoch together again, as one window.
//!
//! An epoch of 3 s that is analysed in pieces of 1 s has three sums of usage, which are added up.
//! Its critical path is not the three pieces' paths added up, because those need not meet. It is
//! read from the [path tree](super::path_tree), as the run's path is.

use super::code::CodeSums;
use super::sums::Sums;
use crate::{Charge, Config, Window};

/// The pieces so far.
pub(super) struct LongWindow {
    /// The latest piece, with the start and the samples of all.
    window: Window,
    usage: Sums,
    pub code: CodeSums,
}

impl LongWindow {
    pub fn new(first: Window, config: &Config) -> Self {
        let mut usage = Sums::default();
        usage.add_window(&first, config);
        Self { window: first, usage, code: CodeSums::default() }
    }

    pub fn start_ns(&self) -> u64 {
        self.window.start_ns
    }

    pub fn add(&mut self, mut piece: Window, config: &Config) {
        self.usage.add_window(&piece, config);
        self.window.samples.append(&mut piece.samples);
        let samples = std::mem::take(&mut self.window.samples);
        self.window = Window { start_ns: self.start_ns(), samples, ..piece };
    }

    pub fn finish(self, path: Vec<(Charge, u64)>, config: &Config) -> Window {
        let usage = self.usage.finish(path, self.window.length_ns(), config);
        Window { usage, code: self.code.finish(), ..self.window }
    }
}
