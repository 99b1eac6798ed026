//! Whether time and memory grow in proportion to the workers, on traces with thousands of them.

use std::io::{BufWriter, Write};
use std::process::Command;

use anyhow::Result;
use serde_json::json;
use tempfile::NamedTempFile;

use crate::measure::{Row, measure, median, sibling};

const SPARK_STAGES: u64 = 4;
const SPARK_START_MS: u64 = 1_700_000_000_000;
const SLOTS_PER_EXECUTOR: u64 = 4;

/// Each row compares a trace with one of a tenth as many workers, by the median of `repeats` runs.
pub fn rows(repeats: usize) -> Result<Vec<Row>> {
    type Writer = fn(u64, &mut dyn Write) -> Result<()>;
    let cases: [(&str, Writer, u64, &str); 3] = [
        ("A Chrome trace of 6,000 threads", chrome_trace, 6_000, "15x and 250 MB"),
        ("A Chrome trace of 20,000 threads", chrome_trace, 20_000, "linear, and 500 MB"),
        ("A Spark log of 5,000 slots", spark_log, 5_000, "linear, and 500 MB"),
    ];
    let row = |(name, write, workers, target): (&str, Writer, u64, &str)| {
        let cost = |workers| {
            let mut file = BufWriter::new(NamedTempFile::new()?);
            write(workers, &mut file)?;
            let (file, mut analyze) = (file.into_inner()?, Command::new(sibling("tautline")?));
            analyze.args(["analyze", "--threads", "1"]).arg(file.path());
            let costs = (0..repeats).map(|_| measure(&mut analyze)).collect::<Result<Vec<_>>>()?;
            let (times, peaks) = costs.iter().map(|cost| (cost.cpu_s, cost.peak_mb)).unzip();
            anyhow::Ok((median(times), median(peaks)))
        };
        let ((tenth_s, _), (cpu_s, peak_mb)) = (cost(workers / 10)?, cost(workers)?);
        let ratio = cpu_s / tenth_s;
        let value = format!("{cpu_s:.2} CPU-s, {ratio:.1}x that of a tenth; {peak_mb:.0} MB");
        Ok(Row::new(name, value, target))
    };
    cases.into_iter().map(row).collect()
}

/// Threads that start one after another, and each do one thing.
fn chrome_trace(threads: u64, out: &mut dyn Write) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let event = |thread| {
        let (start, duration) = (thread * 100, random.u64(50..5_000));
        json!({"ph": "X", "name": "task", "pid": 1, "tid": thread, "ts": start, "dur": duration})
    };
    Ok(serde_json::to_writer(out, &(0..threads).map(event).collect::<Vec<_>>())?)
}

/// Jobs of one stage, each of which has two tasks for every slot.
fn spark_log(slots: u64, out: &mut dyn Write) -> Result<()> {
    let (mut random, mut now) = (fastrand::Rng::with_seed(1), SPARK_START_MS);
    let mut events = vec![
        json!({"Event": "SparkListenerLogStart", "Spark Version": "3.5.0"}),
        json!({"Event": "SparkListenerApplicationStart", "App Name": "wide", "Timestamp": now}),
    ];
    for id in 0..SPARK_STAGES {
        let mut stage = json!({"Stage ID": id, "Stage Name": "count", "Parent IDs": [],
            "RDD Info": [{"RDD ID": id}], "Submission Time": now + 10});
        events.push(json!({"Event": "SparkListenerJobStart", "Job ID": id,
            "Submission Time": now + 5, "Stage Infos": [stage]}));
        let mut free: Vec<_> = (0..slots).map(|slot| now + 20 + slot / 10).collect();
        for index in 0..2 * slots {
            let (slot, run_ms) = (index % slots, random.u64(2_000..6_000));
            let launch = free[slot as usize];
            free[slot as usize] += run_ms + 3;
            let task = json!({"Task ID": id * 2 * slots + index, "Index": index,
                "Executor ID": (slot / SLOTS_PER_EXECUTOR).to_string(),
                "Launch Time": launch, "Finish Time": launch + run_ms + 2});
            events.push(json!({"Event": "SparkListenerTaskEnd", "Stage ID": id, "Task Info": task,
                "Task End Reason": {"Reason": "Success"},
                "Task Metrics": {"Executor Run Time": run_ms}}));
        }
        now = free.into_iter().max().unwrap_or(now);
        stage["Completion Time"] = now.into();
        events.push(json!({"Event": "SparkListenerStageCompleted", "Stage Info": stage}));
        events.push(json!({"Event": "SparkListenerJobEnd", "Job ID": id, "Completion Time": now}));
    }
    events.push(json!({"Event": "SparkListenerApplicationEnd", "Timestamp": now + 5}));
    Ok(events.iter().try_for_each(|event| writeln!(out, "{event}"))?)
}
