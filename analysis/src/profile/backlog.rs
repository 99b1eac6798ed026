//! Following the queue before the input from epoch to epoch, to tell when it only grows.

use tautline_pag::Window;

use super::epochs::waiting_ns;
use crate::units::share;

/// The share of a window spent waiting for input that shows the queue to have been empty.
const WAITED: f64 = 0.1;
/// How many epochs must each have had a longer latency than all before them. One stall makes one.
const LEAST_RISES: u64 = 8;
/// The share of the epochs that must have. Latency that only wanders sets few such highs.
const RISING: f64 = 0.2;
/// How many times the latency must have grown, or else by the length of how many epochs.
const GROWTH: u64 = 4;
const QUEUED_EPOCHS: u64 = 20;

/// The epochs since the program last kept up with its input.
#[derive(Clone, Copy, Debug)]
pub struct Delay {
    /// The last epoch with which it kept up, when that closed, and its latency.
    pub since_epoch: u64,
    pub since_ns: u64,
    pub first_latency_ns: u64,
    /// The longest latency since, and when that epoch closed.
    pub peak_latency_ns: u64,
    pub peak_ns: u64,
    epochs: u64,
    rises: u64,
    /// Whether the latency has risen steadily. It stays so until the program keeps up again.
    is_behind: bool,
}

impl Delay {
    pub fn growth_ns(&self) -> u64 {
        self.peak_latency_ns - self.first_latency_ns
    }

    /// The rate at which input was served, as a share of the rate at which it came.
    pub fn served(&self) -> f64 {
        (1.0 - share(self.growth_ns(), self.peak_ns.saturating_sub(self.since_ns))).max(0.0)
    }
}

/// It learns nothing from epochs whose arrival the program did not state.
#[derive(Clone, Default)]
pub struct Backlog {
    current: Option<Delay>,
    previous_latency_ns: u64,
    /// The largest delay in which the program fell behind.
    pub worst: Option<Delay>,
}

impl Backlog {
    pub fn add(&mut self, window: &Window) {
        let (Some(epoch), Some(latency), Some(queued)) =
            (window.epoch, window.latency_ns, window.queued_ns)
        else {
            return;
        };
        let previous = std::mem::replace(&mut self.previous_latency_ns, latency);
        // A driver that naps while old input is still queued has not run out of it.
        let ran_dry = share(waiting_ns(window), window.length_ns()) >= WAITED
            && queued / 2 <= window.length_ns();
        // A program that takes all that has arrived never waits, and its input queues for one epoch.
        let keeps_up = ran_dry || (queued <= latency / 2 && latency <= previous);
        let Some(delay) = self.current.as_mut().filter(|_| !keeps_up) else {
            self.current = Some(Delay {
                since_epoch: epoch,
                since_ns: window.end_ns,
                first_latency_ns: latency,
                peak_latency_ns: latency,
                peak_ns: window.end_ns,
                epochs: 0,
                rises: 0,
                is_behind: false,
            });
            return;
        };
        delay.epochs += 1;
        if latency > delay.peak_latency_ns {
            (delay.peak_latency_ns, delay.peak_ns) = (latency, window.end_ns);
            delay.rises += 1;
            delay.is_behind |= delay.rises >= LEAST_RISES
                && share(delay.rises, delay.epochs) >= RISING
                && (latency / GROWTH >= delay.first_latency_ns
                    || delay.growth_ns() / QUEUED_EPOCHS >= window.length_ns());
        }
        if delay.is_behind && self.worst.is_none_or(|it| it.growth_ns() <= delay.growth_ns()) {
            self.worst = Some(*delay);
        }
    }

    /// The present delay, if the program is behind now.
    pub fn behind(&self) -> Option<Delay> {
        self.current.filter(|delay| delay.is_behind)
    }
}
