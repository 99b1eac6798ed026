//! Telling a source that keeps a schedule from one that rests a fixed time after each epoch.
//!
//! It matters to a what-if: faster work only lengthens the waits of the first kind. On a schedule,
//! arrivals stay near a straight line, and a long interval is followed by a short one. Without one
//! they wander off, and each interval is independent of the last.

use std::collections::VecDeque;

use tautline_logformat::ActivityType;
use tautline_pag::{Summary, Window};

use super::epochs::waiting_ns;
use super::fixed_cost::median;
use crate::units::share;

const LEAST_EPOCHS: usize = 32;
/// A schedule scores about -0.3 and a fixed rest 1 or more. On 50 simulated epochs, this limit
/// errs either way a few times in a hundred, and on 200 never did.
const PACED_BELOW: f64 = 0.4;
/// How many intervals are looked at. The latest are kept.
const KEPT: usize = 512;
/// The least share of the path that must be waiting for input.
const LEAST_WAITING: f64 = 0.1;

#[derive(Clone, Default)]
pub struct Pacing {
    /// When each epoch's input came, which may be before the run began.
    arrivals: VecDeque<f64>,
}

impl Pacing {
    pub fn add(&mut self, window: &Window) {
        if window.epoch.is_some() {
            let arrival = match window.latency_ns {
                Some(latency) => window.end_ns as f64 - latency as f64,
                None => (window.start_ns + waiting_ns(window)) as f64,
            };
            self.arrivals.push_back(arrival);
            self.arrivals.drain(..self.arrivals.len().saturating_sub(KEPT));
        }
    }

    pub fn is_paced(&self, summary: &Summary) -> bool {
        let waiting =
            summary.usage.iter().filter(|usage| usage.charge.activity() == ActivityType::Waiting);
        self.arrivals.len() >= LEAST_EPOCHS
            && share(waiting.map(|usage| usage.path_ns).sum(), summary.duration_ns())
                >= LEAST_WAITING
            && self.score() < PACED_BELOW
    }

    /// Medians and ranks keep a few hiccups from deciding it.
    fn score(&self) -> f64 {
        let times: Vec<_> = self.arrivals.iter().copied().collect();
        let spans =
            |lag: usize| times.iter().zip(&times[lag..]).map(|(a, b)| b - a).collect::<Vec<_>>();
        let (intervals, half) = (spans(1), times.len() / 2);
        let pace = median(spans(half)) / half as f64;
        let off_line: Vec<_> =
            times.iter().zip(0..).map(|(time, index)| time - pace * f64::from(index)).collect();
        // A simulated or coarse clock makes most intervals equal, so their median deviation is 0.
        let mean = intervals.iter().map(|it| (it - pace).abs()).sum::<f64>() / times.len() as f64;
        let jitter = Some(deviation(&intervals)).filter(|&ns| ns > 0.0).unwrap_or(mean);
        deviation(&off_line) / jitter.max(1.0) + 2.0 * correlation_with_next(&intervals)
    }
}

fn deviation(values: &[f64]) -> f64 {
    let typical = median(values.to_vec());
    median(values.iter().map(|value| (value - typical).abs()))
}

/// The rank correlation of each value with the one after it. It is 0 if all are equal.
fn correlation_with_next(values: &[f64]) -> f64 {
    let rank = |value: &f64| {
        let count =
            |side| values.iter().filter(|other| value.total_cmp(other) == side).count() as f64;
        count(std::cmp::Ordering::Greater) - count(std::cmp::Ordering::Less)
    };
    let ranks: Vec<_> = values.iter().map(rank).collect();
    let products = |lag: usize| ranks.iter().zip(&ranks[lag..]).map(|(a, b)| a * b).sum::<f64>();
    products(1) / products(0).max(1.0)
}
