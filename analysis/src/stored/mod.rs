//! Running the analysis over a stored trace, once or several times, on one process or many.

mod clocks;
mod cluster;
mod lengths;
mod one_run;
mod outline;
mod pass;
mod plan;
mod source;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
pub use clocks::{Shift, shifts};
pub use cluster::Cluster;
use cluster::Peers;
use outline::Outline;
use pass::Job;
use plan::Plan;
use tautline_import::Trace;
use tautline_logformat::Problem;
use tautline_pag::{Config, Graph, Hindsight, Output, Scenario, Summary, Verdicts, Windows};

use crate::catalog::Catalog;
use crate::options::Options;
use crate::spool::Spool;
use crate::units::{self, nanos};

/// The most fixed windows in a run.
const MAX_WINDOWS: u64 = 10_000_000;

/// Is told how far each pass over the trace is.
pub trait Progress {
    /// A pass begins, over so many records and so much of the run's time.
    fn begin(&self, _records: u64, _length_ns: u64) {}
    /// The pass has reached this time of the run.
    fn reach(&self, _ns: u64) {}
    fn end(&self) {}
}

impl Progress for () {}

/// An open trace, ready to be analysed as the user asked.
pub struct Session {
    pub catalog: Arc<Catalog>,
    /// The settings that the user chose. Start each pass from a copy.
    pub config: Config,
    /// What was wrong with the input, before any analysis.
    pub problems: Vec<Problem>,
    pub shifts: Vec<Shift>,
    /// The only epoch of a run that never advanced, for which fixed windows stand in.
    pub only_epoch: Option<u64>,
    /// The inputs, as the user named them.
    pub name: String,
    trace: Arc<Trace>,
    plan: Plan,
    threads: usize,
    peers: Option<Peers>,
    progress: Box<dyn Progress>,
}

impl Session {
    /// Opens `inputs`, which hold one run. With a `cluster`, this must be the process that leads it.
    pub fn open(
        inputs: &[PathBuf],
        options: &Options,
        cluster: Option<Cluster>,
        progress: Box<dyn Progress>,
    ) -> Result<Self> {
        options.check()?;
        let name = outline::name(inputs);
        let mut import = tautline_import::Options::default();
        import.sum_repeated_dataflows = !options.each_dataflow;
        let (outline, trace, peers) = match cluster {
            Some(cluster) => {
                let (outline, trace, peers) = cluster.lead(inputs, import)?;
                (outline, trace, Some(peers))
            }
            None => {
                outline::open(inputs, &import).map(|(outline, trace)| (outline, trace, None))?
            }
        };

        let Outline { streams, facts, problems, .. } = outline;
        let mut catalog = Catalog::default();
        facts.into_iter().for_each(|fact| catalog.add(fact));
        let mut config = Config::new(streams.iter().map(|stream| stream.worker));
        let needed = catalog
            .engine
            .horizon_ns
            .map_or(config.horizon, |ns| Duration::from_nanos(ns).max(config.horizon));
        config.horizon = options.horizon.unwrap_or(needed);
        let clocks = clocks::Clocks::new(&streams, &catalog, options.no_clock_correction);
        let mut session = Self {
            plan: Plan::new(&streams, &clocks.offsets()).context(name.clone())?,
            catalog: Arc::new(catalog),
            config,
            problems,
            shifts: Vec::new(),
            only_epoch: None,
            name,
            trace,
            threads: options.threads.unwrap_or(1),
            peers,
            progress,
        };
        if clocks.may_differ() {
            session.correct(clocks, &streams)?;
        }
        session.choose_windows(options)?;
        Ok(session)
    }

    /// Runs the dataflow once. `sink` gets every output but the summary, in the order of time.
    pub fn pass(&self, config: &Config, sink: impl FnMut(Output) -> Result<()>) -> Result<Summary> {
        self.run(
            Job { config: config.clone(), plan: self.plan.clone(), threads: self.threads },
            sink,
        )
    }

    /// A pass over a short stretch of a long run, to guess what the whole will show.
    pub fn sample(&self, sink: impl FnMut(Output) -> Result<()>) -> Result<Option<Summary>> {
        let plan = self.plan.sample().filter(|_| !self.is_narrowed());
        plan.map(|plan| {
            self.run(Job { config: self.config.clone(), plan, threads: self.threads }, sink)
        })
        .transpose()
    }

    /// When `worker` logged its first record, from the start of the run.
    pub fn first_record(&self, worker: u64) -> Option<u64> {
        self.plan.first_records.get(self.config.workers().binary_search(&worker).ok()?).copied()
    }

