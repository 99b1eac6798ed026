//! Records as typed columns. Each column is coded against what its reader can predict, so that
//! most values are small and most columns repeat.

use std::borrow::Cow;

use super::{Error, Extent, varint};
use crate::event::{
    CHANNEL_ID, CORRELATOR_ID, LENGTH, OPERATOR_ID, OPTIONAL_FIELDS, REMOTE_WORKER,
};
use crate::{ActivityType, Event, EventType};

const TIME: usize = 0;
const SEQ_NO: usize = 1;
const EPOCH: usize = 2;
const KIND: usize = 3;
const PRESENT: usize = 4;
/// The optional fields follow, with values only for the records that have them.
const OPTIONAL: usize = 5;
const COLUMNS: usize = OPTIONAL + OPTIONAL_FIELDS;

const CONSTANT: u64 = 0;
const VALUES: u64 = 1;

const NO_UNIT: u64 = 0;
const NANOSECONDS: u64 = 1;
const DATA_RECORDS: u64 = 2;

const TOO_FEW: Error = Error::Malformed("a column has too few values");

fn unit(column: usize) -> u64 {
    match column {
        TIME => NANOSECONDS,
        _ if column == COLUMNS - 1 => DATA_RECORDS,
        _ => NO_UNIT,
    }
}

/// The latest correlator on each link, as far as a small table can tell links apart.
struct Correlators([u64; 1024]);

impl Correlators {
    fn new() -> Self {
        Self([0; 1024])
    }

    #[inline]
    fn slot(&mut self, event: &Event) -> &mut u64 {
        let link = (event.optional[CHANNEL_ID].wrapping_mul(67))
            .wrapping_add(event.optional[REMOTE_WORKER].wrapping_mul(2))
            .wrapping_add(event.event_type as u64);
        &mut self.0[link as usize % 1024]
    }
}

/// The columns of the block being written.
pub struct Encoder {
    columns: [Vec<u8>; COLUMNS],
    correlators: Box<Correlators>,
    next_seq_no: u64,
    epoch: u64,
    pub extent: Extent,
}

impl Default for Encoder {
    fn default() -> Self {
        Self {
            columns: Default::default(),
            correlators: Box::new(Correlators::new()),
            next_seq_no: 0,
            epoch: 0,
            extent: Extent::default(),
        }
    }
}

impl Encoder {
    /// Adds an event that is no earlier than the previous one.
    #[inline]
    pub fn push(&mut self, event: &Event) {
        let Self { columns, extent, .. } = self;
        if extent.records == 0 {
            (extent.first_time, extent.last_time) = (event.timestamp, event.timestamp);
            (extent.min_epoch, extent.max_epoch) = (event.epoch, event.epoch);
            // Every later record then costs the same zero, and the column is stored once.
            self.next_seq_no = event.seq_no;
            self.epoch = event.epoch;
            varint::put(&mut columns[SEQ_NO], event.seq_no);
            varint::put(&mut columns[EPOCH], event.epoch);
        }
        varint::put(&mut columns[TIME], event.timestamp - extent.last_time);
        varint::put(&mut columns[SEQ_NO], varint::difference(event.seq_no, self.next_seq_no));
        varint::put(&mut columns[EPOCH], varint::difference(event.epoch, self.epoch));
        columns[KIND].push((event.activity_type as u8) << 2 | (event.event_type as u8 - 1));
        columns[PRESENT].push(event.present);
        for (field, &value) in event.optional.iter().enumerate() {
            if event.present & 1 << field != 0 {
                let value = match field {
                    CORRELATOR_ID => {
                        let previous = std::mem::replace(self.correlators.slot(event), value);
                        varint::difference(value, previous)
                    }
                    _ => value,
                };
                varint::put(&mut columns[OPTIONAL + field], value);
            }
        }
        self.next_seq_no = event.seq_no.wrapping_add(1);
        self.epoch = event.epoch;
        extent.records += 1;
        extent.last_time = event.timestamp;
        extent.min_epoch = extent.min_epoch.min(event.epoch);
        extent.max_epoch = extent.max_epoch.max(event.epoch);
    }

