//! Feeding the intake's deliveries to the analysis dataflow, as soon as the run has started.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use tautline_logformat::Sample;
use tautline_logformat::sample::Reading;
use tautline_pag::{Batch, Config, Cut, Output, Placement, Slice, Time, Windows};

use super::intake::{Delivery, Excerpt, Intake, Segment};
use super::save::Saver;
use crate::pipeline::cuts::CutPoint;
use crate::pipeline::{Dataflow, Feed, Origin, Timebase, local_network};
use crate::sync::lock;

/// How often the intake is asked for a delivery when none is waiting.
const POLL: Duration = Duration::from_millis(10);
/// How long an epoch may stay open before windows of a second stand in for it.
const LONGEST_EPOCH: Duration = Duration::from_secs(5);

/// The analysis of an intake's streams. Dropping it ends the run, and completes the saved stream.
pub struct LiveAnalysis {
    intake: Arc<Intake>,
    /// The saver waits here until the dataflow starts.
    saver: Option<Saver>,
    keep_graph: bool,
    dataflow: Option<Dataflow>,
}

impl LiveAnalysis {
    /// With `keep_graph`, the outputs include the graph.
    pub fn new(intake: Arc<Intake>, saver: Option<Saver>, keep_graph: bool) -> Self {
        Self { intake, saver, keep_graph, dataflow: None }
    }

    /// The dataflow's settings, from what the streams have said so far.
    pub fn config(&self) -> Config {
        let workers = self.intake.run().map_or(0, |run| run.workers);
        let mut config = self.intake.options().config(0..workers, &self.intake.catalog());
        if config.windows == Windows::Epochs {
            config.windows = Windows::EpochsUnlessStalled(LONGEST_EPOCH);
        }
        config.keep_graph = self.keep_graph;
        config
    }

    /// The next outputs, or none if they take longer than `patience`. The summary is the last, and
    /// comes after [`Intake::finish`].
    pub fn outputs(&mut self, patience: Duration) -> Result<Vec<Output>> {
        if self.dataflow.is_none() {
            self.dataflow = self.intake.start()?.map(|base| self.start(base)).transpose()?;
        }
        let Some(dataflow) = &self.dataflow else {
            std::thread::sleep(patience.min(POLL));
            return Ok(Vec::new());
        };
        let mut outputs = dataflow.outputs(patience)?;
        if let Some(Output::Summary(summary)) = outputs.last_mut() {
            self.intake.sum_first_repeats(summary);
        }
        Ok(outputs)
    }

    fn start(&mut self, timebase: Timebase) -> Result<Dataflow> {
        let (config, threads) = (self.config(), self.intake.options().threads.unwrap_or(1));
        let placement = Placement::in_turn(&config, threads);
        let feeder = Mutex::new(Some(Feeder {
            intake: self.intake.clone(),
            saver: self.saver.take(),
            origins: timebase.origins,
            threads,
            cuts: 0,
            latest: 0,
        }));
        // Thread 0 feeds the slices of all threads, because one delivery holds every worker's.
        Dataflow::start(local_network(threads)?, config, placement, move |feed| {
            let feeder = lock(&feeder).take_if(|_| feed.thread() == 0);
            feeder?.run(feed);
            None
        })
    }
}

impl Drop for LiveAnalysis {
    fn drop(&mut self) {
        self.intake.finish();
    }
}

struct Feeder {
    intake: Arc<Intake>,
    saver: Option<Saver>,
    /// For each worker.
    origins: Vec<Origin>,
    threads: usize,
    /// How many cuts have been fed.
    cuts: u64,
    /// The time of the latest cut or record that has been fed, from the start of the run.
    latest: u64,
}

impl Feeder {
    fn run(mut self, feed: &mut Feed<'_>) {
        let mut time = Time::default();
        loop {
            let next_poll = Instant::now() + POLL;
            if let Some(delivery) = self.intake.deliver() {
                let Delivery { through, more, last, .. } = delivery;
                let next_epoch =
                    delivery.excerpts.iter().map(|it| it.next_epoch).min().unwrap_or(0);
                self.save(&delivery);
                self.slices(delivery).for_each(|slice| feed.send(slice));
                if last {
                    return;
                }
                time = time.max(CutPoint { through, next_epoch }.time_after());
                feed.advance_to(time);
                if more {
                    continue;
                }
            }
            feed.work_until(next_poll);
        }
    }

    fn save(&mut self, delivery: &Delivery) {
        if let Some(Err(error)) = self.saver.as_mut().map(|it| it.save(delivery, &self.intake)) {
            self.intake.complain(format!("the stream is no longer saved: {error:#}"));
            self.saver = None;
        }
    }

    fn slices(&mut self, delivery: Delivery) -> impl Iterator<Item = Slice> {
        // The run ends with its last record, as a stored one does, unless a cut has passed that.
        let last_records =
            delivery.excerpts.iter().zip(&self.origins).filter_map(|(it, origin)| {
                let mut segments = it.segments.iter().rev();
                Some(origin.run_time(segments.find_map(|it| it.records().last())?.timestamp))
            });
        self.latest =
            if delivery.last { last_records.fold(self.latest, u64::max) } else { delivery.through };
        let cut = if delivery.last { Cut::last } else { Cut::new }(self.cuts, self.latest);
        self.cuts += 1;

        let mut parts = vec![Vec::new(); self.threads.min(delivery.excerpts.len())];
        for (position, excerpt) in delivery.excerpts.into_iter().enumerate() {
            parts[position % self.threads].push(self.part(excerpt, delivery.last));
        }
        parts.into_iter().enumerate().map(move |(thread, parts)| Slice::new(thread, cut, parts))
    }

    fn part(&self, excerpt: Excerpt, last: bool) -> Batch {
        let Excerpt { worker, segments, mut samples, next_epoch, missing, ended, .. } = excerpt;
        let origin = self.origins[worker as usize];
        let mut events = segments.iter().map(Segment::records).collect::<Vec<_>>().concat();
        if missing {
            // This sample fails the messages that were sent to the missing worker.
            samples.push(Sample::new(origin.timestamp(self.latest), worker, Reading::Resumed));
        }
        self.intake.sum_repeats(&mut events, &mut samples);
        let next_epoch = (!ended && !last).then_some(next_epoch);
        origin.part_of_slice(worker, (events, samples), self.latest, next_epoch)
    }
}
