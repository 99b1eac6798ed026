//! The run's windows as a bounded row of bars. When there are too many, neighbours join.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use tautline_analysis::catalog::Catalog;
use tautline_analysis::profile::slowness;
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

#[derive(Clone, Serialize)]
struct Bucket {
    count: u64,
    first: Option<Id>,
    last: Option<Id>,
    start_ns: u64,
    end_ns: u64,
    /// The sum of the latencies that are known, and how many are.
    latency_ns: u64,
    latencies: u64,
    slowest: Slowest,
    #[serde(skip)]
    path: BTreeMap<Part, u64>,
}

#[derive(Clone, Copy, Serialize)]
struct Slowest {
    epoch: Option<Id>,
    start_ns: u64,
    end_ns: u64,
    /// Its latency, or else its length.
    ns: u64,
}

#[derive(Serialize)]
pub(super) struct Bar {
    #[serde(flatten)]
    bucket: Bucket,
    /// What the engine calls the slowest epoch, if it has a name of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    /// The largest parts of the windows' own paths, summed.
    parts: Vec<(Part, u64)>,
}

impl Series {
    /// Takes the next window.
    pub fn add(&mut self, window: &Window) {
        let (epoch, start_ns, end_ns) = (window.epoch.map(Id), window.start_ns, window.end_ns);
        let next = Bucket {
            count: 1,
            first: epoch,
            last: epoch,
            start_ns,
            end_ns,
            latency_ns: window.latency_ns.unwrap_or(0),
            latencies: window.latency_ns.is_some().into(),
            slowest: Slowest { epoch, start_ns, end_ns, ns: slowness(window) },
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

    /// For each bar, where its slowest window starts and how slow that was.
    pub(super) fn slowest(&self) -> impl Iterator<Item = (u64, u64)> + '_ {
        self.buckets.iter().map(|bucket| (bucket.slowest.start_ns, bucket.slowest.ns))
    }

    pub(super) fn bars(&self, catalog: &Catalog) -> Vec<Bar> {
        let bar = |bucket: &Bucket| {
            let mut parts: Vec<_> = bucket.path.iter().map(|(&part, &ns)| (part, ns)).collect();
            parts.sort_by_key(|part| Reverse(part.1));
            parts.truncate(MOST_PARTS);
            let named = bucket.slowest.epoch.filter(|epoch| catalog.epochs.contains_key(&epoch.0));
            Bar {
                bucket: Bucket { path: BTreeMap::new(), ..*bucket },
                name: named.map(|epoch| catalog.epoch(epoch.0)),
                parts,
            }
        };
        self.buckets.iter().map(bar).collect()
    }
}

impl Bucket {
    fn join(&mut self, next: Self) {
        self.count += next.count;
        (self.last, self.end_ns) = (next.last, next.end_ns);
        self.latency_ns = self.latency_ns.saturating_add(next.latency_ns);
        self.latencies += next.latencies;
        if next.slowest.ns > self.slowest.ns {
            self.slowest = next.slowest;
        }
        next.path.into_iter().for_each(|(part, ns)| *self.path.entry(part).or_default() += ns);
    }
}
