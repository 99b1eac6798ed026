//! One clock for all the workers and processes of a host.
//!
//! A time is the monotonic clock's reading plus that clock's distance from 1970. Each process
//! measures the distance a little differently, so it is rounded, and the result is part of the
//! clock's name. Processes whose clocks have one name agree to within one reading of the clock,
//! which is far less than a message between them takes.

use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

use crate::system;

const ROUNDING_NS: u64 = 100_000;

/// The process's clock.
pub static CLOCK: LazyLock<Clock> = LazyLock::new(Clock::measure);

pub struct Clock {
    origin: Instant,
    /// The instant `origin`, in nanoseconds since 1970.
    origin_ns: u64,
    /// What to add to the system's monotonic clock to get this one, if the system has such a clock.
    pub monotonic_offset_ns: Option<u64>,
    pub name: String,
}

impl Clock {
    /// Nanoseconds since 1970.
    pub fn now(&self) -> u64 {
        self.origin_ns + nanos(self.origin.elapsed())
    }

    /// `instant` in nanoseconds since 1970.
    pub fn at(&self, instant: Instant) -> u64 {
        let (after, before) = (instant - self.origin, self.origin - instant);
        (self.origin_ns + nanos(after)).saturating_sub(nanos(before))
    }

    fn measure() -> Self {
        let read = || {
            let before = Instant::now();
            let monotonic = system::monotonic_ns();
            let origin = Instant::now();
            let monotonic = monotonic.zip(system::monotonic_ns()).map(|(a, b)| a.midpoint(b));
            let wall = SystemTime::UNIX_EPOCH.elapsed().map_or(0, nanos);
            (before.elapsed(), origin, monotonic, wall)
        };
        // The quickest reading is the least disturbed.
        let (_, origin, monotonic, wall) = (0..16).fold(read(), |best, _| best.min(read()));
        let host = system::host_name();
        match monotonic.filter(|&monotonic| monotonic <= wall) {
            Some(monotonic) => {
                let boot = (wall - monotonic + ROUNDING_NS / 2) / ROUNDING_NS * ROUNDING_NS;
                let name = format!("{host}@{boot}");
                Self { origin, origin_ns: boot + monotonic, monotonic_offset_ns: Some(boot), name }
            }
            None => {
                let name = format!("{host}/{}", std::process::id());
                Self { origin, origin_ns: wall, monotonic_offset_ns: None, name }
            }
        }
    }
}

#[inline]
pub fn nanos(duration: Duration) -> u64 {
    duration.as_secs().wrapping_mul(1_000_000_000).wrapping_add(duration.subsec_nanos().into())
}

#[cfg(all(test, unix))]
#[test]
fn the_offset_turns_a_monotonic_reading_into_this_clocks() {
    let before = CLOCK.now();
    let converted = system::monotonic_ns().unwrap() + CLOCK.monotonic_offset_ns.unwrap();
    assert!((before - 1000..CLOCK.now() + 1000).contains(&converted));
}
