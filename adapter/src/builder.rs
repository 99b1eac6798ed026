//! Settings in code.

use std::path::PathBuf;

use timely::progress::Timestamp;
use timely::worker::Worker;

use crate::collect::{self, ScopeType};
use crate::destination::{Destination, Settings};
use crate::warn;

/// [`attach`](crate::attach) with settings. The environment overrides those that it also has.
///
/// ```
/// use timely::order::Product;
///
/// timely::execute_directly(|worker| {
///     tautline_timely::Builder::new()
///         .root_timestamp::<u16>(|time| u64::from(*time))
///         .timestamp::<Product<u16, u8>>()
///         .attach(worker);
/// });
/// ```
#[derive(Default)]
#[must_use = "nothing is recorded before `attach`"]
pub struct Builder {
    settings: Settings,
    scope_types: Vec<ScopeType>,
    only_listed: bool,
    manual_epochs: bool,
}

impl Builder {
    /// The settings of [`attach`](crate::attach).
    pub fn new() -> Self {
        Self::default()
    }

    /// Writes a recording in `folder`, as `TAUTLINE=record:DIR` does. It never overwrites one.
    pub fn record(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.destination = Some(Destination::Record(folder.into()));
        self
    }

    /// Streams to `tautline watch --listen` at `HOST:PORT`, as `TAUTLINE=connect:HOST:PORT` does.
    pub fn connect(mut self, address: impl Into<String>) -> Self {
        self.settings.destination = Some(Destination::Connect(address.into()));
        self
    }

    /// Lets `tautline attach` join at any time, as `TAUTLINE=listen` does.
    pub fn listen(mut self) -> Self {
        self.settings.destination = Some(Destination::Listen);
        self
    }

    /// Names the run, as `TAUTLINE_RUN` does. All its processes need the same name.
    pub fn run(mut self, name: impl Into<String>) -> Self {
        self.settings.run = Some(name.into());
        self
    }

    /// Gives the secret that a listener beyond loopback asks for, as `TAUTLINE_TOKEN` does.
    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.settings.token = Some(token.into());
        self
    }

    /// Stops a recording before its files together pass `bytes`, as `TAUTLINE_MAX_BYTES` does.
    pub fn max_bytes(mut self, bytes: u64) -> Self {
        self.settings.max_bytes = Some(bytes);
        self
    }

    /// Also observes nested scopes whose timestamp is `T`.
    pub fn timestamp<T: Timestamp>(mut self) -> Self {
        self.scope_types.push(ScopeType::nested::<T>());
        self
    }

    /// Also observes dataflows whose timestamp is `T`. `epoch` must never decrease as time grows.
    ///
    /// It also replaces the rule for a type that is observed anyway: `|millis| millis / 1000`
    /// makes an epoch of each second.
    pub fn root_timestamp<T: Timestamp>(mut self, epoch: fn(&T) -> u64) -> Self {
        self.scope_types.push(ScopeType::root(epoch));
        self
    }

    /// Observes only the timestamp types that were listed here. Each type costs a reading of the
    /// clock in every step, so this helps a program whose steps take about a microsecond.
    pub fn only_listed_timestamps(mut self) -> Self {
        self.only_listed = true;
        self
    }

    /// Leaves epochs to [`mark_epoch`](crate::mark_epoch), instead of following the frontier.
    pub fn manual_epochs(mut self) -> Self {
        self.manual_epochs = true;
        self
    }

    /// Records `worker` if the code or `TAUTLINE` gave a destination. Call it before building any
    /// dataflow. If recording cannot start, standard error says why and the program goes on.
    pub fn attach(mut self, worker: &Worker) {
        let attached = self.settings.with_environment().and_then(|settings| {
            if settings.destination.is_none() {
                return Ok(());
            }
            if !self.only_listed {
                self.scope_types.extend(ScopeType::usual());
            }
            collect::attach(worker, settings, self.scope_types, self.manual_epochs)
        });
        if let Err(why) = attached {
            warn(&format!("not recording: {why}"));
        }
    }
}
