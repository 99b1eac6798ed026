//! One worker's records, with times from the start of the run.

use anyhow::{Result, ensure};
use tautline_import::{Cursor, Stream};
use tautline_logformat::EventType;
use tautline_pag::Run;

use super::plan::Plan;
use crate::units;

/// A broadcast becomes one message for each other worker. In a sound trace each of those has a
/// record of its receipt, so there may be this many for each record, and this many more.
const COPIES_PER_RECORD: u64 = 4;
const SPARE_COPIES: u64 = 1 << 20;

/// The workers that one analysis thread reads.
pub struct Sources<'a> {
    plan: &'a Plan,
    sources: Vec<Source<'a>>,
    broadcasts: u64,
}

impl<'a> Sources<'a> {
    /// Reads each stream from where its worker's clock stood at the start of the run.
    pub fn new(streams: impl Iterator<Item = (&'a Stream, i128)>, plan: &'a Plan) -> Self {
        let sources = streams.map(|(stream, start)| Source::new(stream, start, plan.is_sample));
        Self { plan, sources: sources.collect(), broadcasts: 0 }
    }

    /// Each worker's records up to the cut at `through`.
    pub fn read(&mut self, through: u64) -> Result<Vec<Run>> {
        let ends = self.plan.is_sample && through == self.plan.length();
        let read = |source: &mut Source| source.read(through, ends, &mut self.broadcasts);
        let runs = self.sources.iter_mut().map(read).collect();
        let others = self.plan.workers.len() as u64 - 1;
        let most = SPARE_COPIES + COPIES_PER_RECORD * self.plan.records;
        ensure!(
            self.broadcasts * others <= most,
            "its broadcasts would be more messages than the limit of {} for a trace of this size. \
             A Sent without a remote_worker goes to all {} other workers: name the receiver, or \
             log the receipts",
            units::count(most),
            units::count(others)
        );
        runs
    }

    /// Runs that say that no worker has more records.
    pub fn give_up(&self) -> Vec<Run> {
        self.sources.iter().map(|source| source.nothing(None)).collect()
    }

    /// How many samples were of an unknown kind.
    pub fn unknown_samples(&self) -> u64 {
        self.sources.iter().map(|source| source.cursor.unknown_samples()).sum()
    }
}

struct Source<'a> {
    worker: u64,
    cursor: Cursor<'a>,
    /// What its clock read at the start of the run.
    start: i128,
}

impl<'a> Source<'a> {
    fn new(stream: &'a Stream, start: i128, is_sample: bool) -> Self {
        let mut cursor = stream.cursor();
        if let (true, Ok(start @ 1..)) = (is_sample, u64::try_from(start)) {
            cursor.skip_to(start);
            // The real pass reports what is wrong with these records.
            let _ = cursor.read_through(start - 1);
        }
        Self { worker: stream.worker, cursor, start }
    }

    fn read(&mut self, through: u64, ends: bool, broadcasts: &mut u64) -> Result<Run> {
        let Ok(through) = u64::try_from((self.start + i128::from(through)).min(u64::MAX.into()))
        else {
            return Ok(self.nothing((!ends).then_some(0)));
        };
        let (mut events, mut samples) = self.cursor.read_through(through)?;
        for event in &mut events {
            event.timestamp = event.timestamp.wrapping_sub(self.start as u64);
            *broadcasts +=
                u64::from((event.event_type == EventType::Sent) & event.remote_worker().is_none());
        }
        for sample in &mut samples {
            sample.timestamp =
                (i128::from(sample.timestamp.min(through)) - self.start).max(0) as u64;
        }
        Ok(Run::new(self.worker, events, samples, self.cursor.next_epoch().filter(|_| !ends)))
    }

    fn nothing(&self, next_epoch: Option<u64>) -> Run {
        Run::new(self.worker, Vec::new(), Vec::new(), next_epoch)
    }
}
