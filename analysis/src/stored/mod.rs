//! Running the analysis over a stored trace, once or several times, on one process or many.

mod cluster;
mod index;
mod lengths;
mod one_run;
mod pass;
mod plan;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use cluster::Peers;
pub use cluster::{Cluster, hosts};
use pass::Job;
use plan::Plan;
use tautline_import::Trace;
use tautline_logformat::Problem;
use tautline_pag::{BackwardPass, Config, Graph, Output, Scenario, Slack, Summary, Windows};

use crate::catalog::Catalog;
use crate::options::Options;
pub use crate::pipeline::Shift;
use crate::pipeline::clocks;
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
    plan: Plan,
    passes: Passes,
}

/// Runs passes over one trace, here and on the other processes of a cluster.
struct Passes {
    trace: Arc<Trace>,
    threads: Option<usize>,
    peers: Option<Peers>,
    progress: Box<dyn Progress>,
}

impl Passes {
    fn run(
        &self,
        plan: Plan,
        config: Config,
        mut sink: impl FnMut(Output) -> Result<()>,
    ) -> Result<Summary> {
        self.progress.begin(if plan.is_sample { 0 } else { plan.records }, plan.timebase.length);
        let job = Job { threads: self.threads.unwrap_or_else(|| plan.threads()), plan, config };
        let network = self.peers.as_ref().map(|peers| peers.begin(&job)).transpose()?;
        let summary = job.run(&self.trace, network, |output| {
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
        let name = index::name(inputs);
        let mut import = tautline_import::Options::default();
        import.sum_repeated_dataflows = !options.each_dataflow;
        let (mut index, trace, peers) = match cluster {
            Some(cluster) => {
                cluster.lead(inputs, import).map(|(i, t, peers)| (i, t, Some(peers)))?
            }
            None => index::open(inputs, &import).map(|(index, trace)| (index, trace, None))?,
        };
        let passes = Passes { trace, threads: options.threads, peers, progress };
        let mut catalog = Catalog::default();
        std::mem::take(&mut index.facts).into_iter().for_each(|fact| catalog.add(fact));

        let alignment =
            clocks::align(&index.workers, (&name, &catalog), options, |base, config| {
                passes.run(Plan::new(&index, base), config, |_| Ok(()))
            })?;
        if let Some(matching) = &alignment.matching {
            one_run::check(&index, matching).context(name.clone())?;
        }
        let mut session = Self {
            config: options.config(index.workers.iter().map(|worker| worker.worker), &catalog),
            plan: Plan::new(&index, alignment.timebase),
            catalog: Arc::new(catalog),
            problems: index.problems.into_iter().chain(alignment.problem).collect(),
            shifts: alignment.shifts,
            only_epoch: None,
            name,
            passes,
        };
        session.choose_windows(options)?;
        Ok(session)
    }

    /// Runs the dataflow once. `sink` gets every output but the summary, in the order of time.
    pub fn pass(&self, config: &Config, sink: impl FnMut(Output) -> Result<()>) -> Result<Summary> {
        let pass =
            |config, sink: &mut dyn FnMut(_) -> _| self.passes.run(self.plan.clone(), config, sink);
        self.catalog.tasks.around(config.clone(), pass, sink)
    }

    /// A pass over a short stretch of a long run, to guess what the whole will show.
    pub fn sample(&self, sink: impl FnMut(Output) -> Result<()>) -> Result<Option<Summary>> {
        let plan = self.plan.sample().filter(|_| !self.is_narrowed());
        plan.map(|plan| self.passes.run(plan, self.config.clone(), sink)).transpose()
    }

    /// When `worker` logged its first record, from the start of the run.
    pub fn first_record(&self, worker: u64) -> Option<u64> {
        let position = self.config.workers().binary_search(&worker).ok()?;
        self.plan.timebase.first_records.get(position).copied()
    }

    /// Whether only a part of the run is analysed.
    pub fn is_narrowed(&self) -> bool {
        self.config.epochs != (0..=u64::MAX) || self.config.times != (0..=u64::MAX)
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
    /// wait on disk meanwhile, and have a long epoch in pieces. `sink` sees the forward pass.
    pub fn look_back(
        &self,
        mut sink: impl FnMut(&Output) -> Result<()>,
        mut visit: impl FnMut(Graph, Slack) -> Result<()>,
    ) -> Result<Summary> {
        let (mut config, mut graphs) = (self.config.clone(), Spool::<Graph>::new()?);
        (config.keep_graph, config.graph_in_pieces) = (true, true);
        let summary = self.pass(&config, |output| {
            sink(&output)?;
            if let Output::Graph(graph) = output { graphs.push(&graph) } else { Ok(()) }
        })?;
        let mut backward_pass = BackwardPass::default();
        for graph in graphs.backwards()? {
            let graph = graph?;
            let slacks = backward_pass.look_back(&graph);
            visit(graph, slacks)?;
        }
        Ok(summary)
    }

    fn choose_windows(&mut self, options: &Options) -> Result<()> {
        let (from, end) = (options.from.map_or(0, nanos), self.plan.timebase.length);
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
        } else if epochs.start() == epochs.end() {
            self.only_epoch = Some(*epochs.start());
            self.config.windows = Windows::Fixed(lengths::stand_in_window(self.plan.records, end));
        } else if let Some(length) = self.plan.part_length {
            self.config.windows = Windows::EpochsInPieces(length);
        }
        Ok(())
    }
}