    /// Appends the columns to `out`, and begins a new block.
    pub fn finish(&mut self, out: &mut Vec<u8>) -> Extent {
        for (id, column) in self.columns.iter_mut().enumerate() {
            if column.is_empty() {
                continue;
            }
            let mut values = &column[..];
            let base = match id {
                SEQ_NO | EPOCH => varint::take(&mut values).unwrap_or(0),
                _ => 0,
            };
            let mut rest = values;
            let _ = varint::take(&mut rest);
            let first = &values[..values.len() - rest.len()];
            let constant = *rest == values[..rest.len()];
            for number in [id as u64, unit(id), if constant { CONSTANT } else { VALUES }, base] {
                varint::put(out, number);
            }
            varint::put_bytes(out, if constant { first } else { values });
            column.clear();
        }
        *self.correlators = Correlators::new();
        std::mem::take(&mut self.extent)
    }
}

/// One stored column, being read.
#[derive(Clone, Copy, Default)]
struct Column<'a> {
    base: u64,
    constant: Option<u64>,
    values: &'a [u8],
}

impl<'a> Column<'a> {
    /// Its first `count` values.
    fn expand(&self, count: usize) -> Result<Vec<u64>, Error> {
        let values = match self.constant {
            Some(value) => vec![value; count],
            None => varint::take_all(self.values, count)?,
        };
        if values.len() < count { Err(TOO_FEW) } else { Ok(values) }
    }

    /// The same for a column whose values are nearly always below 128, and so stored as they are.
    /// A larger value keeps its low seven bits, and has the eighth set.
    fn bytes(&self, count: usize) -> Result<Cow<'a, [u8]>, Error> {
        let narrow = |value: u64| value as u8 | u8::from(value >= 0x80) << 7;
        Ok(match self.values.get(..count) {
            Some(bytes) if self.constant.is_none() && bytes.is_ascii() => bytes.into(),
            _ => self.expand(count)?.into_iter().map(narrow).collect(),
        })
    }
}

fn split(mut bytes: &[u8]) -> Result<[Column<'_>; COLUMNS], Error> {
    let mut columns = [Column::default(); COLUMNS];
    while !bytes.is_empty() {
        let mut number = || varint::take(&mut bytes);
        let (id, stated_unit, layout, base) = (number()?, number()?, number()?, number()?);
        let mut values = varint::take_bytes(&mut bytes)?;
        // A later release may add columns.
        let Some(column) = columns.get_mut(id as usize) else { continue };
        if stated_unit != unit(id as usize) {
            return Err(Error::Malformed("a column is in an unexpected unit"));
        }
        let constant = match layout {
            CONSTANT => Some(varint::take(&mut values)?),
            VALUES => None,
            _ => return Err(Error::Malformed("a column has an unknown layout")),
        };
        *column = Column { base, constant, values };
    }
    Ok(columns)
}

