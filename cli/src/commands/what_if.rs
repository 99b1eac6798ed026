//! `tautline what-if`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{ArgGroup, Args};
use serde::Serialize;
use tautline_logformat::Problem;
use tautline_pag::{Change, Output, Prediction, Target};

use crate::catalog::printable;
use crate::engine::Session;
use crate::options::{Analysis, Format};
use crate::profile::{Breakdown, Profile, Spread};
use crate::text::{self, BOLD};
use crate::units::{self, duration, percent, share};
use crate::{findings, json, output, select};

/// Predict what a change would gain, by replaying the run
#[derive(Args)]
#[command(
    group = ArgGroup::new("change").required(true).multiple(true),
    after_help = "OPERATOR is an id, a name, or a name with its scopes such as Iterate/Join. Naming a scope
covers everything in it. Changes may be repeated, and are made together.

Examples:
  tautline what-if run --speedup Join=2
  tautline what-if run --speedup Parse=10 --spread Join
  tautline what-if run --speedup-worker 2=1.5 --speedup-link 0:1=4"
)]
pub struct WhatIf {
    /// A recording's folder, or trace files in any supported format; - is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// Make an operator or a whole scope this many times as fast
    #[arg(long, group = "change", value_name = "OPERATOR=FACTOR", value_parser = parse_speedup)]
    speedup: Vec<(String, f64)>,

    /// Make everything on a worker this many times as fast
    #[arg(long, group = "change", value_name = "WORKER=FACTOR", value_parser = parse_speedup)]
    speedup_worker: Vec<(String, f64)>,

    /// Make the messages from one worker to another this many times as fast
    #[arg(long, group = "change", value_name = "FROM:TO=FACTOR", value_parser = parse_speedup)]
    speedup_link: Vec<(String, f64)>,

    /// Share an operator's work evenly among the workers
    #[arg(long, group = "change", value_name = "OPERATOR")]
    spread: Vec<String>,

    /// Whether input comes on a schedule that faster work does not move [default: detected]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", require_equals = true)]
    paced: Option<bool>,

    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    analysis: Analysis,
}

fn parse_speedup(text: &str) -> Result<(String, f64), String> {
    let (name, factor) = text.rsplit_once('=').ok_or("it has no factor; write it like Join=2")?;
    match factor.trim().trim_end_matches(['x', 'X', '×']).parse() {
        Ok(factor @ 0.001..=1e9) => Ok((name.trim().into(), factor)),
        _ => Err(format!("{factor} is not a factor from 0.001 to a billion, such as 2 or 1.5")),
    }
}

/// The replayed run.
struct Outcome {
    /// Each change in words.
    changes: Vec<String>,
    paced: bool,
    prediction: Prediction,
    windows: Spread,
}

impl WhatIf {
    pub fn run(self) -> Result<ExitCode> {
        let session = Session::open(&self.inputs, &self.analysis)?;
        let profile = Profile::of(&session, |_| Ok(()))?;
        let (changes, words) = self.changes(&profile)?.into_iter().unzip();
        let mut scenario = findings::scenario(&profile, changes);
        (scenario.paced, scenario.find_path) = (self.paced.unwrap_or(scenario.paced), true);
        let (paced, mut windows) = (scenario.paced, Spread::default());
        let mut summary = session.predict(vec![scenario], |output| {
            if let Output::Window(window) = output {
                window.predicted_ns.iter().for_each(|&ns| windows.add(ns));
            }
            Ok(())
        })?;
        let prediction = summary.predictions.pop().context("the replay gave no result")?;
        let outcome = Outcome { changes: words, paced, prediction, windows };
        match self.format {
            Format::Text => output::to_stdout(|out| Ok(print_text(out, &profile, &outcome)?))?,
            Format::Json => print_json(&profile, &outcome)?,
        }
        Ok(ExitCode::SUCCESS)
    }

