//! SnailTrail 1's records: seven bare MessagePack integers each, in any order.

use std::io::{self, BufRead};

use rmp::decode::NumValueReadError;
use tautline_logformat::fact::Engine;
use tautline_logformat::{ActivityType, Event, EventType, Fact, ProblemKind};

use crate::Error;
use crate::builder::Builder;
use crate::coverage::Coverage;
use crate::input::Inputs;
use crate::tally::Tally;

/// Time, worker, activity, event, correlator, remote worker, operator.
type Record = [i128; 7];

const BOGUS: i128 = 5;

/// Whether `head` begins with a record. Text cannot, since both codes are control characters.
pub fn recognises(mut head: &[u8]) -> bool {
    read(&mut head).is_ok_and(|record| matches!(record, [_, _, 1..=13, 1..=BOGUS, ..]))
}

pub fn import(inputs: Inputs<'_>, builder: &mut Builder) -> Result<(), Error> {
    let (mut tally, mut coverage) = (Tally::default(), Coverage::default());
    for input in inputs {
        let mut input = input?;
        builder.fact(Fact::Engine(Engine::new("snailtrail"))).map_err(Error::at(&input.path))?;
        for number in 1u64.. {
            let ended = input.bytes.fill_buf().map_err(Error::at(&input.path))?.is_empty();
            if ended && !input.was_cut() {
                break;
            }
            let next = read(&mut input.bytes).and_then(convert);
            let failed = |cause: io::Error| input.error(format_args!("record {number}: {cause}"));
            match next {
                Ok(Some((worker, event))) => {
                    coverage.add(worker, &event);
                    builder.push(worker, event).map_err(failed)?;
                }
                Ok(None) => tally.count(ProblemKind::UnknownEvent, || {
                    let path = input.path.display();
                    format!(
                        "Record {number} of {path} was skipped: it is bogus or of an unknown kind."
                    )
                }),
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    builder.problem(input.truncated(format_args!("record {}", number - 1)));
                    break;
                }
                Err(cause) => return Err(failed(cause)),
            }
        }
        coverage.end_file(&input.path)?;
    }
    tally.write(builder);
    coverage.write(builder);
    Ok(())
}

fn read(bytes: &mut impl io::Read) -> io::Result<Record> {
    let mut record = [0; 7];
    for field in &mut record {
        *field = rmp::decode::read_int(bytes).map_err(|error| match error {
            NumValueReadError::InvalidMarkerRead(error)
            | NumValueReadError::InvalidDataRead(error) => error,
            _ => io::Error::other("it is not seven integers"),
        })?;
    }
    Ok(record)
}

fn convert(record: Record) -> io::Result<Option<(u64, Event)>> {
    let [time, worker, activity, event, correlator, remote, operator] = record;
    let (Ok(time), Ok(worker)) = (u64::try_from(time), u64::try_from(worker)) else {
        return Err(io::Error::other("its time or its worker is negative"));
    };
    let activity = match activity {
        // Input, Buffer, Scheduling, Processing, BarrierProcessing and FaultTolerance are all work.
        1..=5 | 8 => ActivityType::Processing,
        6 => ActivityType::Serialization,
        7 => ActivityType::Deserialization,
        9 => ActivityType::ControlMessage,
        10 => ActivityType::DataMessage,
        11 => ActivityType::Busy,
        12 => ActivityType::Waiting,
        13 => ActivityType::Spinning,
        _ => return Ok(None),
    };
    // The JVM writes ids as signed, so only -1 is "none".
    let optional = |value: i128| (value != -1).then_some(value as u64);
    Ok(u8::try_from(event).ok().and_then(EventType::from_code).map(|event| {
        let event = Event::new(time, activity, event)
            .with_correlator_id(optional(correlator))
            .with_remote_worker(optional(remote))
            .with_operator_id(optional(operator));
        (worker, event)
    }))
}
