//! `tautline what-if`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{ArgGroup, Args};
use tautline_analysis::profile::Profile;
use tautline_analysis::units::parse_speedup;
use tautline_render::{json, text};

use crate::options::{Analysis, Format};
use crate::output;

/// Predict what a change would gain, by replaying the run
#[derive(Args)]
#[command(
    group = ArgGroup::new("change").required(true).multiple(true),
    after_help = "OPERATOR is an id, a name, a name with its scopes such as Iterate/Join, or the line that built it
such as main.rs:57. Naming a scope covers everything in it.
Changes may be repeated, and are made together.

Examples:
  tautline what-if run --speedup Join=2
  tautline what-if run --speedup main.rs:57=2
  tautline what-if run --speedup-function String::clone=2
  tautline what-if run --speedup Parse=10 --spread Join
  tautline what-if run --workers 8
  tautline what-if run --speedup-worker 2=1.5 --speedup-link 0:1=4"
)]
pub struct WhatIf {
    /// A recording's folder, or trace files in any supported format; - is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// Make an operator or a whole scope this many times as fast
    #[arg(long, group = "change", value_name = "OPERATOR=FACTOR", value_parser = parse_speedup)]
    speedup: Vec<(String, f64)>,

    /// Make a sampled function, with all that it calls, this many times as fast
    #[arg(long, group = "change", value_name = "NAME=FACTOR", value_parser = parse_speedup)]
    speedup_function: Vec<(String, f64)>,

    /// Make everything on a worker this many times as fast
    #[arg(long, group = "change", value_name = "WORKER=FACTOR", value_parser = parse_speedup)]
    speedup_worker: Vec<(String, f64)>,

    /// Make the messages from one worker to another this many times as fast
    #[arg(long, group = "change", value_name = "FROM:TO=FACTOR", value_parser = parse_speedup)]
    speedup_link: Vec<(String, f64)>,

    /// Share an operator's work evenly among the workers
    #[arg(long, group = "change", value_name = "OPERATOR")]
    spread: Vec<String>,

    /// Run on this many workers, or for Spark on this many slots
    #[arg(long, group = "change", value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=100_000))]
    workers: Option<u32>,

    /// Whether input comes on a schedule that faster work does not move [default: detected]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    #[arg(require_equals = true)]
    paced: Option<bool>,

    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    analysis: Analysis,
}

impl WhatIf {
    pub fn run(self) -> Result<ExitCode> {
        let mut question = tautline_analysis::WhatIf::default();
        question.speedups = self.speedup;
        question.function_speedups = self.speedup_function;
        question.worker_speedups = self.speedup_worker;
        question.link_speedups = self.speedup_link;
        (question.spreads, question.workers) = (self.spread, self.workers);
        question.paced = self.paced;
        let session = self.analysis.open(&self.inputs)?;
        let profile = Profile::of(&session, |_| Ok(()))?;
        let replay = question.replay(&session, &profile)?;
        match self.format {
            Format::Text => output::to_stdout(|out| Ok(text::what_if(out, &profile, &replay)?))?,
            Format::Json => output::print_json(&json::WhatIf::new(&profile, &replay))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
