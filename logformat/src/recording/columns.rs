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
    /// Its values, of which there are `records` at most.
    fn expand(&self, records: usize) -> Result<Vec<u64>, Error> {
        match self.constant {
            Some(value) => Ok(vec![value; records]),
            None => varint::take_all(self.values, records),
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
///
/// Which fields a record has is hard to predict, so nothing here branches on it.
pub fn decode(bytes: &[u8], extent: Extent, out: &mut Vec<Event>) -> Result<(), Error> {
    let (columns, records) = (split(bytes)?, extent.records as usize);
    let mut values: [Vec<u64>; COLUMNS] = Default::default();
    for (values, column) in values.iter_mut().zip(&columns) {
        *values = column.expand(records)?;
    }
    let [times, seq_nos, epochs, kinds, presents, optional @ ..] = &values;
    let has = |field: usize| presents.iter().map(|present| (present >> field & 1) as usize).sum();
    if values[..OPTIONAL].iter().any(|column| column.len() < records)
        || optional.iter().enumerate().any(|(field, column)| column.len() < has(field))
    {
        return Err(Error::Malformed("a column has too few values"));
    }
    let activities: [_; 16] = std::array::from_fn(|code| ActivityType::from_code(code as u8));
    if !kinds.iter().all(|&kind| kind < 64 && activities[kind as usize >> 2].is_some()) {
        return Err(Error::Malformed("a record has an unknown activity type"));
    }
    let activities = activities.map(|activity| activity.unwrap_or(ActivityType::Busy));

    let (mut time, mut seq_no) = (extent.first_time, columns[SEQ_NO].base.wrapping_sub(1));
    let (mut epoch, mut in_range) = (columns[EPOCH].base, true);
    let (start, mut next) = (out.len(), [0; OPTIONAL_FIELDS]);
    let (times, seq_nos, epochs) = (&times[..records], &seq_nos[..records], &epochs[..records]);
    let (kinds, presents) = (&kinds[..records], &presents[..records]);
    out.extend((0..records).map(|index| {
        time = time.saturating_add(times[index]);
        seq_no = varint::apply(seq_nos[index], seq_no.wrapping_add(1));
        epoch = varint::apply(epochs[index], epoch);
        in_range &= (extent.min_epoch <= epoch) & (epoch <= extent.max_epoch);
        let (kind, present) = (kinds[index] as usize, presents[index]);
        let mut field = |field: usize| {
            let bit = present >> field & 1;
            let value = optional[field].get(next[field]).copied().unwrap_or(0);
            next[field] += bit as usize;
            value & bit.wrapping_neg()
        };
        Event {
            timestamp: time,
            seq_no,
            epoch,
            activity_type: activities[kind >> 2 & 15],
            event_type: EventType::ALL[kind & 3],
            present: present as u8 & ((1 << OPTIONAL_FIELDS) - 1),
            optional: [field(0), field(1), field(2), field(3), field(4)],
        }
    }));
    let mut correlators = Correlators::new();
    for event in &mut out[start..] {
        let mask = u64::from(event.present >> CORRELATOR_ID & 1).wrapping_neg();
        let previous = correlators.slot(event);
        *previous = varint::apply(event.optional[CORRELATOR_ID], *previous);
        event.optional[CORRELATOR_ID] = *previous & mask;
    }
    if time != extent.last_time || !in_range {
        return Err(Error::Malformed("a block's records do not fit its stated range"));
    }
    Ok(())
}
