//! `tautline what-if`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{ArgGroup, Args};
use tautline_analysis::catalog::printable;
use tautline_analysis::code::Code;
use tautline_analysis::findings::possible_workers;
use tautline_analysis::profile::Profile;
use tautline_analysis::replay::Replay;
use tautline_analysis::select;
use tautline_analysis::units::{counted, parse_speedup};
use tautline_pag::{Change, Target};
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
        let session = self.analysis.open(&self.inputs)?;
        let profile = Profile::of(&session, |_| Ok(()))?;
        let replay = Replay::new(&session, &profile, self.changes(&profile)?, self.paced)?;
        match self.format {
            Format::Text => output::to_stdout(|out| Ok(text::what_if(out, &profile, &replay)?))?,
            Format::Json => output::print_json(&json::WhatIf::new(&profile, &replay))?,
        }
        Ok(ExitCode::SUCCESS)
    }

    fn changes(&self, profile: &Profile) -> Result<Vec<(Vec<Change>, String)>> {
        let (catalog, mut changes) = (&profile.catalog, Vec::new());
        let mut speed_up = |target, what: String, factor: f64| {
            changes.push((vec![Change::Speedup(target, factor)], faster(&what, factor)));
        };
        for (name, factor) in &self.speedup {
            let operators = select::operators(profile, name)?;
            speed_up(Target::Operators(operators), describe(profile, name), *factor);
        }
        for (name, factor) in &self.speedup_worker {
            let worker = select::worker(profile, name)?;
            speed_up(Target::Worker(worker), catalog.worker(worker), *factor);
        }
        for (link, factor) in &self.speedup_link {
            let (from, to) =
                link.split_once(':').context("write a link as FROM:TO=FACTOR, such as 0:1=2")?;
            let (from, to) = (select::worker(profile, from)?, select::worker(profile, to)?);
            let what = format!("the link from {} to {}", catalog.worker(from), catalog.worker(to));
            speed_up(Target::Link(from, to), what, *factor);
        }
        for name in &self.spread {
            let operators = select::operators(profile, name)?;
            let workers =
                operators.iter().map(|&id| possible_workers(profile, id)).fold(1, usize::max);
            let over = counted(workers as u64, &catalog.engine.worker);
            let words = format!("{} even over {over}", describe(profile, name));
            changes.push((vec![Change::Spread(operators, workers)], words));
        }
        if let Some(workers) = self.workers {
            let words = counted(workers.into(), &catalog.engine.worker);
            changes.push((vec![Change::Workers(workers as usize)], words));
        }
        changes.extend(self.function_changes(profile)?);
        Ok(changes)
    }

    /// The functions change together, since one may call another or share its operator.
    fn function_changes(&self, profile: &Profile) -> Result<Option<(Vec<Change>, String)>> {
        let (code, mut factors, mut words) = (Code::new(profile), Vec::new(), Vec::new());
        for (name, factor) in &self.speedup_function {
            let functions = select::functions(profile, &code, name)?;
            words.push(faster(&code.describe(name, &functions), *factor));
            factors.push((functions, *factor));
        }
        Ok((!words.is_empty()).then(|| (code.speed_up_functions(&factors), words.join(" and "))))
    }
}

fn faster(what: &str, factor: f64) -> String {
    let times = if factor == 2.0 { "twice".into() } else { format!("{factor} times") };
    format!("{what} {times} as fast")
}

fn describe(profile: &Profile, name: &str) -> String {
    name.trim_start_matches('#')
        .parse()
        .map_or_else(|_| printable(name), |id| profile.catalog.title(id))
}
