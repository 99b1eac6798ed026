//! Following each rule from window to window.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;
use tautline_pag::Window;

use super::alert::{Alert, Change, State};
use super::measure::{Gauge, Reading, Readings, Subject};
use super::rule::{Measure, Rule, Unit};
use crate::catalog::Catalog;
use crate::units::nanos;

pub struct Evaluator {
    watches: Vec<Watch>,
    workers: Vec<u64>,
    firings: u64,
    /// When an epoch last closed, or else when the first window began.
    progress_ns: Option<u64>,
    /// The evidence for a stall. It is kept only if a rule needs it.
    last: Option<Window>,
}

/// How one rule has fared so far.
#[derive(Clone, Serialize)]
pub struct Outcome {
    pub name: String,
    measure: Measure,
    level: f64,
    unit: Unit,
    /// How often it fired.
    pub fired: u64,
    /// Its highest reading. `None` if nothing that it selects has been seen.
    pub worst: Option<f64>,
}

impl Outcome {
    /// The level and the highest reading, with their unit. The bottleneck's moves have neither.
    pub fn figures(&self) -> [String; 2] {
        let has_level = self.measure != Measure::BottleneckMoves;
        let show = |value: Option<f64>| value.filter(|_| has_level).map(|it| self.unit.show(it));
        [Some(self.level), self.worst].map(|value| show(value).unwrap_or("-".into()))
    }
}

impl Evaluator {
    /// `workers` are those of the run.
    pub fn new(rules: Vec<Rule>, workers: &[u64]) -> Self {
        let watches = rules.into_iter().map(Watch::new).collect();
        Self { watches, workers: workers.into(), firings: 0, progress_ns: None, last: None }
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
        alerts.retain(|alert| matches!(alert.state, super::alert::State::Fired));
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
        for watch in self.watches.iter_mut().filter(|it| it.rule.measure == Measure::NoProgress) {
            for change in watch.stall(nanos(stalled), false, &mut self.firings) {
                let mut alert = Alert::new(&watch.rule, change, at_ns, self.last.as_ref(), catalog);
                cause.inspect(|cause| alert.explain(cause));
                alerts.push(alert);
            }
        }
        alerts
    }

    /// One for each rule, in their order.
    pub fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.watches.iter().map(|watch| &watch.outcome)
    }

    /// Warns of each rule that has selected nothing, and returns whether there was one.
    pub fn warn_of_idle_rules(&self) -> bool {
        let idle = self.outcomes().filter(|rule| rule.worst.is_none());
        let names: Vec<_> = idle.map(|rule| crate::catalog::short(&rule.name)).collect();
        for name in &names {
            crate::text::warning(&format!(
                "the rule \"{name}\" selects nothing in this run, so it cannot fire"
            ));
        }
        !names.is_empty()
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
        for watch in self.watches.iter_mut().filter(|watch| applies(watch.rule.measure)) {
            let changes = match watch.rule.measure {
                Measure::NoProgress => {
                    self.last = Some(window.clone());
                    watch.stall(since, closed, firings)
                }
                Measure::EpochLatency if !closed => continue,
                Measure::EpochLatency => {
                    watch.levels(&of_run(window.latency_ns.unwrap_or(since)), firings)
                }
                measure => {
                    let readings = watch.gauge.read(&watch.rule, window, catalog, &self.workers);
                    match measure {
                        Measure::BottleneckMoves => watch.bottleneck(&readings, firings),
                        _ => watch.levels(&readings, firings),
                    }
                }
            };
            let alert =
                |change| Alert::new(&watch.rule, change, window.end_ns, Some(window), catalog);
            alerts.extend(changes.into_iter().map(alert));
        }
        if closed {
            self.progress_ns = Some(window.end_ns);
        }
        alerts
    }
}

fn of_run(ns: u64) -> Readings {
    [(Subject::Total, Reading { value: ns as f64, culprit: None })].into()
}

/// One rule's state.
struct Watch {
    rule: Rule,
    gauge: Gauge,
    outcome: Outcome,
    /// The subjects that are firing, or on their way to it.
    tracks: BTreeMap<Subject, Track>,
    bottleneck: Option<Subject>,
    /// What has led the path in the latest windows, and in how many.
    leader: Option<(Subject, u32)>,
}

