//! How long the largest reports take to open, and what they say that they left out.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::generate::{Shape, recording};
use crate::measure::{Row, measure, median, sibling};

const OPERATORS: u64 = 4000;
const OPERATORS_IN_A_SCOPE: u64 = 100;

/// Each row has the median of `repeats` loads.
pub fn rows(repeats: usize) -> Result<Vec<Row>> {
    let folder = tempfile::tempdir()?;
    let inputs = ["edges", "workers", "operators.jsonl"].map(|name| folder.path().join(name));
    // These recordings have about one edge for each record.
    let shape = Shape { records: 5_000_000, workers: 8, epoch_records: 50_000, seed: 1 };
    recording(&inputs[0], shape)?;
    recording(&inputs[1], Shape { workers: 256, epoch_records: 500_000, ..shape })?;
    long_chain(&inputs[2])?;

    let row = |(name, input): (&str, &Path)| {
        let page = input.with_extension("html");
        measure(Command::new(sibling("tautline")?).arg("report").arg(input).arg("-o").arg(&page))?;
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/open.js");
        let output =
            Command::new("node").arg(script).arg(&page).arg(repeats.to_string()).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let (seconds, left_out): (Vec<f64>, Vec<String>) = serde_json::from_slice(&output.stdout)?;
        let (seconds, mb) = (median(seconds), page.metadata()?.len() as f64 / 1e6);
        let value = format!("{seconds:.2} s, {mb:.1} MB. {}", left_out.join(" "));
        Ok(Row::new(format!("Opening the report of {name}"), value, "3 s"))
    };
    let names = ["5 million edges", "256 workers", "4,000 operators"];
    names.into_iter().zip(inputs.iter().map(AsRef::as_ref)).map(row).collect()
}

/// A chain of operators in scopes, all of which two workers run in each of 50 epochs.
fn long_chain(path: &Path) -> Result<()> {
    let (mut out, mut random) = (BufWriter::new(File::create(path)?), fastrand::Rng::with_seed(1));
    let is_scope = |id: u64| id.is_multiple_of(OPERATORS_IN_A_SCOPE);
    for id in 0..OPERATORS {
        let parent = (!is_scope(id)).then_some(id - id % OPERATORS_IN_A_SCOPE);
        let operator = json!({"operator_id": id, "name": format!("Map {id}"), "parent": parent});
        let channel = json!({"channel_id": id, "from": id.saturating_sub(1), "to": id});
        writeln!(out, "{}", json!({"fact": {"operator": operator}}))?;
        writeln!(out, "{}", json!({"fact": {"channel": channel}}))?;
    }
    let mut now = 0;
    for (epoch, id) in (0..50).flat_map(|epoch| (0..OPERATORS).map(move |id| (epoch, id))) {
        let ns = random.u64(1_000..20_000);
        for (worker, event, time) in
            [(0, "Start", now), (1, "Start", now), (0, "End", now + ns), (1, "End", now + ns)]
        {
            let record = json!({"timestamp": time, "local_worker": worker, "epoch": epoch,
                "activity_type": "Processing", "event_type": event, "operator_id": id});
            writeln!(out, "{record}")?;
        }
        now += ns;
    }
    Ok(out.flush()?)
}