    fn changes(&self, profile: &Profile) -> Result<Vec<(Change, String)>> {
        let (catalog, mut changes) = (&profile.catalog, Vec::new());
        let mut speed_up = |target, what: String, factor: f64| {
            let times = if factor == 2.0 { "twice".into() } else { format!("{factor} times") };
            changes.push((Change::Speedup(target, factor), format!("{what} {times} as fast")));
        };
        for (name, factor) in &self.speedup {
            speed_up(
                Target::Operators(select::operators(profile, name)?),
                describe(profile, name),
                *factor,
            );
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
            let workers = operators
                .iter()
                .map(|&id| findings::possible_workers(profile, id))
                .max()
                .unwrap_or(1);
            let words = format!(
                "{} even over {}",
                describe(profile, name),
                units::counted(workers as u64, &catalog.engine.worker)
            );
            changes.push((Change::Spread(operators, workers), words));
        }
        Ok(changes)
    }
}

fn describe(profile: &Profile, name: &str) -> String {
    name.trim_start_matches('#')
        .parse()
        .map_or_else(|_| printable(name), |id| profile.catalog.title(id))
}

fn print_text(out: &mut dyn Write, profile: &Profile, outcome: &Outcome) -> std::io::Result<()> {
    let (catalog, before, after) =
        (&profile.catalog, profile.duration_ns(), outcome.prediction.duration_ns);
    let result = format!(
        "{} instead of {} ({})",
        duration(after),
        duration(before),
        text::change(before, after)
    );
    text::wrapped(
        out,
        "",
        &format!(
            "{BOLD}With {}, the run would take {result}.{BOLD:#}",
            outcome.changes.join(" and ")
        ),
    )?;
    let parts: Vec<_> =
        outcome.prediction.path.iter().map(|&(charge, ns)| (charge, share(ns, after))).collect();
    if let Some((next, share)) = text::subject_of_run(profile, &parts) {
        text::wrapped(
            out,
            "",
            &format!("{next} would then lead the critical path, with {}.", percent(share)),
        )?;
    }
    if outcome.paced {
        text::wrapped(
            out,
            "",
            "The input keeps to a schedule, so faster work mostly waits longer. --paced=false lifts that.",
        )?;
    } else if after < before
        && findings::Advice::without_replay(profile)
            .findings
            .iter()
            .any(|found| found.kind == "waiting_for_input")
    {
        text::wrapped(
            out,
            "",
            "Each wait for input keeps its length here. If the input comes on a schedule, add --paced.",
        )?;
    }

    let row = |name: String, before: u64, after: u64| {
        vec![name, duration(before), duration(after), text::change(before, after)]
    };
    let mut rows = vec![row("Run".into(), before, after)];
    if profile.window_ns.is_none() {
        let (now, then, epoch) =
            (&profile.epochs.length, &outcome.windows, units::capitalized(&catalog.engine.epoch));
        rows.push(row(format!("{epoch} median"), now.median(), then.median()));
        rows.push(row(format!("{epoch} p99"), now.p99(), then.p99()));
    }
    for (id, ns) in
        Breakdown::new(outcome.prediction.path.iter().copied()).by_operator.into_iter().take(4)
    {
        let now = profile.operators.get(&id).map_or(0, |facts| facts.total.path_ns);
        if share(ns, after) >= 0.01 {
            rows.push(row(format!("{} on the path", catalog.title(id)), now, ns));
        }
    }
    writeln!(out)?;
    text::table(out, 1, ["", "Recorded", "Predicted", ""].map(String::from).into(), rows)?;
    text::problems(out, &profile.problems)
}

fn print_json(profile: &Profile, outcome: &Outcome) -> Result<()> {
    #[derive(Serialize)]
    struct Json<'a> {
        schema: u32,
        complete: bool,
        changes: &'a [String],
        paced: bool,
        duration_ns: u64,
        predicted_ns: u64,
        epoch_length: Option<json::Quantiles>,
        predicted_epoch_length: Option<json::Quantiles>,
        critical_path: json::Lists,
        predicted_critical_path: json::Lists,
        problems: &'a [Problem],
    }

    output::print_json(&Json {
        schema: json::SCHEMA,
        complete: profile.is_complete(),
        changes: &outcome.changes,
        paced: outcome.paced,
        duration_ns: profile.duration_ns(),
        predicted_ns: outcome.prediction.duration_ns,
        epoch_length: json::Quantiles::new(&profile.epochs.length),
        predicted_epoch_length: json::Quantiles::new(&outcome.windows),
        critical_path: json::Lists::path(&profile.summary.usage, &profile.catalog),
        predicted_critical_path: json::Lists::times(&outcome.prediction.path, &profile.catalog),
        problems: &profile.problems,
    })
}
