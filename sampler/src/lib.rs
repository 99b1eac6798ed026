//! Samples the stacks of a recorded program's workers from outside, and names what they run.
//!
//! The kernel copies the top of a worker's stack about a thousand times in each second that the
//! worker runs. One thread here unwinds those copies into addresses, which is quick. A second turns
//! addresses into functions and lines, which takes a while the first time. Nothing runs inside the
//! program, and the program never waits for either thread.
//!
//! ```
//! use tautline_logformat::recording::Header;
//! use tautline_sampler::{Options, Sampler};
//!
//! let sampler = Sampler::start(Options::default(), |batch| {
//!     println!("{} samples", batch.samples.len());
//! })?;
//! // A worker's stream begins with a header that names its process and its thread.
//! sampler.follow(&Header::new(0, 1));
//! sampler.finish();
//! # Ok::<(), std::io::Error>(())
//! ```

#![deny(missing_docs)]

mod binary;
mod collector;
mod folder;
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "unsupported.rs"
)]
mod kernel;
mod missing;
mod names;
mod resolver;
mod round;
mod sources;
mod stacks;
mod symbols;
#[cfg(all(test, target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#[allow(dead_code, reason = "only its tests run on a system that can be sampled")]
mod unsupported;

use std::io;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use collector::Request;
pub use folder::FolderSampler;
use tautline_logformat::code::Location;
use tautline_logformat::fact::Operator;
use tautline_logformat::recording::Header;
use tautline_logformat::{Fact, Sample};

/// How many of the collector's rounds may wait to be named. Past that, samples are lost.
const WAITING_ROUNDS: usize = 1024;

/// How to sample.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Hand samples over within moments. Otherwise they are named in large batches, so that a short
    /// program does not share its processors with the reading of its debug information.
    pub live: bool,
    /// Do not read the lines of source around the places that samples and operators refer to.
    pub no_source: bool,
}

/// What the sampler has found since its previous batch.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Batch {
    /// The stacks, frames and source lines that are new, and anything that is missing.
    pub facts: Vec<Fact>,
    /// The samples. Each worker's are in the order of their times.
    pub samples: Vec<Sample>,
    /// For a worker, the time before which no more samples will come. After its last sample that
    /// is `u64::MAX`.
    pub complete_until: Vec<(u64, u64)>,
}

/// Samples the workers that it is told to follow.
pub struct Sampler {
    requests: Sender<Request>,
    threads: [JoinHandle<()>; 2],
}

impl Sampler {
    /// Starts the sampler's threads, one of which calls `deliver`.
    pub fn start(
        options: Options,
        deliver: impl FnMut(Batch) + Send + 'static,
    ) -> io::Result<Self> {
        let (requests, inbox) = mpsc::channel();
        let (outbox, rounds) = mpsc::sync_channel(WAITING_ROUNDS);
        let named = |name: &str| thread::Builder::new().name(name.into());
        let threads = [
            named("collector").spawn(move || collector::run(&inbox, &outbox))?,
            named("resolver").spawn(move || resolver::run(&rounds, options, deliver))?,
        ];
        Ok(Self { requests, threads })
    }

    /// Begins to sample the worker whose stream has this header, unless that has begun already.
    ///
    /// A header that names no thread is passed over. Whatever else keeps a worker from being
    /// sampled is delivered as a [`Missing`](tautline_logformat::code::Code::Missing) fact.
    pub fn follow(&self, header: &Header) {
        self.request(Request::Follow(Box::new(header.clone())));
    }

    /// Delivers the source around the lines that built `operator`.
    pub fn quote(&self, operator: &Operator) {
        let places: Vec<Location> =
            operator.location.iter().chain(&operator.callers).cloned().collect();
        if !places.is_empty() {
            self.request(Request::Quote(places));
        }
    }

    /// Stops sampling, and returns when everything has been delivered.
    pub fn finish(self) {
        drop(self.requests);
        // A thread that panicked has said so on standard error, and the run stands without it.
        self.threads.into_iter().for_each(|thread| drop(thread.join()));
    }

    fn request(&self, request: Request) {
        // Sending fails only after a panic, which `finish` describes.
        let _ = self.requests.send(request);
    }
}
