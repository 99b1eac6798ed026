use proptest::prelude::*;
use proptest::sample::Index;
use tautline_logformat::recording::{Decoder, Error, Header, Item, Reader, Writer};
use tautline_logformat::sample::Reading;
use tautline_logformat::{ActivityType, Event, EventType, Fact, ProblemKind, Sample, fact};

use crate::record::record;

#[derive(Debug, Default, PartialEq)]
struct Contents {
    events: Vec<Event>,
    samples: Vec<Sample>,
    facts: Vec<Fact>,
    damage: usize,
    goodbye: bool,
    unknown_samples: u64,
}

fn read(bytes: &[u8]) -> Result<Contents, Error> {
    let (mut reader, mut decoder, mut all) =
        (Reader::new(bytes)?, Decoder::new(0), Contents::default());
    while let Some(item) = reader.next_item()? {
        match item {
            Item::Records(block) => decoder.decode(&block, &mut all.events, &mut all.samples)?,
            Item::Facts(facts) => all.facts.extend(facts),
            Item::Damage => {
                all.damage += 1;
                decoder.gap(&mut all.events)?;
            }
            Item::Goodbye => all.goodbye = true,
            _ => {}
        }
    }
    Ok(Contents { unknown_samples: decoder.unknown_samples(), ..all })
}

/// A stream of `events` in blocks of `size`, what it holds, and where each of those blocks ends.
fn write(events: &[Event], size: usize) -> (Vec<u8>, Contents, Vec<usize>) {
    let mut writer = Writer::new(Vec::new(), &Header::new(0, 1)).unwrap();
    let fact = Fact::Operator(fact::Operator::new(1, "Parse"));
    let sample = Sample::new(0, 0, Reading::InputEnded(3));
    writer.fact(&fact).unwrap();
    writer.sample(&sample).unwrap();
    let mut ends = Vec::new();
    for block in events.chunks(size) {
        block.iter().for_each(|event| writer.push(event).unwrap());
        writer.flush().unwrap();
        ends.push(writer.get_mut().len());
    }
    writer.goodbye().unwrap();
    let (events, samples, facts) = (events.to_vec(), vec![sample], vec![fact]);
    let contents = Contents { events, samples, facts, goodbye: true, ..Contents::default() };
    (std::mem::take(writer.get_mut()), contents, ends)
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    prop::collection::vec(record(), 0..40).prop_map(|mut records| {
        records.sort();
        records.iter().map(|record| Event::from_record(record).unwrap()).collect()
    })
}

/// A block written from the specification alone.
fn block(kind: u8, number: u64, payload: &[u8]) -> Vec<u8> {
    let length = (payload.len() as u32).to_le_bytes();
    let checksum = crc32fast::hash(payload).to_le_bytes();
    let head = [
        &b"\x89TLB"[..],
        &[kind, 0, 0, 0],
        &number.to_le_bytes(),
        &length,
        &length,
        &[0; 36],
        &checksum,
    ]
    .concat();
    [&head[..], &crc32fast::hash(&head).to_le_bytes(), payload].concat()
}

fn opening() -> Vec<u8> {
    [&b"TAUTLINE\x01\0\0\0"[..], &block(0, 0, b"\x81\xa7workers\x01")].concat()
}

proptest! {
    #[test]
    fn a_stream_reads_back_exactly(events in events(), size in 1..50usize) {
        let (bytes, written, _) = write(&events, size);
        prop_assert_eq!(read(&bytes).unwrap(), written);
    }

    #[test]
    fn any_flipped_bit_is_noticed(events in events(), at: Index, bit in 0..8) {
        let mut bytes = write(&events, 7).0;
        *at.get_mut(&mut bytes) ^= 1u8 << bit;
        prop_assert!(read(&bytes).ok().is_none_or(|contents| contents.damage > 0));
    }

    #[test]
    fn a_cut_stream_keeps_its_whole_blocks(events in events(), at: Index) {
        let (bytes, _, ends) = write(&events, 7);
        let cut = at.index(bytes.len());
        let whole = (7 * ends.iter().filter(|&&end| end <= cut).count()).min(events.len());
        let contents = read(&bytes[..cut]).unwrap_or_default();
        prop_assert!(!contents.goodbye && contents.events.starts_with(&events[..whole]));
    }
}

fn activity(time: u64, operator: u64, end: EventType) -> Event {
    Event::new(time, ActivityType::Processing, end).with_operator_id(operator)
}

#[test]
fn activities_end_before_a_gap_and_start_again_after_it() {
    use EventType::{End, Start};
    let written =
        [(1, 7, Start), (2, 8, Start), (3, 8, End), (4, 9, Start), (5, 9, End), (6, 7, End)];
    let events =
        |all: &[_]| all.iter().map(|&(time, id, end)| activity(time, id, end)).collect::<Vec<_>>();
    let (mut bytes, _, ends) = write(&events(&written), 2);
    bytes.drain(ends[0]..ends[1]);
    let mended = [(2, 8, End), (2, 7, End), (5, 7, Start), (5, 9, Start)];
    let contents = read(&bytes).unwrap();
    assert_eq!(contents.events, events(&[&written[..2], &mended, &written[4..]].concat()));
    assert_eq!(contents.samples[1], Sample::new(5, 0, Reading::Resumed));
}

#[test]
fn full_blocks_and_repeated_ones_read_once() {
    let events: Vec<_> = (0..10_000).map(|time| activity(time, 1, EventType::Sent)).collect();
    let (bytes, _, ends) = write(&events, 5_000);
    let contents = read(&[&bytes[..ends[1]], &bytes[ends[0]..]].concat()).unwrap();
    assert_eq!((contents.events, contents.damage, contents.goodbye), (events, 1, true));
}

#[test]
fn what_a_later_release_added_is_counted() {
    let unknown = b"\x0a\x81\xa7weather\x01";
    let samples = [&[0, 0, unknown.len() as u8][..], unknown].concat();
    let blocks = [block(1, 1, &unknown.repeat(2)), block(99, 2, b""), block(2, 3, &samples)];
    let contents = read(&[opening(), blocks.concat()].concat()).unwrap();
    let counted = contents.facts.iter().map(|fact| match fact {
        Fact::Problem(problem) if problem.kind == ProblemKind::UnknownEvent => problem.count,
        other => panic!("{other:?}"),
    });
    assert_eq!((counted.collect::<Vec<_>>(), contents.unknown_samples), (vec![2, 1], 1));
}

#[test]
fn streams_joined_end_to_end_are_refused() {
    assert!(read(&opening().repeat(2)).unwrap_err().to_string().contains("second stream"));
}

#[test]
fn overlapping_heads_are_refused_quickly() {
    let head = block(2, 1, &vec![0; 8 << 20])[..68].repeat(200_000);
    assert!(read(&[opening(), head].concat()).unwrap_err().to_string().contains("overlap"));
}

#[test]
fn records_out_of_order_are_refused() {
    let mut writer = Writer::new(Vec::new(), &Header::new(0, 1)).unwrap();
    writer.push(&activity(2, 1, EventType::Start)).unwrap();
    assert!(writer.push(&activity(1, 1, EventType::End)).is_err());
}
