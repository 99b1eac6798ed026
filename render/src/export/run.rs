//! The run's edges in the order of time, with what only hindsight knows of them.

use std::collections::BTreeSet;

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

/// One window, and the edges that end in it.
pub struct Sheet {
    /// Counts the windows of the export.
    pub index: u64,
    /// Its epoch, also where it only stands in for a part of that.
    pub epoch: Option<u64>,
    pub window: Window,
    /// Worker by worker. Empty if the run was analysed without them.
    pub edges: Vec<Judged>,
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
            })
        });
        let Some(graphs) = self.graphs else { return sheets.try_for_each(|sheet| visit(&sheet?)) };
        for item in graphs.backwards()? {
            let (graph, verdicts) = item?;
            for window in 0..graph.windows().len() {
                let path: BTreeSet<_> = graph.path(window).iter().map(|edge| edge.place).collect();
                let judge = |mut edge: Edge| {
                    edge.start_ns = edge.start_ns.max(origin).min(edge.end_ns);
                    Judged {
                        slack_ns: verdicts.slack_ns(edge.place),
                        on_path: verdicts.on_path(edge.place),
                        on_epoch_path: path.contains(&edge.place),
                        edge,
                    }
                };
                let sheet = sheets.next().context("a graph has more windows than the run")??;
                visit(&Sheet { edges: graph.edges(window).map(judge).collect(), ..sheet })?;
            }
        }
        Ok(())
    }
}
