use serde_json::{Value, json};
use tautline_logformat::ActivityType;
use tautline_logformat::ProblemKind::{
    BadEvent, DroppedRecords, Truncated, UnknownEvent, UnmatchedStart,
};

use crate::common::*;
use crate::view::View;

/// 2020-07-29T10:56:50Z, in milliseconds.
const ZERO: u64 = 1_596_020_210_000;

/// A log in the making. Times are milliseconds from the application's start.
pub struct Log(Vec<Value>);

impl Log {
    fn new() -> Self {
        Self(vec![json!({"Event": "SparkListenerApplicationStart", "Timestamp": ZERO})])
    }

    /// Each stage is its id, its RDD and its parents.
    fn job(
        &mut self,
        id: u32,
        [start, end]: [u64; 2],
        stages: &[(u32, u32, &[u32])],
    ) -> &mut Value {
        let info = |&(id, rdd, parents): &(u32, u32, &[u32])| {
            json!({"Stage ID": id, "Stage Name": "count", "RDD Info": [{"RDD ID": rdd}],
                "Parent IDs": parents})
        };
        let stages: Vec<_> = stages.iter().map(info).collect();
        self.add(
            json!({"Event": "SparkListenerJobEnd", "Job ID": id, "Completion Time": ZERO + end}),
        );
        self.add(json!({"Event": "SparkListenerJobStart", "Job ID": id,
            "Submission Time": ZERO + start, "Stage Infos": stages}))
    }

    fn stage(&mut self, id: u32, [start, end]: [u64; 2]) {
        let listed = self.0.iter().filter_map(|event| event["Stage Infos"].as_array()).flatten();
        let mut info = { listed }.find(|info| info["Stage ID"] == id).unwrap().clone();
        (info["Submission Time"], info["Completion Time"]) =
            (json!(ZERO + start), json!(ZERO + end));
        self.add(json!({"Event": "SparkListenerStageCompleted", "Stage Info": info}));
    }

    fn task(
        &mut self,
        stage: u32,
        index: u32,
        executor: &str,
        [launch, end, finish]: [u64; 3],
    ) -> &mut Value {
        let info = json!({"Task ID": self.0.len(), "Index": index, "Executor ID": executor,
            "Launch Time": ZERO + launch, "Finish Time": ZERO + finish});
        self.add(json!({"Event": "SparkListenerTaskEnd", "Stage ID": stage, "Task Info": info,
            "Task End Reason": {"Reason": "Success"},
            "Task Metrics": {"Executor Run Time": end - launch}}))
    }

    fn add(&mut self, event: Value) -> &mut Value {
        self.0.push(event);
        self.0.last_mut().unwrap()
    }

    pub fn text(&self, end: u64) -> String {
        let end = json!({"Event": "SparkListenerApplicationEnd", "Timestamp": ZERO + end});
        self.0.iter().chain([&end]).map(|event| format!("{event}\n")).collect()
    }

    fn view(&self, end: u64) -> View {
        View::new(read_bytes(self.text(end)).unwrap(), 1_000_000)
    }
}

/// Three tasks on two slots, and then a second stage.
pub fn two_stages() -> Log {
    let mut log = Log::new();
    log.job(0, [10, 95], &[(0, 1, &[]), (1, 2, &[0])]);
    log.stage(0, [12, 64]);
    log.task(0, 0, "1", [14, 30, 34]);
    log.task(0, 1, "1", [15, 40, 42]);
    log.task(0, 2, "1", [32, 60, 63]);
    log.stage(1, [66, 93]);
    log.task(1, 0, "1", [68, 90, 92]);
    log
}

#[test]
fn the_driver_relays_between_stages_and_a_queued_task_follows_its_slot() {
    let view = two_stages().view(100);
    assert_eq!(view.workers(), ["driver", "executor 1 slot 0", "executor 1 slot 1"]);
    assert_eq!(view.work(1), [(14, 30, "Stage 0 (count)"), (32, 60, "Stage 0 (count)")]);
    let driver = [
        (0, 10, "start-up"),
        (10, 14, "scheduling"),
        (63, 68, "scheduling"),
        (92, 95, "scheduling"),
        (95, 100, "(driver)"),
    ];
    assert_eq!(view.work(0), driver);
    let messages = [
        (0, 14, 1, 14),
        (0, 14, 2, 15),
        (2, 40, 0, 42),
        (1, 60, 0, 63),
        (0, 68, 2, 68),
        (2, 90, 0, 92),
    ];
    assert_eq!(view.messages(), messages);
    assert_eq!((view.epochs(), view.contents.kinds()), (vec!["job 0 (count)"], vec![]));
}

