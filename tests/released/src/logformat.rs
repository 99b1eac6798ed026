//! The released interface of `tautline-logformat`.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::io::{Read, Write};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tautline_logformat::fact::{Channel, Engine, Epoch, Fact, Gap, Operator, Role};
use tautline_logformat::recording::{
    Block, BlockBuilder, Decoder, Error, Extent, Header, Item, Reader, Writer,
};
use tautline_logformat::sample::{Arrangement, Cpu, Frontier, Reading, Sample};
use tautline_logformat::{ActivityType, Event, EventType, LogRecord, Pair, Problem, ProblemKind};

use crate::{Stored, has};

fn fact_fact_type(it: Fact) -> impl Stored + Eq + Hash {
    match &it {
        Fact::Engine(a) => has::<&Engine>(a),
        Fact::Worker(a) => has::<&tautline_logformat::fact::Worker>(a),
        Fact::Operator(a) => has::<&Operator>(a),
        Fact::Channel(a) => has::<&Channel>(a),
        Fact::Epoch(a) => has::<&Epoch>(a),
        Fact::Problem(a) => has::<&Problem>(a),
        Fact::Gap(a) => has::<&Gap>(a),
        _ => {}
    }
    it
}
fn fact_engine_type(it: Engine) -> impl Stored + Eq + Hash + Default {
    let _: &String = &it.name;
    let _: &String = &it.worker;
    let _: &String = &it.operator;
    let _: &String = &it.epoch;
    let _: &Option<u64> = &it.horizon_ns;
    it
}
fn fact_engine_new(name: impl Into<String>) -> Engine {
    Engine::new(name)
}
fn fact_worker_type(
    it: tautline_logformat::fact::Worker,
) -> impl Send + Sync + Clone + Debug + Default + Eq + Hash + Serialize + DeserializeOwned {
    let _: &u64 = &it.worker;
    let _: &Option<String> = &it.name;
    let _: &Option<String> = &it.host;
    let _: &Option<String> = &it.clock;
    it
}
const _: fn(u64) -> tautline_logformat::fact::Worker = tautline_logformat::fact::Worker::new;
fn fact_role_type(
    it: Role,
) -> impl Send + Sync + Copy + Debug + Default + Eq + Hash + Serialize + DeserializeOwned {
    match &it {
        Role::Scope => {}
        Role::Driver => {}
        Role::Operator => {}
        _ => {}
    }
    it
}
fn fact_operator_type(
    it: Operator,
) -> impl Send + Sync + Clone + Debug + Default + Eq + Hash + Serialize + DeserializeOwned {
    let _: &u64 = &it.operator_id;
    let _: &String = &it.name;
    let _: &Option<u64> = &it.parent;
    let _: &Role = &it.role;
    it
}
fn fact_operator_new(operator_id: u64, name: impl Into<String>) -> Operator {
    Operator::new(operator_id, name)
}
fn fact_channel_type(
    it: Channel,
) -> impl Send + Sync + Clone + Debug + Default + Eq + Hash + Serialize + DeserializeOwned {
    let _: &u64 = &it.channel_id;
    let _: &u64 = &it.from;
    let _: &u64 = &it.to;
    let _: &Option<String> = &it.data_type;
    it
}
const _: fn(u64, u64, u64) -> Channel = Channel::new;
fn fact_epoch_type(
    it: Epoch,
) -> impl Send + Sync + Clone + Debug + Default + Eq + Hash + Serialize + DeserializeOwned {
    let _: &u64 = &it.epoch;
    let _: &String = &it.name;
    it
}
fn fact_epoch_new(epoch: u64, name: impl Into<String>) -> Epoch {
    Epoch::new(epoch, name)
}
fn fact_gap_type(
    it: Gap,
) -> impl Send + Sync + Clone + Debug + Default + Eq + Hash + Serialize + DeserializeOwned {
    let _: &u64 = &it.worker;
    let _: &u64 = &it.from;
    let _: &u64 = &it.until;
    let _: &u64 = &it.records;
    it
}
const _: fn(u64, u64, u64, u64) -> Gap = Gap::new;
fn recording_decoder_type(it: Decoder) -> impl Send + Sync {
    it
}
const _: fn(u64) -> Decoder = Decoder::new;
const _: fn(&mut Decoder, &mut Vec<Event>) -> Result<(), Error> = Decoder::gap;
const _: fn(&Decoder) -> u64 = Decoder::unknown_samples;
fn recording_decoder_decode(
    it: &mut Decoder,
    block: &Block<'_>,
    events: &mut Vec<Event>,
    samples: &mut Vec<Sample>,
) -> Result<(), Error> {
    Decoder::decode(it, block, events, samples)
}
fn recording_block_type<'a>(it: Block<'a>) -> impl Send + Sync + Copy + Debug {
    it
}
fn recording_block_parse<'a>(bytes: &'a [u8]) -> Option<Block<'a>> {
    Block::parse(bytes)
}
fn recording_block_extent<'a>(it: &Block<'a>) -> Extent {
    Block::extent(it)
}
fn recording_block_bytes<'own, 'a>(it: &'own Block<'a>) -> &'a [u8] {
    Block::bytes(it)
}
fn recording_extent_type(it: Extent) -> impl Send + Sync + Copy + Debug + Default + Eq {
    let _: &u32 = &it.records;
    let _: &u64 = &it.first_time;
    let _: &u64 = &it.last_time;
    let _: &u64 = &it.min_epoch;
    let _: &u64 = &it.max_epoch;
    it
}
fn recording_item_type<'a>(it: Item<'a>) -> impl Send + Sync + Debug {
    match &it {
        Item::Facts(a) => has::<&Vec<Fact>>(a),
        Item::Records(a) => has::<&Block<'a>>(a),
        Item::Watermark(a, b) => has::<(&u64, &u64)>((a, b)),
        Item::Goodbye => {}
        Item::Damage => {}
        _ => {}
    }
    it
}
fn recording_reader_type<R>(it: Reader<R>) -> Reader<R> {
    it
}
fn recording_reader_new<R: Read>(input: R) -> Result<Reader<R>, Error> {
    Reader::new(input)
}
fn recording_reader_header<R: Read>(it: &Reader<R>) -> &Header {
    Reader::header(it)
}
fn recording_reader_position<R: Read>(it: &Reader<R>) -> u64 {
    Reader::position(it)
}
fn recording_reader_next_item<R: Read>(it: &mut Reader<R>) -> Result<Option<Item<'_>>, Error> {
    Reader::next_item(it)
}
fn recording_block_builder_type(it: BlockBuilder) -> impl Send + Sync + Default {
    it
}
const _: fn(&mut BlockBuilder, &Event) -> std::io::Result<()> = BlockBuilder::push;
const _: fn(&mut BlockBuilder, &Sample) -> std::io::Result<()> = BlockBuilder::sample;
const _: fn(&BlockBuilder) -> bool = BlockBuilder::is_empty;
const _: fn(&BlockBuilder) -> bool = BlockBuilder::is_full;
const _: fn(&mut BlockBuilder, u64) -> Vec<u8> = BlockBuilder::finish;
fn recording_writer_type<W>(it: Writer<W>) -> Writer<W> {
    it
}
fn recording_writer_new<W: Write>(out: W, header: &Header) -> std::io::Result<Writer<W>> {
    Writer::new(out, header)
}
fn recording_writer_push<W: Write>(it: &mut Writer<W>, event: &Event) -> std::io::Result<()> {
    Writer::push(it, event)
}
fn recording_writer_sample<W: Write>(it: &mut Writer<W>, sample: &Sample) -> std::io::Result<()> {
    Writer::sample(it, sample)
}
fn recording_writer_fact<W: Write>(it: &mut Writer<W>, fact: &Fact) -> std::io::Result<()> {
    Writer::fact(it, fact)
}
fn recording_writer_flush<W: Write>(it: &mut Writer<W>) -> std::io::Result<()> {
    Writer::flush(it)
}
fn recording_writer_watermark<W: Write>(
    it: &mut Writer<W>,
    timestamp: u64,
    epoch: u64,
) -> std::io::Result<()> {
    Writer::watermark(it, timestamp, epoch)
}
fn recording_writer_goodbye<W: Write>(it: &mut Writer<W>) -> std::io::Result<()> {
    Writer::goodbye(it)
}
fn recording_writer_get_mut<W: Write>(it: &mut Writer<W>) -> &mut W {
    Writer::get_mut(it)
}
const _: &[u8; 8] = tautline_logformat::recording::MAGIC;
const _: u32 = tautline_logformat::recording::VERSION;
const _: &str = tautline_logformat::recording::EXTENSION;
fn recording_header_type(
    it: Header,
) -> impl Send + Sync + Clone + Debug + Default + Eq + Serialize + DeserializeOwned {
    let _: &String = &it.run;
    let _: &u64 = &it.worker;
    let _: &u64 = &it.workers;
    let _: &u64 = &it.part;
    let _: &String = &it.program;
    let _: &String = &it.host;
    let _: &u32 = &it.pid;
    let _: &String = &it.clock;
    let _: &Vec<(String, String)> = &it.connections;
    let _: &Option<String> = &it.token;
    it
}
const _: fn(u64, u64) -> Header = Header::new;
fn recording_error_type(it: Error) -> impl Send + Sync + std::error::Error + From<std::io::Error> {
    match &it {
        Error::Io(a) => has::<&std::io::Error>(a),
        Error::NotARecording => {}
        Error::NewerVersion(a) => has::<&u32>(a),
        Error::DamagedHeader => {}
        Error::Malformed(a) => has::<&&'static str>(a),
        _ => {}
    }
    it
}
fn sample_sample_type(
    it: Sample,
) -> impl Send + Sync + Clone + Debug + Eq + Serialize + DeserializeOwned {
    let _: &u64 = &it.timestamp;
    let _: &u64 = &it.local_worker;
    let _: &Reading = &it.sample;
    it
}
const _: fn(u64, u64, Reading) -> Sample = Sample::new;
fn sample_reading_type(
    it: Reading,
) -> impl Send + Sync + Clone + Debug + Eq + Serialize + DeserializeOwned {
    match &it {
        Reading::InputEnded(a) => has::<&u64>(a),
        Reading::ChannelsClosed(a, b) => has::<(&u64, &u64)>((a, b)),
        Reading::Resumed => {}
        Reading::Cpu(a) => has::<&Cpu>(a),
        Reading::Arrangement(a) => has::<&Arrangement>(a),
        Reading::Frontier(a) => has::<&Frontier>(a),
        _ => {}
    }
    it
}
fn sample_cpu_type(
    it: Cpu,
) -> impl Send + Sync + Clone + Debug + Default + Eq + Serialize + DeserializeOwned {
    let _: &u64 = &it.elapsed_ns;
    let _: &u64 = &it.running_ns;
    let _: &Option<u64> = &it.runnable_ns;
    it
}
fn sample_arrangement_type(
    it: Arrangement,
) -> impl Send + Sync + Clone + Debug + Default + Eq + Serialize + DeserializeOwned {
    let _: &u64 = &it.operator_id;
    let _: &u64 = &it.records;
    let _: &u64 = &it.added;
    let _: &u64 = &it.merged;
    it
}
fn sample_frontier_type(
    it: Frontier,
) -> impl Send + Sync + Clone + Debug + Default + Eq + Serialize + DeserializeOwned {
    let _: &u64 = &it.epoch;
    let _: &Vec<u64> = &it.holding;
    let _: &Vec<u64> = &it.unread;
    it
}
fn event_type(it: Event) -> impl Send + Sync + Copy + Debug + Eq + Serialize + DeserializeOwned {
    let _: &u64 = &it.timestamp;
    let _: &u64 = &it.seq_no;
    let _: &u64 = &it.epoch;
    let _: &ActivityType = &it.activity_type;
    let _: &EventType = &it.event_type;
    it
}
const _: fn(u64, ActivityType, EventType) -> Event = Event::new;
const _: fn(Event, u64) -> Event = Event::with_epoch;
const _: fn(&Event) -> Option<u64> = Event::remote_worker;
fn event_with_remote_worker(it: Event, value: impl Into<Option<u64>>) -> Event {
    Event::with_remote_worker(it, value)
}
const _: fn(&Event) -> Option<u64> = Event::operator_id;
fn event_with_operator_id(it: Event, value: impl Into<Option<u64>>) -> Event {
    Event::with_operator_id(it, value)
}
const _: fn(&Event) -> Option<u64> = Event::channel_id;
fn event_with_channel_id(it: Event, value: impl Into<Option<u64>>) -> Event {
    Event::with_channel_id(it, value)
}
const _: fn(&Event) -> Option<u64> = Event::correlator_id;
fn event_with_correlator_id(it: Event, value: impl Into<Option<u64>>) -> Event {
    Event::with_correlator_id(it, value)
}
const _: fn(&Event) -> Option<u64> = Event::length;
fn event_with_length(it: Event, value: impl Into<Option<u64>>) -> Event {
    Event::with_length(it, value)
}
const _: fn(&LogRecord) -> Option<Event> = Event::from_record;
const _: fn(&Event, u64) -> LogRecord = Event::to_record;
fn pair_type<S, T>(it: Pair<S, T>) -> Pair<S, T> {
    let _: &S = &it.0;
    let _: &T = &it.1;
    let Pair(_, _) = it;
    it
}
fn problem_type(it: Problem) -> impl Stored + Eq + Hash {
    let _: &ProblemKind = &it.kind;
    let _: &u64 = &it.count;
    let _: &String = &it.message;
    it
}
fn problem_new(kind: ProblemKind, count: u64, message: impl Into<String>) -> Problem {
    Problem::new(kind, count, message)
}
fn problem_kind_type(
    it: ProblemKind,
) -> impl Send + Sync + Copy + Debug + Ord + Hash + Serialize + DeserializeOwned + Display {
    match &it {
        ProblemKind::LostWorker => {}
        ProblemKind::DamagedBlock => {}
        ProblemKind::DroppedRecords => {}
        ProblemKind::Truncated => {}
        ProblemKind::ClockSkew => {}
        ProblemKind::UnmatchedSend => {}
        ProblemKind::UnmatchedReceive => {}
        ProblemKind::UnmatchedStart => {}
        ProblemKind::UnmatchedEnd => {}
        ProblemKind::Cycle => {}
        ProblemKind::LateRecord => {}
        ProblemKind::Unobserved => {}
        ProblemKind::UnknownEvent => {}
        ProblemKind::NoEdges => {}
        ProblemKind::MixedRuns => {}
        _ => {}
    }
    it
}
const _: fn(ProblemKind) -> bool = ProblemKind::makes_incomplete;
fn activity_type_type(
    it: ActivityType,
) -> impl Send + Sync + Copy + Debug + Ord + Hash + Serialize + DeserializeOwned + Display {
    match &it {
        ActivityType::Scheduling => {}
        ActivityType::Spinning => {}
        ActivityType::Processing => {}
        ActivityType::Serialization => {}
        ActivityType::Deserialization => {}
        ActivityType::ControlMessage => {}
        ActivityType::DataMessage => {}
        ActivityType::Waiting => {}
        ActivityType::Busy => {}
        _ => {}
    }
    it
}
const _: &[ActivityType] = ActivityType::ALL;
const _: fn(u8) -> Option<ActivityType> = ActivityType::from_code;
fn event_type_type(
    it: EventType,
) -> impl Send + Sync + Copy + Debug + Ord + Hash + Serialize + DeserializeOwned + Display {
    match &it {
        EventType::Start => {}
        EventType::End => {}
        EventType::Sent => {}
        EventType::Received => {}
    }
    it
}
const _: &[EventType] = EventType::ALL;
const _: fn(u8) -> Option<EventType> = EventType::from_code;
fn log_record_type(
    it: LogRecord,
) -> impl Send + Sync + Clone + Debug + Ord + Hash + Serialize + DeserializeOwned {
    let _: &Duration = &it.timestamp;
    let _: &u64 = &it.seq_no;
    let _: &u64 = &it.epoch;
    let _: &u64 = &it.local_worker;
    let _: &ActivityType = &it.activity_type;
    let _: &EventType = &it.event_type;
    let _: &Option<u64> = &it.remote_worker;
    let _: &Option<u64> = &it.operator_id;
    let _: &Option<u64> = &it.channel_id;
    let _: &Option<u64> = &it.correlator_id;
    let _: &Option<usize> = &it.length;
    let LogRecord {
        timestamp: _,
        seq_no: _,
        epoch: _,
        local_worker: _,
        activity_type: _,
        event_type: _,
        remote_worker: _,
        operator_id: _,
        channel_id: _,
        correlator_id: _,
        length: _,
    } = it;
    it
}
const _: fn(Duration, u64, ActivityType, EventType) -> LogRecord = LogRecord::new;
const _: usize = tautline_logformat::MAX_WORKERS;
const _: Option<(tautline_logformat::Fact, tautline_logformat::Sample)> = None::<(Fact, Sample)>;
