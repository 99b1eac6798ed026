//! What the dashboard and `/metrics` show.
//!
//! The analysis keeps a [`Dashboard`] up to date. The server's thread copies what a request needs
//! from it, and does the rest of the work without holding the analysis up.

use std::fmt;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use tautline_analysis::alerts::Alert;
use tautline_analysis::catalog::short;
use tautline_analysis::live::intake::{Health, Intake};
use tautline_analysis::sync::lock;
use tautline_logformat::Problem;
use tautline_pag::{Config, Output, Window};

use super::history::History;
use super::metrics::Metrics;
use super::notices::{Ending, Notices};
use super::stretch::Run;
use crate::report::{ListedProblem, Page};

/// The data behind the dashboard's page and its metrics, shared between two threads.
pub struct Dashboard {
    intake: Arc<Intake>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The program's name and the settings, once a worker has come.
    run: Option<(String, Config)>,
    /// What the analysis has found wrong so far.
    problems: Vec<Problem>,
    health: Health,
    /// When an epoch last closed, and for how long the present one has been open.
    closed_ns: u64,
    held_ns: u64,
    history: History,
    metrics: Metrics,
    notices: Notices,
}

/// The stretch that a request is about, in nanoseconds from the start of the run.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct View {
    /// Its end. Without one it is the newest window's.
    pub until: Option<u64>,
    /// Its length. Without one it goes back as far as the history.
    pub span: Option<u64>,
    /// Nothing before this counts.
    pub from: u64,
    /// `false` asks only for what is happening now.
    pub page: Option<bool>,
}

/// The answer to the page's request. `live/main.js` describes the same data.
#[derive(Serialize)]
pub struct Data {
    /// The start and end of the history.
    kept: Option<(u64, u64)>,
    #[serde(flatten)]
    notices: Notices,
    /// The records and the problems of the whole run so far.
    records: u64,
    problems: Vec<ListedProblem>,
    /// What leads the path now, if something else leads the stretch.
    moved: Option<String>,
    page: Option<Page>,
}

impl Dashboard {
    pub fn new(intake: Arc<Intake>) -> Self {
        Self { intake, state: Mutex::default() }
    }

    pub fn begin(&self, title: &str, config: &Config) {
        lock(&self.state).run = Some((short(title), config.clone()));
    }

    /// Takes any output of the analysis but a window.
    pub fn add(&self, output: &Output) {
        let mut state = lock(&self.state);
        match output {
            Output::Graph(graph) => state.history.add_graph(graph.clone()),
            Output::Waits(pairs, causes) => state.history.add_waits(pairs, causes),
            Output::Problems(problems) => state.problems.clone_from(problems),
            _ => {}
        }
    }

    /// A window is not `complete` if records are missing from it, and `cut_short` if that is
    /// because the run ended.
    pub fn add_window(&self, window: &Window, complete: bool, cut_short: bool) {
        let mut state = lock(&self.state);
        let closed = window.epoch.is_some() && !cut_short;
        if closed {
            state.closed_ns = window.end_ns;
        }
        state.metrics.add_window(window, complete);
        state.history.add(window, closed);
    }

    pub fn add_alert(&self, alert: &Alert) {
        let mut state = lock(&self.state);
        state.metrics.add_alert(alert);
        state.notices.add_alert(alert);
    }

    /// `held_ns` is for how long the present epoch has been open.
    pub fn set_health(&self, health: &Health, held_ns: u64, stall: Option<&str>) {
        let state = &mut *lock(&self.state);
        (state.health, state.held_ns) = (health.clone(), held_ns);
        state.notices.set_stall(stall, state.closed_ns, held_ns);
    }

    pub fn end(&self, kind: &'static str, message: String) {
        let mut state = lock(&self.state);
        state.history.add_timeline();
        state.notices.ending = Some(Ending { kind, message });
    }

    pub fn data(&self, view: &View) -> Data {
        let (records, catalog) = (self.intake.records(), self.intake.catalog());
        let problems = self.problems();
        let state = lock(&self.state);
        let (kept, notices) = (state.history.span(), state.notices.clone());
        let stretch = state.history.stretch(view).filter(|_| view.page != Some(false));
        let wanted = stretch.zip(state.run.clone());
        drop(state);
        let listed = ListedProblem::all(&problems);
        let moved = wanted.as_ref().and_then(|(stretch, _)| stretch.moved(&catalog));
        let page = wanted.map(|(stretch, (title, config))| {
            stretch.page(Run { title, config, catalog, records, problems, notices: &notices })
        });
        Data { kept, notices, records, problems: listed, moved, page }
    }

    /// The page of a stretch with the run's alerts and stalls, to be saved as a report.
    pub fn report(&self, view: &View) -> Option<Page> {
        let Data { page, notices, .. } = self.data(view);
        let mut page = page?;
        page.notices = Some(notices);
        Some(page)
    }

    /// The metrics, in the OpenMetrics text format.
    pub fn metrics(&self) -> Result<String, fmt::Error> {
        let state = lock(&self.state);
        let (metrics, health, held_ns) =
            (state.metrics.clone(), state.health.clone(), state.held_ns);
        drop(state);
        metrics.encode(&health, held_ns, &self.intake.catalog(), &self.problems())
    }

    fn problems(&self) -> Vec<Problem> {
        let mut problems = self.intake.problems();
        problems.extend_from_slice(&lock(&self.state).problems);
        tautline_analysis::profile::by_kind(problems)
    }
}
