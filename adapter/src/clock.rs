//! One clock for all the workers and processes of a host.
//!
//! Times are the monotonic clock plus its distance from 1970. Each process measures that distance a
//! few nanoseconds differently, so it is rounded, and the result is part of the clock's name. Equal
//! names therefore mean exactly equal readings.

use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

use crate::system;

const ROUNDING_NS: u64 = 100_000;

/// The process's clock.
pub static CLOCK: LazyLock<Clock> = LazyLock::new(Clock::measure);

pub struct Clock {
    /// The instant from which timely's loggers count.
    pub origin: Instant,
    /// The same instant, in nanoseconds since 1970.
    pub origin_ns: u64,
    pub name: String,
}

impl Clock {
    /// Nanoseconds since 1970.
    pub fn now(&self) -> u64 {
        self.origin_ns + nanos(self.origin.elapsed())
    }

    fn measure() -> Self {
        let read = || {
            let before = Instant::now();
            let wall = SystemTime::UNIX_EPOCH.elapsed().map_or(0, nanos);
            (before.elapsed(), before, wall)
        };
        // The quickest reading is the least disturbed.
        let (_, origin, wall) = (0..8).fold(read(), |best, _| best.min(read()));
        let host = system::host_name();
        match since_boot(origin).filter(|&monotonic| monotonic <= wall) {
            Some(monotonic) => {
                let boot = (wall - monotonic + ROUNDING_NS / 2) / ROUNDING_NS * ROUNDING_NS;
                Self { origin, origin_ns: boot + monotonic, name: format!("{host}@{boot}") }
            }
            None => {
                Self { origin, origin_ns: wall, name: format!("{host}/{}", std::process::id()) }
            }
        }
    }
}

/// The monotonic clock's own reading, which an `Instant` reveals only when it is printed.
fn since_boot(instant: Instant) -> Option<u64> {
    let printed = format!("{instant:?}");
    let fields = printed.strip_prefix("Instant { tv_sec: ")?.strip_suffix(" }")?;
    let (seconds, rest) = fields.split_once(", tv_nsec: ")?;
    Some(nanos(Duration::new(seconds.parse().ok()?, rest.parse().ok()?)))
}

#[inline]
pub fn nanos(duration: Duration) -> u64 {
    duration.as_secs().wrapping_mul(1_000_000_000).wrapping_add(duration.subsec_nanos().into())
}
