use tautline_import::text::MAX_LINE;
use tautline_logformat::ProblemKind::{LostWorker, MixedRuns, Truncated, UnknownEvent};
use tautline_logformat::{ActivityType, EventType, Fact, fact};

use crate::common::*;

const CLEAN: &str = r#"{"operator_id":1,"name":"Parse"}
{"timestamp":1700000000000000001,"local_worker":0,"activity_type":"Processing","event_type":"Start","operator_id":1}
{"timestamp":1700000000000000007,"local_worker":0,"activity_type":"DataMessage","event_type":"Sent","remote_worker":1}
{"timestamp":1700000000000000009,"local_worker":1,"activity_type":"DataMessage","event_type":"Received","remote_worker":0}
"#;

fn record(timestamp: u64, worker: u64) -> String {
    format!(
        "{{\"timestamp\":{timestamp},\"local_worker\":{worker},\"activity_type\":2,\"event_type\":1}}\n"
    )
}

fn message_pack(text: &str) -> Vec<u8> {
    let map = |line| rmp_serde::to_vec(&serde_json::from_str::<serde_json::Value>(line).unwrap());
    text.lines().flat_map(|line| map(line).unwrap()).collect()
}

#[test]
fn a_clean_file_gives_its_records() {
    let contents = read_bytes(CLEAN).unwrap();
    assert_eq!(contents.facts, [Fact::Operator(fact::Operator::new(1, "Parse"))]);
    let sent = contents.records[&0][1];
    assert_eq!((sent.timestamp, sent.seq_no), (1_700_000_000_000_000_007, 1));
    assert_eq!((sent.activity_type, sent.event_type), (ActivityType::DataMessage, EventType::Sent));
    assert_eq!((sent.remote_worker(), sent.operator_id()), (Some(1), None));
}