/// Appends the records in `bytes` to `out`.
///
/// Which fields a record has is hard to predict, so nothing here branches on it. Most records are
/// activations, so the fields that only messages have are filled in afterwards, for those alone.
pub fn decode(bytes: &[u8], extent: Extent, out: &mut Vec<Event>) -> Result<(), Error> {
    let (columns, records) = (split(bytes)?, extent.records as usize);
    let (kinds, presents) = (columns[KIND].bytes(records)?, columns[PRESENT].bytes(records)?);
    let activities: [_; 64] = std::array::from_fn(|code| ActivityType::from_code(code as u8));
    let used = kinds.iter().fold(0_u64, |used, kind| used | 1 << (kind >> 2));
    if activities.iter().zip(0..).any(|(known, code)| known.is_none() && used >> code & 1 == 1) {
        return Err(Error::Malformed("a record has an unknown activity type"));
    }
    let activities = activities.map(|activity| activity.unwrap_or(ActivityType::Busy));
    let times = columns[TIME].expand(records)?;
    let operators = optional(&columns, &presents, OPERATOR_ID)?;

    let (start, mut time, mut next) = (out.len(), extent.first_time, 0);
    let (seq_no, epoch) = (columns[SEQ_NO].base, columns[EPOCH].base);
    out.extend(times.iter().zip(&*kinds).zip(&*presents).zip(0..records).map(
        |(((&step, &kind), &present), index)| {
            time = time.saturating_add(step);
            let mut optional = [0; OPTIONAL_FIELDS];
            optional[OPERATOR_ID] = take_if(present, OPERATOR_ID, &operators, &mut next);
            Event {
                timestamp: time,
                seq_no: seq_no.wrapping_add(index as u64),
                epoch,
                activity_type: activities[usize::from(kind >> 2)],
                event_type: EventType::ALL[usize::from(kind & 3)],
                present: present & ((1 << OPTIONAL_FIELDS) - 1),
                optional,
            }
        },
    ));
    let events = &mut out[start..];
    fill_messages(&columns, &presents, events)?;
    if columns[SEQ_NO].constant != Some(0) {
        let mut seq_no = seq_no.wrapping_sub(1);
        for (event, step) in events.iter_mut().zip(columns[SEQ_NO].expand(records)?) {
            seq_no = varint::apply(step, seq_no.wrapping_add(1));
            event.seq_no = seq_no;
        }
    }
    let is_in_range = |epoch| (extent.min_epoch <= epoch) & (epoch <= extent.max_epoch);
    let mut in_range = records == 0 || is_in_range(epoch);
    if columns[EPOCH].constant != Some(0) {
        let mut epoch = epoch;
        in_range = true;
        for (event, step) in events.iter_mut().zip(columns[EPOCH].expand(records)?) {
            epoch = varint::apply(step, epoch);
            (event.epoch, in_range) = (epoch, in_range & is_in_range(epoch));
        }
    }
    if time != extent.last_time || !in_range {
        return Err(Error::Malformed("a block's records do not fit its stated range"));
    }
    Ok(())
}

/// Fills in every optional field but the operator.
fn fill_messages(
    columns: &[Column<'_>; COLUMNS],
    presents: &[u8],
    events: &mut [Event],
) -> Result<(), Error> {
    let (mut positions, mut count) = (vec![0_u32; presents.len()], 0);
    for (&present, position) in presents.iter().zip(0..) {
        positions[count] = position;
        count += usize::from(present & !(1 << OPERATOR_ID) != 0);
    }
    let column = |field| optional(columns, presents, field);
    let (remotes, channels) = (column(REMOTE_WORKER)?, column(CHANNEL_ID)?);
    let (differences, lengths) = (column(CORRELATOR_ID)?, column(LENGTH)?);
    let mut next = [0; OPTIONAL_FIELDS];
    let mut correlators = Correlators::new();
    for &position in &positions[..count] {
        let event = &mut events[position as usize];
        let present = event.present;
        let mut take = |field, values| take_if(present, field, values, &mut next[field]);
        event.optional[REMOTE_WORKER] = take(REMOTE_WORKER, &remotes);
        event.optional[CHANNEL_ID] = take(CHANNEL_ID, &channels);
        event.optional[LENGTH] = take(LENGTH, &lengths);
        let difference = take(CORRELATOR_ID, &differences);
        let latest = correlators.slot(event);
        *latest = varint::apply(difference, *latest);
        event.optional[CORRELATOR_ID] = *latest & mask(event.present, CORRELATOR_ID);
    }
    Ok(())
}

/// The values of an optional field, for the records that have it.
fn optional(
    columns: &[Column<'_>; COLUMNS],
    presents: &[u8],
    field: usize,
) -> Result<Vec<u64>, Error> {
    // Sums of single bytes let the processor add many at once.
    let count = |part: &[u8]| part.iter().map(|present| present >> field & 1).sum::<u8>();
    columns[OPTIONAL + field].expand(presents.chunks(128).map(|it| usize::from(count(it))).sum())
}

/// All ones if the record has `field`, and zero if not.
#[inline]
fn mask(present: u8, field: usize) -> u64 {
    u64::from(present >> field & 1).wrapping_neg()
}

/// The next of `values` if the record has `field`, and zero if not.
#[inline]
fn take_if(present: u8, field: usize, values: &[u64], next: &mut usize) -> u64 {
    let value = values.get(*next).copied().unwrap_or(0);
    *next += usize::from(present >> field & 1);
    value & mask(present, field)
}
