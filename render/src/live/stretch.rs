//! The report's page for a stretch of the recent windows.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use tautline_analysis::catalog::Catalog;
use tautline_analysis::findings::{Advice, Doubling};
use tautline_analysis::profile::{Pacing, Profile, Tally};
use tautline_analysis::units::{duration, percent, share};
use tautline_logformat::Problem;
use tautline_pag::{Charge, CodeUsage, Config, Scenario, Summary, Usage, Wait, Window, Windows};

use super::graphs::Replayable;
use super::history::{Entry, Slow};
use super::notices::Notices;
use crate::report::{Page, Part, Series, Timeline, curves};
use crate::text::instead;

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
    /// It has seen earlier windows too, since a short stretch has too few to show a schedule.
    pub(super) pacing: Pacing,
    pub(super) replayable: Option<Replayable>,
}

/// What a page says of the run as a whole.
pub struct Run {
    pub title: String,
    pub config: Config,
    pub catalog: Arc<Catalog>,
    pub records: u64,
    pub problems: Vec<Problem>,
    pub notices: Notices,
}

impl Stretch {
    /// Its path is the sum of the windows' own paths.
    pub fn page(mut self, run: &Run) -> Page {
        let (profile, has_epochs) = (self.profile(run), self.has_epochs());
        let (mut series, mut shown_ns) = (Series::default(), 0);
        for window in self.finished() {
            series.add(window);
            shown_ns += window.length_ns();
        }
        let stalled = run.notices.was_stalled(profile.summary.end_ns);
        let replayable = self.replayable.as_ref().filter(|_| !stalled);
        let advice = if stalled { Advice::default() } else { advice(&profile, replayable) };
        let mut page = Page::new(&run.title, &profile, &advice, &series);
        (page.live, page.goes_on, page.stalled) = (true, true, stalled);
        page.unfinished_ns = profile.duration_ns().saturating_sub(shown_ns);
        page.replayed_ns = replayable.map_or(0, Replayable::length_ns);
        if let Some(part) = replayable.filter(|part| !part.is_large) {
            let replay = |all: Vec<_>| Ok(all.iter().map(|it| part.replay(it)).collect());
            // Neither this replay nor finding the profile's own operators can fail.
            page.curves = curves(&profile, replay).unwrap_or_default();
        }
        self.timelines.retain(|timeline| timeline.closed == has_epochs);
        self.timelines.sort_by_key(|timeline| Reverse(timeline.window.slowness()));
        let slowest = self.timelines.into_iter().take(TIMELINES_IN_A_PAGE);
        page.add_timelines(slowest.map(|timeline| timeline.details));
        page
    }

