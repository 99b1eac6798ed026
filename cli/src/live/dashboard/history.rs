//! The recent windows, and the report's page for any stretch of them.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use tautline_logformat::Problem;
use tautline_pag::{Config, Graph, Summary, Usage, Window};

use crate::catalog::Catalog;
use crate::findings::Advice;
use crate::profile::{Tally, slowness};
use crate::report::{Page, Series, Timeline};

/// How far back the history goes, in time and in lines of usage. Those take about 35 MB.
const LONGEST: u64 = 15 * 60 * 1_000_000_000;
const MOST_LINES: usize = 400_000;
/// The slowest window of each such stretch gets a timeline.
const TIMELINE_BEAT: u64 = 1_000_000_000;
const MARKS: usize = 1500;
const KEPT_TIMELINES: usize = 120;
const TIMELINES_IN_A_PAGE: usize = 12;

struct Entry {
    window: Window,
    /// The records that had arrived when it closed, beyond those of the window before.
    records: u64,
}

#[derive(Default)]
pub struct History {
    entries: VecDeque<Arc<Entry>>,
    lines: usize,
    records: u64,
    /// The graph of the windows that come next, and the place of the first in it.
    graph: Option<(Arc<Graph>, usize)>,
    /// The slowest window since the last timeline was made: how slow, its end, and its place.
    candidate: Option<(u64, u64, Arc<Graph>, usize)>,
    next_timeline_ns: u64,
    /// Each with its window's slowness and end.
    timelines: VecDeque<(u64, u64, Arc<Timeline>)>,
}

/// A stretch of the history, which can be made into a page without holding anything up.
pub struct Stretch {
    entries: Vec<Arc<Entry>>,
    timelines: Vec<(u64, u64, Arc<Timeline>)>,
}

fn lines(window: &Window) -> usize {
    2 + window.usage.len() + window.samples.len()
}

impl History {
    pub fn add_graph(&mut self, graph: Arc<Graph>) {
        self.graph = Some((graph, 0));
    }

    /// `records` is how many have arrived in all.
    pub fn add(&mut self, mut window: Window, records: u64) {
        self.consider(&window);
        window.usage.shrink_to_fit();
        self.lines += lines(&window);
        let oldest = window.end_ns.saturating_sub(LONGEST);
        while let Some(first) = self.entries.front()
            && (self.lines > MOST_LINES || first.window.end_ns < oldest)
        {
            self.lines -= lines(&first.window);
            self.entries.pop_front();
        }
        let records = records - std::mem::replace(&mut self.records, records);
        self.entries.push_back(Arc::new(Entry { window, records }));
    }

    /// From the start of the oldest window to the end of the newest.
    pub fn span(&self) -> Option<(u64, u64)> {
        Some((self.entries.front()?.window.start_ns, self.entries.back()?.window.end_ns))
    }

    /// The windows that end after `from`, up to and including the first to reach `until`.
    pub fn stretch(&self, from: u64, until: u64) -> Stretch {
        let first = self.entries.partition_point(|entry| entry.window.end_ns <= from);
        let last = self.entries.partition_point(|entry| entry.window.start_ns < until).max(first);
        let timelines = self.timelines.iter().filter(|it| from < it.1 && it.1 <= until);
        Stretch {
            entries: self.entries.range(first..last).cloned().collect(),
            timelines: timelines.cloned().collect(),
        }
    }

    fn consider(&mut self, window: &Window) {
        let Some((graph, next)) = &mut self.graph else { return };
        if self.candidate.as_ref().is_none_or(|slowest| slowest.0 < slowness(window)) {
            self.candidate = Some((slowness(window), window.end_ns, graph.clone(), *next));
        }
        *next += 1;
        let is_due = |_: &mut _| window.end_ns >= self.next_timeline_ns;
        if let Some((slowness, end_ns, graph, place)) = self.candidate.take_if(is_due) {
            self.next_timeline_ns = window.end_ns + TIMELINE_BEAT;
            let timeline = Arc::new(Timeline::new(&graph, place, None, MARKS));
            self.timelines.push_back((slowness, end_ns, timeline));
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
        let (mut summary, mut tally, mut series) =
            (Summary::default(), Tally::default(), Series::default());
        summary.start_ns = self.entries.first()?.window.start_ns;
        summary.end_ns = self.entries.last()?.window.end_ns;
        let mut sums = BTreeMap::new();
        for Entry { window, records } in self.entries.iter().map(|entry| &**entry) {
            tally.add(window);
            series.add(window);
            summary.records += records;
            let weight = crate::units::share(window.length_ns(), summary.duration_ns());
            for usage in &window.usage {
                sums.entry(usage.charge).or_insert(Usage::new(usage.charge)).add(usage, weight);
            }
        }
        summary.usage = sums.into_values().collect();
        let profile = tally.finish(summary, catalog, config, problems);
        let mut page = Page::new(title, &profile, &Advice::without_replay(&profile), &series);
        self.timelines.sort_by_key(|timeline| std::cmp::Reverse(timeline.0));
        page.add_timelines(self.timelines.into_iter().take(TIMELINES_IN_A_PAGE).map(|it| it.2));
        Some(page)
    }
}