#[test]
fn a_task_shows_its_parts_and_its_wait_for_an_executor() {
    let mut log = Log::new();
    log.job(0, [0, 100], &[(0, 1, &[])]);
    log.stage(0, [2, 100]);
    log.add(
        json!({"Event": "SparkListenerExecutorAdded", "Executor ID": "1", "Timestamp": ZERO + 48}),
    );
    log.task(0, 0, "1", [50, 87, 100])["Task Metrics"] = json!({
        "Executor Deserialize Time": 5, "Executor Run Time": 30, "Result Serialization Time": 2,
        "JVM GC Time": 4, "Shuffle Read Metrics": {"Fetch Wait Time": 10}});
    let view = log.view(100);
    assert_eq!(
        view.work(1),
        [(55, 65, "shuffle wait"), (65, 69, "GC"), (69, 85, "Stage 0 (count)")]
    );
    assert_eq!(view.spans(1, ActivityType::Deserialization), [(50, 55, "Stage 0 (count)")]);
    assert_eq!(view.spans(1, ActivityType::Serialization), [(85, 87, "Stage 0 (count)")]);
    assert_eq!(view.work(0)[1], (2, 48, "waiting for executors"));
}

#[test]
fn only_the_tries_that_a_stage_waited_for_close_it() {
    let mut log = Log::new();
    log.job(0, [0, 62], &[(0, 1, &[])]);
    log.stage(0, [0, 61]);
    let failed = log.task(0, 0, "1", [0, 20, 20]);
    (failed["Task End Reason"]["Reason"], failed["Task Metrics"]) =
        (json!("ExecutorLostFailure"), json!(null));
    log.task(0, 0, "2", [22, 90, 91])["Task End Reason"]["Reason"] = json!("TaskKilled");
    let mut repeat = log.task(0, 0, "3", [50, 58, 60]).clone();
    (repeat["Task End Reason"]["Reason"], repeat["Task Info"]["Finish Time"]) =
        (json!("Resubmitted"), json!(ZERO + 99));
    log.add(repeat);
    let view = log.view(100);
    assert_eq!([1, 2, 3].map(|slot| view.work(slot).len()), [1; 3]);
    assert_eq!(view.messages(), [(0, 0, 1, 0), (1, 20, 2, 22), (2, 50, 3, 50), (3, 58, 0, 60)]);
}

#[test]
fn a_parent_that_ran_under_another_id_is_still_the_cause() {
    let mut log = Log::new();
    log.job(0, [0, 50], &[(0, 7, &[])]);
    log.job(1, [1, 55], &[(1, 8, &[])]);
    log.job(2, [60, 90], &[(2, 7, &[]), (3, 9, &[2])]);
    log.task(0, 0, "1", [2, 49, 50]);
    log.task(1, 0, "2", [3, 54, 55]);
    log.task(3, 0, "1", [61, 89, 90]);
    assert_eq!(log.view(90).waits(0), [(3, 50), (61, 90)]);
}

#[test]
fn streaming_batches_are_epochs_with_named_phases() {
    let mut log = Log::new();
    for (batch, at) in [(0, 100), (1, 300)] {
        log.job(batch, [at + 30, at + 50], &[(batch, batch, &[])])["Properties"] =
            json!({"streaming.sql.batchId": batch.to_string(), "sql.streaming.queryId": "q"});
        log.task(batch, 0, "driver", [at + 30, at + 49, at + 50]);
        log.add(json!({
            "Event": "org.apache.spark.sql.streaming.StreamingQueryListener$QueryProgressEvent",
            "progress": {
                "id": "q", "batchId": batch, "timestamp": format!("2020-07-29T10:56:50.{at}Z"),
                "durationMs": {"triggerExecution": 60, "latestOffset": 25, "addBatch": 35},
            },
        }));
    }
    let view = log.view(400);
    assert_mentions(bad_event(log.text(400).replace("Z\"", "+05:30\"")), &["UTC"]);
    assert_eq!(view.epochs(), ["batch 0", "batch 1"]);
    assert_eq!(view.work(0)[1..3], [(100, 125, "latestOffset"), (125, 130, "addBatch")]);
    assert!(view.waits(0).contains(&(160, 300)));
    assert_eq!(view.work(1)[1], (330, 349, "Stage 0 of each batch (count)"));
    assert_eq!(view.contents.records[&1].last().unwrap().epoch, 1);
}