#[test]
fn ordinary_files_give_the_clean_answer() {
    let variants: Vec<Vec<u8>> = vec![
        format!("\u{feff}{CLEAN}").into(),
        CLEAN.replace('\n', "\r\n").into(),
        format!("\n{}", CLEAN.replace('\n', "\n \n")).into(),
        CLEAN.trim_end().into(),
        CLEAN.replace("DataMessage", "data_message").replace("Start", "START").into(),
        CLEAN.replace("\"DataMessage\"", "6").replace("\"Start\"", "\"1\"").into(),
        CLEAN.replace("local_worker", "localWorker").into(),
        CLEAN
            .replace("{\"t", r#"{"name":[1],"workers":"x","x":{"y":1e999},"length":null,"t"#)
            .into(),
        CLEAN.replace(":17", ":\"17").replace(",\"local", "\",\"local").into(),
        CLEAN.replace("_id\":1", "_id\":1.0").into(),
        gzip(format!("\u{feff}{CLEAN}")),
        [zstd(&CLEAN[..50]), zstd(&CLEAN[50..])].concat(),
        message_pack(CLEAN),
    ];
    let clean = read_bytes(CLEAN).unwrap();
    for (index, variant) in variants.iter().enumerate() {
        assert_eq!(read_bytes(variant).unwrap(), clean, "variant {index}");
    }
    let (first, last) = CLEAN.trim_end().rsplit_once('\n').unwrap();
    let folder = Folder::new();
    folder.file("README", "One file for each worker.");
    let files = [folder.file("0.jsonl", first), folder.file("1.log.gz", gzip(last))];
    assert_eq!(read(&files).unwrap(), clean);
    assert_eq!(folder.read().unwrap(), clean);
}

#[test]
fn lines_may_come_in_any_order() {
    for shuffled_from in [0, 9_000] {
        let mut times: Vec<u64> = (0..10_000).collect();
        fastrand::Rng::with_seed(1).shuffle(&mut times[shuffled_from..]);
        let text: String = times.iter().map(|&time| record(time, 0)).collect();
        let contents = read_bytes(text).unwrap();
        assert!(contents.records[&0].iter().map(|event| event.timestamp).eq(0..10_000));
    }
}

#[test]
fn a_doubtful_line_is_named_with_its_cause() {
    let time = "1700000000000000007";
    for (from, to, cause) in [
        (time, "1.5", "whole nanoseconds"),
        (time, "1.7e18", "whole nanoseconds"),
        (time, "\"5ms\"", "\"5ms\""),
        (time, "-1", "-1"),
        (time, "18446744073709551616", "2^64 - 1"),
        (time, "null", "no `timestamp`"),
        (time, "1,\"timestamp\":2", "duplicate"),
        (time, "1,", "one JSON object"),
        ("\"Sent\"", "\"Snet\"", "\"Snet\""),
        ("\"Sent\"", "5", "Received"),
        ("event_type\":\"Sent", "evnet_type\":\"Sent", "no `event_type`"),
    ] {
        let error = read_bytes(CLEAN.replace(from, to)).unwrap_err();
        assert_mentions(error, &["input: line 3: ", cause]);
    }
}

#[test]
fn files_without_a_trace_are_refused() {
    assert_mentions(read_bytes("").unwrap_err(), &["input", "empty"]);
    assert_mentions(read_bytes("a,b\n1,2\n").unwrap_err(), &["input", "no format"]);
    assert_mentions(read_bytes("{\"a\":1}\n").unwrap_err(), &["input", "no records"]);
    assert_mentions(read_bytes(b"\xff\xfe{\0").unwrap_err(), &["UTF-16"]);
    assert_mentions(Folder::new().read().unwrap_err(), &["no recording"]);
    assert_mentions(read(&["absent.jsonl".into()]).unwrap_err(), &["absent.jsonl", "No such"]);
    let folder = Folder::new();
    let copies = [folder.file("a", CLEAN), folder.file("b", gzip(CLEAN))];
    assert_mentions(read(&copies).unwrap_err(), &["/b: it repeats", "/a"]);
}

fn read_both(one: &str, other: &str) -> Result<Contents, tautline_import::Error> {
    let folder = Folder::new();
    read(&[folder.file("one.jsonl", one), folder.file("other.jsonl", other)])
}

#[test]
fn files_that_contradict_each_other_are_refused_by_name() {
    let engine = |name| format!(r#"{{"fact":{{"engine":{{"name":"{name}"}}}}}}"#);
    let name = |name| format!(r#"{{"operator_id":1,"name":"{name}"}}"#);
    for (one, other, what) in [
        (name("Parse"), name("Join"), r#"operator 1 is "Join" here and "Parse""#),
        (engine("a"), engine("b"), r#"the engine is "b" here and "a""#),
        (r#"{"workers":2}"#.into(), r#"{"workers":3}"#.into(), "workers is 3 here and 2"),
    ] {
        let error = read_both(&(record(0, 0) + &one), &(record(0, 1) + &other)).unwrap_err();
        assert_mentions(error, &["other.jsonl: line 2", what, "one.jsonl"]);
        assert_eq!(read_both(&(record(0, 0) + &one), &(record(0, 1) + &one)).unwrap().problems, []);
    }
}

#[test]
fn a_file_that_contradicts_itself_is_not_silent() {
    let contents = read_bytes(format!(r#"{CLEAN}{{"operator_id":1,"name":"Join"}}"#)).unwrap();
    assert_eq!(contents.facts, [Fact::Operator(fact::Operator::new(1, "Join"))]);
    assert_eq!(contents.kinds(), [MixedRuns]);
    assert_mentions(&contents.problems[0].message, &["input", r#""Parse" and "Join""#]);
    assert_mentions(read_bytes("{\"workers\":2}\n{\"workers\":3}").unwrap_err(), &["says 2"]);
}

#[test]
fn files_that_look_like_different_runs_are_reported_by_name() {
    const SECOND: u64 = 1_000_000_000;
    let file =
        |worker, from, until| record(from * SECOND, worker) + &record(until * SECOND, worker);
    for (other, why) in [
        (file(0, 30, 90), "both hold worker 0 at the same time"),
        (file(0, 3_660, 3_700), "one ends 1h before"),
        (file(1, 3_660, 3_700), "one ends 1h before"),
    ] {
        let contents = read_both(&file(0, 0, 60), &other).unwrap();
        assert_eq!(contents.kinds(), [MixedRuns]);
        assert_mentions(&contents.problems[0].message, &["one.jsonl and", "other.jsonl", why]);
    }
    // Another worker, and a log that was rotated during a pause.
    for other in [file(1, 30, 90), file(0, 60, 90), file(0, 100, 160)] {
        assert_eq!(read_both(&file(0, 0, 60), &other).unwrap().problems, []);
    }
}

#[test]
fn every_type_is_known_by_its_name_and_lines_may_straddle_the_buffer() {
    let types = ActivityType::ALL.iter().flat_map(|&a| EventType::ALL.iter().map(move |&e| (a, e)));
    let types: Vec<_> = types.cycle().take(20_000).collect();
    let line = |(activity, event): &(ActivityType, EventType)| {
        record(0, 0)
            .replace(":2,", &format!(":\"{activity}\","))
            .replace(":1}", &format!(":\"{event}\"}}"))
    };
    let text: String = types.iter().map(line).collect();
    for bytes in [message_pack(&text), text.into()] {
        let records = &read_bytes(bytes).unwrap().records[&0];
        let read = records.iter().map(|event| (event.activity_type, event.event_type));
        assert!(read.eq(types.iter().copied()));
    }
}

#[test]
fn what_is_missing_or_skipped_is_counted() {
    let (packed, compressed) = (message_pack(CLEAN), gzip(CLEAN));
    for (bytes, kind) in [
        (&CLEAN.as_bytes()[..CLEAN.len() - 9], Truncated),
        (&packed[..packed.len() - 9], Truncated),
        (&compressed[..compressed.len() - 4], Truncated),
        (format!("{CLEAN}{{\"workers\":3}}").as_bytes(), LostWorker),
        (format!("{CLEAN}{{\"fact\":{{\"weather\":1}}}}").as_bytes(), UnknownEvent),
    ] {
        let contents = read_bytes(bytes).unwrap();
        assert_eq!((contents.records[&0].len(), contents.kinds()), (2, vec![kind]));
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let long = format!("{{\"x\":\"{}\"}}", "x".repeat(MAX_LINE));
    assert_mentions(read_bytes(&long).unwrap_err(), &["line 1", "16 MiB"]);
    assert_mentions(read_bytes(message_pack(&long)).unwrap_err(), &["map 1", "16 MiB"]);
    let deep = [&b"\x81\xa1x"[..], &[0x91; 100_000]].concat();
    assert_mentions(read_bytes(deep).unwrap_err(), &["map 1", "depth"]);
    let crowd: String = (0..70_000).map(|worker| record(0, worker)).collect();
    assert_mentions(read_bytes(crowd).unwrap_err(), &["line 65537", "65536 workers"]);
    let bomb = zstd(format!("{{}}{}\n", " ".repeat(1 << 20))).repeat(4096);
    assert_mentions(read_bytes(bomb).unwrap_err(), &["expands past"]);
}

#[test]
fn extreme_values_cost_nothing() {
    let contents = read_bytes(record(u64::MAX, 1 << 63) + &record(0, 1 << 63)).unwrap();
    let times: Vec<_> = contents.records[&(1 << 63)].iter().map(|event| event.timestamp).collect();
    assert_eq!(times, [0, u64::MAX]);
}
