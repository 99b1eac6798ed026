//! What every importer writes to: records in any order become a [`Trace`] in a temporary file.

use std::collections::BTreeMap;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};

use tautline_logformat::recording::{Block, BlockBuilder};
use tautline_logformat::{Event, Fact, MAX_WORKERS, Problem, Sample};

use crate::trace::{Place, Store};
use crate::{Error, Stream, Trace};

/// Gathers one run. Memory stays flat while each worker's records come in order.
pub struct Builder {
    store: Arc<Store>,
    workers: BTreeMap<u64, Timeline>,
    facts: Vec<Fact>,
    problems: Vec<Problem>,
}

#[derive(Default)]
struct Timeline {
    block: BlockBuilder,
    blocks: Vec<Place>,
    last: (u64, u64),
    /// Everything from the first record that came out of order.
    unsorted: Vec<Event>,
    samples: Vec<Sample>,
}

impl Builder {
    /// `input` is named in errors.
    pub fn new(input: &Path) -> io::Result<Self> {
        let spill = Some(Mutex::new(tempfile::tempfile().map_err(spill_error)?));
        let store = Arc::new(Store { path: input.to_owned(), spill });
        Ok(Self { store, workers: BTreeMap::new(), facts: Vec::new(), problems: Vec::new() })
    }

    /// Adds a record. Those with equal timestamps and `seq_no`s keep the order of adding.
    pub fn push(&mut self, worker: u64, event: &Event) -> io::Result<()> {
        timeline(&mut self.workers, worker)?.push(event, &self.store)
    }

    /// Adds a sample, at any point.
    pub fn sample(&mut self, sample: Sample) -> io::Result<()> {
        let timeline = timeline(&mut self.workers, sample.local_worker)?;
        if timeline.unsorted.is_empty() && sample.timestamp >= timeline.last.0 {
            timeline.block.sample(&sample)?;
            return timeline.spill_if_full(&self.store);
        }
        timeline.samples.push(sample);
        Ok(())
    }

    pub fn fact(&mut self, fact: Fact) {
        match fact {
            Fact::Problem(problem) => self.problems.push(problem),
            fact => self.facts.push(fact),
        }
    }

    pub fn finish(self) -> Result<Trace, Error> {
        let mut streams = Vec::new();
        for (worker, timeline) in self.workers {
            let blocks = timeline.finish(worker, &self.store)?;
            streams.push(Stream { worker, header: None, blocks });
        }
        Ok(Trace { streams, facts: self.facts, problems: self.problems })
    }
}

fn timeline(workers: &mut BTreeMap<u64, Timeline>, worker: u64) -> io::Result<&mut Timeline> {
    if workers.len() == MAX_WORKERS && !workers.contains_key(&worker) {
        return Err(io::Error::other(format!(
            "it has more than the limit of {MAX_WORKERS} workers"
        )));
    }
    Ok(workers.entry(worker).or_default())
}

impl Timeline {
    fn push(&mut self, event: &Event, store: &Arc<Store>) -> io::Result<()> {
        let order = (event.timestamp, event.seq_no);
        if order < self.last || !self.unsorted.is_empty() {
            self.unsorted.push(*event);
            return Ok(());
        }
        self.last = order;
        self.block.push(event)?;
        self.spill_if_full(store)
    }

    fn spill_if_full(&mut self, store: &Arc<Store>) -> io::Result<()> {
        if self.block.is_full() { self.spill(store) } else { Ok(()) }
    }

    fn spill(&mut self, store: &Arc<Store>) -> io::Result<()> {
        let (Some(file), false) = (&store.spill, self.block.is_empty()) else { return Ok(()) };
        let bytes = self.block.finish(0);
        let extent = Block::parse(&bytes).ok_or(io::ErrorKind::InvalidData)?.extent();
        let mut file = file.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let offset = file.seek(SeekFrom::End(0))?;
        file.write_all(&bytes).map_err(spill_error)?;
        let (store, bytes) = (store.clone(), bytes.len() as u32);
        self.blocks.push(Place { store, offset, bytes, extent, gap_follows: false });
        Ok(())
    }

    fn finish(mut self, worker: u64, store: &Arc<Store>) -> Result<Vec<Place>, Error> {
        let failed = |error| Error::new(&store.path, error);
        self.spill(store).map_err(failed)?;
        if self.unsorted.is_empty() && self.samples.is_empty() {
            return Ok(self.blocks);
        }
        let stream = Stream { worker, header: None, blocks: self.blocks };
        let (mut events, mut samples) = stream.cursor().read_through(u64::MAX)?;
        events.append(&mut self.unsorted);
        events.sort_by_key(|event| (event.timestamp, event.seq_no));
        samples.append(&mut self.samples);
        samples.sort_by_key(|sample| sample.timestamp);
        Self::sorted(&events, samples, store).map_err(failed)
    }

    fn sorted(
        events: &[Event],
        samples: Vec<Sample>,
        store: &Arc<Store>,
    ) -> io::Result<Vec<Place>> {
        let mut sorted = Self::default();
        let mut events = events.iter().peekable();
        for sample in samples {
            while let Some(event) = events.next_if(|event| event.timestamp < sample.timestamp) {
                sorted.push(event, store)?;
            }
            sorted.block.sample(&sample)?;
            sorted.spill_if_full(store)?;
        }
        events.try_for_each(|event| sorted.push(event, store))?;
        sorted.spill(store)?;
        Ok(sorted.blocks)
    }
}

fn spill_error(error: io::Error) -> io::Error {
    let folder = std::env::temp_dir();
    let message = format!("cannot write a temporary file in {}: {error}", folder.display());
    io::Error::new(error.kind(), message)
}
