//! Starts a worker's recording, with the side loggers that the macro asks for.

use std::any::type_name;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::guest::Guest;
use super::logger::{Buffer, Logger, MainLogger};
use super::loggers::{Loggers, MAIN, marks_of_this_thread};
use super::registry::RegistryLink;
use super::shared::Shared;
use super::side::{AnyLogger, Side, Tap};
use crate::builder::Builder;
use crate::clock::CLOCK;
use crate::collect::{Calls, Collector, Progress};
use crate::event::{Port, TraceChange};
use crate::notice::warn;
use crate::output::Output;

type Event<L> = <<L as Logger>::Buffer as Buffer>::Event;
/// Each is a node, a port, a timestamp and a change.
type Updates<'a, T> = &'a [(usize, usize, T, i64)];

/// How to get a number from a timestamp, if it has that number.
pub type Rule<T> = Option<fn(&T) -> u64>;

type MakeLogger<'a, R> = dyn FnMut(Rc<Tap>) -> Option<Box<dyn AnyLogger<R>>> + 'a;

const WITHOUT_TYPES: &str = "Timely 0.12 does not log the types of channels, so types are not \
                             shown, and repeated arrangements may be missed.";

/// What the macro reads from the worker.
pub struct Worker<'a, R> {
    pub index: usize,
    pub peers: usize,
    pub has_built_dataflows: bool,
    /// Its timer, its registry, and an empty registry. A worker that keeps no logs has none.
    pub logs: Option<(Instant, &'a mut R, R)>,
}

/// A progress message of a scope whose timestamp is `T`.
pub struct TypedProgress<'a, T> {
    pub message: Progress,
    pub scope: usize,
    pub messages: Updates<'a, T>,
    pub capabilities: Updates<'a, T>,
}

/// The side loggers so far.
pub struct Setup<R> {
    timer: Instant,
    worker: usize,
    shared: Rc<Shared>,
    sides: Vec<Side<R>>,
    /// Whether to leave out the usual timestamp types.
    pub only_listed: bool,
}

/// Records `worker` if the settings or `TAUTLINE` give a destination. If recording cannot start,
/// standard error says why.
pub fn attach<M: MainLogger>(
    worker: Worker<'_, M::Registry>,
    (builder, calls): (Builder, Calls),
    add_usual: fn(&mut Setup<M::Registry>),
    add_listed: impl FnOnce(&mut Setup<M::Registry>),
) {
    let attached = builder.settings.with_environment().and_then(|settings| {
        if settings.destination.is_none() {
            return Ok(());
        }
        let (timer, registry, sample) =
            worker.logs.ok_or("the worker was made without a timer, so it has no logs")?;
        let is_taken = M::get(registry, MAIN).is_some();
        if is_taken && marks_of_this_thread().is_some() {
            return Ok(());
        }
        let only_listed = settings.only_listed_timestamps;
        let output = Output::start(worker.index, worker.peers, settings)?;
        let typed = M::HAS_TYPED_LOGS.then_some(calls);
        let mut collector =
            Collector::new(output, CLOCK.at(timer), (worker.index, worker.peers), typed);
        if is_taken && !Guest::named(MAIN).is_present() {
            // The recording holds only this, so that whoever reads it learns the cause.
            let message = calls.own_logger(MAIN, "its operators are not recorded");
            collector.unobserved(&message);
            return Err(message);
        }
        if worker.has_built_dataflows {
            collector.unobserved(
                "Dataflows were built before the recorder was attached, so their time counts as \
                 (driver). Move the call before the first one.",
            );
        }
        if typed.is_none() {
            collector.missing(WITHOUT_TYPES);
        }
        collector.without_differential = Some(format!(
            "Arrangements are not recorded, so their sizes and their findings are missing. {}",
            calls.differential
        ));
        let collector = RefCell::new(Some(collector));
        let shared = Rc::new(Shared { collector, is_busy: Cell::new(false) });
        let mut setup =
            Setup { timer, worker: worker.index, shared, sides: Vec::new(), only_listed };
        // The first logger of a name stays, so a listed type replaces the rule for a usual one.
        add_listed(&mut setup);
        add_usual(&mut setup);
        let link = RegistryLink::new(registry, sample);
        let Setup { shared, sides, .. } = setup;
        Loggers::<M>::register((registry, link), (timer, worker.index), (shared, calls), sides);
        Ok(())
    });
    if let Err(why) = attached {
        warn(&format!("not recording: {why}"));
    }
}

