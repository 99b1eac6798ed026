//! The loggers of one worker, and when each is flushed.
//!
//! Timely has no hook for building a dataflow, but it logs each channel while the user's call is on
//! the stack, and a logger runs its action as soon as its buffer is full. So the main logger in the
//! registry is **armed**: filled to one short of that. An action cannot refill its own logger, so two
//! take turns. Operators keep whichever they were built with, and the events of both are merged.
//!
//! A third logger, the **sentinel**, has no events. Its flush says that a step has ended, and its
//! drop that the worker has.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::{Rc, Weak};
use std::time::{Duration, Instant};

use super::guest::Guest;
use super::logger::{Buffer, Logger, MainLogger};
use super::registry::{RegistryLink, holds};
use super::shared::Shared;
use super::side::Side;
use crate::clock::CLOCK;
use crate::collect::{Calls, Collector, MainEvent};
use crate::event::Kind;
use crate::notice::warn;

pub const MAIN: &str = "timely";
/// A logger that the registry has not flushed for this many steps has left it.
const MOST_MISSED_STEPS: u8 = 2;
const MOST_TRIES: usize = 256;

type Entry<M> = <<M as Logger>::Buffer as Buffer>::Entry;

pub struct Loggers<M: MainLogger> {
    shared: Rc<Shared>,
    calls: Calls,
    timer: Instant,
    registry: RegistryLink<M::Registry>,
    /// Empty once the recording has ended, so that the program's own logger can be dropped.
    main: RefCell<Vec<M>>,
    sides: RefCell<Vec<Side<M::Registry>>>,
    /// The positions in `sides` of those that are used.
    used: RefCell<Vec<usize>>,
    /// Which main logger is in the registry.
    current: Cell<usize>,
    /// How many events at the start of each main logger's buffer are there only to arm it.
    fillers: Rc<[Cell<usize>; 2]>,
    /// The steps since the registry last flushed a main logger.
    missed_steps: Cell<u8>,
    installed: Cell<Installed>,
    sentinel: RefCell<String>,
    /// Whether the sentinel was flushed after the main logger.
    is_sentinel_last: Cell<bool>,
    guest: RefCell<Weak<Guest>>,
    /// The events of both main loggers, for the program's own action.
    for_guest: RefCell<Vec<Entry<M>>>,
}

/// Which side loggers are in the registry.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Installed {
    None,
    Used,
    All,
}

/// The event that made a main logger call its action.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Latest {
    None,
    Channel,
    Operator,
    Dataflow,
    Park,
    Other,
}

impl<M: MainLogger> Loggers<M> {
    /// Puts the loggers in the registry.
    pub fn register(
        (registry, link): (&mut M::Registry, RegistryLink<M::Registry>),
        (timer, worker): (Instant, usize),
        (shared, calls): (Rc<Shared>, Calls),
        sides: Vec<Side<M::Registry>>,
    ) {
        let (guest, fillers) = (Guest::named(MAIN), Rc::<[Cell<usize>; 2]>::default());
        guest.is_hosted.set(true);
        let this = Rc::new_cyclic(|this: &Weak<Self>| {
            let main = |index: usize| {
                let (this, guest, fillers) = (this.clone(), guest.clone(), fillers.clone());
                let action = move |time: &Duration, buffer: &mut M::Buffer| {
                    let fillers = fillers[index].take();
                    // A buffer that is not full is being flushed, so its step is about to end anyway.
                    let is_full = buffer.entries().is_some_and(|all| all.len() > M::fillers());
                    if let Some(all) = buffer.entries() {
                        // Fillers own no memory, and dropping them one by one would cost each step.
                        all.drain(..fillers.min(all.len())).for_each(std::mem::forget);
                    }
                    match this.upgrade().filter(|this| this.is_recording()) {
                        Some(this) => this.main_action(index, time, buffer, (fillers > 0, is_full)),
                        None => guest.deliver(time, buffer),
                    }
                };
                M::new(timer, worker, Box::new(action))
            };
            Self {
                shared,
                calls,
                timer,
                registry: link,
                main: RefCell::new(vec![main(0), main(1)]),
                sides: RefCell::new(sides),
                used: RefCell::default(),
                current: Cell::new(0),
                fillers: fillers.clone(),
                missed_steps: Cell::new(0),
                installed: Cell::new(Installed::None),
                sentinel: RefCell::new("tautline".into()),
                is_sentinel_last: Cell::new(false),
                guest: RefCell::new(Rc::downgrade(&guest)),
                for_guest: RefCell::default(),
            }
        });
        MARKS.set(Some(Rc::downgrade(&this) as Weak<dyn Marks>));
        let owner = Owner(Rc::clone(&this));
        let step_ended = move |time: &Duration, _: &mut M::Buffer| owner.step_ended(*time);
        M::new(timer, worker, Box::new(step_ended)).insert(registry, &this.sentinel.borrow());
        this.main.borrow()[0].insert(registry, MAIN);
        // Installing them all once makes the registry grow now, which would later reorder it.
        this.install(registry, Installed::All);
        this.shared.busy(|| this.rest(registry));
        this.arm();
    }

