//! Settings in code.

use std::path::PathBuf;

use crate::settings::{Destination, Settings};

/// The settings of [`attach!`](crate::attach). The environment overrides those that it also has.
///
/// ```
/// timely::execute_directly(|worker| {
///     let settings = tautline_recorder::Builder::new().run("nightly").max_bytes(100_000_000);
///     tautline_recorder::attach!(worker, "0.32", settings = settings);
/// });
/// ```
#[derive(Clone, Default)]
#[must_use = "nothing is recorded before `attach!`"]
pub struct Builder {
    pub(crate) settings: Settings,
}

impl Builder {
    /// The default settings.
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

    /// Observes only the timestamp types that `attach!` lists, and none of the usual ones.
    pub fn only_listed_timestamps(mut self) -> Self {
        self.settings.only_listed_timestamps = true;
        self
    }

    /// Leaves epochs to [`mark_epoch`](crate::mark_epoch), instead of following the frontier.
    pub fn manual_epochs(mut self) -> Self {
        self.settings.manual_epochs = true;
        self
    }
}
