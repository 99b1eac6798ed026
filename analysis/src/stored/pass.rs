//! One pass over a stored trace: each analysis thread reads its own workers and feeds their slices.

use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use tautline_import::{Cursor, Stream, Trace, stream};
use tautline_logformat::{Event, EventType, Problem};
use tautline_pag::{Batch, Config, Cut, Output, Placement, Slice, Summary};

use super::plan::Plan;
use crate::pipeline::{Dataflow, Feed, Network, Origin, local_network};
use crate::units;

/// A broadcast becomes one message for each other worker. In a sound trace each of those has a
/// record of its receipt, so there may be this many for each record, and this many more.
const COPIES_PER_RECORD: u64 = 4;
const SPARE_COPIES: u64 = 1 << 20;

/// Everything that a process needs for a pass, besides its files.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub config: Config,
    pub plan: Plan,
    /// In each process.
    pub threads: usize,
}

impl Job {
    /// Runs the pass, over `network` if other processes take part. Only the process with analysis
    /// thread 0 gets outputs and a summary.
    pub fn run(
        self,
        trace: &Arc<Trace>,
        network: Option<Network>,
        sink: impl FnMut(Output) -> Result<()>,
    ) -> Result<Option<Summary>> {
        let network = network.map_or_else(|| local_network(self.threads), Ok)?;
        let (trace, placement) = (trace.clone(), self.plan.placement(self.threads));
        let (config, own_placement) = (self.config.clone(), placement.clone());
        let source = move |feed: &mut Feed<'_>| self.feed(&trace, &own_placement, feed);
        Dataflow::start(network, config, placement, source)?.finish(sink)
    }

    fn feed(&self, trace: &Trace, placement: &Placement, feed: &mut Feed<'_>) -> Option<Problem> {
        let Plan { timebase, cuts, is_sample, .. } = &self.plan;
        let reader = |position: usize| {
            let worker = self.config.workers()[position];
            let stream = &trace.streams[trace.streams.partition_point(|it| it.worker < worker)];
            WorkerReader::new(stream, timebase.origins[position], *is_sample)
        };
        let mut readers: Vec<_> = placement.lanes(feed.thread()).map(reader).collect();
        for (index, point) in (0..).zip(cuts.iter().map(Some).chain([None])) {
            let through = point.map_or(timebase.length, |point| point.through);
            let read =
                (!feed.has_failed()).then(|| self.read(&mut readers, through, point.is_none()));
            let parts = read.and_then(|read| read.map_err(|error| feed.fail(error)).ok());
            let parts = parts.unwrap_or_else(|| readers.iter().map(WorkerReader::end).collect());
            if !parts.is_empty() {
                let cut = if point.is_some() { Cut::new } else { Cut::last };
                feed.send(Slice::new(feed.thread(), cut(index, through), parts));
            }
            point.into_iter().for_each(|point| feed.advance_to(point.time_after()));
        }
        stream::unknown_samples(readers.iter().map(|it| it.cursor.unknown_samples()).sum())
    }

    /// Each of `readers`' records up to the cut at `through`.
    fn read(
        &self,
        readers: &mut [WorkerReader<'_>],
        through: u64,
        last: bool,
    ) -> Result<Vec<Batch>> {
        let others = self.config.workers().len() as u64 - 1;
        let may_pass_limit = others > COPIES_PER_RECORD;
        let parts = readers.iter_mut().map(|it| it.read(through, last, may_pass_limit)).collect();
        let broadcasts: u64 = readers.iter().map(|reader| reader.broadcasts).sum();
        let most = SPARE_COPIES + COPIES_PER_RECORD * self.plan.records;
        ensure!(
            broadcasts * others <= most,
            "its broadcasts would be more messages than the limit of {} for a trace of this size. \
             A Sent without a remote_worker goes to all {} other workers: name the receiver, or \
             log the receipts",
            units::count(most),
            units::count(others)
        );
        parts
    }
}

/// Reads one worker's records from cut to cut.
struct WorkerReader<'a> {
    worker: u64,
    cursor: Cursor<'a>,
    origin: Origin,
    broadcasts: u64,
}

impl<'a> WorkerReader<'a> {
    fn new(stream: &'a Stream, origin: Origin, is_sample: bool) -> Self {
        let mut cursor = stream.cursor();
        if let (true, start @ 1..) = (is_sample, origin.timestamp(0)) {
            cursor.skip_to(start);
            // The real pass reports what is wrong with the records before the sample.
            let _ = cursor.read_through(start - 1);
        }
        Self { worker: stream.worker, cursor, origin, broadcasts: 0 }
    }

    fn read(&mut self, through: u64, last: bool, counts_broadcasts: bool) -> Result<Batch> {
        let timestamp = self.origin.timestamp(through);
        // A clock that starts later than the run has no timestamp for the first cuts.
        if self.origin.run_time(timestamp) > through {
            return Ok(Batch::new(self.worker, Vec::new(), Vec::new(), (!last).then_some(0)));
        }
        let records = self.cursor.read_through(timestamp)?;
        let is_broadcast = |event: &&Event| {
            (event.event_type == EventType::Sent) & event.remote_worker().is_none()
        };
        if counts_broadcasts {
            self.broadcasts += records.0.iter().filter(is_broadcast).count() as u64;
        }
        let next_epoch = self.cursor.next_epoch().filter(|_| !last);
        Ok(self.origin.part_of_slice(self.worker, records, through, next_epoch))
    }

    /// Says that the worker has no more records.
    fn end(&self) -> Batch {
        Batch::new(self.worker, Vec::new(), Vec::new(), None)
    }
}
