//! Running the analysis dataflow on threads of its own, each of which a source may feed.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use tautline_logformat::Problem;
use tautline_pag::{Config, Output, Placement, Slice, Summary, Time};
use timely::CommunicationConfig;
use timely::communication::{AllocatorBuilder, WorkerGuards};
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::{Operator, Probe};
use timely::dataflow::{InputHandle, ProbeHandle};
use timely::worker::Worker;

/// Cuts that may be under way at once on several threads. One thread takes them one by one.
const CUTS_AHEAD: usize = 16;
/// Batches of outputs that may wait for their reader, before the analysis waits too.
const OUTPUTS_AHEAD: usize = 4;

/// Timely's connections to the other threads, and what keeps them open.
pub type Network = (Vec<AllocatorBuilder>, Box<dyn std::any::Any + Send>);

/// The connections between `threads` threads of this process.
pub fn local_network(threads: usize) -> Result<Network> {
    let config = match threads {
        1 => CommunicationConfig::Thread,
        _ => CommunicationConfig::Process(threads),
    };
    config.try_build().map_err(|error| anyhow!(error))
}

/// A running analysis. Only the process that has analysis thread 0 gets outputs from it.
pub struct Dataflow {
    outputs: Receiver<Result<Vec<Output>>>,
    failed: Arc<AtomicBool>,
    threads: Option<WorkerGuards<Option<Problem>>>,
}

impl Dataflow {
    /// Calls `source` on each thread of `network`. It feeds that thread, and may return a problem
    /// that it met while reading. The analysis ends when every call has returned.
    pub fn start(
        (builders, guard): Network,
        config: Config,
        placement: Placement,
        source: impl Fn(&mut Feed<'_>) -> Option<Problem> + Send + Sync + 'static,
    ) -> Result<Self> {
        let (results, outputs) = mpsc::sync_channel(OUTPUTS_AHEAD);
        let failed = Arc::new(AtomicBool::new(false));
        let shared = failed.clone();
        let run = move |worker: &mut Worker| {
            let (mut input, probe) = (InputHandle::new(), ProbeHandle::new());
            worker.dataflow(|scope| {
                let results = results.clone();
                tautline_pag::analyze_slices(input.to_stream(scope), &config, &placement)
                    .probe_with(&probe)
                    .sink(Pipeline, "Results", move |(input, _)| {
                        input.for_each(|_, batch| drop(results.send(Ok(std::mem::take(batch)))));
                    });
            });
            let (under_way, results, failed) = (VecDeque::new(), &results, &*shared);
            source(&mut Feed { worker, input, probe, under_way, results, failed })
        };
        let threads = timely::execute::execute_from(builders, guard, Default::default(), run)
            .map_err(|error| anyhow!("cannot start the analysis threads: {error}"))?;
        Ok(Self { outputs, failed, threads: Some(threads) })
    }

    /// The next outputs, or none if they take longer than `patience`. The summary is the last.
    pub fn outputs(&self, patience: Duration) -> Result<Vec<Output>> {
        match self.outputs.recv_timeout(patience) {
            Ok(outputs) => outputs,
            Err(RecvTimeoutError::Timeout) => Ok(Vec::new()),
            Err(RecvTimeoutError::Disconnected) => bail!("the analysis ended without a result"),
        }
    }

    /// Hands every output but the summary to `sink`, in the order of time, and returns the summary.
    pub fn finish(mut self, mut sink: impl FnMut(Output) -> Result<()>) -> Result<Option<Summary>> {
        let mut summary = None;
        for outputs in &self.outputs {
            for output in outputs? {
                match output {
                    Output::Summary(last) => summary = Some(last),
                    output => sink(output)?,
                }
            }
        }
        let problems = self.threads.take().into_iter().flat_map(WorkerGuards::join);
        let problems: Vec<_> = problems.flatten().flatten().collect();
        Ok(summary.map(|mut summary| {
            summary.problems.extend(problems);
            summary
        }))
    }
}

impl Drop for Dataflow {
    /// Tells the sources to stop reading, and waits for the threads to end.
    fn drop(&mut self) {
        self.failed.store(true, Ordering::Relaxed);
        self.outputs.iter().for_each(drop);
    }
}

/// One analysis thread's input.
pub struct Feed<'a> {
    worker: &'a mut Worker,
    input: InputHandle<Time, CapacityContainerBuilder<Vec<Slice>>>,
    probe: ProbeHandle<Time>,
    /// For each cut that is being analysed, the time that follows it.
    under_way: VecDeque<Time>,
    results: &'a SyncSender<Result<Vec<Output>>>,
    failed: &'a AtomicBool,
}

impl Feed<'_> {
    /// The number of this thread, among those of all processes.
    pub fn thread(&self) -> usize {
        self.worker.index()
    }

    /// Adds a slice of the present cut.
    pub fn send(&mut self, slice: Slice) {
        self.input.send(slice);
    }

    /// Ends the present cut, and analyses until there is room for the next, which enters at `time`.
    pub fn advance_to(&mut self, time: Time) {
        self.input.advance_to(time);
        self.under_way.push_back(time);
        self.worker.step();
        let ahead = if self.worker.peers() == 1 { 0 } else { CUTS_AHEAD };
        if self.under_way.len() > ahead
            && let Some(oldest) = self.under_way.pop_front()
        {
            self.worker.step_or_park_while(None, || self.probe.less_than(&oldest));
        }
    }

    /// Goes on analysing until `deadline`, for a source that has nothing to add yet.
    pub fn work_until(&mut self, deadline: Instant) {
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            self.worker.step_or_park(Some(left));
        }
    }

    /// Ends the analysis with `error`. The source must still go through its remaining cuts, with
    /// no records, because the other threads wait for them.
    pub fn fail(&self, error: anyhow::Error) {
        self.failed.store(true, Ordering::Relaxed);
        drop(self.results.send(Err(error)));
    }

    /// Whether any thread of this process has failed, or the reader of the outputs has gone.
    pub fn has_failed(&self) -> bool {
        self.failed.load(Ordering::Relaxed)
    }
}
