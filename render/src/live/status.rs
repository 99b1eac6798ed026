//! The last second in a few lines.

use foldhash::HashMap;
use tautline_analysis::catalog::Catalog;
use tautline_analysis::live::intake::{Health, Presence};
use tautline_analysis::profile::{Spread, slowness, whole_operator};
use tautline_analysis::units::{capitalized, count, counted, duration, percent, share};
use tautline_pag::{Charge, Window};

use crate::text::{self, BOLD};

const PARTS: usize = 4;

/// The windows since the last status.
#[derive(Default)]
pub struct Recent {
    path: HashMap<Charge, u64>,
    length_ns: u64,
    epochs: Spread,
    end_ns: u64,
}

impl Recent {
    pub fn add(&mut self, window: &Window) {
        for usage in window.usage.iter().filter(|usage| usage.path_ns > 0) {
            *self.path.entry(whole_operator(usage.charge)).or_default() += usage.path_ns;
        }
        if window.epoch.is_some() {
            self.epochs.add(slowness(window));
        }
        (self.length_ns, self.end_ns) = (self.length_ns + window.length_ns(), window.end_ns);
    }
}

/// Everything in it is safe for a terminal.
#[derive(Default)]
pub struct Status {
    /// How far the analysis is.
    at_ns: u64,
    /// What has most of the path, with its share, and the largest parts.
    headline: Option<(String, f64)>,
    parts: Vec<(String, f64)>,
    pace: Option<String>,
    streams: String,
    stall: Option<String>,
    /// Whether any window has closed since the status before.
    is_fresh: bool,
    /// What a speed-up would gain, in a sentence.
    pub gain: Option<String>,
    pub footer: Option<String>,
}

impl Status {
    /// Takes in the recent windows. If there were none, what it knew of the path stays.
    pub fn follow(&mut self, recent: Recent, catalog: &Catalog) {
        self.is_fresh = recent.length_ns > 0;
        if !self.is_fresh {
            return;
        }
        let mut parts: Vec<_> =
            recent.path.iter().map(|(&part, &ns)| (part, share(ns, recent.length_ns))).collect();
        parts.sort_by(|a, b| b.1.total_cmp(&a.1));
        (self.at_ns, self.headline) =
            (recent.end_ns, tautline_analysis::headline::subject(catalog, &parts));
        parts.truncate(PARTS);
        self.parts = parts.iter().map(|(part, share)| (catalog.describe(part), *share)).collect();
        self.pace = (recent.epochs.count() > 0).then(|| {
            let epochs = counted(recent.epochs.count(), &catalog.engine.epoch);
            let [median, most] = [recent.epochs.median(), recent.epochs.max()].map(duration);
            format!("{epochs}, median {median}, slowest {most}")
        });
    }

    pub fn set_streams(&mut self, health: &Health, catalog: &Catalog, stall: Option<String>) {
        let workers = health.workers.iter();
        let lost = workers.filter(|worker| worker.presence == Presence::Lost).count();
        self.streams = format!(
            "{}{}, {} records",
            counted(health.workers.len() as u64, &catalog.engine.worker),
            if lost > 0 { format!(" ({lost} lost)") } else { String::new() },
            count(health.records)
        );
        self.stall = stall;
    }

    pub fn leader(&self) -> Option<&str> {
        self.headline.as_ref().filter(|_| self.is_fresh).map(|it| &*it.0)
    }

    pub fn line(&self) -> String {
        let pace = self.pace.as_ref().map(|pace| format!(" {}.", capitalized(pace)));
        let gain = self.gain.as_ref().map(|gain| format!(" {gain}"));
        let rest: String = pace.into_iter().chain(gain).collect();
        format!("[{:>7}] {}{rest}", duration(self.at_ns), self.sentence())
    }

    pub fn block(&self) -> String {
        let mut lines = vec![String::new(), format!("{BOLD}{}{BOLD:#}", self.sentence())];
        let bar = |(name, share): &(String, f64)| {
            format!("  {} {:>4}  {name}", text::bar(*share, 20), percent(*share))
        };
        lines.extend(self.parts.iter().map(bar));
        lines.resize(2 + PARTS, String::new());
        lines.extend(self.gain.clone());
        lines.extend(
            self.stall.clone().or(self.pace.as_ref().map(|pace| format!("Latest: {pace}."))),
        );
        lines.push(format!("{} analysed, {}. Ctrl-C ends it.", duration(self.at_ns), self.streams));
        lines.extend(self.footer.clone());
        lines.join("\n")
    }

    fn sentence(&self) -> String {
        match &self.headline {
            Some((subject, share)) => format!("{subject} is {} of the path.", percent(*share)),
            None => "No window has closed yet.".into(),
        }
    }
}
