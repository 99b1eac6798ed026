//! Deciding when the analysis can start, and aligning the clocks from the records that wait then.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tautline_pag::{Config, Cut, Placement, Slice, Summary};

use super::{Intake, Presence, Queue, State};
use crate::options::Options;
use crate::pipeline::{Dataflow, Feed, Timebase, WorkerIndex, clocks, local_network};

/// For how long records gather before several clocks are compared. A stored trace is aligned from
/// all its messages, and a live one from those of this time.
const WARM_UP: Duration = Duration::from_secs(1);

impl Intake {
    /// The run's timebase, as soon as enough records have come to find it. Deliveries then begin.
    pub fn start(&self) -> Result<Option<Timebase>> {
        // The senders wait meanwhile, so that no record can come from before the run's start.
        let mut state = self.state();
        if !state.is_over && !state.can_start(&self.options) {
            return Ok(None);
        }
        ensure!(state.records > 0, "no records came, so there is nothing to show");
        let index = |(worker, queue): (u64, &Queue)| {
            WorkerIndex::new(worker, queue.header.as_ref(), queue.extents().collect())
        };
        let workers: Vec<_> = (0..).zip(&state.queues).map(index).collect();
        let run = ("the stream", &*state.names.catalog);
        let alignment = clocks::align(&workers, run, &self.options, |timebase, config| {
            state.analyse_waiting(&timebase, config)
        })?;
        let timebase = alignment.timebase.clone();
        for (queue, &origin) in state.queues.iter_mut().zip(&timebase.origins) {
            queue.origin = origin;
        }
        state.alignment = Some(alignment);
        Ok(Some(timebase))
    }
}

impl State {
    fn can_start(&self, options: &Options) -> bool {
        let Some(first) = self.queues.iter().filter_map(|it| Some(it.span?.0)).min() else {
            return false;
        };
        // Until a worker has logged something, its first record might still be the run's first.
        let has_begun = |queue: &Queue| {
            queue.presence != Presence::Awaited && (queue.span.is_some() || queue.reached >= first)
        };
        let is_held_up = self.is_held_up();
        let mut awaited = self.queues.iter().filter(|queue| queue.is_waited_for(is_held_up));
        let workers = 0..self.queues.len() as u64;
        awaited.all(has_begun)
            && (self.warm_up >= WARM_UP
                || self.queues.iter().any(|queue| self.is_full(queue))
                || self.queues.iter().all(|queue| queue.presence == Presence::Ended)
                || !clocks::may_differ(workers, &self.names.catalog, options))
    }

    /// Analyses the records that wait as if they were the whole run, and leaves them in the queues.
    fn analyse_waiting(&self, timebase: &Timebase, config: Config) -> Result<Summary> {
        let queues = (0..).zip(&self.queues).zip(&timebase.origins);
        let parts = queues.map(|((worker, queue), origin)| {
            let records = (queue.blocks().flatten().copied().collect(), Vec::new());
            origin.part_of_slice(worker, records, timebase.length, None)
        });
        let slice = Slice::new(0, Cut::last(0, timebase.length), parts.collect());
        let slice = std::sync::Mutex::new(Some(slice));
        let source = move |feed: &mut Feed<'_>| {
            crate::sync::lock(&slice).take().into_iter().for_each(|slice| feed.send(slice));
            None
        };
        let placement = Placement::in_turn(&config, 1);
        let dataflow = Dataflow::start(local_network(1)?, config, placement, source)?;
        dataflow.finish(|_| Ok(()))?.context("the analysis ended without a result")
    }
}
