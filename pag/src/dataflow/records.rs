//! The way in for a timely program that has a stream of records.
//!
//! `Pair` is lexicographic, so the frontier `Pair(0, 15 ms)` still allows a record of epoch 1 at
//! 2 ms. Records are therefore held until no later epoch can reach back before them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use tautline_logformat::{Event, LogRecord, Pair};
use timely::dataflow::StreamVec;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::Operator;
use timely::dataflow::operators::vec::Map;

use crate::config::nanos;
use crate::{Config, Output, Placement, Slicer, Time, Windows};

/// Analyses a stream of records. They may enter on any thread, and in any order between two
/// advances of the input.
///
/// Advancing the input to `Pair(epoch, time)` promises that `Pair(record.epoch, record.timestamp)`
/// is at least that for every later record. A later epoch may go back in time, to
/// [`Config::epoch_overlap`] before the start of the present one, or with windows other than
/// [`Windows::Epochs`] to that long before `time`. Windows come out with the same delay, and memory
/// stays flat as long as the input advances. A record that comes after its time has been analysed
/// is counted in [`Summary::problems`](crate::Summary::problems).
pub fn analyze<'scope>(
    records: StreamVec<'scope, Time, LogRecord>,
    config: &Config,
) -> StreamVec<'scope, Time, Output> {
    let placement = Placement::in_turn(config, records.scope().peers());
    let slicer = Rc::new(RefCell::new(Slicer::new(config, &placement)));
    let (workers, shared, first) =
        (config.workers().to_vec(), slicer.clone(), records.scope().index() == 0);
    let mut holdback = Holdback::new(config);
    let slices = records.unary_frontier(Exchange::new(|_| 0), "Slice", |capability, _| {
        let mut capability = first.then_some(capability);
        move |(input, frontier), output| {
            let mut slicer = shared.borrow_mut();
            input.for_each(|_, records: &mut Vec<LogRecord>| {
                for mut record in records.drain(..) {
                    record.timestamp = record.timestamp.min(Duration::from_nanos(u64::MAX));
                    holdback.note(&record);
                    slicer.extend(record.local_worker, Event::from_record(&record).as_slice());
                }
            });
            let Some(held) = &mut capability else { return };
            match frontier.frontier().first() {
                Some(now) if now == held.time() => {}
                Some(now @ &Pair(epoch, _)) => {
                    workers.iter().for_each(|&worker| slicer.advance_epoch(worker, epoch));
                    let slices = holdback.next_cut(*now).map(|through| slicer.cut(through));
                    output.session(held).give_iterator(slices.into_iter().flatten());
                    held.downgrade(now);
                }
                None => {
                    output.session(held).give_container(&mut slicer.finish());
                    capability = None;
                }
            }
        }
    });
    super::analyze_slices(slices, config, &placement).map(move |mut output| {
        if let Output::Summary(summary) = &mut output {
            summary.problems.extend(slicer.borrow().problems());
        }
        output
    })
}

/// Decides up to which time the records are complete.
struct Holdback {
    overlap: u64,
    /// The earliest time so far of each epoch that the frontier has not passed. It is kept only
    /// where a window needs its whole epoch anyway, so that waiting for the epoch costs no memory.
    epoch_starts: Option<BTreeMap<u64, u64>>,
    latest_cut: u64,
}

impl Holdback {
    fn new(config: &Config) -> Self {
        let overlap = nanos(config.epoch_overlap);
        let by_epoch = overlap > 0 && config.windows == Windows::Epochs;
        Self { overlap, epoch_starts: by_epoch.then(BTreeMap::new), latest_cut: 0 }
    }

    fn note(&mut self, record: &LogRecord) {
        if let Some(starts) = &mut self.epoch_starts {
            let start = starts.entry(record.epoch).or_insert(u64::MAX);
            *start = nanos(record.timestamp).min(*start);
        }
    }

    /// The time through which to cut, now that the input has reached `frontier`.
    fn next_cut(&mut self, Pair(epoch, time): Time) -> Option<u64> {
        let mut reached = nanos(time);
        if let Some(starts) = &mut self.epoch_starts {
            *starts = starts.split_off(&epoch);
            reached = starts.first_key_value().map_or(reached, |(_, &start)| start.min(reached));
        }
        let through = reached.checked_sub(self.overlap)?.checked_sub(1)?;
        // Each cut moves all the records that are still held, so cuts must not be too frequent.
        (through.checked_sub(self.latest_cut)? >= self.overlap / 16).then(|| {
            self.latest_cut = through;
            through
        })
    }
}
