//! Writing the lines that [`Line::parse`] reads.

use std::io::{self, Write};

use serde::ser::{Serialize, SerializeMap, Serializer};
use tautline_logformat::fact::{Operator, Role, Worker};
use tautline_logformat::{Event, Fact};

use super::Line;
use super::fields::Field;
use crate::{Error, Trace};

/// How lines become bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encoding {
    /// One JSON object a line.
    JsonLines,
    /// One MessagePack map after another.
    MessagePack,
}

/// Why a trace could not be written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WriteError {
    /// The trace could not be read.
    #[error(transparent)]
    Input(#[from] Error),
    /// The output failed.
    #[error(transparent)]
    Output(#[from] io::Error),
}

/// Writes all of `trace`, problems included, in the order of time, and flushes.
///
/// Each line is one `write_all`, so give it a buffered output.
pub fn write(trace: &Trace, encoding: Encoding, out: impl Write) -> Result<(), WriteError> {
    let mut writer = Writer { out, encoding, buffer: Vec::new() };
    writer.facts(trace)?;
    writer.records(trace)?;
    Ok(writer.out.flush()?)
}

struct Writer<W> {
    out: W,
    encoding: Encoding,
    buffer: Vec<u8>,
}

impl<W: Write> Writer<W> {
    fn facts(&mut self, trace: &Trace) -> io::Result<()> {
        self.line(&Line::Workers(trace.streams.len() as u64))?;
        // A worker with no records would otherwise vanish. A fuller fact below replaces this one.
        let silent = trace.streams.iter().filter(|stream| stream.extents().next().is_none());
        let silent = silent.map(|stream| Fact::Worker(Worker::new(stream.worker)));
        let problems = trace.problems.iter().cloned().map(Fact::Problem);
        let mut facts = silent.chain(trace.facts.iter().cloned()).chain(problems);
        facts.try_for_each(|fact| self.line(&Line::Fact(fact)))
    }

    /// Merges the workers' records and samples, about one block of each at a time.
    fn records(&mut self, trace: &Trace) -> Result<(), WriteError> {
        let mut cursors: Vec<_> = trace.streams.iter().map(|stream| stream.cursor()).collect();
        let extents = trace.streams.iter().flat_map(|stream| stream.extents());
        let mut borders: Vec<_> = extents.map(|extent| extent.last_time).collect();
        borders.sort_unstable();
        let mut lines = Vec::new();
        for time in borders.into_iter().step_by(cursors.len().max(1)).chain([u64::MAX]) {
            for (cursor, stream) in cursors.iter_mut().zip(&trace.streams) {
                let (events, samples) = cursor.read_through(time)?;
                let record = |event| Line::Record { worker: stream.worker, event, numbered: true };
                lines.extend(events.into_iter().map(|event| (event.timestamp, record(event))));
                lines.extend(samples.into_iter().map(|one| (one.timestamp, Line::Sample(one))));
            }
            lines.sort_by_key(|line| line.0);
            lines.drain(..).try_for_each(|line| self.line(&line.1))?;
        }
        Ok(())
    }

    fn line(&mut self, line: &Line) -> io::Result<()> {
        self.buffer.clear();
        match self.encoding {
            Encoding::JsonLines => {
                serde_json::to_writer(&mut self.buffer, &Map(line))?;
                self.buffer.push(b'\n');
            }
            Encoding::MessagePack => rmp_serde::encode::write_named(&mut self.buffer, &Map(line))
                .map_err(io::Error::other)?,
        }
        self.out.write_all(&self.buffer)
    }
}

struct Map<'a>(&'a Line);

impl Serialize for Map<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Line::Record { worker, event, .. } => record(serializer, *worker, event),
            Line::Fact(Fact::Operator(operator)) if fits_the_short_form(operator) => {
                if operator.parent.is_some() || operator.role != Role::Operator {
                    return operator.serialize(serializer);
                }
                let mut map = serializer.serialize_map(Some(2))?;
                map.serialize_entry(Field::OperatorId.name(), &operator.operator_id)?;
                map.serialize_entry(Field::Name.name(), &operator.name)?;
                map.end()
            }
            Line::Fact(fact) => serializer.collect_map([(Field::Fact.name(), fact)]),
            Line::Sample(sample) => sample.serialize(serializer),
            Line::Workers(workers) => serializer.collect_map([(Field::Workers.name(), workers)]),
            Line::Blank | Line::Unknown => serializer.serialize_unit(),
        }
    }
}

/// Whether a line of `operator_id`, `name`, `parent` and `role` says all that is known of it.
fn fits_the_short_form(operator: &Operator) -> bool {
    let mut short = Operator::new(operator.operator_id, &operator.name);
    (short.parent, short.role) = (operator.parent, operator.role);
    short == *operator
}

fn record<S: Serializer>(serializer: S, worker: u64, event: &Event) -> Result<S::Ok, S::Error> {
    let optional = [
        (Field::SeqNo, Some(event.seq_no)),
        (Field::Epoch, Some(event.epoch)),
        (Field::RemoteWorker, event.remote_worker()),
        (Field::OperatorId, event.operator_id()),
        (Field::ChannelId, event.channel_id()),
        (Field::CorrelatorId, event.correlator_id()),
        (Field::Length, event.length()),
    ];
    let present = || optional.iter().filter_map(|&(field, value)| Some((field.name(), value?)));
    let mut map = serializer.serialize_map(Some(4 + present().count()))?;
    map.serialize_entry(Field::Timestamp.name(), &event.timestamp)?;
    map.serialize_entry(Field::LocalWorker.name(), &worker)?;
    map.serialize_entry(Field::ActivityType.name(), &event.activity_type)?;
    map.serialize_entry(Field::EventType.name(), &event.event_type)?;
    present().try_for_each(|(name, value)| map.serialize_entry(name, &value))?;
    map.end()
}
