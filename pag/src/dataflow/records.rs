//! The way in for a timely program that has a stream of records.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use tautline_logformat::{Event, LogRecord, Pair};
use timely::dataflow::StreamVec;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::Operator;
use timely::dataflow::operators::vec::Map;

use crate::config::nanos;
use crate::{Config, Output, Placement, Slicer, Time};

/// Analyses a stream of records. They may enter on any thread, and in any order between two
/// advances of the input.
///
/// Advancing the input to `Pair(epoch, time)` promises that every later record has at least that
/// epoch and that timestamp. Memory stays flat as long as the input advances. A record that breaks
/// the promise is counted in [`Summary::problems`](crate::Summary::problems).
pub fn analyze<'scope>(
    records: StreamVec<'scope, Time, LogRecord>,
    config: &Config,
) -> StreamVec<'scope, Time, Output> {
    let placement = Placement::in_turn(config, records.scope().peers());
    let slicer = Rc::new(RefCell::new(Slicer::new(config, &placement)));
    let (workers, shared, first) =
        (config.workers().to_vec(), slicer.clone(), records.scope().index() == 0);
    let slices = records.unary_frontier(Exchange::new(|_| 0), "Slice", |capability, _| {
        let mut capability = first.then_some(capability);
        move |(input, frontier), output| {
            let mut slicer = shared.borrow_mut();
            input.for_each(|_, records: &mut Vec<LogRecord>| {
                for mut record in records.drain(..) {
                    record.timestamp = record.timestamp.min(Duration::from_nanos(u64::MAX));
                    slicer.extend(record.local_worker, Event::from_record(&record).as_slice());
                }
            });
            let Some(held) = &mut capability else { return };
            match frontier.frontier().first() {
                Some(now) if now == held.time() => {}
                Some(now @ &Pair(epoch, time)) => {
                    workers.iter().for_each(|&worker| slicer.advance_epoch(worker, epoch));
                    let slices = nanos(time).checked_sub(1).map(|through| slicer.cut(through));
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
