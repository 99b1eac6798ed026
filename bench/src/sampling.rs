//! What sampling costs, and whether its shares and predictions are true.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::measure::{Row, median, sibling};

/// The arguments of `sampled`: its rounds, and the microseconds of each part of a round.
type Costs = [u64; 6];

/// The functions of `sampled`, with the positions of their costs.
const FUNCTIONS: [(&str, usize); 4] = [("prepare", 1), ("parse", 2), ("checksum", 3), ("audit", 5)];
/// Worker 0 alone is at work, so its functions' costs are their shares of the path.
const PLANTED: Costs = [100, 2000, 5000, 3000, 0, 0];
/// Worker 1 takes over the path once worker 0 is fast enough.
const CONTESTED: Costs = [50, 2000, 5000, 3000, 0, 6000];
/// Programs that keep two workers busy, which leaves the sampler no processor of its own on two cores.
const WORKLOADS: [(&str, &[&str]); 2] =
    [("sampled", &["100", "0", "5000", "5000", "0", "10000"]), ("bfs", &["-w2"])];

pub fn rows(repeats: usize) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (program, arguments) in WORKLOADS {
        rows.extend(cost(program, arguments, repeats)?);
    }
    rows.extend([lines()?, shares()?, predictions(repeats.div_ceil(3))?]);
    Ok(rows)
}

/// The wall time with samples over that without, in pairs of runs, and the size of the samples.
fn cost(program: &str, arguments: &[&str], repeats: usize) -> Result<[Row; 2]> {
    let (mut ratios, mut rates) = (Vec::new(), Vec::new());
    for _ in 0..repeats {
        let (with, without) = (tempfile::tempdir()?, tempfile::tempdir()?);
        let plain = length(&record(without.path(), &["--no-sampling"], program, arguments)?)?;
        let analysis = record(with.path(), &[], program, arguments)?;
        ensure!(analysis["code"]["samples"].as_u64() > Some(0), "{}", analysis["code"]["missing"]);
        let files = fs::read_dir(with.path().join("stacks"))?;
        let bytes = files.map(|file| Ok(file?.metadata()?.len())).sum::<Result<u64>>()?;
        ratios.push(length(&analysis)? / plain);
        rates.push(bytes as f64 / 1e3 / (length(&analysis)? / 1e9) / 2.0);
    }
    let (slower, rate) = (100.0 * (median(ratios) - 1.0), median(rates));
    Ok([
        Row::new(
            format!("Sampling's cost in wall time, `{program}`"),
            format!("{slower:+.1}%"),
            "≤ 3%",
        ),
        Row::new(
            format!("Stored samples for each worker, `{program}`"),
            format!("{rate:.1} kB/s"),
            "≤ 50 kB/s",
        ),
    ])
}

/// How many operators have a location at which the source has a call that builds one.
fn lines() -> Result<Row> {
    let (folder, root) = (tempfile::tempdir()?, Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    let analysis = record_costs(folder.path(), PLANTED)?;
    let calls = [
        ("Dataflow", "dataflow"),
        ("Input", "new_input"),
        ("Inspect", "inspect"),
        ("Probe", "probe"),
    ];
    let is_right = |operator: &&Value| {
        let right = || {
            let (at, name) = (&operator["location"], operator["name"].as_str()?);
            let source = fs::read_to_string(root.join(at["file"].as_str()?)).ok()?;
            let line = source.lines().nth(at["line"].as_u64()?.checked_sub(1)? as usize)?;
            let (_, call) = calls.iter().find(|(built, _)| name.starts_with(built))?;
            Some(line.contains(&format!(".{call}")))
        };
        right().unwrap_or(false)
    };
    let all = analysis["operators"].as_array().context("the result has no operators")?;
    let built = all.iter().filter(|operator| operator["role"] != "driver");
    let value = format!("{} of {}", built.clone().filter(is_right).count(), built.count());
    Ok(Row::new("Operators with the right line, `sampled`", value, "All"))
}

fn shares() -> Result<Row> {
    let folder = tempfile::tempdir()?;
    let analysis = record_costs(folder.path(), PLANTED)?;
    let functions = analysis["code"]["by_function"].as_array().context("nothing was sampled")?;
    let mut worst = 0.0;
    for (name, position) in FUNCTIONS {
        let found = functions.iter().find(|it| it["name"] == format!("sampled::{name}"));
        let share =
            found.and_then(|it| it["total_ns"].as_f64()).unwrap_or(0.0) / length(&analysis)?;
        let planted = PLANTED[position] as f64 / PLANTED[1..].iter().sum::<u64>() as f64;
        worst = f64::max(worst, 100.0 * (share - planted).abs());
    }
    let measure = "A function's share of the path against the planted one, worst error";
    Ok(Row::new(measure, format!("{worst:.1} points"), "≤ 5 points"))
}

/// Other load only ever adds time, so the fastest recording is compared with the fastest rerun.
fn predictions(repeats: usize) -> Result<Row> {
    let fastest = |costs| {
        let mut runs = Vec::new();
        for _ in 0..repeats.max(1) {
            let folder = tempfile::tempdir()?;
            runs.push((length(&record_costs(folder.path(), costs)?)?, folder));
        }
        runs.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).context("there was no run")
    };
    let ((recorded, folder), mut errors) = (fastest(CONTESTED)?, Vec::new());
    for (name, position) in FUNCTIONS {
        for factor in [2, 10] {
            let mut what_if = Command::new(sibling("tautline")?);
            what_if.args(["what-if", "--format", "json", "--speedup-function"]);
            let result = json(what_if.arg(format!("{name}={factor}")).arg(folder.path()))?;
            let predicted = result["predicted_ns"].as_f64().context("there is no prediction")?;
            let mut costs = CONTESTED;
            costs[position] /= factor;
            errors.push(100.0 * (predicted - fastest(costs)?.0).abs() / recorded);
        }
    }
    let worst = errors.iter().copied().fold(0.0, f64::max);
    let value = format!("{:.1} points, worst {worst:.1}", median(errors));
    Ok(Row::new("`--speedup-function` against reruns, median error", value, "≤ 5 points"))
}

fn record_costs(folder: &Path, costs: Costs) -> Result<Value> {
    let costs = costs.map(|cost| cost.to_string());
    record(folder, &[], "sampled", &costs.each_ref().map(String::as_str))
}

fn record(folder: &Path, flags: &[&str], program: &str, arguments: &[&str]) -> Result<Value> {
    let mut command = Command::new(sibling("tautline")?);
    command.args(["record", "--format", "json", "-o"]).arg(folder).args(flags).arg("--");
    json(command.arg(sibling(program)?).args(arguments))
}

fn length(analysis: &Value) -> Result<f64> {
    analysis["duration_ns"].as_f64().context("the result has no length")
}

fn json(command: &mut Command) -> Result<Value> {
    let output = command.output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed: {errors}");
    Ok(serde_json::from_slice(&output.stdout)?)
}
