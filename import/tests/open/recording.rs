use tautline_import::Options;
use tautline_import::text::{self, Encoding};
use tautline_logformat::ProblemKind::{DamagedBlock, DroppedRecords, LostWorker};
use tautline_logformat::recording::{Header, Writer};
use tautline_logformat::{EventType, Fact, fact};

use crate::common::*;

fn run(workers: u64) -> Folder {
    let folder = Folder::new();
    for worker in 0..workers {
        folder.file(&format!("worker-{worker}.taut"), stream(&header(worker, workers), 0..20).0);
    }
    folder
}

fn changed(mut header: Header, change: impl FnOnce(&mut Header)) -> Header {
    change(&mut header);
    header
}

#[test]
fn a_folder_gives_each_stream_and_each_fact_once() {
    let folder = run(3);
    folder.file("report.json", "{\"schema\": 1}");
    let contents = folder.read().unwrap();
    assert_eq!(contents.records.len(), 3);
    assert_eq!(contents.records[&2], (0..20).map(beat).collect::<Vec<_>>());
    assert_eq!(contents.problems, []);
    let mut worker = fact::Worker::new(0);
    (worker.host, worker.clock) = (Some("host".into()), Some("clock".into()));
    assert_eq!(contents.facts.len(), 4);
    assert_eq!(contents.facts[1], Fact::Worker(worker));
}

#[test]
fn a_compressed_stream_reads_as_the_plain_one() {
    let bytes = stream(&header(0, 1), 0..20).0;
    assert_eq!(read_bytes(gzip(&bytes)).unwrap(), read_bytes(&bytes).unwrap());
}

#[test]
fn folders_from_several_hosts_are_one_run() {
    let folder = Folder::new();
    let other =
        changed(header(1, 2), |h| (h.run, h.host, h.clock) = ("b".into(), "b".into(), "b".into()));
    folder.file("a/worker-0.taut", stream(&header(0, 2), 0..20).0);
    folder.file("b/worker-1.taut", stream(&other, 100..120).0);
    let contents = read(&[folder.path().join("a"), folder.path().join("b")]).unwrap();
    assert_eq!((contents.records.len(), contents.kinds()), (2, vec![]));
    assert_eq!(folder.read().unwrap(), contents);
}

#[test]
fn a_damaged_block_is_skipped_and_its_time_is_named() {
    let (mut bytes, borders) = stream(&header(0, 1), 0..20);
    bytes[borders[3] - 1] ^= 1;
    let contents = read_bytes(bytes).unwrap();
    assert_eq!(contents.kinds(), [DamagedBlock]);
    assert_mentions(&contents.problems[0].message, &["input", "worker 0", "4.000ms to 10.000ms"]);
    let cut = contents.records[&0][5];
    assert_eq!((cut.timestamp, cut.event_type), (4_000_000, EventType::End));
    assert_eq!(contents.records[&0][6], beat(10));
}

#[test]
fn a_stream_without_a_goodbye_is_a_lost_worker() {
    let (bytes, borders) = stream(&header(0, 1), 0..20);
    let contents = read_bytes(&bytes[..borders[3] + 9]).unwrap();
    assert_eq!((contents.records[&0].len(), contents.kinds()), (10, vec![LostWorker]));
    assert_mentions(&contents.problems[0].message, &["Worker 0", "from 9.000ms"]);
    let contents = read_bytes(&bytes[..borders[0]]).unwrap();
    assert_eq!((contents.records[&0].len(), contents.kinds()), (0, vec![LostWorker]));
}

#[test]
fn a_missing_file_or_a_damaged_header_is_a_lost_worker() {
    let folder = run(3);
    let mut damaged = stream(&header(1, 3), 0..20).0;
    damaged[30] ^= 1;
    for bytes in [&damaged[..], b"", b"something else"] {
        let path = folder.file("worker-1.taut", bytes);
        let contents = folder.read().unwrap();
        assert_eq!((contents.records.len(), contents.kinds()), (2, vec![LostWorker]));
        assert_mentions(&contents.problems[0].message, &["worker 1 of 3", "worker-1.taut"]);
        assert_mentions(read(&[path]).unwrap_err(), &["worker-1.taut"]);
    }
    std::fs::remove_file(folder.path().join("worker-1.taut")).unwrap();
    assert_mentions(&folder.read().unwrap().problems[0].message, &["worker 1 of 3", "no file"]);
}

