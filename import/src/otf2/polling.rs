//! Finding the loops in which a rank asks again and again whether a message is there.
//!
//! Each `MPI_Test` or `MPI_Iprobe` returns at once, but a run of them with nothing in between waits
//! just as `MPI_Wait` or `MPI_Probe` does.

use super::definitions::RegionKind;

/// A loop may sleep this long between two polls. A longer pause is taken to be work.
const LONGEST_PAUSE: u64 = 2_000_000;

#[derive(Clone, Copy)]
pub struct Loop {
    pub start: u64,
    /// When its last poll returned.
    pub end: u64,
    pub polls: u64,
    /// Whether any of its polls was a probe.
    pub probes: bool,
    /// When its last poll or sleep returned.
    last_seen: u64,
}

/// The loop that a location is in, if any.
#[derive(Default)]
pub struct Polling(Option<Loop>);

impl Polling {
    /// Notes that a region begins, and returns the loop that this ends.
    pub fn enter(&mut self, kind: RegionKind, time: u64) -> Option<Loop> {
        let goes_on =
            |own: &mut Loop| kind.may_be_in_a_loop() && time - own.last_seen <= LONGEST_PAUSE;
        let ended = self.0.take_if(|own| !goes_on(own));
        if kind.polls() {
            let new = Loop { start: time, end: time, polls: 0, probes: false, last_seen: time };
            let own = self.0.get_or_insert(new);
            own.polls += 1;
            own.probes |= kind == RegionKind::PollingProbe;
        }
        ended
    }

    /// Notes that a region ends, and returns the loop that this ends.
    pub fn leave(&mut self, kind: RegionKind, time: u64) -> Option<Loop> {
        if let Some(own) = self.0.as_mut().filter(|_| kind.may_be_in_a_loop()) {
            own.end = if kind.polls() { time } else { own.end };
            own.last_seen = time;
            return None;
        }
        self.0.take()
    }

    /// Ends the loop, because its poll has found what it asked for or the events end.
    pub fn finish(&mut self) -> Option<Loop> {
        self.0.take()
    }
}
