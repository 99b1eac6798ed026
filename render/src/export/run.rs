//! The run's edges in the order of time, with what only hindsight knows of them.

use anyhow::{Context, Result};
use tautline_analysis::profile::{Profile, Tally};
use tautline_analysis::spool::Spool;
use tautline_analysis::stored::Session;
use tautline_pag::{Edge, Graph, Output, Verdicts, Window};

/// An analysed run whose windows and graphs wait on disk.
pub struct Run {
    pub profile: Profile,
    windows: Spool<Window>,
    /// The last one first.
    graphs: Option<Spool<(Graph, Verdicts)>>,
}

/// One window, and the edges that end in it. A long epoch has a sheet for each of its pieces.
pub struct Sheet {
    /// Counts the windows of the export.
    pub index: u64,
    /// Its epoch, also where it only stands in for a part of that.
    pub epoch: Option<u64>,
    pub window: Window,
    /// Worker by worker. Empty if the run was analysed without them.
    pub edges: Vec<Judged>,
    /// Whether it is the last sheet of its window.
    pub is_last: bool,
}

#[derive(Clone, Copy)]
pub struct Judged {
    /// Cut off where the analysed part of the run starts.
    pub edge: Edge,
    pub slack_ns: Option<u64>,
    /// Whether the run's critical path takes it.
    pub on_path: bool,
    /// Whether its window's own path takes it.
    pub on_epoch_path: bool,
}

impl Judged {
    pub fn duration_ns(&self) -> u64 {
        self.edge.end_ns - self.edge.start_ns
    }
}

impl Run {
    pub fn with_edges(session: &Session) -> Result<Self> {
        let (mut tally, mut windows, mut graphs) = (Tally::default(), Spool::new()?, Spool::new()?);
        let forwards = |output: &Output| {
            let Output::Window(window) = output else { return Ok(()) };
            tally.add(window);
            windows.push(window)
        };
        let summary =
            session.look_back(forwards, |graph, verdicts| graphs.push(&(graph, verdicts)))?;
        Ok(Self { profile: tally.finish_session(summary, session)?, windows, graphs: Some(graphs) })
    }

    /// Much faster, since no graph is kept.
    pub fn without_edges(session: &Session) -> Result<Self> {
        let mut windows = Spool::new()?;
        let profile = Profile::of(session, |window| windows.push(window))?;
        Ok(Self { profile, windows, graphs: None })
    }

    /// Calls `visit` for each window in turn.
    pub(super) fn sheets(self, mut visit: impl FnMut(&Sheet) -> Result<()>) -> Result<()> {
        let (origin, only_epoch) = (self.profile.summary.start_ns, self.profile.only_epoch);
        let mut sheets = self.windows.forwards()?.zip(0..).map(|(window, index)| {
            window.map(|window| Sheet {
                index,
                epoch: window.epoch.or(only_epoch),
                window,
                edges: Vec::new(),
                is_last: true,
            })
        });
        let Some(graphs) = self.graphs else { return sheets.try_for_each(|sheet| visit(&sheet?)) };
        let mut unfinished = None;
        for item in graphs.backwards()? {
            let (graph, verdicts) = item?;
            for (window, (_, start_ns, end_ns)) in graph.windows().enumerate() {
                let sheet = unfinished.take().map(Ok).or_else(|| sheets.next());
                let mut sheet = sheet.context("a graph has more windows than the run")??;
                let weight = (end_ns - start_ns) as f64 / sheet.window.length_ns() as f64;
                let judge = |mut edge: Edge| {
                    edge.start_ns = edge.start_ns.max(origin).min(edge.end_ns);
                    edge.participation *= weight;
                    Judged {
                        slack_ns: verdicts.slack_ns(edge.place),
                        on_path: verdicts.on_path(edge.place),
                        on_epoch_path: verdicts.on_window_path(edge.place),
                        edge,
                    }
                };
                sheet.edges = graph.edges(window).map(judge).collect();
                sheet.is_last = end_ns == sheet.window.end_ns;
                visit(&sheet)?;
                unfinished = Some(sheet).filter(|sheet| !sheet.is_last);
            }
        }
        Ok(())
    }
}
