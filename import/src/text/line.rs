//! What one line says.

use std::fmt::Display;

use serde::de::{DeserializeOwned, DeserializeSeed};
use serde_json::Value;
use tautline_logformat::fact::Operator;
use tautline_logformat::{ActivityType, Event, EventType, Fact, MAX_WORKERS, Sample};

use super::fields::{Field, Fields};

/// The most bytes in one line, or in one MessagePack map.
pub const MAX_LINE: usize = 16 << 20;

/// One line of the text form.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Line {
    /// A record.
    Record {
        /// Its `local_worker`.
        worker: u64,
        /// The rest of it.
        event: Event,
        /// Whether the line gave a `seq_no`. If not, number it by its place among its worker's.
        numbered: bool,
    },
    /// A fact about the run.
    Fact(Fact),
    /// A measurement.
    Sample(Sample),
    /// How many workers the run has.
    Workers(u64),
    /// Nothing but white space.
    Blank,
    /// A fact of a kind that this release does not know. Count it, and go on.
    Unknown,
}

/// Why a line cannot be used. The message does not say which line it is.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct LineError {
    cause: String,
    /// Whether more bytes could have made it sound.
    pub(super) unfinished: bool,
}

impl LineError {
    fn new(cause: impl Display) -> Self {
        Self { cause: cause.to_string(), unfinished: false }
    }
}

impl Line {
    /// Parses one line of JSON, with or without its line ending.
    #[inline]
    pub fn parse(line: &[u8]) -> Result<Self, LineError> {
        let text = simdutf8::compat::from_utf8(line).map_err(|error| LineError {
            cause: "it is not UTF-8 text: save the file as UTF-8".to_owned(),
            unfinished: error.error_len().is_none(),
        })?;
        // Files that were joined end to end have a byte-order mark in the middle.
        let text = text.trim_start_matches('\u{feff}').trim_ascii_end();
        if text.is_empty() {
            return Ok(Self::Blank);
        }
        let (mut fields, mut json) = (Fields::default(), serde_json::Deserializer::from_str(text));
        fields.deserialize(&mut json).and_then(|()| json.end()).map_err(|error| {
            let hint = if error.is_data() { "" } else { "; each line must be one JSON object" };
            let cause = crate::json::describe(&error) + hint;
            LineError { cause, unfinished: error.is_eof() }
        })?;
        Self::from_fields(&mut fields)
    }

    #[inline]
    pub(super) fn from_fields(fields: &mut Fields) -> Result<Self, LineError> {
        let code = |field| fields.number(field).map(|code| code as u8);
        let Some(event_type) = code(Field::EventType).and_then(EventType::from_code) else {
            return Self::not_a_record(fields);
        };
        let activity = code(Field::ActivityType).and_then(ActivityType::from_code);
        let activity = activity.ok_or_else(|| lacks(Field::ActivityType))?;
        let (timestamp, worker) = time_and_worker(fields)?;
        let mut event = Event::new(timestamp, activity, event_type)
            .with_epoch(fields.number(Field::Epoch).unwrap_or(0))
            .with_remote_worker(fields.number(Field::RemoteWorker))
            .with_operator_id(fields.number(Field::OperatorId))
            .with_channel_id(fields.number(Field::ChannelId))
            .with_correlator_id(fields.number(Field::CorrelatorId))
            .with_length(fields.number(Field::Length));
        let seq_no = fields.number(Field::SeqNo);
        event.seq_no = seq_no.unwrap_or(0);
        Ok(Self::Record { worker, event, numbered: seq_no.is_some() })
    }

    #[cold]
    fn not_a_record(fields: &mut Fields) -> Result<Self, LineError> {
        if fields.number(Field::ActivityType).is_some() {
            return Err(lacks(Field::EventType));
        }
        if let Some(reading) = fields.take(Field::Sample) {
            let (timestamp, worker) = time_and_worker(fields)?;
            let sample = |reading| Self::Sample(Sample::new(timestamp, worker, reading));
            return Ok(variant(Field::Sample, reading)?.map_or(Self::Unknown, sample));
        }
        if let Some(fact) = fields.take(Field::Fact) {
            return Ok(variant(Field::Fact, fact)?.map_or(Self::Unknown, Self::Fact));
        }
        if let Some(workers) = number(fields, Field::Workers)? {
            return match usize::try_from(workers) {
                Ok(..=MAX_WORKERS) => Ok(Self::Workers(workers)),
                _ => Err(LineError::new(format_args!("the limit is {MAX_WORKERS} workers"))),
            };
        }
        if let Some(id) = fields.number(Field::OperatorId)
            && let Some(name) = fields.take(Field::Name)
        {
            let mut operator =
                Operator::new(id, name.as_str().map_or_else(|| name.to_string(), str::to_owned));
            operator.parent = number(fields, Field::Parent)?;
            if let Some(Value::String(role)) = fields.take(Field::Role) {
                operator.role =
                    variant(Field::Role, role.to_lowercase().into())?.unwrap_or_default();
            }
            return Ok(Self::Fact(Fact::Operator(operator)));
        }
        match time_and_worker(fields) {
            Ok(_) => Err(lacks(Field::EventType)),
            Err(_) => Ok(Self::Unknown),
        }
    }
}

#[inline]
fn time_and_worker(fields: &Fields) -> Result<(u64, u64), LineError> {
    let required = |field| fields.number(field).ok_or_else(|| lacks(field));
    Ok((required(Field::Timestamp)?, required(Field::LocalWorker)?))
}

fn number(fields: &mut Fields, field: Field) -> Result<Option<u64>, LineError> {
    fields.take(field).map_or(Ok(None), |value| field.deserialize(value).map_err(LineError::new))
}

/// `value` as an enum, or `None` for a variant that a later release may have added.
fn variant<T: DeserializeOwned>(field: Field, value: Value) -> Result<Option<T>, LineError> {
    match serde_json::from_value(value) {
        Ok(known) => Ok(Some(known)),
        Err(error) if error.to_string().starts_with("unknown variant") => Ok(None),
        Err(error) => Err(LineError::new(format_args!("in `{}`: {error}", field.name()))),
    }
}

#[cold]
fn lacks(field: Field) -> LineError {
    LineError::new(format_args!("the record has no `{}`", field.name()))
}
