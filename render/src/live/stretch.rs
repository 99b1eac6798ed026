//! The report's page for a stretch of the recent windows.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use tautline_analysis::catalog::Catalog;
use tautline_analysis::findings::Advice;
use tautline_analysis::profile::Tally;
use tautline_analysis::units::{duration, percent, share};
use tautline_logformat::Problem;
use tautline_pag::{Config, Summary, Usage, Wait, Window, Windows};

use super::history::{Entry, Slow};
use super::notices::Notices;
use crate::report::{Page, Part, Series, Timeline};

const TIMELINES_IN_A_PAGE: usize = 12;
/// The length of the windows that stand in while no epoch closes.
const STAND_IN_NS: u64 = 1_000_000_000;
/// How much of a longer stretch's end is looked at for a new bottleneck.
const LATELY_NS: u64 = 2_000_000_000;
/// By how much of that time the new bottleneck must lead the old, so that a tie does not flicker.
const CLEAR_LEAD: f64 = 0.2;

/// At least one window of the history, which can be made into a page without holding anything up.
pub struct Stretch {
    pub(super) entries: Vec<Arc<Entry>>,
    pub(super) timelines: Vec<Slow<Arc<Timeline>>>,
}

/// What a page says of the run as a whole.
pub struct Run<'a> {
    pub title: String,
    pub config: Config,
    pub catalog: Arc<Catalog>,
    pub records: u64,
    pub problems: Vec<Problem>,
    pub notices: &'a Notices,
}

impl Stretch {
    /// Its path is the sum of the windows' own paths.
    pub fn page(mut self, run: Run<'_>) -> Page {
        let by_epoch = !matches!(run.config.windows, Windows::Fixed(_));
        let has_epochs = self.entries.iter().any(|entry| entry.closed);
        let (mut tally, mut series, mut unfinished_ns) = (Tally::default(), Series::default(), 0);
        for Entry { window, closed, .. } in self.entries.iter().map(|entry| &**entry) {
            if has_epochs && !closed {
                unfinished_ns += window.length_ns();
            } else {
                tally.add(window);
                series.add(window);
            }
        }
        let mut summary = self.summary();
        summary.records = run.records;
        let stalled = run.notices.was_stalled(summary.end_ns);
        let mut profile = tally.finish(summary, run.catalog, &run.config, run.problems);
        if by_epoch && !has_epochs {
            // This is how a stored run that never advanced is shown too.
            (profile.window_ns, profile.only_epoch) = (Some(STAND_IN_NS), Some(0));
        }
        let advice = if stalled { Advice::default() } else { Advice::without_replay(&profile) };
        let mut page = Page::new(&run.title, &profile, &advice, &series);
        (page.live, page.goes_on, page.stalled) = (true, true, stalled);
        page.unfinished_ns = unfinished_ns;
        self.timelines.retain(|timeline| timeline.closed == has_epochs);
        self.timelines.sort_by_key(|timeline| Reverse(timeline.window.slowness()));
        let slowest = self.timelines.into_iter().take(TIMELINES_IN_A_PAGE);
        page.add_timelines(slowest.map(|timeline| timeline.details));
        page
    }

    /// Says what leads the path at the stretch's end, if something else leads the whole of it.
    pub fn moved(&self, catalog: &Catalog) -> Option<String> {
        let since = self.windows().next_back()?.end_ns.saturating_sub(LATELY_NS);
        let lately = path(self.windows().rev().take_while(|window| window.end_ns > since));
        let leader = |path: &BTreeMap<Part, u64>| path.iter().max_by_key(|it| it.1).map(|it| *it.0);
        let (before, now) = (leader(&path(self.windows()))?, leader(&lately)?);
        let length_ns = lately.values().sum();
        let share = |part| share(lately.get(&part).copied().unwrap_or(0), length_ns);
        (share(now) - share(before) >= CLEAR_LEAD).then(|| {
            let [new, old] = [now, before].map(|part| (part.title(catalog), percent(share(part))));
            let length = duration(length_ns);
            format!(
                "In the last {length}, {} is {} of the path, and {} is {}.",
                new.0, new.1, old.0, old.1
            )
        })
    }

    fn windows(&self) -> impl DoubleEndedIterator<Item = &Window> {
        self.entries.iter().map(|entry| &entry.window)
    }

    fn summary(&self) -> Summary {
        let mut summary = Summary::default();
        summary.start_ns = self.windows().next().map_or(0, |first| first.start_ns);
        summary.end_ns = self.windows().next_back().map_or(0, |last| last.end_ns);
        let (mut sums, mut pairs, mut causes) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        for Entry { window, waits, .. } in self.entries.iter().map(|entry| &**entry) {
            let weight = share(window.length_ns(), summary.duration_ns());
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
        // An activation that began before the stretch counts only as far as it lies in it.
        for usage in summary.usage.iter_mut().filter(|usage| usage.charge.worker().is_some()) {
            usage.longest_ns = usage.longest_ns.min(usage.total_ns);
        }
        summary
    }
}

/// The windows' own paths, summed by part.
fn path<'a>(windows: impl Iterator<Item = &'a Window>) -> BTreeMap<Part, u64> {
    let mut sums = BTreeMap::new();
    for usage in windows.flat_map(|window| &window.usage).filter(|usage| usage.path_ns > 0) {
        *sums.entry(Part::of(&usage.charge)).or_default() += usage.path_ns;
    }
    sums
}
