//! The loggers. Timely names its progress logs by timestamp type, so each type needs its own.

use std::any::type_name;
use std::rc::{Rc, Weak};
use std::time::Duration;

use timely::container::CapacityContainerBuilder;
use timely::logging::{TimelyEvent, TimelyProgressEvent};
use timely::logging_core::{Logger, Registry};
use timely::order::Product;
use timely::progress::Timestamp;
use timely::progress::reachability::logging::TrackerEvent;

use super::collector::Collector;
use super::{Port, Raw, What};
use crate::clock::{CLOCK, nanos};

type Log<E> = Logger<CapacityContainerBuilder<Vec<(Duration, E)>>>;

/// A timestamp type to observe.
pub struct ScopeType {
    is_root: bool,
    register: Box<dyn FnOnce(&mut Registration)>,
}

impl ScopeType {
    /// Its progress messages are recorded.
    pub fn nested<T: Timestamp>() -> Self {
        Self { is_root: false, register: Box::new(|loggers| loggers.progress::<T>(None)) }
    }

    /// Its frontier also gives the epochs.
    pub fn root<T: Timestamp>(epoch: fn(&T) -> u64) -> Self {
        let register = Box::new(move |loggers: &mut Registration| {
            loggers.progress(Some(epoch));
            loggers.pointstamps(epoch);
        });
        Self { is_root: true, register }
    }

    /// The list is short because each logger reads the clock in every step, used or not.
    pub fn usual() -> Vec<Self> {
        vec![
            Self::root::<u64>(|time| *time),
            Self::root::<usize>(|time| *time as u64),
            Self::root::<u32>(|time| (*time).into()),
            // What an integer is when nothing says otherwise. Its times start below zero.
            Self::root::<i32>(|time| (*time).max(0) as u64),
            Self::root::<Duration>(|time| time.as_nanos().try_into().unwrap_or(u64::MAX)),
            Self::nested::<()>(),
            Self::nested::<Product<u64, u64>>(),
            Self::nested::<Product<usize, u64>>(),
            Self::nested::<Product<u32, u64>>(),
            Self::nested::<Product<i32, u64>>(),
            Self::nested::<Product<u64, u32>>(),
            Self::nested::<Product<usize, usize>>(),
            Self::nested::<Product<Product<u64, u64>, u64>>(),
        ]
    }
}

pub fn register(registry: &mut Registry, collector: &Rc<Collector>, mut types: Vec<ScopeType>) {
    let mut loggers = Registration { registry, collector, flushers: Vec::new() };
    // The first logger of a name stays, and a root's does all that a nested scope's does.
    types.sort_by_key(|scope_type| !scope_type.is_root);
    for scope_type in types {
        (scope_type.register)(&mut loggers);
    }
    #[cfg(feature = "differential")]
    loggers.arrangements();

    let Registration { registry, flushers, .. } = loggers;
    let owner = Owner(Rc::clone(collector));
    let flush_others = move || flushers.iter().for_each(|flush| flush());
    let logger = Log::<TimelyEvent>::new(CLOCK.origin, Duration::ZERO, move |time, events| {
        owner.deliver(*time, events.as_mut(), &flush_others);
    });
    registry.insert_logger("timely", logger);
}

/// Ends the recording when timely's main logger goes, which is normally with the worker.
struct Owner(Rc<Collector>);

impl Owner {
    fn deliver(
        &self,
        time: Duration,
        events: Option<&mut Vec<(Duration, TimelyEvent)>>,
        flush_others: &dyn Fn(),
    ) {
        match events {
            Some(events) => self.0.main_events(time, events, flush_others),
            None => self.0.main_flushed(time, flush_others),
        }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.0.main_dropped();
    }
}

struct Registration<'a> {
    registry: &'a mut Registry,
    collector: &'a Rc<Collector>,
    flushers: Vec<Box<dyn Fn()>>,
}

/// A side logger's link to the collector.
enum Link {
    Strong(Rc<Collector>),
    /// For a logger that the program's data may keep alive after the worker has ended.
    #[cfg_attr(not(feature = "differential"), allow(dead_code))]
    Weak(Weak<Collector>),
}

