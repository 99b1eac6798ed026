use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::select;
use tautline_logformat::{ActivityType, Event, EventType, LogRecord};

fn number() -> impl Strategy<Value = u64> {
    prop_oneof![3 => 0..3u64, 1 => any::<u64>(), 1 => Just(u64::MAX)]
}

pub fn record() -> impl Strategy<Value = LogRecord> {
    let kinds = (select(ActivityType::ALL), select(EventType::ALL));
    let optional = prop::array::uniform5(prop::option::of(number()));
    (prop::array::uniform4(number()), kinds, optional).prop_map(|(required, kinds, optional)| {
        let [time, seq_no, epoch, worker] = required;
        let [remote_worker, operator_id, channel_id, correlator_id, length] = optional;
        LogRecord {
            seq_no,
            epoch,
            remote_worker,
            operator_id,
            channel_id,
            correlator_id,
            length: length.map(|length| length as usize),
            ..LogRecord::new(Duration::from_nanos(time), worker, kinds.0, kinds.1)
        }
    })
}

proptest! {
    #[test]
    fn records_that_differ_in_any_one_field_never_compare_equal(a in record(), b in record()) {
        macro_rules! each { ($($field:ident)*) => { [$(LogRecord { $field: b.$field, ..a }),*] } }
        for changed in each!(timestamp seq_no epoch local_worker activity_type event_type
            remote_worker operator_id channel_id correlator_id length)
        {
            prop_assert_eq!(a.cmp(&changed).is_eq(), a == changed);
        }
    }

    #[test]
    fn time_and_seq_no_order_first(a in record(), b in record()) {
        let leading = (a.timestamp, a.seq_no).cmp(&(b.timestamp, b.seq_no));
        prop_assert!(leading.is_eq() || a.cmp(&b) == leading);
    }

    #[test]
    fn a_record_survives_its_other_forms(record in record()) {
        let event = Event::from_record(&record).unwrap();
        prop_assert_eq!(&event.to_record(record.local_worker), &record);
        let bytes = rmp_serde::to_vec_named(&record).unwrap();
        prop_assert_eq!(rmp_serde::from_slice::<LogRecord>(&bytes).unwrap(), record);
    }

    #[cfg(feature = "abomonation")]
    #[test]
    fn the_core_types_survive_abomonation(record in record()) {
        let original = (tautline_logformat::Pair(record.epoch, record.seq_no), record);
        let mut bytes = Vec::new();
        // SAFETY: the bytes are this very value's, and the allocator aligns them for it.
        let decoded = unsafe {
            abomonation::encode(&original, &mut bytes).unwrap();
            abomonation::decode(&mut bytes)
        };
        prop_assert_eq!(decoded.map(|(value, rest)| (value, rest.len())), Some((&original, 0)));
    }
}
