//! Reaching a worker's registry from a logger's action. This is all the unsafe code that it takes.
//!
//! A clone of the worker would do, but the registry owns the action, so neither would ever be dropped.

use std::cell::{Cell, RefCell, RefMut};

use super::logger::Logger;

/// A pointer to the cell that holds a worker's registry.
pub struct RegistryLink<R>(Cell<Option<*const RefCell<R>>>);

impl<R> RegistryLink<R> {
    /// `registry` must be what `Worker::log_register` gave, and `sample` is any other registry.
    /// Something inside that registry must call [`cut`](Self::cut) when it is dropped.
    pub fn new(registry: &R, sample: R) -> Self {
        let sample = RefCell::new(sample);
        let offset = sample.as_ptr().addr() - std::ptr::from_ref(&sample).addr();
        let cell = std::ptr::from_ref(registry).expose_provenance() - offset;
        Self(Cell::new(Some(std::ptr::with_exposed_provenance(cell))))
    }

    pub fn cut(&self) {
        self.0.set(None);
    }

    /// The registry, unless it is gone or someone is using it, as timely does to flush it.
    pub fn borrow(&self) -> Option<RefMut<'_, R>> {
        // SAFETY: the worker keeps its registry in an `Rc<RefCell<_>>`, which does not move, and
        // the link is cut before that is freed. The cell itself checks for other borrows.
        self.0.get().and_then(|cell| unsafe { &*cell }.try_borrow_mut().ok())
    }
}

/// Whether the registry has a clone of `logger` under `name`.
pub fn holds<L: Logger>(registry: &L::Registry, name: &str, logger: &L) -> bool {
    let words = |logger: &L| {
        // SAFETY: a logger is one `Rc` of a trait object, so it is two words without padding.
        unsafe { std::mem::transmute_copy::<L, [usize; 2]>(logger) }
    };
    size_of::<L>() == size_of::<[usize; 2]>()
        && L::get(registry, name).is_some_and(|found| words(&found) == words(logger))
}
