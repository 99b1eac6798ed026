//! Following one rule from window to window: when it fires, and when it resolves.

use std::collections::BTreeMap;

use serde::Serialize;
use tautline_pag::Window;

use super::alert::{Change, State};
use super::measure::{Gauge, Reading, Readings, Subject};
use super::rule::{Measure, Rule, Unit};
use crate::catalog::Catalog;
use crate::profile::Backlog;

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

/// One rule's state. Where a method takes `firings`, that counts all rules' and gives the ids.
pub struct Tracker {
    pub rule: Rule,
    gauge: Gauge,
    pub outcome: Outcome,
    /// The subjects that are firing, or on their way to it.
    tracks: BTreeMap<Subject, Track>,
    bottleneck: Option<Subject>,
    /// What has led the path in the latest windows, and in how many.
    leader: Option<(Subject, u32)>,
    backlog: Backlog,
}

#[derive(Default)]
struct Track {
    /// The id of its alert.
    firing: Option<u64>,
    /// How many windows in a row have spoken for the other state.
    streak: u32,
}

impl Tracker {
    pub fn new(rule: Rule) -> Self {
        let Rule { measure, level, .. } = rule;
        let name = rule.name.clone();
        let outcome = Outcome { name, measure, level, unit: measure.unit(), fired: 0, worst: None };
        let (gauge, tracks, backlog) = Default::default();
        Self { rule, gauge, outcome, tracks, bottleneck: None, leader: None, backlog }
    }

    /// Takes an epoch's latency.
    pub fn latency(&mut self, ns: u64, firings: &mut u64) -> Vec<Change> {
        self.levels(&of_run(ns), firings)
    }

    /// Takes an epoch whose arrival was stated. The reading is how far behind its input the run is.
    pub fn backlog(&mut self, window: &Window, firings: &mut u64) -> Vec<Change> {
        self.backlog.add(window);
        let delay = self.backlog.behind();
        let reading = Reading {
            value: delay.and(window.latency_ns).unwrap_or(0) as f64,
            since_epoch: delay.map(|delay| delay.since_epoch),
            ..Reading::default()
        };
        self.levels(&[(Subject::Total, reading)].into(), firings)
    }

    /// Takes a window, for a rule about operators, workers or links.
    pub fn measure(
        &mut self,
        window: &Window,
        catalog: &Catalog,
        workers: &[u64],
        firings: &mut u64,
    ) -> Vec<Change> {
        let readings = self.gauge.read(&self.rule, window, catalog, workers);
        match self.rule.measure {
            Measure::BottleneckMoves => self.bottleneck(&readings, firings),
            _ => self.levels(&readings, firings),
        }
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
    pub fn stall(&mut self, ns: u64, closed: bool, firings: &mut u64) -> Vec<Change> {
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

fn of_run(ns: u64) -> Readings {
    [(Subject::Total, Reading { value: ns as f64, ..Reading::default() })].into()
}