/// As lz4-java writes it.
pub fn lz4(text: &str) -> Vec<u8> {
    let block = |plain: &[u8]| {
        let packed = lz4_flex::compress(plain);
        let checksum = xxhash_rust::xxh32::xxh32(plain, 0x9747_b28c) & 0x0fff_ffff;
        let numbers = [packed.len() as u32, plain.len() as u32, checksum].map(u32::to_le_bytes);
        [&b"LZ4Block\x25"[..], &numbers.concat(), &packed].concat()
    };
    let end = [&b"LZ4Block\x15"[..], &[0; 12]].concat();
    text.as_bytes().chunks(500).flat_map(block).chain(end).collect()
}

#[test]
fn compressed_and_rolling_logs_read_as_the_plain_one() {
    let text = two_stages().text(100);
    let plain = read_bytes(&text).unwrap();
    for bytes in [
        gzip(&text),
        zstd(&text),
        lz4(&text),
        format!("\u{feff}{}", text.replace('\n', "\r\n\r\n")).into(),
    ] {
        assert_eq!(read_bytes(bytes).unwrap(), plain);
    }
    let folder = Folder::new();
    folder.file("appstatus_app", "");
    let files: Vec<_> = (1..)
        .zip(text.lines())
        .map(|(index, line)| folder.file(&format!("events_{index}_app.zstd"), zstd(line)))
        .collect();
    assert_eq!((files.len(), folder.read().unwrap()), (10, plain));
    std::fs::remove_file(&files[5]).unwrap();
    assert_eq!(folder.read().unwrap().kinds(), [DroppedRecords]);
}

#[test]
fn a_log_in_progress_gives_what_it_has() {
    let mut log = two_stages();
    log.add(json!({"Event": "com.example.Custom"}));
    log.add(json!({"Event": "SparkListenerJobEnd", "Job ID": 7, "Completion Time": ZERO + 99}));
    log.task(1, 1, "2", [70, 70, 0])["Event"] = json!("SparkListenerTaskStart");
    let text = log.text(100);
    for cut in text.rfind("{\"Event").unwrap()..text.len() - 1 {
        let view = View::new(read_bytes(&text[..cut]).unwrap(), 1_000_000);
        assert_eq!(view.contents.kinds(), [Truncated, UnmatchedStart, UnknownEvent]);
        assert_eq!((view.length(), view.work(3)), (99, vec![(70, 93, "Stage 1 (count)")]));
    }
}

/// What is said about the first bad event of a log that opens in spite of it.
fn bad_event(text: String) -> String {
    let mut problems = read_bytes(text).unwrap().problems.into_iter();
    problems.find(|problem| problem.kind == BadEvent).unwrap().message
}

#[test]
fn a_bad_line_is_counted_and_a_second_application_is_refused() {
    let text = two_stages().text(100);
    assert_mentions(bad_event(text.replace("\"Job ID\":0", "\"Job ID\":")), &["Line 2", "skipped"]);
    assert_mentions(bad_event(text.replace("10000}", "10000.5}")), &["Line 1", "whole number"]);
    assert_mentions(read_bytes(text.replace('\n', "\r")).unwrap_err(), &["Line 1", "trailing"]);
    assert_mentions(read_bytes(text.repeat(2)).unwrap_err(), &["line 11", "second application"]);
    assert_eq!(
        read_bytes(text.replace(":1596020210000", ":\"1596020210000\"")).unwrap(),
        read_bytes(text).unwrap()
    );
}
