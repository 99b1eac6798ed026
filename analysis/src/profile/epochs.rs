//! How long the windows took and how large they were: their spread, the slowest, and a typical one.

use std::collections::{BTreeMap, BTreeSet};

use hdrhistogram::Histogram;
use serde::Serialize;
use tautline_logformat::ActivityType;
use tautline_logformat::sample::Reading;
use tautline_pag::Window;

use super::backlog::Backlog;
use super::breakdown::Breakdown;
use super::series::{Owner, Series};

const SLOWEST: usize = 5;
/// The most windows kept as candidates for the typical one.
const SAMPLE: usize = 64;
/// The most epochs whose cost and size are kept.
const COSTS: usize = 1024;
/// A run needs this many windows to have usual ones, from which others can stand out.
const LEAST_FOR_USUAL: u64 = 10;
/// A wait is a pause if it lasts as long as this many usual windows, and a twentieth of the run.
const PAUSE_WINDOWS: u64 = 20;
const PAUSE_FRACTION: u64 = 20;
/// More long waits than this are the way that the input comes.
const MOST_PAUSES: usize = 3;

/// Durations or counts, whose quantiles are right to three significant digits.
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

/// The time on a window's path in which it waited for input.
pub fn waiting_ns(window: &Window) -> u64 {
    let waits = window.usage.iter().filter(|it| it.charge.activity() == ActivityType::Waiting);
    waits.map(|usage| usage.path_ns).sum()
}

/// The time before a window's input had ended, which its latency leaves out.
fn before_input_ns(window: &Window) -> u64 {
    let Some(latency) = window.latency_ns else { return waiting_ns(window) };
    window.length_ns().saturating_sub(latency.saturating_sub(window.queued_ns.unwrap_or(0)))
}

/// A single wait for input, far longer than a usual epoch.
#[derive(Clone, Copy, Serialize)]
pub struct Pause {
    pub epoch: u64,
    pub worker: u64,
    /// When that epoch's window began.
    pub start_ns: u64,
    pub ns: u64,
}

impl Pause {
    fn of(window: &Window) -> Option<Self> {
        let waits = window.usage.iter().filter(|it| it.charge.activity() == ActivityType::Waiting);
        let (worker, ns) =
            *Breakdown::new(waits.map(|it| (it.charge, it.path_ns))).by_worker.first()?;
        let pause = Self { epoch: window.epoch?, worker, start_ns: window.start_ns, ns };
        (ns >= before_input_ns(window) / 2).then_some(pause)
    }
}

/// For each loop that ran in a window, its iterations.
pub fn iterations(window: &Window) -> BTreeMap<u64, u64> {
    let mut loops = BTreeMap::<u64, u64>::new();
    for sample in &window.samples {
        if let Reading::Iterations(scope, count) = sample.sample {
            loops.entry(scope).and_modify(|most| *most = count.max(*most)).or_insert(count);
        }
    }
    loops
}

/// Every `2^halvings`th item of a sequence, so that at most `MOST` are kept.
#[derive(Clone)]
struct Thinned<T, const MOST: usize> {
    items: Vec<T>,
    seen: u64,
    halvings: u32,
}

impl<T, const MOST: usize> Default for Thinned<T, MOST> {
    fn default() -> Self {
        Self { items: Vec::new(), seen: 0, halvings: 0 }
    }
}

impl<T, const MOST: usize> Thinned<T, MOST> {
    fn add(&mut self, item: impl FnOnce() -> T) {
        if self.seen.is_multiple_of(1 << self.halvings) {
            self.items.push(item());
            if self.items.len() > MOST {
                self.items = std::mem::take(&mut self.items).into_iter().step_by(2).collect();
                self.halvings += 1;
            }
        }
        self.seen += 1;
    }
}

#[derive(Clone, Default)]
pub struct Epochs {
    pub length: Spread,
    pub latency: Spread,
    /// How long input sat in a queue, for the epochs whose arrival the program stated.
    pub queued: Spread,
    pub input_records: Spread,
    /// Those that were held up, and then by [`slowness`], the slowest first. Only their paths are kept.
    pub slowest: Vec<Window>,
    /// The longest first.
    pub pauses: Vec<Pause>,
    pub series: Series,
    pub backlog: Backlog,
    /// The windows whose input took the longest to come. At the end, only those that stand out.
    held_up: Vec<Window>,
    sample: Thinned<Window, SAMPLE>,
    /// An epoch's input records, and its time on the path apart from waiting.
    costs: Thinned<(f64, f64), COSTS>,
}

