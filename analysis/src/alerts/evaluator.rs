//! Applying all the rules to each window.

use std::time::Duration;

use tautline_pag::Window;

use super::alert::{Alert, State};
use super::rule::{Measure, Rule};
use super::tracker::{Outcome, Tracker};
use crate::catalog::{Catalog, short};
use crate::units::nanos;

pub struct Evaluator {
    trackers: Vec<Tracker>,
    workers: Vec<u64>,
    firings: u64,
    /// When an epoch last closed, or else when the first window began.
    progress_ns: Option<u64>,
    /// The evidence for a stall. It is kept only if a rule needs it.
    last: Option<Window>,
}

impl Evaluator {
    /// `workers` are those of the run.
    pub fn new(rules: Vec<Rule>, workers: &[u64]) -> Self {
        let trackers = rules.into_iter().map(Tracker::new).collect();
        Self { trackers, workers: workers.into(), firings: 0, progress_ns: None, last: None }
    }

    /// Takes the next window, with or without an epoch.
    pub fn window(&mut self, window: &Window, catalog: &Catalog) -> Vec<Alert> {
        self.judge(window, catalog, |_| true)
    }

    /// Takes the whole of a run that never advanced, after the windows that stood in for its epoch.
    pub fn only_epoch(&mut self, whole: &Window, catalog: &Catalog) -> Vec<Alert> {
        self.judge(whole, catalog, Measure::needs_epochs)
    }

    /// Takes a last window that leaving cut short. Its epoch would have lasted at least that long,
    /// so it can fire a rule on latency, but resolves nothing.
    pub fn cut_short(&mut self, window: &Window, catalog: &Catalog) -> Vec<Alert> {
        let mut alerts = self.judge(window, catalog, |measure| measure == Measure::EpochLatency);
        alerts.retain(|alert| alert.state == State::Fired);
        alerts
    }

    /// Says that no epoch has closed for `stalled`. `cause` is a sentence on what holds it up.
    /// A rule fires once in a stall, however often this is called.
    pub fn tick(
        &mut self,
        stalled: Duration,
        cause: Option<&str>,
        catalog: &Catalog,
    ) -> Vec<Alert> {
        let at_ns = self.progress_ns.unwrap_or(0).saturating_add(nanos(stalled));
        let mut alerts = Vec::new();
        for tracker in self.trackers.iter_mut().filter(|it| it.rule.measure == Measure::NoProgress)
        {
            for change in tracker.stall(nanos(stalled), false, &mut self.firings) {
                let mut alert =
                    Alert::new(&tracker.rule, change, at_ns, self.last.as_ref(), catalog);
                cause.inspect(|cause| alert.explain(cause));
                alerts.push(alert);
            }
        }
        alerts
    }

    /// One for each rule, in their order.
    pub fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.trackers.iter().map(|tracker| &tracker.outcome)
    }

    /// A warning for each rule that has selected nothing.
    pub fn idle_rules(&self) -> Vec<String> {
        let warning = |tracker: &Tracker| {
            let (name, why) = (
                short(&tracker.rule.name),
                match tracker.rule.measure {
                    Measure::FallingBehind => ": the program must state when its input arrived",
                    _ => "",
                },
            );
            format!("the rule \"{name}\" selects nothing in this run, so it cannot fire{why}")
        };
        self.trackers.iter().filter(|it| it.outcome.worst.is_none()).map(warning).collect()
    }

    fn judge(
        &mut self,
        window: &Window,
        catalog: &Catalog,
        applies: fn(Measure) -> bool,
    ) -> Vec<Alert> {
        let since = window.end_ns.saturating_sub(*self.progress_ns.get_or_insert(window.start_ns));
        let (closed, firings) = (window.epoch.is_some(), &mut self.firings);
        let mut alerts = Vec::new();
        for tracker in self.trackers.iter_mut().filter(|tracker| applies(tracker.rule.measure)) {
            let changes = match tracker.rule.measure {
                Measure::NoProgress => {
                    self.last = Some(window.clone());
                    tracker.stall(since, closed, firings)
                }
                Measure::FallingBehind if window.queued_ns.is_none() => continue,
                Measure::FallingBehind => tracker.backlog(window, firings),
                Measure::EpochLatency if !closed => continue,
                Measure::EpochLatency => {
                    tracker.latency(window.latency_ns.unwrap_or(since), firings)
                }
                _ => tracker.measure(window, catalog, &self.workers, firings),
            };
            let alert =
                |change| Alert::new(&tracker.rule, change, window.end_ns, Some(window), catalog);
            alerts.extend(changes.into_iter().map(alert));
        }
        if closed {
            self.progress_ns = Some(window.end_ns);
        }
        alerts
    }
}
