//! The obvious design, for the benchmark to compare against: matching alone, by differential joins
//! with one row for each record. Prints how many pairs it found in the recording it is given.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;

use anyhow::Result;
use differential_dataflow::input::Input;
use tautline_logformat::{Event, EventType};

/// The two workers, then the operator or channel, then what tells repeats apart.
type Key = (u64, u64, u64, u64);

/// Records in one step, as for epochs of that size.
const STEP_RECORDS: u64 = 50_000;

fn main() -> Result<()> {
    let inputs: Vec<_> = std::env::args_os().skip(1).map(Into::into).collect();
    let trace = tautline_import::open(&inputs, &Default::default())?;
    let extents = || trace.streams.iter().flat_map(|stream| stream.extents());
    let start = extents().map(|extent| extent.first_time).min().unwrap_or(0);
    let length = extents().map(|extent| extent.last_time).max().unwrap_or(0) - start;
    let steps =
        extents().map(|extent| u64::from(extent.records)).sum::<u64>().div_ceil(STEP_RECORDS);

    let pairs = timely::execute_directly(move |worker| -> Result<isize> {
        let pairs = Rc::new(Cell::new(0));
        let (mut opening, mut closing, probe) = worker.dataflow::<u64, _, _>(|scope| {
            let (opening, opened) = scope.new_collection::<(Key, Row), isize>();
            let (closing, closed) = scope.new_collection::<(Key, Row), isize>();
            let pairs = pairs.clone();
            let matched = opened
                .join(closed)
                .inspect(move |(_, _, diff)| pairs.set(pairs.get() + diff.max(&0)));
            (opening, closing, matched.probe().0)
        });
        let mut cursors: Vec<_> =
            trace.streams.iter().map(|stream| (stream.worker, stream.cursor())).collect();
        let (mut repeats, mut previous) = (HashMap::new(), Vec::new());
        let workers = cursors.len() as u64;
        for step in 1..=steps {
            let mut rows = Vec::new();
            for (worker, cursor) in &mut cursors {
                for event in cursor.read_through(start + length / steps * step + length % steps)?.0
                {
                    let opens = matches!(event.event_type, EventType::Start | EventType::Sent);
                    let row = (event.timestamp, event.seq_no, event.epoch, event.length());
                    keys(*worker, workers, &event, &mut repeats, |key| {
                        rows.push((opens, (key, row)))
                    });
                }
            }
            // A row is retracted two steps later, so that the arrangements stay small.
            for (rows, diff) in [
                (&rows, 1),
                (&if step > 2 { previous.pop().unwrap_or_default() } else { Vec::new() }, -1),
            ] {
                for &(opens, row) in rows {
                    if opens { &mut opening } else { &mut closing }.update(row, diff);
                }
            }
            previous.insert(0, rows);
            for input in [&mut opening, &mut closing] {
                input.advance_to(step);
                input.flush();
            }
            worker.step_while(|| probe.less_than(&step));
        }
        Ok(pairs.get())
    })?;
    println!("{pairs}");
    Ok(())
}

/// A record's timestamp, `seq_no`, epoch and length.
type Row = (u64, u64, u64, Option<u64>);

/// Calls `add` with the key of each pair that `event` is one end of.
fn keys(
    worker: u64,
    workers: u64,
    event: &Event,
    repeats: &mut HashMap<(u64, u64, EventType), u64>,
    mut add: impl FnMut(Key),
) {
    let (channel, correlator) =
        (event.channel_id().unwrap_or(0), event.correlator_id().unwrap_or(0));
    match (event.event_type, event.remote_worker()) {
        (EventType::Start | EventType::End, _) => {
            let operator = event.operator_id().unwrap_or(u64::MAX);
            let repeat = repeats.entry((worker, operator, event.event_type)).or_default();
            *repeat += 1;
            add((worker, u64::MAX, operator, *repeat));
        }
        (EventType::Sent, Some(to)) => add((worker, to, channel, correlator)),
        (EventType::Sent, None) => (0..workers)
            .filter(|&to| to != worker)
            .for_each(|to| add((worker, to, channel, correlator))),
        (EventType::Received, from) => add((from.unwrap_or(u64::MAX), worker, channel, correlator)),
    }
}
