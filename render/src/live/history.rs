//! The recent windows, and the report's page for any stretch of them.
//!
//! It keeps copies of what the analysis hands it. The originals have room to spare, and lie among
//! that thread's short-lived memory, which they would break up for as long as they were kept.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use tautline_analysis::catalog::Catalog;
use tautline_analysis::findings::Advice;
use tautline_analysis::profile::{Tally, slowness};
use tautline_logformat::Problem;
use tautline_pag::{Charge, Config, Graph, Summary, Usage, Wait, Window};

use crate::report::{Page, Series, Timeline};

/// How far back the history goes, in time and in lines of usage. Those take about 35 MB.
const LONGEST: u64 = 15 * 60 * 1_000_000_000;
const MOST_LINES: usize = 400_000;
/// The slowest window of each such stretch gets a timeline.
const TIMELINE_BEAT: u64 = 1_000_000_000;
const MARKS: usize = 1500;
const KEPT_TIMELINES: usize = 120;
const TIMELINES_IN_A_PAGE: usize = 12;

/// Who made whom wait, and by doing what.
#[derive(Default)]
struct Waits {
    pairs: Vec<Wait>,
    causes: Vec<(Charge, u64)>,
}

struct Entry {
    window: Window,
    /// Those of the windows that closed together are all with the first.
    waits: Waits,
    /// The records that had arrived when it closed, beyond those of the window before.
    records: u64,
}

#[derive(Default)]
pub struct History {
    entries: VecDeque<Arc<Entry>>,
    lines: usize,
    records: u64,
    waits: Waits,
    /// The graph of the windows that come next, and the place of the first in it.
    graph: Option<(Arc<Graph>, usize)>,
    /// The slowest window since the last timeline was made, as a graph and a place in it.
    candidate: Option<Slow<(Arc<Graph>, usize)>>,
    next_timeline_ns: u64,
    timelines: VecDeque<Slow<Arc<Timeline>>>,
}

/// The details of a window that was slower than its neighbours.
#[derive(Clone)]
struct Slow<T> {
    slowness: u64,
    end_ns: u64,
    details: T,
}

/// A stretch of the history, which can be made into a page without holding anything up.
pub struct Stretch {
    entries: Vec<Arc<Entry>>,
    timelines: Vec<Slow<Arc<Timeline>>>,
}

impl Entry {
    /// Its size, in lines of usage. A wait takes less than half of one.
    fn lines(&self) -> usize {
        let waits = self.waits.pairs.len() + self.waits.causes.len();
        3 + self.window.usage.len() + self.window.samples.len() + waits / 2
    }
}

impl History {
    pub fn add_graph(&mut self, graph: Arc<Graph>) {
        self.graph = Some((graph, 0));
    }

    pub fn add_waits(&mut self, pairs: &[Wait], causes: &[(Charge, u64)]) {
        self.waits = Waits { pairs: pairs.into(), causes: causes.into() };
    }

    /// `records` is how many have arrived in all.
    pub fn add(&mut self, window: &Window, records: u64) {
        self.consider(window);
        let oldest = window.end_ns.saturating_sub(LONGEST);
        let records = records - std::mem::replace(&mut self.records, records);
        let entry =
            Entry { window: window.clone(), waits: std::mem::take(&mut self.waits), records };
        self.lines += entry.lines();
        while let Some(first) = self.entries.front()
            && (self.lines > MOST_LINES || first.window.end_ns < oldest)
        {
            self.lines -= first.lines();
            self.entries.pop_front();
        }
        self.entries.push_back(Arc::new(entry));
    }

    /// From the start of the oldest window to the end of the newest.
    pub fn span(&self) -> Option<(u64, u64)> {
        Some((self.entries.front()?.window.start_ns, self.entries.back()?.window.end_ns))
    }

    /// The windows that end after `from`, up to and including the first to reach `until`.
    pub fn stretch(&self, from: u64, until: u64) -> Stretch {
        let first = self.entries.partition_point(|entry| entry.window.end_ns <= from);
        let last = self.entries.partition_point(|entry| entry.window.start_ns < until).max(first);
        let timelines = self.timelines.iter().filter(|it| from < it.end_ns && it.end_ns <= until);
        Stretch {
            entries: self.entries.range(first..last).cloned().collect(),
            timelines: timelines.cloned().collect(),
        }
    }

    fn consider(&mut self, window: &Window) {
        let Some((graph, next)) = &mut self.graph else { return };
        let (slowness, end_ns) = (slowness(window), window.end_ns);
        if self.candidate.as_ref().is_none_or(|slowest| slowest.slowness < slowness) {
            self.candidate = Some(Slow { slowness, end_ns, details: (graph.clone(), *next) });
        }
        *next += 1;
        if end_ns >= self.next_timeline_ns
            && let Some(Slow { slowness, end_ns, details: (graph, place) }) = self.candidate.take()
        {
            self.next_timeline_ns = window.end_ns + TIMELINE_BEAT;
            let details = Arc::new(Timeline::new(&graph, place, None, MARKS));
            self.timelines.push_back(Slow { slowness, end_ns, details });
            self.timelines.drain(..self.timelines.len().saturating_sub(KEPT_TIMELINES));
        }
    }
}

impl Stretch {
    /// Its path is the sum of the windows' own paths. `None` if it has no window.
    pub fn page(
        mut self,
        title: &str,
        catalog: Arc<Catalog>,
        config: &Config,
        problems: Vec<Problem>,
    ) -> Option<Page> {
        let (summary, mut tally, mut series) =
            (self.summary()?, Tally::default(), Series::default());
        for entry in &self.entries {
            tally.add(&entry.window);
            series.add(&entry.window);
        }
        let profile = tally.finish(summary, catalog, config, problems);
        let mut page = Page::new(title, &profile, &Advice::without_replay(&profile), &series);
        self.timelines.sort_by_key(|timeline| std::cmp::Reverse(timeline.slowness));
        let slowest = self.timelines.into_iter().take(TIMELINES_IN_A_PAGE);
        page.add_timelines(slowest.map(|timeline| timeline.details));
        Some(page)
    }

    fn summary(&self) -> Option<Summary> {
        let mut summary = Summary::default();
        summary.start_ns = self.entries.first()?.window.start_ns;
        summary.end_ns = self.entries.last()?.window.end_ns;
        let (mut sums, mut pairs, mut causes) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        for Entry { window, waits, records } in self.entries.iter().map(|entry| &**entry) {
            summary.records += records;
            let weight = tautline_analysis::units::share(window.length_ns(), summary.duration_ns());
            for usage in &window.usage {
                sums.entry(usage.charge).or_insert(Usage::new(usage.charge)).add(usage, weight);
            }
            for &wait in &waits.pairs {
                let sum = pairs.entry((wait.waiter, wait.cause));
                sum.and_modify(|sum: &mut Wait| sum.ns += wait.ns).or_insert(wait);
            }
            waits.causes.iter().for_each(|&(charge, ns)| *causes.entry(charge).or_default() += ns);
        }
        summary.waits = pairs.into_values().collect();
        summary.caused_waiting = causes.into_iter().collect();
        summary.usage = sums.into_values().collect();
        Some(summary)
    }
}
