//! The bar that shows how far a long analysis is.

use std::cell::RefCell;

use indicatif::ProgressStyle;
use tautline_analysis::stored::Progress;

/// A shorter trace is done before a progress bar could be read.
const RECORDS_FOR_A_BAR: u64 = 3_000_000;

#[derive(Default)]
pub struct ProgressBar(RefCell<Option<indicatif::ProgressBar>>);

impl Progress for ProgressBar {
    fn begin(&self, records: u64, length_ns: u64) {
        crate::heap::release_freed_memory();
        let style = ProgressStyle::with_template("Analysing {wide_bar} {percent:>3}%").ok();
        let bar = |style| indicatif::ProgressBar::new(length_ns).with_style(style);
        self.0.replace(style.filter(|_| records >= RECORDS_FOR_A_BAR).map(bar));
    }

    fn reach(&self, ns: u64) {
        self.0.borrow().iter().for_each(|bar| bar.set_position(ns));
    }

    fn end(&self) {
        self.0.take().iter().for_each(indicatif::ProgressBar::finish_and_clear);
    }
}
