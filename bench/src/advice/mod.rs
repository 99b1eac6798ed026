//! Checking advice against the truth, on programs with natural costs: findings, predictions for
//! other numbers of workers, headroom, and the gate.

mod gate;
mod headroom;
mod mistakes;
mod workers;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

use crate::measure::{Row, sibling};

#[derive(clap::Args)]
pub struct Args {
    /// What to measure [default: all]
    #[arg(value_enum)]
    parts: Vec<Part>,
    /// Runs behind each figure
    #[arg(long, default_value_t = 3)]
    repeats: usize,
    /// Trials of the gate
    #[arg(long, default_value_t = 20)]
    trials: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Part {
    Mistakes,
    Healthy,
    Workers,
    Headroom,
    Gate,
}

impl Args {
    pub fn rows(&self) -> Result<Vec<Row>> {
        let all = <Part as clap::ValueEnum>::value_variants();
        let mut rows = Vec::new();
        for part in if self.parts.is_empty() { all } else { &self.parts } {
            rows.extend(match part {
                Part::Mistakes => mistakes::rows(self.repeats)?,
                Part::Healthy => mistakes::healthy()?,
                Part::Workers => workers::rows(self.repeats)?,
                Part::Headroom => headroom::rows(self.repeats)?,
                Part::Gate => gate::rows(self.trials)?,
            });
        }
        Ok(rows)
    }
}

/// A recording of an example, with its analysis.
struct Recorded {
    folder: TempDir,
    analysis: Value,
}

impl Recorded {
    /// `command` is an example's name and its flags.
    fn new(command: &str) -> Result<Self> {
        let (folder, mut words) = (tempfile::tempdir()?, command.split_whitespace());
        let example = sibling(words.next().context("the command is empty")?)?;
        let mut record = tautline("record")?;
        record.arg("-o").arg(folder.path().join("run")).arg("--").arg(example).args(words);
        Ok(Self { analysis: json(&mut record)?, folder })
    }

    /// The fastest of `repeats` recordings of each command. The commands take turns, and other load
    /// only ever adds time.
    fn fastest<const N: usize>(commands: [&str; N], repeats: usize) -> Result<[Self; N]> {
        let first: Vec<_> = commands.into_iter().map(Self::new).collect::<Result<_>>()?;
        let mut best: [Self; N] = first.try_into().ok().context("a recording is missing")?;
        for (index, command) in commands.iter().enumerate().cycle().take(N * repeats).skip(N) {
            let next = Self::new(command)?;
            if next.duration() < best[index].duration() {
                best[index] = next;
            }
        }
        Ok(best)
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("run")
    }

    fn duration(&self) -> f64 {
        number(&self.analysis["duration_ns"])
    }

    fn finding(&self, kind: &str) -> Option<&Value> {
        self.analysis["findings"].as_array()?.iter().find(|finding| finding["kind"] == kind)
    }
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or(f64::NAN)
}

fn tautline(command: &str) -> Result<Command> {
    let mut tautline = Command::new(sibling("tautline")?);
    tautline.args([command, "--format", "json"]);
    Ok(tautline)
}

/// What a command printed. A gate that fails still prints its result.
fn json(command: &mut Command) -> Result<Value> {
    let output = command.output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(matches!(output.status.code(), Some(0 | 1)), "{command:?} failed: {errors}");
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn worst(errors: &[f64]) -> f64 {
    errors.iter().copied().fold(0.0, f64::max)
}
