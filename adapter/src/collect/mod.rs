//! Collects what timely logs on a worker, and hands it over one step at a time.

mod collector;
mod loggers;
mod raw;
mod shape;

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use tautline_logformat::{Problem, ProblemKind};
use timely::worker::Worker;

use collector::Collector;
pub use loggers::ScopeType;
pub use raw::{Port, Raw, What};
pub use shape::Shape;

use crate::clock::CLOCK;
use crate::destination::Settings;
use crate::output::Output;

thread_local! {
    /// The loggers own the collector, so that the recording ends with the worker.
    static COLLECTOR: RefCell<Weak<Collector>> = const { RefCell::new(Weak::new()) };
}

/// Registers the loggers and starts the writer.
pub fn attach(
    worker: &Worker,
    settings: Settings,
    scope_types: Vec<ScopeType>,
    manual_epochs: bool,
) -> Result<(), String> {
    let mut registry =
        worker.log_register().ok_or("the worker was made without a timer, so it has no logs")?;
    if registry.names().any(|name| name == "timely") {
        return match Marker::of_this_thread() {
            Some(_) => Ok(()),
            None => Err("the program has its own \"timely\" logger, and a worker can have only \
                         one. Leave yours out while you record."
                .into()),
        };
    }
    let output = Output::start(worker.index(), worker.peers(), settings, manual_epochs)?;
    if worker.next_dataflow_index() > 0 {
        let message = "Dataflows were built before tautline_timely::attach, so their time counts \
                       as (driver). Move the call before the first one.";
        output.recorder().report(Problem::new(ProblemKind::Unobserved, 1, message));
    }
    let collector = Rc::new(Collector::new(output));
    loggers::register(&mut registry, &collector, scope_types);
    COLLECTOR.set(Rc::downgrade(&collector));
    Ok(())
}

/// Adds the program's own marks to what timely logs.
pub struct Marker(Weak<Collector>);

impl Marker {
    pub fn of_this_thread() -> Option<Self> {
        let collector = COLLECTOR.try_with(|collector| collector.borrow().clone()).ok()?;
        (collector.strong_count() > 0).then_some(Self(collector))
    }

    pub fn mark(&self, what: What) {
        if let Some(collector) = self.0.upgrade() {
            collector.add(|side| side.push(Raw { time: CLOCK.now(), what }));
        }
    }

    /// Keeps the marks from piling up in a program that does not step for a long time.
    pub fn make_room(&self, worker: &Worker) {
        if let Some(collector) = self.0.upgrade().filter(|collector| collector.is_crowded())
            && let Some(logger) = worker.logging()
        {
            logger.flush();
            collector.no_step_ended();
        }
    }
}
