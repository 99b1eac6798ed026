//! Checking `what-if` against the truth: predict a change, really make it, and run again.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::measure::{median, sibling};

/// An example, and the change as `tautline what-if` takes it.
const CASES: &[(&str, &str)] = &[
    ("skewed-join", "--speedup SkewedJoin=2"),
    ("skewed-join", "--speedup SkewedJoin=10"),
    ("skewed-join", "--speedup ParseOrders=2"),
    ("skewed-join", "--spread SkewedJoin"),
    ("decoy", "--speedup Decoy=2"),
    ("decoy", "--speedup Decoy=10"),
    ("decoy", "--speedup Bottleneck=2"),
    ("decoy", "--speedup Bottleneck=10"),
    ("relay", "--speedup MiddleLeg=2"),
    ("relay", "--speedup FirstLeg=10"),
    ("slow-driver", "--speedup (driver)=2"),
    ("slow-driver", "--speedup Count=10"),
    ("paced-source", "--speedup Enrich=2"),
    ("paced-source", "--speedup Enrich=10"),
    ("iterate-reduce", "--speedup LeastLabel=2"),
    ("iterate-reduce", "--speedup LeastLabel=10"),
    ("serial-stage", "--spread SerialSort"),
];

/// Prints the table. Each case is recorded and rerun `repeats` times, in turn. Other load only
/// ever adds time, so the fastest recording is compared with the fastest rerun.
pub fn print(repeats: usize, spin: bool) -> Result<()> {
    println!("| Example | Change | Predicted | Rerun | Error, points |\n|---|---|---|---|---|");
    let mut errors = Vec::new();
    for (example, change) in CASES {
        let change: Vec<_> = change.split(' ').collect();
        let made = if change[0] == "--spread" { &["--even"][..] } else { &change };
        let (mut recorded, mut predicted, mut rerun) = (f64::INFINITY, 0.0, f64::INFINITY);
        for _ in 0..repeats {
            let folder = tempfile::tempdir()?;
            let (before, after) = (folder.path().join("before"), folder.path().join("after"));
            let length = record(example, &[], spin, &before)?;
            if length < recorded {
                let mut what_if = Command::new(sibling("tautline")?);
                what_if.args(["what-if", "--format", "json"]).args(&change).arg(&before);
                (recorded, predicted) = (length, tautline(&mut what_if, "predicted_ns")?);
            }
            rerun = rerun.min(record(example, made, spin, &after)?);
        }
        let (predicted, rerun) = (100.0 * predicted / recorded, 100.0 * rerun / recorded);
        errors.push((predicted - rerun).abs());
        println!(
            "| `{example}` | `{}` | {predicted:.1}% | {rerun:.1}% | {:+.1} |",
            change.join(" "),
            predicted - rerun
        );
    }
    let worst = errors.iter().copied().fold(0.0, f64::max);
    println!(
        "\nMedian error {:.1} points (target 2), worst {worst:.1} (target 10).",
        median(errors)
    );
    Ok(())
}

/// The length of a run of `example`.
fn record(example: &str, arguments: &[&str], spin: bool, folder: &Path) -> Result<f64> {
    let mut command = Command::new(sibling("tautline")?);
    command.args(["record", "--format", "json", "-o"]).arg(folder).arg("--").arg(sibling(example)?);
    tautline(command.args(arguments).args(spin.then_some("--spin")), "duration_ns")
}

fn tautline(command: &mut Command, field: &str) -> Result<f64> {
    let output = command.output()?;
    ensure!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice::<Value>(&output.stdout)?[field]
        .as_f64()
        .context("a number is missing from the result")
}