#[test]
fn a_newer_version_says_to_upgrade() {
    let mut bytes = stream(&header(0, 1), 0..20).0;
    bytes[8] = 3;
    assert_mentions(read_bytes(bytes).unwrap_err(), &["version 3", "upgrade"]);
}

#[test]
fn dropped_records_are_counted() {
    let mut writer = Writer::new(Vec::new(), &header(0, 1)).unwrap();
    writer.push(&beat(0)).unwrap();
    writer.fact(&Fact::Gap(fact::Gap::new(0, 1_000_000, 7_000_000, 7))).unwrap();
    (8..10).for_each(|index| writer.push(&beat(index)).unwrap());
    writer.goodbye().unwrap();
    let contents = read_bytes(writer.get_mut()).unwrap();
    assert_eq!((contents.kinds(), contents.problems[0].count), (vec![DroppedRecords], 7));
    assert_eq!(contents.records[&0][1].event_type, EventType::End);
}

#[test]
fn parts_join_in_order_and_a_missing_one_is_a_gap() {
    for (parts, kinds) in
        [(&[0, 1, 2][..], vec![]), (&[0, 2], vec![DamagedBlock]), (&[1, 2], vec![DroppedRecords])]
    {
        let folder = Folder::new();
        for &part in parts {
            let header = changed(header(0, 1), |header| header.part = part);
            folder
                .file(&format!("{}.taut", 9 - part), stream(&header, part * 10..part * 10 + 10).0);
        }
        let contents = folder.read().unwrap();
        let expected = parts.iter().flat_map(|part| part * 10..part * 10 + 10).map(beat);
        assert_eq!(contents.records[&0], expected.collect::<Vec<_>>());
        assert_eq!(contents.kinds(), kinds);
    }
}

#[test]
fn copies_and_other_runs_are_refused_by_name() {
    let second = |change: fn(&mut Header)| changed(header(1, 2), change);
    for (other, beats, why) in [
        (header(0, 2), 0..20, "same part of worker 0"),
        (header(1, 3), 0..20, "3 workers"),
        (second(|h| h.program = "other".into()), 0..20, "\"other\""),
        (second(|h| h.run = "other".into()), 0..20, "run ids"),
        (second(|h| (h.run, h.pid) = ("other".into(), 8)), 50..70, "ended before"),
    ] {
        let folder = Folder::new();
        folder.file("a.taut", stream(&header(0, 2), 0..20).0);
        folder.file("b.taut", stream(&other, beats).0);
        assert_mentions(folder.read().unwrap_err(), &["a.taut", "b.taut", why]);
    }
    let folder = run(1);
    assert_mentions(read(&[folder.path(), folder.path()]).unwrap_err(), &["twice"]);
}

#[test]
fn a_share_reads_only_its_workers() {
    let folder = run(4);
    std::fs::remove_file(folder.path().join("worker-0.taut")).unwrap();
    let mut options = Options::default();
    options.share = Some((1, 2));
    let contents =
        Contents::of(&tautline_import::open(&[folder.path()], &options).unwrap()).unwrap();
    assert_eq!(contents.records.keys().collect::<Vec<_>>(), [&1, &3]);
    assert_eq!(contents.problems, []);
}

#[test]
fn an_export_reads_back_the_same_with_its_problems() {
    let folder = run(4);
    let (mut bytes, borders) = stream(&header(1, 4), 0..20);
    bytes[borders[3] - 1] ^= 1;
    folder.file("worker-1.taut", bytes);
    folder.file("worker-2.taut", stream(&header(2, 4), 0..0).0);
    folder.file("worker-3.taut", "");
    let trace = tautline_import::open(&[folder.path()], &Options::default()).unwrap();
    let sorted = |mut contents: Contents| {
        contents.facts.sort_by_key(|fact| format!("{fact:?}"));
        contents
    };
    let original = sorted(Contents::of(&trace).unwrap());
    assert_eq!((original.samples.len(), original.kinds()), (1, vec![DamagedBlock, LostWorker]));
    for encoding in [Encoding::JsonLines, Encoding::MessagePack] {
        let mut bytes = Vec::new();
        text::write(&trace, encoding, &mut bytes).unwrap();
        assert_eq!(sorted(read_bytes(bytes).unwrap()), original);
    }
}
