//! What the dashboard and `/metrics` show.
//!
//! The analysis keeps a [`Dashboard`] up to date. The server's thread copies what a request needs
//! from it, and does the rest of the work without holding the analysis up.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tautline_analysis::alerts::Alert;
use tautline_analysis::catalog::short;
use tautline_analysis::live::intake::{Health, Intake};
use tautline_analysis::sync::lock;
use tautline_analysis::units::nanos;
use tautline_logformat::Problem;
use tautline_pag::{Config, Output, Window};

use super::history::History;
use super::metrics::Metrics;
use super::notices::{Ending, Notices};
use super::stretch::{Run, Stretch};
use crate::report::{ListedProblem, Page};

/// How much of the past the terminal's gain is about. The page opens on as much.
const RECENT_NS: u64 = 2_000_000_000;

/// The data behind the dashboard's page, its metrics and the terminal's gain, shared between two threads.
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
    /// Its history goes back as far as `reach` at most.
    pub fn new(intake: Arc<Intake>, reach: Duration) -> Self {
        let state = State { history: History::new(nanos(reach)), ..State::default() };
        Self { intake, state: Mutex::new(state) }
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
            Output::Backpressure(blocked) => state.history.add_backpressure(blocked),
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

    pub fn end(&self, ending: Ending) {
        let mut state = lock(&self.state);
        state.history.add_timeline();
        state.notices.ending = Some(ending);
    }

    pub fn data(&self, view: &View) -> Data {
        let (kept, run, stretch) = self.copy(view);
        let moved = stretch.as_ref().and_then(|stretch| stretch.moved(&run.catalog));
        let page = stretch.map(|stretch| stretch.page(&run));
        let problems = ListedProblem::all(&run.problems);
        Data { kept, notices: run.notices, records: run.records, problems, moved, page }
    }

    /// Says what the recent past would gain with its top operator twice as fast.
    pub fn gain(&self) -> Option<String> {
        let (_, run, stretch) = self.copy(&View { span: Some(RECENT_NS), ..View::default() });
        stretch?.gain(&run)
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

    /// The history's start and end, the run's facts and the stretch of `view`, all of one moment.
    fn copy(&self, view: &View) -> (Option<(u64, u64)>, Run, Option<Stretch>) {
        let (records, problems) = (self.intake.records(), self.problems());
        let state = lock(&self.state);
        let (title, config) = state.run.clone().unwrap_or((String::new(), Config::new([])));
        let (kept, notices) = (state.history.span(), state.notices.clone());
        let stretch = (view.page != Some(false)).then(|| state.history.stretch(view)).flatten();
        drop(state);
        let catalog = self.intake.catalog();
        (kept, Run { title, config, catalog, records, problems, notices }, stretch)
    }

    fn problems(&self) -> Vec<Problem> {
        let mut problems = self.intake.problems();
        problems.extend_from_slice(&lock(&self.state).problems);
        tautline_analysis::profile::by_kind(problems)
    }
}