    fn is_recording(&self) -> bool {
        self.main.try_borrow().is_ok_and(|main| !main.is_empty())
    }

    fn main_action(
        &self,
        index: usize,
        time: &Duration,
        buffer: &mut M::Buffer,
        (was_armed, is_full): (bool, bool),
    ) {
        let latest = buffer.entries().map_or(Latest::None, |all| self.collect(index, all));
        self.is_sentinel_last.set(false);
        if self.shared.is_busy.get() {
            return;
        }
        self.missed_steps.set(0);
        match latest {
            Latest::Channel | Latest::Operator | Latest::Dataflow => self.building(index, latest),
            Latest::Park => self.hand_over(Some(index), *time, true),
            Latest::Other
                if is_full
                    && !was_armed
                    && self.shared.with(|it| it.is_overdue(*time)) == Some(true) =>
            {
                self.hand_over(Some(index), *time, false);
                self.stay_armed(index);
            }
            Latest::None | Latest::Other if was_armed => self.stay_armed(index),
            Latest::None | Latest::Other => {}
        }
    }

    fn collect(&self, index: usize, entries: &mut Vec<Entry<M>>) -> Latest {
        let mut latest = Latest::None;
        if entries.is_empty() {
            return latest;
        }
        self.shared.with(|collector| {
            for (time, event) in entries.iter().map(M::Buffer::open) {
                let event = M::read(event);
                latest = match &event {
                    MainEvent::Channel(_) => Latest::Channel,
                    MainEvent::Operator(it) if it.addr.len() == 1 => Latest::Dataflow,
                    MainEvent::Operator(_) | MainEvent::ProgressChannel(_) => Latest::Operator,
                    MainEvent::Park => Latest::Park,
                    _ => Latest::Other,
                };
                collector.main_event(index, time, event);
            }
        });
        if self.guest().is_some() {
            self.for_guest.borrow_mut().append(entries);
        }
        latest
    }

    /// Acts on an event of a dataflow that is being built, from inside the action of logger `index`.
    fn building(&self, index: usize, latest: Latest) {
        let is_familiar = latest == Latest::Channel
            && self.shared.with(Collector::locate_channel).unwrap_or_default();
        self.flush_main(Some(index));
        if latest == Latest::Dataflow {
            self.flush_used();
            self.shared.with(Collector::finish_dataflows);
        }
        let Some(mut registry) = self.pass_turn(index) else { return };
        match latest {
            Latest::Dataflow => self.shared.busy(|| self.rest(&mut registry)),
            // A dataflow that was built before needs the loggers that it used then.
            Latest::Channel if is_familiar => self.install(&mut registry, Installed::Used),
            Latest::Operator if self.installed.get() != Installed::None => {}
            _ => self.install(&mut registry, Installed::All),
        }
        self.arm();
    }

    /// Arms the other logger, unless the end of a step will soon do so.
    fn stay_armed(&self, index: usize) {
        let is_stepping = || self.shared.with(|it| it.is_stepping) != Some(false);
        if is_stepping() || self.registry.borrow().is_none() {
            return;
        }
        self.flush_main(Some(index));
        if !is_stepping() && self.pass_turn(index).is_some() {
            self.arm();
        }
    }

