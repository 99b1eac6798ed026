//! What the actions of all a worker's loggers share.

use std::cell::{Cell, RefCell};

use crate::collect::Collector;

pub struct Shared {
    /// It is taken out when the recording ends.
    pub collector: RefCell<Option<Collector>>,
    /// Set while the recorder flushes a logger or calls the program's action. An action that runs
    /// meanwhile only collects, since flushing a logger from inside its own action would panic.
    pub is_busy: Cell<bool>,
}

impl Shared {
    #[inline]
    pub fn with<T>(&self, action: impl FnOnce(&mut Collector) -> T) -> Option<T> {
        self.collector.try_borrow_mut().ok()?.as_mut().map(action)
    }

    #[inline]
    pub fn busy<T>(&self, action: impl FnOnce() -> T) -> T {
        let before = self.is_busy.replace(true);
        let result = action();
        self.is_busy.set(before);
        result
    }
}
