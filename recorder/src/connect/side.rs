//! The loggers beside the main one: two for each timestamp type, and differential's.
//!
//! Timely flushes every logger in its registry after each step, and reads the clock for each. But it
//! looks them up only while it builds a dataflow. So they are in the registry only then, and the
//! recorder itself flushes those few that turn out to be used.
//!
//! There are dozens of types, each compiled in the user's crate, so little here is generic.

use std::any::Any;
use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use super::guest::Guest;
use super::logger::Logger;
use super::registry::holds;
use super::shared::Shared;

/// The part of a side logger's action that does not depend on its type of event.
pub struct Tap {
    pub shared: Rc<Shared>,
    guest: Rc<Guest>,
    /// It has had events, or is expected to.
    pub is_used: Cell<bool>,
    /// It stays in the registry, so that the program can remove it as it would its own.
    pub stays: Cell<bool>,
    /// The steps since the registry last flushed it, if it stays there.
    pub missed_steps: Cell<u8>,
}

impl Tap {
    pub fn new(name: &str, shared: &Rc<Shared>) -> Rc<Self> {
        let (shared, guest) = (Rc::clone(shared), Guest::named(name));
        guest.is_hosted.set(true);
        let (is_used, stays, missed_steps) = Default::default();
        Rc::new(Self { shared, guest, is_used, stays, missed_steps })
    }

    /// Ends a call of the action.
    pub fn pass_on(&self, time: &Duration, buffer: &mut dyn Any) {
        if !self.shared.is_busy.get() {
            self.missed_steps.set(0);
        }
        self.shared.busy(|| self.guest.deliver(time, buffer));
    }
}

/// A logger, whatever its type of event.
pub trait AnyLogger<R> {
    fn flush(&self);
    fn insert(&self, registry: &mut R, name: &str);
    /// Whether the registry has any logger of this type under `name`.
    fn is_taken(&self, registry: &R, name: &str) -> bool;
    fn is_in(&self, registry: &R, name: &str) -> bool;
}

impl<L: Logger> AnyLogger<L::Registry> for L {
    fn flush(&self) {
        Logger::flush(self);
    }

    fn insert(&self, registry: &mut L::Registry, name: &str) {
        Logger::insert(self, registry, name);
    }

    fn is_taken(&self, registry: &L::Registry, name: &str) -> bool {
        L::get(registry, name).is_some()
    }

    fn is_in(&self, registry: &L::Registry, name: &str) -> bool {
        holds(registry, name, self)
    }
}

pub struct Side<R> {
    pub name: String,
    pub logger: Box<dyn AnyLogger<R>>,
    pub tap: Rc<Tap>,
}

impl<R> Side<R> {
    /// Puts it in the registry, unless a logger that the program made in another way is there.
    pub fn install(&self, registry: &mut R) -> bool {
        let takes_over = self.tap.guest.is_present() && !self.tap.stays.replace(true);
        let is_free = takes_over || !self.logger.is_taken(registry, &self.name);
        if is_free {
            self.logger.insert(registry, &self.name);
        }
        is_free || self.tap.stays.get() || self.logger.is_in(registry, &self.name)
    }
}