    /// Makes the logger other than `index` the one in the registry, unless the program has put its
    /// own there.
    fn pass_turn(&self, index: usize) -> Option<RefMut<'_, M::Registry>> {
        let mut registry = self.registry.borrow()?;
        let main = self.main.borrow();
        if !holds(&*registry, MAIN, &main[self.current.get()]) {
            return None;
        }
        if self.current.replace(1 - index) == index {
            main[1 - index].insert(&mut registry, MAIN);
        }
        Some(registry)
    }

    /// Arms the logger in the registry, which must be empty.
    fn arm(&self) {
        if let Some(logger) = self.main.borrow().get(self.current.get()) {
            logger.arm();
            self.fillers[self.current.get()].set(M::fillers());
        }
    }

    fn install(&self, registry: &mut M::Registry, wanted: Installed) {
        if self.installed.get() >= wanted {
            return;
        }
        self.installed.set(wanted);
        let sides = self.sides.borrow();
        for side in sides.iter().filter(|it| wanted == Installed::All || it.tap.is_used.get()) {
            if !self.shared.busy(|| side.install(registry)) {
                let message = self.calls.own_logger(&side.name, "its events are missing");
                self.shared.with(|collector| collector.unobserved(&message));
            }
        }
    }

    /// Takes the side loggers out of the registry, and has the sentinel flushed after the main one.
    fn rest(&self, registry: &mut M::Registry) {
        if !M::HAS_TYPED_LOGS {
            // No logger can be installed just in time, since 0.12 looks them up before it logs.
            self.sides.borrow().iter().for_each(|side| side.tap.stays.set(true));
        }
        let installed = self.installed.replace(Installed::None);
        for side in self.sides.borrow().iter().filter(|side| !side.tap.stays.get()) {
            if (installed == Installed::All || side.tap.is_used.get())
                && side.logger.is_in(registry, &side.name)
            {
                M::remove(registry, &side.name);
            }
        }
        self.list_used();
        // The registry is a hash map, so another name gives the sentinel another place in its order.
        for attempt in 0..MOST_TRIES {
            M::flush_all(registry);
            let mut name = self.sentinel.borrow_mut();
            let sentinel = M::get(registry, &name).filter(|_| !self.is_sentinel_last.get());
            let Some(sentinel) = sentinel else { return };
            M::remove(registry, &name);
            *name = format!("tautline/{attempt}");
            // Where the main logger has the last place, the sentinel can take it only by coming first.
            M::remove(registry, MAIN);
            sentinel.insert(registry, &name);
            self.main.borrow()[self.current.get()].insert(registry, MAIN);
        }
    }

    fn list_used(&self) {
        let sides = self.sides.borrow();
        let is_used =
            |&index: &usize| sides[index].tap.is_used.get() || sides[index].tap.stays.get();
        let mut used = self.used.borrow_mut();
        used.clear();
        used.extend((0..sides.len()).filter(is_used));
    }

    fn flush_main(&self, except: Option<usize>) {
        let main = self.main.borrow();
        let others = main.iter().enumerate().filter(|(index, _)| Some(*index) != except);
        self.shared.busy(|| others.for_each(|(_, logger)| logger.flush()));
    }

    fn flush_used(&self) {
        let sides = self.sides.borrow();
        self.shared
            .busy(|| self.used.borrow().iter().for_each(|&index| sides[index].logger.flush()));
    }

    /// Ends a round. `inside` is the main logger from whose action this is called.
    fn hand_over(&self, inside: Option<usize>, time: Duration, whole: bool) {
        self.flush_main(inside);
        // Only a step sends progress, so a poll that ran nothing needs no further flush.
        if !whole || self.shared.with(|it| it.is_stepping) == Some(true) {
            self.flush_used();
            if self.shared.with(|it| it.may_use_new_logger()) == Some(true) {
                self.shared
                    .busy(|| self.sides.borrow().iter().for_each(|side| side.logger.flush()));
                self.list_used();
            }
        }
        self.shared.with(|collector| collector.hand_over(collector.time(time), whole));
        if let Some(guest) = self.guest() {
            let mut entries = self.for_guest.take();
            entries.sort_by_key(|entry| M::Buffer::open(entry).0);
            self.shared.busy(|| {
                if !entries.is_empty() {
                    guest.deliver(&time, &mut M::Buffer::of(entries));
                }
                guest.deliver(&time, &mut M::Buffer::default());
            });
        }
    }

    fn guest(&self) -> Option<Rc<Guest>> {
        self.guest.borrow().upgrade().filter(|guest| guest.is_present())
    }

    fn step_ended(&self, time: Duration) {
        self.is_sentinel_last.set(true);
        if self.shared.is_busy.get() || !self.is_recording() {
            return;
        }
        // Timely 0.12 also flushes its registry before it parks.
        let is_parked = || self.shared.with(|it| it.is_parked) == Some(true);
        if is_parked() {
            self.flush_main(None);
            if is_parked() {
                return;
            }
        }
        self.hand_over(None, time, true);
        self.shared.with(|collector| collector.is_stepping = false);
        self.drop_removed_sides();
        if self.missed_steps.replace(self.missed_steps.get() + 1) < MOST_MISSED_STEPS {
            return self.arm();
        }
        let message = format!(
            "The program removed or replaced the \"{MAIN}\" logger, so the recording stops here. {}",
            self.calls.keep_both(MAIN)
        );
        warn(&message);
        self.shared.with(|collector| collector.unobserved(&message));
        self.stop();
    }

    /// Lets go of the side loggers that the program has removed, so that its actions are dropped.
    fn drop_removed_sides(&self) {
        let is_removed = |side: &Side<_>| side.tap.missed_steps.get() > MOST_MISSED_STEPS;
        let mut sides = self.sides.borrow_mut();
        let mut any_removed = false;
        for side in self.used.borrow().iter().map(|&index| &sides[index]) {
            let usage = &side.tap;
            usage.missed_steps.set(usage.missed_steps.get() + u8::from(usage.stays.get()));
            any_removed |= is_removed(side);
        }
        if any_removed {
            let removed: Vec<_> = sides.extract_if(.., |side| is_removed(side)).collect();
            drop(sides);
            self.list_used();
            for side in &removed {
                let message = self.calls.own_logger(&side.name, "its events are missing");
                self.shared.with(|collector| collector.unobserved(&message));
            }
            self.shared.busy(|| drop(removed));
        }
    }

    /// Ends the recording.
    fn stop(&self) {
        if let Some(guest) = self.guest.borrow().upgrade() {
            guest.is_hosted.set(false);
        }
        self.used.take();
        self.shared.busy(|| drop((self.main.take(), self.sides.take())));
        drop(self.shared.collector.take());
    }
}

