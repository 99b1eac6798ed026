//! What a program can tell the recording about itself.

use timely::worker::Worker;

use crate::collect::{Marker, What};

/// Charges the program's own time to `name` instead of `(driver)`, until the result is dropped.
///
/// Spans may nest, and the innermost gets the time. Steps taken meanwhile are not part of the span,
/// and a span inside an operator has no effect. Without a recording this costs a few nanoseconds.
///
/// ```
/// timely::execute_directly(|worker| {
///     tautline_timely::attach(worker);
///
///     let parsing = tautline_timely::span(worker, "parse");
///     let numbers: Vec<u64> = "1 2 3".split(' ').flat_map(str::parse).collect();
///     drop(parsing);
///     # assert_eq!(numbers.len(), 3);
/// });
/// ```
pub fn span(worker: &Worker, name: &'static str) -> Span {
    let marker = Marker::of_this_thread();
    if let Some(marker) = &marker {
        marker.make_room(worker);
        marker.mark(What::Enter(name));
    }
    Span { marker, name }
}

/// A named part of the program's own code, from [`span`] until this is dropped.
#[must_use = "the span ends when this is dropped"]
pub struct Span {
    marker: Option<Marker>,
    name: &'static str,
}

impl Drop for Span {
    fn drop(&mut self) {
        if let Some(marker) = &self.marker {
            marker.mark(What::Leave(self.name));
        }
    }
}

/// Says that `worker` is done with the epochs before `epoch`. Every worker must call it.
///
/// Epochs never decrease, so a lower number than before is ignored. From the first call on, the
/// frontier no longer sets this worker's epochs. [`Builder::manual_epochs`] does so from the start.
///
/// [`Builder::manual_epochs`]: crate::Builder::manual_epochs
pub fn mark_epoch(worker: &Worker, epoch: u64) {
    if let Some(marker) = Marker::of_this_thread() {
        marker.make_room(worker);
        marker.mark(What::Epoch(epoch));
    }
}
