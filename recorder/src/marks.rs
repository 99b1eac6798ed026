//! What a program can tell the recording about itself. Each call is about the worker on its thread.

use std::rc::{Rc, Weak};
use std::time::Instant;

use crate::clock::nanos;
use crate::connect::{Marks, marks_of_this_thread};
use crate::event::Kind;

/// Charges the program's own time to `name` instead of `(driver)`, until the result is dropped.
///
/// Spans may nest, and the innermost gets the time. Steps taken meanwhile are not part of the span,
/// and a span inside an operator has no effect. Without a recording this costs a few nanoseconds.
pub fn span(name: &'static str) -> Span {
    Span { marks: mark(|| Kind::Enter(name)).as_ref().map(Rc::downgrade), name }
}

/// A named part of the program's own code, from [`span`] until this is dropped.
#[must_use = "the span ends when this is dropped"]
pub struct Span {
    marks: Option<Weak<dyn Marks>>,
    name: &'static str,
}

impl Drop for Span {
    fn drop(&mut self) {
        if let Some(marks) = self.marks.as_ref().and_then(Weak::upgrade) {
            marks.mark(Kind::Leave(self.name));
        }
    }
}

/// Says that this worker is done with the epochs before `epoch`. Every worker must call it.
///
/// Epochs never decrease, so a lower number than before is ignored. From the first call on, the
/// frontier no longer sets this worker's epochs. [`Builder::manual_epochs`] does so from the start.
///
/// [`Builder::manual_epochs`]: crate::Builder::manual_epochs
pub fn mark_epoch(epoch: u64) {
    mark(|| Kind::Epoch(epoch));
}

/// Says when the input of `epoch` reached the program, so that its latency includes the time that it
/// then spent in a queue. Call it before advancing the input past that epoch.
pub fn input_arrived(epoch: u64, at: Instant) {
    mark(|| Kind::InputArrived { epoch, ago: nanos(at.elapsed()) });
}

fn mark(kind: impl FnOnce() -> Kind) -> Option<Rc<dyn Marks>> {
    let marks = marks_of_this_thread()?;
    marks.make_room();
    marks.mark(kind());
    Some(marks)
}