/// The sentinel's hold on the loggers, which ends with the worker's registry.
struct Owner<M: MainLogger>(Rc<Loggers<M>>);

impl<M: MainLogger> Owner<M> {
    fn step_ended(&self, time: Duration) {
        self.0.step_ended(time);
    }
}

impl<M: MainLogger> Drop for Owner<M> {
    fn drop(&mut self) {
        self.0.registry.cut();
        self.0.hand_over(None, self.0.timer.elapsed(), false);
        self.0.stop();
    }
}

/// Adds the program's own marks to what timely logs.
pub trait Marks {
    fn mark(&self, kind: Kind);
    /// Keeps the marks from piling up in a program that does not step for a long time.
    fn make_room(&self);
}

thread_local! {
    static MARKS: RefCell<Option<Weak<dyn Marks>>> = const { RefCell::new(None) };
}

/// The marks of the worker on this thread, if it is being recorded.
pub fn marks_of_this_thread() -> Option<Rc<dyn Marks>> {
    MARKS.try_with(|marks| marks.borrow().as_ref()?.upgrade()).ok()?
}

impl<M: MainLogger> Marks for Loggers<M> {
    fn mark(&self, kind: Kind) {
        self.shared.with(|collector| collector.side_event(CLOCK.now(), kind));
    }

    fn make_room(&self) {
        if !self.shared.is_busy.get() && self.shared.with(|it| it.is_crowded()) == Some(true) {
            self.hand_over(None, self.timer.elapsed(), false);
            self.arm();
        }
    }
}
