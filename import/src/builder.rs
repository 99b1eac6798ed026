//! What every importer writes to: records in any order become a [`Trace`] in a temporary file.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use tautline_logformat::recording::{Block, BlockBuilder};
use tautline_logformat::{Event, Fact, MAX_WORKERS, Problem, ProblemKind, Sample};

use crate::facts::Facts;
use crate::trace::{Store, StoredBlock};
use crate::{Error, Options, Stream, Trace};

/// A worker gets a block of its own from this many records on. A block's tables are not small.
const FEW: usize = 128;

/// Gathers one run. Memory stays flat while each worker's records come in order.
pub struct Builder {
    store: Arc<Store>,
    options: Options,
    workers: BTreeMap<u64, Timeline>,
    facts: Facts,
    problems: Vec<Problem>,
    any_record: bool,
}

#[derive(Default)]
struct Timeline {
    records: u64,
    checksum: u64,
    blocks: Option<Box<Blocks>>,
    /// The first few records, or everything from the first that came out of order.
    loose: Vec<Event>,
    loose_samples: Vec<Sample>,
}

/// Records that came in order.
#[derive(Default)]
struct Blocks {
    open: BlockBuilder,
    written: Vec<StoredBlock>,
    last: (u64, u64),
}

impl Builder {
    /// `input` is named in errors.
    pub fn new(input: &Path, options: &Options) -> io::Result<Self> {
        Ok(Self {
            store: Store::temporary(input)?,
            options: options.clone(),
            workers: BTreeMap::new(),
            facts: Facts::default(),
            problems: Vec::new(),
            any_record: false,
        })
    }

    /// Adds a record, and numbers it: those with equal timestamps keep the order of adding.
    #[inline]
    pub fn push(&mut self, worker: u64, event: Event) -> io::Result<()> {
        self.add(worker, event, false)
    }

    /// Adds a record that has a `seq_no` of its own.
    #[inline]
    pub fn push_numbered(&mut self, worker: u64, event: Event) -> io::Result<()> {
        self.add(worker, event, true)
    }

    #[inline]
    fn add(&mut self, worker: u64, mut event: Event, numbered: bool) -> io::Result<()> {
        self.any_record = true;
        let timeline = timeline(&mut self.workers, worker)?;
        event.seq_no = if numbered { event.seq_no } else { timeline.records };
        timeline.records += 1;
        timeline.checksum = timeline.checksum.wrapping_add(event.timestamp).wrapping_add(1);
        if self.options.includes(worker) { timeline.push(event, &self.store) } else { Ok(()) }
    }

    /// Adds a sample, at any point.
    pub fn sample(&mut self, sample: Sample) -> io::Result<()> {
        let timeline = timeline(&mut self.workers, sample.local_worker)?;
        match &mut timeline.blocks {
            _ if !self.options.includes(sample.local_worker) => {}
            Some(blocks) if timeline.loose.is_empty() && sample.timestamp >= blocks.last.0 => {
                blocks.sample(&sample, &self.store)?;
            }
            _ => timeline.loose_samples.push(sample),
        }
        Ok(())
    }

    /// Adds a fact. A worker that one describes gets a stream, even with no records.
    pub fn fact(&mut self, fact: Fact) -> io::Result<()> {
        match fact {
            Fact::Problem(problem) => self.problem(problem),
            Fact::Gap(gap) => {
                let message = format!(
                    "Worker {} dropped {} records between the timestamps {} and {}. Give the \
                     source a larger buffer or a faster output.",
                    gap.worker, gap.records, gap.from, gap.until
                );
                self.problem(Problem::new(ProblemKind::DroppedRecords, gap.records, message));
            }
            fact => {
                if let Fact::Worker(worker) = &fact {
                    timeline(&mut self.workers, worker.worker)?;
                }
                self.facts.add(fact)?;
            }
        }
        Ok(())
    }

    pub fn problem(&mut self, problem: Problem) {
        self.problems.push(problem);
    }

    pub fn has_problem(&self, kind: ProblemKind) -> bool {
        self.problems.iter().any(|problem| problem.kind == kind)
    }

    /// How many workers have come up so far, in any share.
    pub fn workers(&self) -> usize {
        self.workers.len()
    }

