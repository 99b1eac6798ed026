//! Records as typed columns. Each column is coded against what its reader can predict, so that
//! most values are small and most columns repeat.

use super::{Error, Extent, varint};
use crate::event::{CHANNEL_ID, CORRELATOR_ID, OPTIONAL_FIELDS, REMOTE_WORKER};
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

impl Column<'_> {
    #[inline]
    fn next(&mut self) -> Result<u64, Error> {
        match self.constant {
            Some(value) => Ok(value),
            None => varint::take(&mut self.values),
        }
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
pub fn decode(bytes: &[u8], extent: Extent, out: &mut Vec<Event>) -> Result<(), Error> {
    let [mut times, mut seq_nos, mut epochs, mut kinds, mut presents, mut optional @ ..] =
        split(bytes)?;
    let activities: [_; 16] = std::array::from_fn(|code| ActivityType::from_code(code as u8));
    let mut correlators = Correlators::new();
    let (mut time, mut seq_no, mut epoch) = (extent.first_time, seq_nos.base, epochs.base);
    out.reserve(extent.records as usize);
    for _ in 0..extent.records {
        time = time.saturating_add(times.next()?);
        seq_no = varint::apply(seq_nos.next()?, seq_no);
        epoch = varint::apply(epochs.next()?, epoch);
        let kind = kinds.next()? as usize;
        let Some(&Some(activity)) = activities.get(kind >> 2) else {
            return Err(Error::Malformed("a record has an unknown activity type"));
        };
        if time > extent.last_time || epoch < extent.min_epoch || epoch > extent.max_epoch {
            return Err(Error::Malformed("a record lies outside its block's range"));
        }
        let mut event = Event::new(time, activity, EventType::ALL[kind & 3]).with_epoch(epoch);
        event.seq_no = seq_no;
        event.present = presents.next()? as u8 & ((1 << OPTIONAL_FIELDS) - 1);
        for (field, column) in optional.iter_mut().enumerate() {
            if event.present & 1 << field != 0 {
                let mut value = column.next()?;
                if field == CORRELATOR_ID {
                    let previous = correlators.slot(&event);
                    value = varint::apply(value, *previous);
                    *previous = value;
                }
                event.optional[field] = value;
            }
        }
        out.push(event);
        seq_no = seq_no.wrapping_add(1);
    }
    if time != extent.last_time {
        return Err(Error::Malformed("a block's records end before its stated time"));
    }
    Ok(())
}
