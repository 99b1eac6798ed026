//! What a program can tell the recording about itself.

use std::time::Instant;

use tautline_recorder::Span;
use timely::worker::Worker;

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
pub fn span(_worker: &Worker, name: &'static str) -> Span {
    tautline_recorder::span(name)
}

/// Says that `worker` is done with the epochs before `epoch`. Every worker must call it.
///
/// Epochs never decrease, so a lower number than before is ignored. From the first call on, the
/// frontier no longer sets this worker's epochs. [`Builder::manual_epochs`] does so from the start.
///
/// [`Builder::manual_epochs`]: crate::Builder::manual_epochs
pub fn mark_epoch(_worker: &Worker, epoch: u64) {
    tautline_recorder::mark_epoch(epoch);
}

/// Says when the input of `epoch` reached the program, so that its latency includes the time that it
/// then spent in a queue. Call it before advancing the input past that epoch.
pub fn input_arrived(_worker: &Worker, epoch: u64, at: Instant) {
    tautline_recorder::input_arrived(epoch, at);
}