impl Epochs {
    pub fn add(&mut self, window: &Window) {
        // The first window holds the program's start, whose wait and cost are like no other's.
        if self.length.count() > 0 && window.epoch.is_some() {
            keep_largest(&mut self.held_up, MOST_PAUSES + 1, window, before_input_ns);
            if let Some(records) = window.input_records {
                let busy_ns = || window.length_ns().saturating_sub(waiting_ns(window));
                self.costs.add(|| (records as f64, busy_ns() as f64));
            }
        }
        self.sample.add(|| path_only(window));
        self.length.add(window.length_ns());
        window.latency_ns.inspect(|&ns| self.latency.add(ns));
        window.queued_ns.inspect(|&ns| self.queued.add(ns));
        window.input_records.inspect(|&records| self.input_records.add(records));
        keep_largest(&mut self.slowest, SLOWEST, window, slowness);
        self.series.add(window);
        self.backlog.add(window);
    }

    /// Finds the few epochs that were held up before their input ended. They rank as the slowest,
    /// though their latency begins only after that.
    pub(super) fn finish(mut self, run_ns: u64) -> Self {
        let least = self.length.median().saturating_mul(PAUSE_WINDOWS);
        self.held_up.retain(|window| before_input_ns(window) >= least);
        let are_few = self.held_up.len() <= MOST_PAUSES && self.has_usual();
        self.held_up.retain(|it| are_few && before_input_ns(it) >= run_ns / PAUSE_FRACTION);
        self.slowest.retain(|window| !self.held_up.contains(window));
        self.slowest.splice(..0, self.held_up.iter().cloned());
        self.slowest.truncate(SLOWEST);
        self.pauses = self.held_up.iter().filter_map(Pause::of).collect();
        self
    }

    /// Whether `window` is among the slowest for what happened before its input ended.
    pub fn is_held_up(&self, window: &Window) -> bool {
        self.held_up.iter().any(|it| it.epoch == window.epoch)
    }

    /// Whether there are enough windows to speak of a usual one.
    pub fn has_usual(&self) -> bool {
        self.length.count() >= LEAST_FOR_USUAL
    }

    /// A window whose length is close to the median.
    pub fn typical(&self) -> Option<&Window> {
        let median = self.length.median();
        self.sample.items.iter().min_by_key(|window| window.length_ns().abs_diff(median))
    }

    /// The scopes that are known to iterate.
    pub(super) fn loops(&self) -> BTreeSet<u64> {
        self.sample.items.iter().flat_map(|window| iterations(window).into_keys()).collect()
    }

    /// The median of a loop's iterations in an epoch.
    pub fn usual_iterations(&self, scope: u64) -> u64 {
        let count = |window| iterations(window).get(&scope).copied().unwrap_or(0);
        let mut counts: Vec<_> = self.sample.items.iter().map(count).collect();
        counts.sort_unstable();
        counts.get(counts.len() / 2).copied().unwrap_or(0)
    }

    pub fn paused_ns(&self) -> u64 {
        self.pauses.iter().map(|pause| pause.ns).sum()
    }

    /// The length of the run without its start and its pauses, and the waiting for input in that.
    pub fn steady_ns(&self) -> (u64, u64) {
        let start = (!self.has_usual()).then_some(&self.series.first);
        let (mut length_ns, mut waiting_ns) = (0, 0);
        for period in self.series.periods.iter().chain(start) {
            length_ns += period.length_ns;
            waiting_ns += period.of(Owner::Activity(ActivityType::Waiting)).path_ns;
        }
        let paused = self.paused_ns();
        (length_ns.saturating_sub(paused), waiting_ns.min(length_ns).saturating_sub(paused))
    }

    pub(super) fn costs(&self) -> Vec<(f64, f64)> {
        self.costs.items.clone()
    }
}

/// Keeps the `most` windows with the largest `measure`, the largest first.
fn keep_largest(kept: &mut Vec<Window>, most: usize, window: &Window, measure: fn(&Window) -> u64) {
    let own = measure(window);
    if kept.len() < most || kept.last().is_some_and(|last| measure(last) < own) {
        kept.insert(kept.partition_point(|other| measure(other) >= own), path_only(window));
        kept.truncate(most);
    }
}

fn path_only(window: &Window) -> Window {
    let mut window = window.clone();
    window.usage.retain(|usage| usage.path_ns > 0);
    window.usage.shrink_to_fit();
    window.samples.retain(|sample| matches!(sample.sample, Reading::Iterations(..)));
    window.samples.shrink_to_fit();
    window
}