#[derive(Default)]
struct Track {
    /// The id of its alert.
    firing: Option<u64>,
    /// How many windows in a row have spoken for the other state.
    streak: u32,
}

impl Watch {
    fn new(rule: Rule) -> Self {
        let Rule { measure, level, .. } = rule;
        let name = rule.name.clone();
        let outcome = Outcome { name, measure, level, unit: measure.unit(), fired: 0, worst: None };
        let (gauge, tracks) = Default::default();
        Self { rule, gauge, outcome, tracks, bottleneck: None, leader: None }
    }

    fn note(&mut self, readings: &Readings) {
        let values = readings.values().map(|reading| reading.value);
        self.outcome.worst = values.chain(self.outcome.worst).reduce(f64::max);
    }

    fn fire(&mut self, subject: Subject, reading: Reading, firings: &mut u64) -> Change {
        *firings += 1;
        self.outcome.fired += 1;
        self.tracks.insert(subject, Track { firing: Some(*firings), streak: 0 });
        Change { id: *firings, state: State::Fired, subject, reading, before: None }
    }

    /// Forgets the subject, and resolves its alert if it has one.
    fn resolve(&mut self, subject: Subject, readings: &Readings) -> Option<Change> {
        let id = self.tracks.remove(&subject)?.firing?;
        let reading = readings.get(&subject).copied().unwrap_or_default();
        Some(Change { id, state: State::Resolved, subject, reading, before: None })
    }

    fn levels(&mut self, readings: &Readings, firings: &mut u64) -> Vec<Change> {
        self.note(readings);
        let Rule { level, resolve_level, hold, resolve_hold, .. } = self.rule;
        for (subject, _) in readings.iter().filter(|(_, reading)| reading.value > level) {
            self.tracks.entry(*subject).or_default();
        }
        let subjects: Vec<_> = self.tracks.keys().copied().collect();
        let step = |subject| {
            let reading = readings.get(&subject).copied().unwrap_or_default();
            let track = self.tracks.get_mut(&subject)?;
            let is_firing = track.firing.is_some();
            let turns =
                if is_firing { reading.value <= resolve_level } else { reading.value > level };
            track.streak = if turns { track.streak + 1 } else { 0 };
            match (is_firing, track.streak) {
                (false, 0) => self.resolve(subject, readings),
                (false, streak) if streak >= hold => Some(self.fire(subject, reading, firings)),
                (true, streak) if streak >= resolve_hold => self.resolve(subject, readings),
                _ => None,
            }
        };
        subjects.into_iter().filter_map(step).collect()
    }

    /// A stall ends with the close of an epoch, and with nothing else.
    fn stall(&mut self, ns: u64, closed: bool, firings: &mut u64) -> Vec<Change> {
        let readings = of_run(ns);
        self.note(&readings);
        let begins = ns as f64 > self.rule.level && self.tracks.is_empty();
        let fired = begins.then(|| self.fire(Subject::Total, readings[&Subject::Total], firings));
        let resolved = closed.then(|| self.resolve(Subject::Total, &readings)).flatten();
        fired.into_iter().chain(resolved).collect()
    }

    /// The first bottleneck is no news. The alert for a later one lasts `resolve_hold` windows.
    fn bottleneck(&mut self, readings: &Readings, firings: &mut u64) -> Vec<Change> {
        self.note(readings);
        let largest = readings.iter().rev().max_by(|a, b| a.1.value.total_cmp(&b.1.value));
        self.leader = largest.filter(|it| it.1.value > self.rule.level).map(|(&subject, _)| {
            let so_far = self.leader.filter(|leader| leader.0 == subject).map_or(0, |it| it.1);
            (subject, so_far.saturating_add(1))
        });
        let settled = self.leader.filter(|it| it.1 >= self.rule.hold).map(|it| it.0);
        let moved = settled.filter(|&subject| self.bottleneck != Some(subject));
        let mut changes = Vec::new();
        if let Some((&subject, track)) = self.tracks.iter_mut().next() {
            track.streak += 1;
            if track.streak >= self.rule.resolve_hold || moved.is_some() {
                changes.extend(self.resolve(subject, readings));
            }
        }
        if let Some(subject) = moved
            && let before @ Some(_) = self.bottleneck.replace(subject)
        {
            changes.push(Change { before, ..self.fire(subject, readings[&subject], firings) });
        }
        changes
    }
}