impl<R: 'static> Setup<R> {
    /// Adds a logger whose events `convert` takes, unless there is one of this name already.
    pub fn logger<L: Logger<Registry = R>>(
        &mut self,
        name: [&str; 2],
        convert: impl Fn(&mut Collector, Duration, &Event<L>) + 'static,
    ) {
        let (timer, worker) = (self.timer, self.worker);
        let mut convert = Some(convert);
        self.add(name, &mut |tap| {
            let convert = convert.take()?;
            let action = move |time: &Duration, buffer: &mut L::Buffer| {
                if let Some(entries) = buffer.entries()
                    && let Ok(Some(collector)) =
                        tap.shared.collector.try_borrow_mut().as_deref_mut()
                {
                    tap.is_used.set(true);
                    for entry in &**entries {
                        let (time, event) = L::Buffer::open(entry);
                        convert(collector, time, event);
                    }
                }
                tap.pass_on(time, buffer);
            };
            Some(Box::new(L::new(timer, worker, Box::new(action))))
        });
    }

    #[inline(never)]
    fn add(&mut self, name: [&str; 2], make: &mut MakeLogger<'_, R>) {
        let name = name.concat();
        if self.sides.iter().all(|side| side.name != name) {
            let tap = Tap::new(&name, &self.shared);
            self.sides.extend(make(Rc::clone(&tap)).map(|logger| Side { name, logger, tap }));
        }
    }

    /// Observes the progress messages of scopes whose timestamp is `T`. A dataflow's timestamp has an
    /// `epoch`, and a loop's an `iteration`.
    pub fn progress<L: Logger<Registry = R>, T: 'static>(
        &mut self,
        (epoch, iteration): (Rule<T>, Rule<T>),
        read: impl for<'a> Fn(&'a Event<L>) -> TypedProgress<'a, T> + 'static,
    ) {
        let name = ["timely/progress/", type_name::<T>()];
        self.logger::<L>(name, move |collector, time, event| {
            let (time, progress) = (collector.time(time), read(event));
            let (scope, is_sent) = (progress.scope as u64, progress.message.send);
            collector.progress(time, scope, &progress.message);
            if let Some(epoch) = epoch
                && is_sent
            {
                for (node, _, at, change) in progress.capabilities {
                    collector.capability(time, scope, *node, epoch(at), *change);
                }
            }
            if let Some(iteration) = iteration
                && !is_sent
            {
                let mut furthest = None;
                for updates in [progress.messages, progress.capabilities] {
                    for (_, _, at, _) in updates {
                        furthest = furthest.max(Some(iteration(at)));
                    }
                }
                collector.iteration(time, scope, furthest);
            }
        });
    }

    /// Observes the frontier of dataflows whose timestamp is `T`. `read` gives an event's scope, its
    /// updates, and whether those are at outputs.
    pub fn pointstamps<L: Logger<Registry = R>, T: 'static>(
        &mut self,
        epoch: fn(&T) -> u64,
        read: impl for<'a> Fn(&'a Event<L>) -> (usize, Updates<'a, T>, bool) + 'static,
    ) {
        let name = ["timely/reachability/", type_name::<T>()];
        self.logger::<L>(name, move |collector, time, event| {
            let (time, (scope, updates, is_output)) = (collector.time(time), read(event));
            for (node, index, at, change) in updates {
                let port = Port::new(*node, *index, is_output);
                collector.pointstamp(time, scope as u64, port, epoch(at), *change);
            }
        });
    }

    /// Observes differential's arrangements. `read` gives an event's operator and its change.
    pub fn arrangements<L: Logger<Registry = R>>(
        &mut self,
        read: impl Fn(&Event<L>) -> Option<(usize, TraceChange)> + 'static,
    ) {
        self.shared.with(|collector| collector.without_differential = None);
        self.logger::<L>(["differential/", "arrange"], move |collector, _, event| {
            if let Some((operator, change)) = read(event) {
                collector.trace_change(operator, change);
            }
        });
        self.sides.last().into_iter().for_each(|side| side.tap.is_used.set(true));
    }
}
