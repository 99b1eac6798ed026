//! How long the windows took: their spread, the slowest, and a typical one.

use hdrhistogram::Histogram;
use tautline_pag::Window;

const SLOWEST: usize = 5;
/// The most windows kept as candidates for the typical one.
const SAMPLE: usize = 64;

/// Durations, whose quantiles are right to three significant digits.
#[derive(Clone)]
pub struct Spread {
    histogram: Histogram<u64>,
    least: u64,
    most: u64,
}

impl Default for Spread {
    fn default() -> Self {
        let histogram = Histogram::new(3).expect("three digits are within the histogram's range");
        Self { histogram, least: u64::MAX, most: 0 }
    }
}

impl Spread {
    pub fn add(&mut self, ns: u64) {
        if self.histogram.record(ns).is_err() {
            self.histogram.saturating_record(ns);
        }
        (self.least, self.most) = (self.least.min(ns), self.most.max(ns));
    }

    pub fn count(&self) -> u64 {
        self.histogram.len()
    }

    pub fn quantile(&self, quantile: f64) -> u64 {
        let value = self.histogram.value_at_quantile(quantile);
        if value >= self.most {
            self.most
        } else {
            self.histogram.median_equivalent(value).max(self.least)
        }
    }

    pub fn median(&self) -> u64 {
        self.quantile(0.5)
    }

    pub fn p99(&self) -> u64 {
        self.quantile(0.99)
    }

    pub fn max(&self) -> u64 {
        self.most
    }
}

/// An epoch's latency, or its window's length where that is not known.
pub fn slowness(window: &Window) -> u64 {
    window.latency_ns.unwrap_or(window.length_ns())
}

#[derive(Clone, Default)]
pub struct Epochs {
    pub length: Spread,
    pub latency: Spread,
    /// By [`slowness`], the slowest first. Only their paths are kept.
    pub slowest: Vec<Window>,
    /// Every `2^thinned`th window.
    sample: Vec<Window>,
    thinned: u32,
}

impl Epochs {
    pub fn add(&mut self, window: &Window) {
        if self.length.count().is_multiple_of(1 << self.thinned) {
            self.sample.push(path_only(window));
            if self.sample.len() > SAMPLE {
                self.sample = std::mem::take(&mut self.sample).into_iter().step_by(2).collect();
                self.thinned += 1;
            }
        }
        self.length.add(window.length_ns());
        window.latency_ns.inspect(|&ns| self.latency.add(ns));
        let rank = self.slowest.partition_point(|slow| slowness(slow) >= slowness(window));
        if rank < SLOWEST {
            self.slowest.insert(rank, path_only(window));
            self.slowest.truncate(SLOWEST);
        }
    }

    /// A window whose length is close to the median.
    pub fn typical(&self) -> Option<&Window> {
        let median = self.length.median();
        self.sample.iter().min_by_key(|window| window.length_ns().abs_diff(median))
    }
}

fn path_only(window: &Window) -> Window {
    let path = window.usage.iter().filter(|usage| usage.path_ns > 0).copied().collect();
    let mut window = window.clone();
    window.usage = path;
    window.samples = Vec::new();
    window
}
