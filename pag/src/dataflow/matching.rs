//! The differential operators: `reduce` pairs Starts with Ends, and `join` brings each bundle's
//! sends and receipts together to be merged.
//!
//! A row is a whole batch, since a row for each record is some forty times slower. Each is
//! retracted one nanosecond after it is inserted, so the arrangements never grow.

use std::rc::Rc;
use std::time::Duration;

use differential_dataflow::operators::arrange::arrangement::arrange_core;
use differential_dataflow::operators::arrange::{Arranged, TraceAgent};
use differential_dataflow::trace::implementations::{ValBatcher, ValBuilder, ValSpine};
use tautline_logformat::Pair;
use timely::dataflow::StreamVec;
use timely::dataflow::channels::pact::{Exchange, Pipeline};
use timely::dataflow::operators::generic::builder_rc::OperatorBuilder;
use timely::dataflow::operators::vec::Map;
use timely::dataflow::operators::{Exchange as _, InputCapability};

use super::row::Row;
use crate::matching::activities::pair;
use crate::matching::messages::{MessageEnd, Split, merge};
use crate::timeline::{Bundle, PairedBatch, SplitBatch};
use crate::{Config, Placement, Slice, Time};

/// A cut, and the lane or the sending thread that a row belongs to.
type Key = (u64, u32);
type Update<T> = ((Key, Row<T>), Time, isize);
type Updates<'scope, T> = StreamVec<'scope, Time, Update<T>>;
type Rows<'scope, T> = Arranged<'scope, TraceAgent<ValSpine<Key, Row<T>, Time, isize>>>;
/// The sends of one bundle, on their way to the receiving thread.
type Sends = (u64, Key, Time, Vec<MessageEnd>);

pub(super) fn match_within_slices<'scope>(
    slices: StreamVec<'scope, Time, Slice>,
    config: &Rc<Config>,
    placement: &Placement,
) -> (StreamVec<'scope, Time, PairedBatch>, StreamVec<'scope, Time, Bundle>) {
    let horizon = config.horizon_ns();
    let (batches, sends, receipts) = split(slices, config.clone(), placement.clone());

    let paired = arrange(batches, "Batches")
        .reduce_abelian::<_, ValBuilder<_, _, _, _>, ValSpine<Key, _, Time, isize>, _, _>(
            "PairActivities",
            move |_, input, output| {
                for (row, _) in input {
                    let pairing = pair(&row.data.batch.events, horizon);
                    output.push((Row::new(row.cut, (row.data.clone(), pairing)), 1));
                }
            },
            |updates, key, rows| {
                updates.clear();
                updates.extend(rows.drain(..).map(|(row, time, diff)| ((*key, row), time, diff)));
            },
        )
        .as_collection(|_, row| row.clone())
        .inner
        .flat_map(|(row, _, diff)| (diff > 0).then_some(row.data));

    let sends = sends
        .exchange(|sends| sends.0)
        .flat_map(|(_, key, time, ends)| updates(key, (time, ends), time));
    let bundles = arrange(sends, "Sends")
        .join_core(arrange(receipts, "Receipts"), |key, sends, receipts| {
            Some((*key, sends.clone(), receipts.clone()))
        })
        .inner
        .flat_map(move |((_, sends, receipts), time, _)| {
            // The other three products of the two rows' updates lie at the time of retraction.
            let (inserted, ends) = &*sends.data;
            (time == *inserted).then(|| Bundle {
                cut: sends.cut,
                pairs: merge(ends, &receipts.data, horizon),
                sends: sends.data.clone(),
                receipts: receipts.data,
            })
        });
    (paired, bundles)
}

/// Turns each slice into a row for each batch, and two for each bundle of links.
fn split(
    slices: StreamVec<'_, Time, Slice>,
    config: Rc<Config>,
    placement: Placement,
) -> (Updates<'_, SplitBatch>, StreamVec<'_, Time, Sends>, Updates<'_, Vec<MessageEnd>>) {
    let threads = slices.scope().peers();
    let mut builder = OperatorBuilder::new("Split".into(), slices.scope());
    let mut input = builder.new_input(slices, Exchange::new(|slice: &Slice| slice.thread as u64));
    let (mut batches_out, batches) = builder.new_output();
    let (mut sends_out, sends) = builder.new_output();
    let (mut receipts_out, receipts) = builder.new_output();
    builder.build(move |_| {
        move |_| {
            input.for_each(|capability: InputCapability<Time>, slices: &mut Vec<Slice>| {
                let Some(&time) = capability.least() else { return };
                let (mut batches, mut sends, mut receipts) = (Vec::new(), Vec::new(), Vec::new());
                for Slice { thread, cut, batches: slice } in slices.drain(..) {
                    let mut split = Split::new(threads);
                    for batch in slice {
                        let Some(lane) = config.lane(batch.worker) else { continue };
                        let receipts = split.add(&batch, lane, &config, &placement);
                        let (batch, problems) =
                            (Rc::new(batch), std::mem::take(&mut split.problems));
                        batches.extend(updates(
                            (cut.index, lane),
                            SplitBatch { batch, lane, cut, receipts, problems },
                            time,
                        ));
                    }
                    for other in placement.used() {
                        let ends = std::mem::take(&mut split.sends[other]);
                        sends.push((other as u64, (cut.index, thread as u32), time, ends));
                        let ends = std::mem::take(&mut split.receipts[other]);
                        receipts.extend(updates((cut.index, other as u32), ends, time));
                    }
                }
                batches_out.activate().give(&capability, &mut batches);
                sends_out.activate().give(&capability, &mut sends);
                receipts_out.activate().give(&capability, &mut receipts);
            });
        }
    });
    (batches, sends, receipts)
}

fn updates<T>(key: Key, data: T, time: Time) -> [Update<T>; 2] {
    let row = Row::new(key.0, data);
    let retracted = Pair(time.0, time.1.saturating_add(Duration::from_nanos(1)));
    [((key, row.clone()), time, 1), ((key, row), retracted, -1)]
}

/// The rows are already on the thread that needs them, so this exchanges nothing.
fn arrange<'scope, T: 'static>(updates: Updates<'scope, T>, name: &str) -> Rows<'scope, T> {
    arrange_core(updates, Pipeline, name, ValBatcher::new)
}
