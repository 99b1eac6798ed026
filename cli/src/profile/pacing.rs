//! Telling a source that keeps a schedule from one that rests a fixed time after each epoch.
//!
//! It matters to a what-if: faster work only lengthens the waits of the first kind. On a schedule,
//! a late input is followed by a short interval, so errors cancel over several epochs. Without
//! one they add up. The variances of one interval and of several tell the two apart.

use std::collections::VecDeque;

use tautline_logformat::ActivityType;
use tautline_pag::{Summary, Window};

use crate::units::share;

const LAG: usize = 8;
/// How many intervals are looked at. The latest are kept.
const KEPT: usize = 512;
/// The least share of the path that must be waiting for input.
const LEAST_WAITING: f64 = 0.1;

#[derive(Clone, Default)]
pub(super) struct Pacing {
    /// When each epoch's wait for input ended.
    arrivals: VecDeque<u64>,
}

impl Pacing {
    pub fn add(&mut self, window: &Window) {
        if window.epoch.is_some() {
            let waiting = window
                .usage
                .iter()
                .filter(|usage| usage.charge.activity() == ActivityType::Waiting);
            let waited = window.start_ns + waiting.map(|usage| usage.path_ns).sum::<u64>();
            self.arrivals
                .push_back(window.latency_ns.map_or(waited, |latency| window.end_ns - latency));
            self.arrivals.drain(..self.arrivals.len().saturating_sub(KEPT));
        }
    }

    pub fn is_paced(&self, summary: &Summary) -> bool {
        let waiting =
            summary.usage.iter().filter(|usage| usage.charge.activity() == ActivityType::Waiting);
        self.arrivals.len() >= 3 * LAG
            && share(waiting.map(|usage| usage.path_ns).sum(), summary.duration_ns())
                >= LEAST_WAITING
            && self.deviation(LAG) < 1.9 * self.deviation(1)
    }

    /// The median deviation of the time that `lag` epochs take. A few hiccups do not move it. It
    /// grows with the root of `lag`, 2.8 times for 8, unless there is a schedule.
    fn deviation(&self, lag: usize) -> f64 {
        let spans = self.arrivals.iter().zip(self.arrivals.iter().skip(lag));
        let spans: Vec<_> = spans.map(|(&first, &last)| last as f64 - first as f64).collect();
        let typical = median(spans.clone());
        median(spans.into_iter().map(|span| (span - typical).abs()).collect())
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
