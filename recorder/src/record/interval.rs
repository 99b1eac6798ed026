//! Decides what a worker did between two steps, which timely does not log.
//!
//! An **interval** runs from the end of one step to the start of the next. It may be the program's
//! own code, timely's polling, a sleep, or a wait for a processor. The choice matters: the path
//! leaves a `Waiting` worker for whoever woke it, and stays on one that works.

use super::meter::OffCpu;

/// Without optimisation everything takes longer, an idle poll too.
const SLOWDOWN: u64 = if cfg!(debug_assertions) { 3 } else { 1 };
/// Timely's own time between two steps.
const STEP_GAP_NS: u64 = 1_000 * SLOWDOWN;
/// How long timely polls before it parks, unless the program changes that.
pub const SPIN_NS: u64 = 10_000;
/// Up to here, an interval may be nothing but that polling.
const SHORT_NS: u64 = SPIN_NS + 4_000 * SLOWDOWN;
/// From here on, an interval may hold a sleep.
pub const LONG_NS: u64 = 50_000;
/// What an interrupt may add to a loop that otherwise only polls.
const INTERRUPT_NS: u64 = 250_000;
/// This many polls in a row make a loop that only polls.
const POLLING_STEPS: u32 = 4;

/// What is known about an interval.
#[derive(Clone, Copy, Debug, Default)]
pub struct Interval {
    pub length: u64,
    /// The program fed an input, or built or dropped a dataflow.
    pub acted: bool,
    /// It entered or left a span.
    pub spanned: bool,
    /// The step before it did nothing, or parked.
    pub after_idle: bool,
    pub after_park: bool,
    /// The idle rounds in a row before it that took no time to speak of.
    pub polls: u32,
    /// The step after it did something.
    pub before_work: bool,
    /// Its time off the processor, if it is long.
    pub away: OffCpu,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// The worker had nothing to do.
    Idle,
    /// Too short to tell from the step that follows.
    Negligible,
    /// Polling or the program's code. A message ends it only if it came in the meantime.
    Unsure,
    /// The program's own code.
    Driver,
}

impl Interval {
    pub fn is_short(&self) -> bool {
        self.length <= SHORT_NS
    }

    #[inline]
    pub fn class(&self) -> Class {
        if self.acted || self.spanned && !self.is_short() {
            return Class::Driver;
        }
        if self.is_short() {
            return match self.length {
                _ if self.after_idle || !self.before_work => Class::Idle,
                _ if self.spanned => Class::Driver,
                length if length <= STEP_GAP_NS => Class::Negligible,
                _ => Class::Unsure,
            };
        }
        let covers = |away: u64| away + (self.length / 10).max(LONG_NS / 2) >= self.length;
        let measured = self.length >= LONG_NS;
        if !self.after_idle {
            let preempted = measured && covers(self.away.runnable);
            return if preempted { Class::Unsure } else { Class::Driver };
        }
        let absent = measured && covers(self.away.runnable + self.away.asleep);
        // A loop that only polls is left after a step that works, not before it.
        let polling =
            self.polls >= POLLING_STEPS && (self.before_work || self.length < INTERRUPT_NS);
        let waking = self.after_park && !measured;
        if absent || polling || waking { Class::Idle } else { Class::Driver }
    }
}

/// Whether a step without messages or progress did nothing, going by how long it `ran`.
#[inline]
pub fn is_poll(ran: u64, activations: u64, polls: u32) -> bool {
    ran <= 2 * STEP_GAP_NS * (activations + 1) || polls >= POLLING_STEPS && ran < LONG_NS
}

/// How much of a round's sleep lies in a pause of the program's code, and not in the `rest` of the
/// round, where an operator may have blocked.
pub fn asleep_in(pause: u64, rest: u64, asleep: u64) -> u64 {
    let fits = (pause / 4 * 3..=pause).contains(&asleep);
    if fits { asleep } else { asleep.saturating_sub(rest).min(pause) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: u64 = 1_000_000;

    #[test]
    fn computing_after_an_empty_step_is_the_driver() {
        let interval = Interval { length: MS, after_idle: true, polls: 100, ..Interval::default() };
        assert_eq!(interval.class(), Class::Driver);
    }

    #[test]
    fn an_idle_worker_that_loses_its_processor_or_backs_off_stays_idle() {
        for away in [OffCpu { asleep: 0, runnable: MS }, OffCpu { asleep: MS, runnable: 0 }] {
            let interval = Interval { length: MS, after_idle: true, away, ..Interval::default() };
            assert_eq!(interval.class(), Class::Idle);
            assert_eq!(Interval { acted: true, ..interval }.class(), Class::Driver);
        }
    }

    #[test]
    fn polling_before_a_park_is_not_the_driver() {
        let interval = Interval { length: SPIN_NS, ..Interval::default() };
        assert_eq!(interval.class(), Class::Idle);
        assert_eq!(Interval { before_work: true, ..interval }.class(), Class::Unsure);
    }

    #[test]
    fn an_operator_that_sleeps_is_not_a_driver_that_sleeps() {
        assert_eq!(asleep_in(2 * MS, 5 * MS, 5 * MS), 0);
        assert_eq!(asleep_in(5 * MS, 2 * MS, 2 * MS), 0);
        assert_eq!(asleep_in(5 * MS, 9 * MS, 5 * MS - 1000), 5 * MS - 1000);
        assert_eq!(asleep_in(9 * MS, MS, 4 * MS), 3 * MS);
    }
}