impl Link {
    #[inline]
    fn with(&self, action: impl FnOnce(&Collector)) {
        match self {
            Self::Strong(collector) => action(collector),
            Self::Weak(collector) => collector.upgrade().as_deref().map_or((), action),
        }
    }
}

impl Registration<'_> {
    /// Adds a logger, unless the name is taken.
    fn side<E: 'static>(
        &mut self,
        name: &str,
        link: Link,
        convert: impl Fn(u64, &E, &mut Vec<Raw>) + 'static,
    ) -> bool {
        if self.registry.names().any(|taken| taken == name) {
            return false;
        }
        self.collector.expect_side_logger();
        let (origin, mut round) = (CLOCK.origin_ns, u64::MAX);
        let logger = Log::<E>::new(CLOCK.origin, Duration::ZERO, move |time, events| {
            let Some(events) = events else {
                return link.with(|collector| collector.side_flushed(time, &mut round));
            };
            let convert_all = |side: &mut Vec<Raw>| {
                events.iter().for_each(|(time, event)| convert(origin + nanos(*time), event, side));
            };
            link.with(|collector| collector.add(convert_all));
        });
        self.registry.insert_logger(name, logger.clone());
        self.flushers.push(Box::new(move || logger.flush()));
        true
    }

    fn strong(&self) -> Link {
        Link::Strong(Rc::clone(self.collector))
    }

    fn progress<T: Timestamp>(&mut self, epoch: Option<fn(&T) -> u64>) {
        let name = format!("timely/progress/{}", type_name::<T>());
        self.side(&name, self.strong(), move |time, event: &TimelyProgressEvent<T>, side| {
            let scope = event.identifier as u64;
            let what = What::Progress {
                send: event.is_send,
                channel: event.channel as u64,
                source: event.source as u16,
                seq_no: event.seq_no as u64,
                scope,
            };
            side.push(Raw { time, what });
            if let Some(epoch) = epoch.filter(|_| event.is_send) {
                side.extend(event.internal.iter().map(|(node, _, at, change)| {
                    let (node, change) = (*node as u32, *change as i32);
                    Raw { time, what: What::Capability { scope, node, epoch: epoch(at), change } }
                }));
            }
        });
    }

    fn pointstamps<T: Timestamp>(&mut self, epoch: fn(&T) -> u64) {
        let name = format!("timely/reachability/{}", type_name::<T>());
        self.side(&name, self.strong(), move |time, event: &TrackerEvent<T>, side| {
            let (scope, updates, is_output) = match event {
                TrackerEvent::SourceUpdate(event) => (event.tracker_id, &event.updates, true),
                TrackerEvent::TargetUpdate(event) => (event.tracker_id, &event.updates, false),
            };
            side.extend(updates.iter().map(|(node, index, at, change)| {
                let port = Port { node: *node as u32, index: *index as u16, is_output };
                let (scope, change) = (scope as u64, *change as i32);
                Raw { time, what: What::Pointstamp { scope, port, epoch: epoch(at), change } }
            }));
        });
    }

    #[cfg(feature = "differential")]
    fn arrangements(&mut self) {
        use differential_dataflow::logging::{DifferentialEvent, MergeEvent};
        use tautline_logformat::{Problem, ProblemKind};

        let link = Link::Weak(Rc::downgrade(self.collector));
        let added = self.side("differential/arrange", link, |time, event, side| {
            let (operator, read, written) = match *event {
                DifferentialEvent::Batch(ref batch) => (batch.operator, 0, batch.length),
                DifferentialEvent::Merge(MergeEvent {
                    operator,
                    length1,
                    length2,
                    complete: Some(written),
                    ..
                }) => (operator, length1 + length2, written),
                _ => return,
            };
            if read + written > 0 {
                let (operator, read, written) = (operator as u64, read as u64, written as u64);
                side.push(Raw { time, what: What::Batch { operator, read, written } });
            }
        });
        if !added {
            let message = "The program has its own \"differential/arrange\" logger, so the sizes \
                           of arrangements are missing. Leave yours out while you record.";
            self.collector.report(Problem::new(ProblemKind::Unobserved, 1, message));
        }
    }
}
