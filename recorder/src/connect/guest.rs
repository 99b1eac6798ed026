//! The program's own loggers. A worker has one logger of each name, so the recorder's action calls
//! the program's, with the same events and times.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};
use std::time::Duration;

use super::logger::Action;

/// The program's action, which takes the logger's buffer.
type AnyAction = Box<dyn FnMut(&Duration, &mut dyn Any)>;

thread_local! {
    /// The loggers' actions own the guests, so that each is dropped when timely would drop it.
    static GUESTS: RefCell<BTreeMap<String, Weak<Guest>>> = const { RefCell::new(BTreeMap::new()) };
}

/// The place for the program's action, beside the recorder's logger of one name.
#[derive(Default)]
pub struct Guest {
    action: RefCell<Option<AnyAction>>,
    /// Whether the recorder has a logger that calls the action.
    pub is_hosted: Cell<bool>,
}

impl Guest {
    pub fn named(name: &str) -> Rc<Self> {
        GUESTS.with_borrow_mut(|guests| {
            let guest = guests.get(name).and_then(Weak::upgrade).unwrap_or_default();
            guests.insert(name.into(), Rc::downgrade(&guest));
            guest
        })
    }

    #[inline]
    pub fn is_present(&self) -> bool {
        self.action.try_borrow().map_or(true, |action| action.is_some())
    }

    pub fn deliver(&self, time: &Duration, buffer: &mut dyn Any) {
        if let Ok(Some(action)) = self.action.try_borrow_mut().as_deref_mut() {
            action(time, buffer);
        }
    }
}

/// Lets the recorder call `action`. Until it has a logger of this name, `insert` registers one.
pub fn share<B: 'static>(
    name: &str,
    insert: impl FnOnce(Action<B>),
    mut action: impl FnMut(&Duration, &mut B) + 'static,
) {
    let guest = Guest::named(name);
    // Timely too passes over a logger that was registered with the wrong type of event.
    guest.action.replace(Some(Box::new(move |time, buffer| {
        buffer.downcast_mut().into_iter().for_each(|buffer| action(time, buffer));
    })));
    if !guest.is_hosted.get() {
        insert(Box::new(move |time, buffer| guest.deliver(time, buffer)));
    }
}
