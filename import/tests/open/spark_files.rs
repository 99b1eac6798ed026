//! The forms in which users bring a Spark log, and how it is told from other formats.

use std::io::{Cursor, Write};
use std::path::PathBuf;

use tautline_logformat::Fact;
use tautline_logformat::ProblemKind::Truncated;
use zip::write::SimpleFileOptions;

use crate::common::*;

pub fn sample(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests", "spark", name].iter().collect()
}

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(sample(name)).unwrap()
}

fn archive(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn snappy_and_lzf_read_as_the_plain_log() {
    let plain = read(&[sample("spill")]).unwrap();
    for name in ["spill.snappy", "spill.lzf"] {
        let packed = bytes(name);
        assert_eq!(read_bytes(&packed).unwrap(), plain, "{name}");
        assert_eq!(read_bytes(archive(&[(name, &packed)])).unwrap(), plain, "{name}");
        assert!(read_bytes(&packed[..packed.len() - 9]).unwrap().kinds().contains(&Truncated));
    }
}

#[test]
fn a_block_that_claims_too_much_is_refused() {
    let header = &bytes("spill.snappy")[..16];
    for block in [&b"\x7f\xff\xff\xff"[..], b"\0\0\0\x05\xff\xff\xff\xff\x07"] {
        assert_mentions(read_bytes([header, block].concat()).unwrap_err(), &["32 MiB"]);
    }
    // This copy reaches back before the start of its block.
    assert_mentions(read_bytes(b"ZV\x01\0\x02\0\x03\x20\x09").unwrap_err(), &["lzf", "damaged"]);
}

#[test]
fn a_zipped_rolling_log_is_read_in_the_order_of_its_parts() {
    let text = bytes("spill");
    let middle = text[..4000].iter().rposition(|&byte| byte == b'\n').unwrap() + 1;
    let zip = archive(&[
        ("eventlog_v2_a/events_2_a.zstd", &zstd(&text[middle..])),
        ("eventlog_v2_a/appstatus_a", b""),
        ("__MACOSX/eventlog_v2_a/._events_1_a.zstd", b"{}"),
        ("eventlog_v2_a/events_1_a.zstd", &zstd(&text[..middle])),
    ]);
    let (plain, folder) = (read_bytes(&text).unwrap(), Folder::new());
    assert_eq!(read_bytes(gzip(&zip)).unwrap(), plain);
    folder.file("download.zip", &zip);
    assert_eq!(folder.read().unwrap(), plain);
    folder.file("unpacked", &text);
    assert_eq!(folder.read().unwrap(), plain);
}

#[test]
fn an_unusable_archive_says_why() {
    let (text, download) = (bytes("spill"), bytes("eventLogs-app-1.zip"));
    assert_eq!(read_bytes(&download).unwrap().kinds(), []);
    let mut changed = archive(&[("app", &text)]);
    changed[100] ^= 1;
    for (zip, words) in [
        (download[..500].to_vec(), &["zip archive is damaged or cut short"][..]),
        (changed, &["app", "checksum"]),
        (archive(&[]), &["no trace"]),
        (archive(&[("inner.zip", &download)]), &["inner.zip", "unpack"]),
        (archive(&[("app_1", &text), ("app_2", &text)]), &["app_2", "second application"]),
    ] {
        assert_mentions(read_bytes(zip).unwrap_err(), words);
    }
}

#[test]
fn a_rolling_log_may_end_in_an_empty_part() {
    assert_eq!(read(&[sample("eventlog_v2_app-1")]).unwrap().kinds()[0], Truncated);
}

#[test]
fn a_word_in_a_name_does_not_decide_the_format() {
    let engine = |text: &str| {
        read_bytes(text).unwrap().facts.into_iter().find_map(|fact| match fact {
            Fact::Engine(engine) => Some(engine.name),
            _ => None,
        })
    };
    let slice = r#"{"ph":"X","pid":1,"tid":1,"ts":1,"dur":2,"name":"Event","args":{"Event":1}}"#;
    assert_eq!(engine(&format!(r#"{{"traceEvents":[{slice}]}}"#)).unwrap(), "chrome");
    let start = r#"{"App Name":"\"traceEvents\":","Properties":{"traceEvents":1},
        "Event":"SparkListenerApplicationStart","Timestamp":5}
        |{"Event":"SparkListenerApplicationEnd","Timestamp":9}"#;
    assert_eq!(engine(&start.replace('\n', "").replace('|', "\n")).unwrap(), "spark");
    let record = r#"{"timestamp":1,"local_worker":0,"activity_type":2,"event_type":1}"#;
    assert_eq!(engine(&format!("{{\"note\":\"Event\"}}\n{record}")), None);
    assert_mentions(read_bytes(r#"[{"event_type":1,"name":"ph"}]"#).unwrap_err(), &["JSON array"]);
}
