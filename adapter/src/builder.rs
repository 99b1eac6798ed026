//! Settings in code.

use std::path::PathBuf;

use tautline_recorder::connect::Calls;
use timely::progress::Timestamp;
use timely::worker::Worker;

#[cfg(feature = "differential")]
tautline_recorder::__typed!(connect, {} { differential_dataflow });
#[cfg(not(feature = "differential"))]
tautline_recorder::__typed!(connect, {} {});

const CALLS: Calls = Calls {
    root_timestamp: "tautline_timely::Builder::new().root_timestamp::<T>(tautline_timely::first_number).attach(worker);",
    timestamp: "tautline_timely::Builder::new().timestamp::<T>().attach(worker);",
    insert_logger: "tautline_timely::insert_logger::<EventBuilder, _>(worker, NAME, action);",
    differential: "Turn on the feature `differential` of tautline-timely.",
};

/// Adds the loggers for one timestamp type.
type Observe = Box<dyn FnOnce(&mut __TautlineSetup)>;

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
    settings: tautline_recorder::Builder,
    roots: Vec<Observe>,
    nested: Vec<Observe>,
}

impl Builder {
    /// The settings of [`attach`](crate::attach).
    pub fn new() -> Self {
        Self::default()
    }

    /// Writes a recording in `folder`, as `TAUTLINE=record:DIR` does. It never overwrites one.
    pub fn record(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings = self.settings.record(folder);
        self
    }

    /// Streams to `tautline watch --listen` at `HOST:PORT`, as `TAUTLINE=connect:HOST:PORT` does.
    pub fn connect(mut self, address: impl Into<String>) -> Self {
        self.settings = self.settings.connect(address);
        self
    }

    /// Lets `tautline attach` join at any time, as `TAUTLINE=listen` does.
    pub fn listen(mut self) -> Self {
        self.settings = self.settings.listen();
        self
    }

    /// Names the run, as `TAUTLINE_RUN` does. All its processes need the same name.
    pub fn run(mut self, name: impl Into<String>) -> Self {
        self.settings = self.settings.run(name);
        self
    }

    /// Gives the secret that a listener beyond loopback asks for, as `TAUTLINE_TOKEN` does.
    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.settings = self.settings.token(token);
        self
    }

    /// Stops a recording before its files together pass `bytes`, as `TAUTLINE_MAX_BYTES` does.
    pub fn max_bytes(mut self, bytes: u64) -> Self {
        self.settings = self.settings.max_bytes(bytes);
        self
    }

    /// Also observes nested scopes whose timestamp is `T`.
    pub fn timestamp<T: Timestamp>(mut self) -> Self {
        self.nested.push(Box::new(|setup| __tautline_nested::<T>(setup, None)));
        self
    }

    /// Also observes dataflows whose timestamp is `T`. `epoch` must never decrease as time grows.
    ///
    /// It also replaces the rule for a type that is observed anyway: `|millis| millis / 1000`
    /// makes an epoch of each second.
    pub fn root_timestamp<T: Timestamp>(mut self, epoch: fn(&T) -> u64) -> Self {
        self.roots.push(Box::new(move |setup| __tautline_root(setup, epoch)));
        self
    }

    /// Observes only the timestamp types that were listed here, and none of the usual ones.
    pub fn only_listed_timestamps(mut self) -> Self {
        self.settings = self.settings.only_listed_timestamps();
        self
    }

    /// Leaves epochs to [`mark_epoch`](crate::mark_epoch), instead of following the frontier.
    pub fn manual_epochs(mut self) -> Self {
        self.settings = self.settings.manual_epochs();
        self
    }

    /// Records `worker` if the code or `TAUTLINE` gave a destination. Call it before building any
    /// dataflow. If recording cannot start, standard error says why and the program goes on.
    pub fn attach(self, worker: &Worker) {
        let listed = self.roots.into_iter().chain(self.nested);
        tautline_recorder::__typed!(attach, worker, (self.settings, CALLS), |setup| {
            listed.for_each(|observe| observe(setup));
        });
    }
}