    pub fn finish(self) -> Result<Trace, Error> {
        if !self.any_record {
            let hint = self.problems.first().map(|problem| format!(" ({})", problem.message));
            let cause = format!("it holds no records{}", hint.unwrap_or_default());
            return Err(Error::new(&self.store.path, cause));
        }
        let checksums = self.workers.iter().map(|(&id, it)| (id, it.checksum)).collect();
        let mut streams = Vec::new();
        for (worker, timeline) in self.workers {
            if self.options.includes(worker) {
                let blocks = timeline.finish(worker, &self.store)?;
                streams.push(Stream::new(worker, blocks));
            }
        }
        let (problems, left_problems) = match self.options.is_first_share() {
            true => (self.problems, Vec::new()),
            false => (Vec::new(), self.problems),
        };
        Ok(Trace { streams, facts: self.facts.into_vec(), problems, checksums, left_problems })
    }
}

fn timeline(workers: &mut BTreeMap<u64, Timeline>, worker: u64) -> io::Result<&mut Timeline> {
    if workers.len() == MAX_WORKERS && !workers.contains_key(&worker) {
        let cause = format!("it has more than the limit of {MAX_WORKERS} workers");
        return Err(io::Error::other(cause));
    }
    Ok(workers.entry(worker).or_default())
}

fn order(event: &Event) -> (u64, u64) {
    (event.timestamp, event.seq_no)
}

impl Timeline {
    #[inline]
    fn push(&mut self, event: Event, store: &Arc<Store>) -> io::Result<()> {
        match &mut self.blocks {
            Some(blocks) if self.loose.is_empty() && order(&event) >= blocks.last => {
                return blocks.push(&event, store);
            }
            _ => self.loose.push(event),
        }
        if self.blocks.is_none() && self.loose.len() == FEW {
            self.blocks = Some(Box::new(self.sort_loose(store)?));
        }
        Ok(())
    }

    fn finish(mut self, worker: u64, store: &Arc<Store>) -> Result<Vec<StoredBlock>, Error> {
        let failed = |error| Error::new(&store.path, error);
        if let Some(blocks) = self.blocks.take() {
            let blocks = blocks.finish(store).map_err(failed)?;
            if self.loose.is_empty() && self.loose_samples.is_empty() {
                return Ok(blocks);
            }
            let stream = Stream::new(worker, blocks);
            let (events, samples) = stream.cursor().read_through(u64::MAX)?;
            self.loose.splice(..0, events);
            self.loose_samples.splice(..0, samples);
        }
        self.sort_loose(store).and_then(|blocks| blocks.finish(store)).map_err(failed)
    }

    fn sort_loose(&mut self, store: &Arc<Store>) -> io::Result<Blocks> {
        self.loose.sort_by_key(order);
        self.loose_samples.sort_by_key(|sample| sample.timestamp);
        let mut blocks = Blocks::default();
        let mut events = std::mem::take(&mut self.loose).into_iter().peekable();
        for sample in self.loose_samples.drain(..) {
            while let Some(event) = events.next_if(|event| event.timestamp < sample.timestamp) {
                blocks.push(&event, store)?;
            }
            blocks.sample(&sample, store)?;
        }
        events.try_for_each(|event| blocks.push(&event, store))?;
        Ok(blocks)
    }
}

impl Blocks {
    fn push(&mut self, event: &Event, store: &Arc<Store>) -> io::Result<()> {
        self.last = order(event);
        self.open.push(event)?;
        if self.open.is_full() { self.write(store) } else { Ok(()) }
    }

    fn sample(&mut self, sample: &Sample, store: &Arc<Store>) -> io::Result<()> {
        self.open.sample(sample)?;
        if self.open.is_full() { self.write(store) } else { Ok(()) }
    }

    fn write(&mut self, store: &Arc<Store>) -> io::Result<()> {
        let bytes = self.open.finish(0);
        self.written.push(store.append(&Block::parse(&bytes).ok_or(io::ErrorKind::InvalidData)?)?);
        Ok(())
    }

    fn finish(mut self, store: &Arc<Store>) -> io::Result<Vec<StoredBlock>> {
        if !self.open.is_empty() {
            self.write(store)?;
        }
        Ok(self.written)
    }
}
