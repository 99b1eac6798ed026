//! The analysis threads. Thread 0 takes each cut from the intake and feeds the dataflow.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use tautline_logformat::sample::Reading;
use tautline_logformat::{Pair, Sample};
use tautline_pag::{Config, Output, Placement, Slice, Slicer, Time};
use timely::communication::WorkerGuards;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::{Operator, Probe};
use timely::dataflow::{InputHandle, ProbeHandle};
use timely::worker::Worker;

use super::intake::{Cut, Intake, Piece};
use super::save::Saver;
use crate::sync::lock;

/// How often the intake is asked for a cut when none is waiting.
const BEAT: Duration = Duration::from_millis(10);
/// Cuts that may be under way at once on several threads. One thread takes them one by one.
const CUTS_AHEAD: usize = 8;
/// Batches of outputs that may wait to be shown.
const OUTPUTS_AHEAD: usize = 64;

pub struct Analysis {
    /// The last of them is the summary, after [`Intake::finish`].
    pub outputs: Receiver<Vec<Output>>,
    intake: Arc<Intake>,
    origin: Arc<OnceLock<u64>>,
    threads: Option<WorkerGuards<()>>,
}

impl Analysis {
    pub fn start(
        config: Config,
        threads: usize,
        intake: Arc<Intake>,
        saver: Option<Saver>,
    ) -> Result<Self> {
        let (results, outputs) = mpsc::sync_channel(OUTPUTS_AHEAD);
        let origin = Arc::<OnceLock<u64>>::default();
        let placement = Placement::in_turn(&config, threads);
        let slicer = Slicer::new(&config, &placement);
        let feeder = Feeder { intake: intake.clone(), slicer, saver, origin: origin.clone() };
        let feeder = Mutex::new(Some(feeder));
        let timely = match threads {
            1 => timely::Config::thread(),
            _ => timely::Config::process(threads),
        };
        let threads = timely::execute(timely, move |worker| {
            let feeder = lock(&feeder).take_if(|_| worker.index() == 0);
            work(worker, (&config, &placement), feeder, results.clone());
        });
        let threads = threads.map_err(|why| anyhow!("cannot start the analysis threads: {why}"))?;
        Ok(Self { outputs, intake, origin, threads: Some(threads) })
    }

    /// The time of the first record, from which the outputs count.
    pub fn origin(&self) -> u64 {
        self.origin.get().copied().unwrap_or(0)
    }
}

impl Drop for Analysis {
    /// Ends the run, and waits for the threads and so for the saved stream.
    fn drop(&mut self) {
        self.intake.finish();
        self.outputs.iter().for_each(drop);
        self.threads.take();
    }
}

fn work(
    worker: &mut Worker,
    (config, placement): (&Config, &Placement),
    feeder: Option<Feeder>,
    results: SyncSender<Vec<Output>>,
) {
    let (mut input, probe) = (InputHandle::new(), ProbeHandle::new());
    worker.dataflow(|scope| {
        let outputs = tautline_pag::analyze_slices(input.to_stream(scope), config, placement);
        outputs.probe_with(&probe).sink(Pipeline, "Results", move |(input, _)| {
            input.for_each(|_, outputs| drop(results.send(std::mem::take(outputs))));
        });
    });
    let Some(mut feeder) = feeder else { return };
    let ahead = if worker.peers() == 1 { 0 } else { CUTS_AHEAD };
    let mut under_way = VecDeque::new();
    loop {
        let mut due = Instant::now() + BEAT;
        if let Some(cut) = feeder.intake.cut() {
            let (last, next) = (cut.last, time_after(&cut).max(*input.time()));
            if cut.more {
                due -= BEAT;
            }
            feeder.slice(cut).into_iter().for_each(|slice| input.send(slice));
            if last {
                return;
            }
            input.advance_to(next);
            under_way.push_back(next);
            worker.step();
            if under_way.len() > ahead
                && let Some(time) = under_way.pop_front()
            {
                worker.step_or_park_while(None, || probe.less_than(&time));
            }
        }
        while let Some(left) = due.checked_duration_since(Instant::now()) {
            worker.step_or_park(Some(left));
        }
    }
}

/// When the slices of the next cut enter the dataflow.
fn time_after(cut: &Cut) -> Time {
    let epochs = cut.shares.iter().map(|share| share.next_epoch);
    Pair(epochs.min().unwrap_or(0), Duration::from_nanos(cut.through + 1))
}

struct Feeder {
    intake: Arc<Intake>,
    slicer: Slicer,
    saver: Option<Saver>,
    origin: Arc<OnceLock<u64>>,
}

impl Feeder {
    fn slice(&mut self, cut: Cut) -> Vec<Slice> {
        if let Some(Err(error)) = self.saver.as_mut().map(|saver| saver.save(&cut, &self.intake)) {
            self.intake.complain(format!("the stream is no longer saved: {error:#}"));
            self.saver = None;
        }
        for share in cut.shares {
            for piece in &share.pieces {
                if let Piece::Records(events) = piece {
                    self.slicer.extend(share.worker, events);
                }
            }
            share.samples.into_iter().for_each(|sample| self.slicer.sample(sample));
            if share.missing {
                // This fails the messages that were sent to it.
                self.slicer.sample(Sample::new(cut.through, share.worker, Reading::Resumed));
            }
            self.slicer.advance_epoch(share.worker, share.next_epoch);
            if share.ended {
                self.slicer.end(share.worker);
            }
        }
        let slices = if cut.last { self.slicer.finish() } else { self.slicer.cut(cut.through) };
        if let Some(start) = self.slicer.start() {
            self.origin.get_or_init(|| start);
        }
        slices
    }
}
