//! The run's windows as a bounded row of bars. When there are too many, neighbours join.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use tautline_pag::Window;

use super::Id;
use super::operators::Part;

const MOST_BARS: usize = 600;
/// The most parts of the path that a bar names. The page shows the remainder as one.
const MOST_PARTS: usize = 16;

/// Sums up windows as they come, in memory that does not grow with their number.
#[derive(Clone, Default)]
pub struct Series {
    buckets: Vec<Bucket>,
    /// A full bucket holds `2^joined` windows.
    joined: u32,
}

/// A window's place in the run.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub(crate) struct Bounds {
    pub epoch: Option<Id>,
    pub start_ns: u64,
    pub end_ns: u64,
    pub latency_ns: Option<u64>,
}

impl Bounds {
    pub fn of(window: &Window) -> Self {
        let Window { epoch, start_ns, end_ns, latency_ns, .. } = *window;
        Self { epoch: epoch.map(Id), start_ns, end_ns, latency_ns }
    }

    pub fn length_ns(&self) -> u64 {
        self.end_ns - self.start_ns
    }

    /// Its latency, or its length where that is not known.
    pub fn slowness(&self) -> u64 {
        self.latency_ns.unwrap_or(self.length_ns())
    }
}

#[derive(Clone, Serialize)]
struct Bucket {
    count: u64,
    first: Option<Id>,
    last: Option<Id>,
    start_ns: u64,
    end_ns: u64,
    /// The sum of the windows' lengths. A stall between them does not count.
    length_ns: u64,
    /// The sum of the latencies that are known, and how many are.
    latency_ns: u64,
    latencies: u64,
    slowest: Bounds,
    #[serde(skip)]
    path: BTreeMap<Part, u64>,
}

#[derive(Serialize)]
pub(super) struct Bar {
    #[serde(flatten)]
    bucket: Bucket,
    /// The largest parts of the windows' own paths, summed.
    parts: Vec<(Part, u64)>,
}

impl Series {
    /// Takes the next window.
    pub fn add(&mut self, window: &Window) {
        let bounds @ Bounds { epoch, start_ns, end_ns, .. } = Bounds::of(window);
        let next = Bucket {
            count: 1,
            first: epoch,
            last: epoch,
            start_ns,
            end_ns,
            length_ns: bounds.length_ns(),
            latency_ns: window.latency_ns.unwrap_or(0),
            latencies: window.latency_ns.is_some().into(),
            slowest: bounds,
            path: BTreeMap::new(),
        };
        match self.buckets.last_mut() {
            Some(last) if last.count < 1 << self.joined => last.join(next),
            _ => {
                if self.buckets.len() == MOST_BARS {
                    self.halve();
                }
                self.buckets.push(next);
            }
        }
        if let Some(last) = self.buckets.last_mut() {
            for usage in window.usage.iter().filter(|usage| usage.path_ns > 0) {
                *last.path.entry(Part::of(&usage.charge)).or_default() += usage.path_ns;
            }
        }
    }

    fn halve(&mut self) {
        let mut buckets = std::mem::take(&mut self.buckets).into_iter();
        while let (Some(mut first), Some(second)) = (buckets.next(), buckets.next()) {
            first.join(second);
            self.buckets.push(first);
        }
        self.joined += 1;
    }

    /// Each bar's slowest window.
    pub(super) fn slowest(&self) -> impl Iterator<Item = Bounds> + '_ {
        self.buckets.iter().map(|bucket| bucket.slowest)
    }

    pub(super) fn bars(&self) -> Vec<Bar> {
        let bar = |bucket: &Bucket| {
            let mut parts: Vec<_> = bucket.path.iter().map(|(&part, &ns)| (part, ns)).collect();
            parts.sort_by_key(|part| Reverse(part.1));
            parts.truncate(MOST_PARTS);
            Bar { bucket: Bucket { path: BTreeMap::new(), ..*bucket }, parts }
        };
        self.buckets.iter().map(bar).collect()
    }
}

impl Bucket {
    fn join(&mut self, next: Self) {
        self.count += next.count;
        self.length_ns += next.length_ns;
        (self.last, self.end_ns) = (next.last, next.end_ns);
        self.latency_ns = self.latency_ns.saturating_add(next.latency_ns);
        self.latencies += next.latencies;
        if next.slowest.slowness() > self.slowest.slowness() {
            self.slowest = next.slowest;
        }
        next.path.into_iter().for_each(|(part, ns)| *self.path.entry(part).or_default() += ns);
    }
}