    /// Whether only a part of the run is analysed.
    pub fn is_narrowed(&self) -> bool {
        self.config.epochs != (0..=u64::MAX) || self.config.times != (0..=u64::MAX)
    }

    fn run(&self, job: Job, mut sink: impl FnMut(Output) -> Result<()>) -> Result<Summary> {
        let network = self.peers.as_ref().map(|peers| peers.begin(&job)).transpose()?;
        self.progress
            .begin(if job.plan.is_sample { 0 } else { job.plan.records }, job.plan.length());
        let summary = pass::run(&self.trace, job, network, |output| {
            if let Output::Window(window) = &output {
                self.progress.reach(window.end_ns);
            }
            sink(output)
        });
        self.progress.end();
        let summary = summary?;
        self.peers.as_ref().map(Peers::end).transpose()?;
        summary.context("the analysis ended without a result")
    }

    /// A pass that only replays `scenarios`.
    pub fn predict(
        &self,
        scenarios: Vec<Scenario>,
        sink: impl FnMut(Output) -> Result<()>,
    ) -> Result<Summary> {
        let mut config = self.config.clone();
        (config.explain, config.scenarios) = (false, scenarios);
        self.pass(&config, sink)
    }

    /// Calls `visit` with each graph of the run and its slack, the last graph first. The graphs
    /// wait on disk meanwhile. `sink` sees the forward pass.
    pub fn look_back(
        &self,
        mut sink: impl FnMut(&Output) -> Result<()>,
        mut visit: impl FnMut(Graph, Verdicts) -> Result<()>,
    ) -> Result<Summary> {
        let (mut config, mut graphs) = (self.config.clone(), Spool::<Graph>::new()?);
        config.keep_graph = true;
        let summary = self.pass(&config, |output| {
            sink(&output)?;
            if let Output::Graph(graph) = output { graphs.push(&graph) } else { Ok(()) }
        })?;
        let mut hindsight = Hindsight::default();
        for graph in graphs.backwards()? {
            let graph = graph?;
            let verdicts = hindsight.look_back(&graph);
            visit(graph, verdicts)?;
        }
        Ok(summary)
    }

    /// Matches the messages alone, and shifts the clocks so that none arrives before it left.
    fn correct(&mut self, mut clocks: clocks::Clocks, streams: &[outline::Stream]) -> Result<()> {
        let mut config = self.config.clone();
        (config.explain, config.measure_clocks, config.times) = (false, true, 0..=0);
        config.windows = Windows::Fixed(Duration::from_nanos(1));
        let summary = self.pass(&config, |_| Ok(()))?;
        let residue = clocks.correct(&summary.least_flights);
        let is_whole = !self.problems.iter().any(|problem| problem.kind.makes_incomplete());
        one_run::check(streams, &summary, residue, is_whole).context(self.name.clone())?;
        self.plan = Plan::new(streams, &clocks.offsets()).context(self.name.clone())?;
        self.shifts = clocks.shifts();
        self.problems.extend(clocks::problem(&self.shifts, &self.catalog));
        Ok(())
    }

    fn choose_windows(&mut self, options: &Options) -> Result<()> {
        let (from, end) = (options.from.map_or(0, nanos), self.plan.length());
        let to = options.to.map_or(u64::MAX, nanos);
        if from > 0 && from >= end {
            bail!("--from is past the end of the run, which lasts {}", units::duration(end));
        }
        self.config.times = from..=to;
        self.config.epochs = options.epoch_range.clone().unwrap_or(0..=u64::MAX);
        let (chosen, epochs) = (&self.config.epochs, &self.plan.epochs);
        if chosen.start() > epochs.end() || chosen.end() < epochs.start() {
            let (word, (first, last)) =
                (units::plural(&self.catalog.engine.epoch), epochs.clone().into_inner());
            bail!("the run's {word} are {first} to {last}, and none of them was chosen");
        }
        if let Some(window) = options.window {
            let windows = (to.min(end) - from) / nanos(window);
            ensure!(
                windows <= MAX_WINDOWS,
                "--window {} makes {} windows of this run, and the limit is {}: choose a longer \
                 one",
                humantime::format_duration(window),
                units::count(windows),
                units::count(MAX_WINDOWS)
            );
            self.config.windows = Windows::Fixed(window);
        } else if epochs.start() == epochs.end() {
            self.only_epoch = Some(*epochs.start());
            self.config.windows = Windows::Fixed(lengths::stand_in_window(self.plan.records, end));
        } else if let Some(length) = self.plan.piece {
            self.config.windows = Windows::EpochsInPieces(length);
        }
        Ok(())
    }
}
