//! One pass of the dataflow: each analysis thread reads its own workers and feeds their slices.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use tautline_import::Trace;
use tautline_logformat::{Problem, ProblemKind};
use tautline_pag::{Config, Output, Placement, Slice, Summary};
use timely::CommunicationConfig;
use timely::communication::AllocatorBuilder;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::{Operator, Probe};
use timely::dataflow::{InputHandle, ProbeHandle};
use timely::worker::Worker;

use super::plan::Plan;
use super::source::Sources;

/// Slices that may be under way at once on several threads. One thread takes them one by one.
const SLICES_AHEAD: usize = 16;

/// Everything that a process needs for a pass, besides its files.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub config: Config,
    pub plan: Plan,
    /// In each process.
    pub threads: usize,
}

/// Timely's connections to the other threads, and what keeps them open.
pub type Network = (Vec<AllocatorBuilder>, Box<dyn std::any::Any + Send>);

type Results = mpsc::SyncSender<Result<Vec<Output>>>;

/// Only the process with analysis thread 0 gets outputs and a summary.
pub fn run(
    trace: &Arc<Trace>,
    job: Job,
    network: Option<Network>,
    mut sink: impl FnMut(Output) -> Result<()>,
) -> Result<Option<Summary>> {
    let (builders, guard) = network.map_or_else(|| local_network(job.threads), Ok)?;
    let (results, received) = mpsc::sync_channel(4);
    let failed = Arc::new(AtomicBool::new(false));
    let (trace, stop) = (trace.clone(), failed.clone());
    let workers =
        timely::execute::execute_from(builders, guard, Default::default(), move |worker| {
            feed(worker, &trace, &job, &results, &stop)
        });
    let workers = workers.map_err(|error| anyhow!("cannot start the analysis threads: {error}"))?;

    let mut result = Ok(None);
    for outputs in received {
        let Ok(summary) = &mut result else { continue };
        let taken = outputs.and_then(|outputs| {
            outputs.into_iter().try_for_each(|output| match output {
                Output::Summary(last) => {
                    *summary = Some(last);
                    Ok(())
                }
                _ => sink(output),
            })
        });
        if let Err(error) = taken {
            failed.store(true, Ordering::Relaxed);
            result = Err(error);
        }
    }
    let unknown: u64 = workers.join().into_iter().flatten().sum();
    if let (Ok(Some(summary)), 1..) = (&mut result, unknown) {
        let message = "The recording has measurements of a kind that this Tautline does not know. \
                       Upgrade it to see them.";
        summary.problems.push(Problem::new(ProblemKind::UnknownEvent, unknown, message));
    }
    result
}

fn local_network(threads: usize) -> Result<Network> {
    let config = match threads {
        1 => CommunicationConfig::Thread,
        _ => CommunicationConfig::Process(threads),
    };
    config.try_build().map_err(|error| anyhow!(error))
}

/// Returns how many samples were of an unknown kind.
fn feed(
    worker: &mut Worker,
    trace: &Trace,
    job: &Job,
    results: &Results,
    failed: &AtomicBool,
) -> u64 {
    let mut dealt = vec![0; worker.peers() / job.threads];
    let placement = Placement::new(job.plan.workers.iter().map(|&(process, _)| {
        dealt[process] += 1;
        process * job.threads + (dealt[process] - 1) % job.threads
    }));
    let (mut input, probe) = (InputHandle::new(), ProbeHandle::new());
    worker.dataflow(|scope| {
        let results = results.clone();
        let outputs = tautline_pag::analyze_slices(input.to_stream(scope), &job.config, &placement);
        outputs.probe_with(&probe).sink(Pipeline, "Results", move |(input, _)| {
            input.for_each(|_, outputs| drop(results.send(Ok(std::mem::take(outputs)))));
        });
    });

    let stream = |lane: usize| {
        let id = job.config.workers()[lane];
        let position = trace.streams.partition_point(|stream| stream.worker < id);
        (&trace.streams[position], job.plan.workers[lane].1)
    };
    let mut sources = Sources::new(placement.lanes(worker.index()).map(stream), &job.plan);
    let ahead = if worker.peers() == 1 { 1 } else { SLICES_AHEAD };
    let mut under_way = VecDeque::new();
    for (cut, through, time) in job.plan.cuts() {
        input.advance_to(time);
        under_way.push_back(time);
        worker.step();
        if under_way.len() > ahead {
            under_way.pop_front();
            worker.step_or_park_while(None, || probe.less_than(&under_way[0]));
        }
        // After a failure the slices are empty, so that every thread still comes to the end.
        let runs = match (!failed.load(Ordering::Relaxed)).then(|| sources.read(through)) {
            Some(Ok(runs)) => runs,
            Some(Err(error)) => {
                failed.store(true, Ordering::Relaxed);
                drop(results.send(Err(error)));
                sources.give_up()
            }
            None => sources.give_up(),
        };
        if !runs.is_empty() {
            input.send(Slice::new(worker.index(), cut, runs));
        }
    }
    sources.unknown_samples()
}
