//! What the recorder needs of a release's loggers.

use std::time::{Duration, Instant};

use crate::collect::MainEvent;

/// What a logger calls with its events, and when it is flushed.
pub type Action<B> = Box<dyn FnMut(&Duration, &mut B)>;

/// What a logger passes to its action. The default holds no events, and stands for a flush.
pub trait Buffer: Default + 'static {
    type Event;
    /// An event with its time.
    type Entry;

    fn of(entries: Vec<Self::Entry>) -> Self;
    fn entries(&mut self) -> Option<&mut Vec<Self::Entry>>;
    fn open(entry: &Self::Entry) -> (Duration, &Self::Event);
}

/// The buffer of timely 0.25 and later.
impl<E: 'static> Buffer for Option<Vec<(Duration, E)>> {
    type Event = E;
    type Entry = (Duration, E);

    fn of(entries: Vec<Self::Entry>) -> Self {
        Some(entries)
    }

    #[inline]
    fn entries(&mut self) -> Option<&mut Vec<Self::Entry>> {
        self.as_mut()
    }

    #[inline]
    fn open((time, event): &Self::Entry) -> (Duration, &E) {
        (*time, event)
    }
}

/// The buffer of timely 0.12.
impl<E: 'static> Buffer for Vec<(Duration, usize, E)> {
    type Event = E;
    type Entry = (Duration, usize, E);

    fn of(entries: Self) -> Self {
        entries
    }

    #[inline]
    fn entries(&mut self) -> Option<&mut Self> {
        Some(self)
    }

    #[inline]
    fn open((time, _worker, event): &Self::Entry) -> (Duration, &E) {
        (*time, event)
    }
}

/// One of timely's loggers. Its clones share a buffer and an action.
pub trait Logger: Sized + 'static {
    type Registry: 'static;
    type Buffer: Buffer;

    fn new(timer: Instant, worker: usize, action: Action<Self::Buffer>) -> Self;
    fn get(registry: &Self::Registry, name: &str) -> Option<Self>;
    fn insert(&self, registry: &mut Self::Registry, name: &str);
    fn flush(&self);
}

/// The logger called `timely`.
pub trait MainLogger: Logger {
    /// Whether the release has a progress log for each timestamp type, as all but 0.12 have.
    const HAS_TYPED_LOGS: bool;

    fn read(event: &<Self::Buffer as Buffer>::Event) -> MainEvent;
    /// Fills its empty buffer to one short of full, so that the next event runs the action at once.
    fn arm(&self);
    /// How many events [`arm`](Self::arm) logs.
    fn fillers() -> usize;
    fn remove(registry: &mut Self::Registry, name: &str);
    fn flush_all(registry: &mut Self::Registry);
}
