//! Tells whether a worker's thread ran, slept or waited for a processor.
//!
//! Timely's log shows only that time passed. The thread's own clock says more, but costs a system
//! call, so it is read only around long rounds, where that is cheap in comparison.

use std::sync::Arc;

use crate::system::ThreadClock;

/// A round this long may hide time off the processor, which must not be put down to the next one.
const LONG_ROUND_NS: u64 = 250_000;
const MAX_AGE_NS: u64 = 2_000_000;
/// Less time off the processor than this is not worth explaining.
const NOISE_NS: u64 = 20_000;

/// Time off the processor.
#[derive(Clone, Copy, Debug, Default)]
pub struct OffCpu {
    pub asleep: u64,
    pub runnable: u64,
}

pub struct Meter {
    thread: Option<Arc<ThreadClock>>,
    read_at: u64,
    running: u64,
    runnable: u64,
    /// Time since the reading that the worker was known to be parked.
    parked: u64,
    round_ended: u64,
}

impl Meter {
    pub fn new(thread: Option<Arc<ThreadClock>>, now: u64) -> Self {
        let running = thread.as_ref().and_then(|thread| thread.running()).unwrap_or(0);
        let runnable = thread.as_ref().and_then(|thread| thread.runnable()).unwrap_or(0);
        Self { thread, read_at: now, running, runnable, parked: 0, round_ended: now }
    }

    pub fn was_parked(&mut self, until: u64) {
        self.parked += until.saturating_sub(self.round_ended);
    }

    /// The time off the processor since about the start of this round.
    pub fn read(&mut self, now: u64) -> OffCpu {
        let elapsed = now.saturating_sub(std::mem::replace(&mut self.read_at, now));
        let parked = std::mem::take(&mut self.parked);
        self.round_ended = now;
        self.away(elapsed, parked).unwrap_or_default()
    }

    fn away(&mut self, elapsed: u64, parked: u64) -> Option<OffCpu> {
        let thread = self.thread.as_ref()?;
        let since =
            |total: u64, earlier: &mut u64| total.saturating_sub(std::mem::replace(earlier, total));
        let away = elapsed.saturating_sub(since(thread.running()?, &mut self.running));
        if away < NOISE_NS {
            return None;
        }
        let runnable = since(thread.runnable()?, &mut self.runnable);
        let away = away.saturating_sub(parked);
        Some(OffCpu { asleep: away.saturating_sub(runnable), runnable: runnable.min(away) })
    }

    /// Ends a round.
    #[inline]
    pub fn rest(&mut self, now: u64) {
        if now > self.round_ended + LONG_ROUND_NS || now > self.read_at + MAX_AGE_NS {
            self.read(now);
        }
        self.round_ended = now;
    }
}