    /// Says what the stretch would gain with its top operator twice as fast, as its page does.
    pub fn gain(&self, run: &Run) -> Option<String> {
        let (profile, part) = (self.profile(run), self.replayable.as_ref()?);
        let Doubling { operator, predicted_ns } = Doubling::new(&profile, |it| part.replay(it))?;
        let (name, outcome) =
            (run.catalog.title(operator), instead(part.length_ns(), predicted_ns));
        Some(format!("With {name} twice as fast, the latest stretch would take {outcome}."))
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

    fn has_epochs(&self) -> bool {
        self.entries.iter().any(|entry| entry.closed)
    }

    /// The windows of the epochs that closed, or all of them if none did.
    fn finished(&self) -> impl Iterator<Item = &Window> {
        let has_epochs = self.has_epochs();
        self.entries.iter().filter(move |it| it.closed == has_epochs).map(|entry| &entry.window)
    }

    fn profile(&self, run: &Run) -> Profile {
        let (mut tally, mut summary) = (Tally::default(), self.summary());
        self.finished().for_each(|window| tally.add(window));
        summary.records = run.records;
        let mut profile =
            tally.finish(summary, run.catalog.clone(), &run.config, run.problems.clone());
        profile.paced = self.pacing.is_paced(&profile.summary);
        if !matches!(run.config.windows, Windows::Fixed(_)) && !self.has_epochs() {
            // This is how a stored run that never advanced is shown too.
            (profile.window_ns, profile.only_epoch) = (Some(STAND_IN_NS), Some(0));
        }
        profile
    }

    fn summary(&self) -> Summary {
        let mut summary = Summary::default();
        summary.start_ns = self.windows().next().map_or(0, |first| first.start_ns);
        summary.end_ns = self.windows().next_back().map_or(0, |last| last.end_ns);
        let waits = || self.entries.iter().map(|entry| &entry.waits);
        summary.waits = by_pair(waits().flat_map(|it| &it.pairs));
        summary.caused_waiting = by_charge(waits().flat_map(|it| &it.causes));
        let (parts, sum) =
            (|| waits().filter_map(|it| it.backpressure.as_deref()), &mut summary.backpressure);
        sum.blocked = by_pair(parts().flat_map(|it| &it.blocked));
        sum.waits = by_pair(parts().flat_map(|it| &it.waits));
        sum.caused_waiting = by_charge(parts().flat_map(|it| &it.caused_waiting));
        summary.code = by_stack(self.windows().flat_map(|window| &window.code));
        let mut sums = BTreeMap::new();
        for window in self.windows() {
            let weight = share(window.length_ns(), summary.duration_ns());
            for usage in &window.usage {
                sums.entry(usage.charge).or_insert(Usage::new(usage.charge)).add(usage, weight);
            }
        }
        summary.usage = sums.into_values().collect();
        // An activation that began before the stretch counts only as far as it lies in it.
        for usage in summary.usage.iter_mut().filter(|usage| usage.charge.worker().is_some()) {
            usage.longest_ns = usage.longest_ns.min(usage.total_ns);
        }
        summary
    }
}

/// The findings have gains only if the whole stretch can be replayed for each of them.
fn advice(profile: &Profile, replayable: Option<&Replayable>) -> Advice {
    let whole = replayable.filter(|it| !it.is_large && it.length_ns() == profile.duration_ns());
    let priced = whole.and_then(|whole| {
        let replay = |all: &[Scenario]| Ok(all.iter().map(|it| whole.replay(it)).collect());
        Advice::with_replay(profile, replay).ok()
    });
    priced.unwrap_or_else(|| {
        let mut advice = Advice::without_replay(profile);
        advice.doubling = replayable.and_then(|part| Doubling::new(profile, |it| part.replay(it)));
        advice
    })
}

fn by_pair<'a>(waits: impl Iterator<Item = &'a Wait>) -> Vec<Wait> {
    let mut sums = BTreeMap::new();
    for &wait in waits {
        let sum = sums.entry((wait.waiter, wait.cause));
        sum.and_modify(|sum: &mut Wait| sum.ns += wait.ns).or_insert(wait);
    }
    sums.into_values().collect()
}

fn by_charge<'a>(times: impl Iterator<Item = &'a (Charge, u64)>) -> Vec<(Charge, u64)> {
    let mut sums = BTreeMap::new();
    times.for_each(|&(charge, ns)| *sums.entry(charge).or_default() += ns);
    sums.into_iter().collect()
}

fn by_stack<'a>(samples: impl Iterator<Item = &'a CodeUsage>) -> Vec<CodeUsage> {
    let mut sums = BTreeMap::new();
    for &usage in samples {
        let add = |sum: &mut CodeUsage| {
            sum.path_samples += usage.path_samples;
            sum.busy_samples += usage.busy_samples;
            sum.path_ns = sum.path_ns.saturating_add(usage.path_ns);
            sum.busy_ns = sum.busy_ns.saturating_add(usage.busy_ns);
        };
        sums.entry((usage.stack_id, usage.worker, usage.operator)).and_modify(add).or_insert(usage);
    }
    sums.into_values().collect()
}

/// The windows' own paths, summed by part.
fn path<'a>(windows: impl Iterator<Item = &'a Window>) -> BTreeMap<Part, u64> {
    let mut sums = BTreeMap::new();
    for usage in windows.flat_map(|window| &window.usage).filter(|usage| usage.path_ns > 0) {
        *sums.entry(Part::of(&usage.charge)).or_default() += usage.path_ns;
    }
    sums
}
