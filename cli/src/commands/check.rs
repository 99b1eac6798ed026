//! `tautline check`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;
use serde::Serialize;
use serde_json::value::RawValue;
use tautline_analysis::alerts::{Alert, Evaluator, Outcome, State};
use tautline_analysis::catalog::short;
use tautline_analysis::profile::Profile;
use tautline_analysis::spool::Spool;
use tautline_analysis::stored::Session;
use tautline_analysis::units::counted;
use tautline_logformat::Problem;
use tautline_render::json::Streamed;
use tautline_render::text::BOLD;
use tautline_render::{json, text};

use crate::alert_flags;
use crate::options::{Analysis, Format};
use crate::{messages, output};

/// How many of a rule's firings the text lists. The JSON has them all.
const MOST_LISTED: usize = 5;

/// Apply alert rules to a recorded run, and exit with status 1 if any fires
#[derive(Args)]
#[command(after_help = "Examples:
  tautline check run --max-epoch 100ms --max-skew 1.5 --hold 3
  tautline check run --rules rules.toml --format json

A file of rules:
  [[rule]]
  name = \"joins dominate\"
  measure = \"path_share\"
  select = { operator = \"Join*\" }
  above = \"60%\"
  for = 3")]
pub struct Check {
    /// A recording's folder, or trace files in any supported format; - is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// Exit with status 1 also if the trace has any problem, or a rule selects nothing
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    alerts: alert_flags::Args,

    #[command(flatten)]
    analysis: Analysis,
}

impl Check {
    pub fn run(self) -> Result<ExitCode> {
        let rules = self.alerts.load(self.analysis.window.is_some())?;
        ensure!(
            !rules.is_empty(),
            "there is nothing to check: give --rules, or a limit such as --max-epoch 100ms"
        );
        let session = self.analysis.open(&self.inputs)?;
        let mut evaluator = Evaluator::new(rules, session.config.workers());
        let (mut listing, mut spool) = (Listing::default(), Spool::new()?);
        let profile = evaluate(&session, &mut evaluator, |alert| match self.format {
            Format::Text => {
                listing.add(&alert);
                Ok(())
            }
            Format::Json => {
                spool.push(&serde_json::to_string(&json::Alert::new(&alert, &session.catalog))?)
            }
        })?;

        let rules: Vec<_> = evaluator.outcomes().collect();
        let idle = evaluator.idle_rules();
        idle.iter().for_each(|warning| messages::warning(warning));
        let flawed = !idle.is_empty() || !profile.problems.is_empty();
        let passed = rules.iter().all(|rule| rule.fired == 0) && !(self.strict && flawed);
        let printed = match self.format {
            Format::Text => listing.print(&rules, &profile),
            Format::Json => output::print_json(&Verdict {
                schema: json::SCHEMA,
                passed,
                complete: profile.is_complete(),
                windows: profile.epochs.length.count(),
                rules,
                problems: &profile.problems,
                alerts: Streamed::new(spool.forwards()?.map(|it| Ok(RawValue::from_string(it?)?))),
            }),
        };
        output::verdict(passed, printed)
    }
}

fn evaluate(
    session: &Session,
    evaluator: &mut Evaluator,
    mut each: impl FnMut(Alert) -> Result<()>,
) -> Result<Profile> {
    let mut first = None;
    let profile = Profile::of(session, |window| {
        first.get_or_insert_with(|| window.clone());
        evaluator.window(window, &session.catalog).into_iter().try_for_each(&mut each)
    })?;
    if let Some(mut whole) = first.filter(|_| session.only_epoch.is_some()) {
        (whole.epoch, whole.end_ns) = (session.only_epoch, profile.summary.end_ns);
        whole.usage.clone_from(&profile.summary.usage);
        evaluator.only_epoch(&whole, &session.catalog).into_iter().try_for_each(each)?;
    }
    Ok(profile)
}

/// The first alerts of each rule, as lines.
#[derive(Default)]
struct Listing {
    lines: Vec<String>,
    ids: HashMap<String, Vec<u64>>,
}

impl Listing {
    fn add(&mut self, alert: &Alert) {
        let ids = self.ids.entry(alert.rule.clone()).or_default();
        if alert.state == State::Fired && ids.len() < MOST_LISTED {
            ids.push(alert.id);
        }
        if ids.contains(&alert.id) {
            self.lines.push(alert.to_string());
        }
    }

    fn print(&self, rules: &[&Outcome], profile: &Profile) -> Result<()> {
        let word =
            if profile.window_ns.is_some() { "window" } else { &profile.catalog.engine.epoch };
        let fired = rules.iter().filter(|rule| rule.fired > 0).count();
        let row = |rule: &&Outcome| {
            let result = match rule.fired {
                _ if rule.worst.is_none() => "selects nothing".into(),
                0 => "passed".into(),
                times => format!("fired {}", counted(times, "time")),
            };
            [short(&rule.name), result].into_iter().chain(rule.figures()).collect()
        };
        output::to_stdout(|out| {
            let (all, windows) =
                (counted(rules.len() as u64, "rule"), counted(profile.epochs.length.count(), word));
            writeln!(out, "{BOLD}{fired} of {all} fired in {windows}.{BOLD:#}\n")?;
            text::table(out, 2, &["Rule", "Result", "Limit", "Worst"], rules.iter().map(row))?;
            if !self.lines.is_empty() {
                writeln!(out, "\n{}", self.lines.join("\n"))?;
            }
            if rules.iter().any(|rule| rule.fired > MOST_LISTED as u64) {
                writeln!(
                    out,
                    "These are the first {MOST_LISTED} of each rule; --format json has them all."
                )?;
            }
            Ok(text::problems(out, &profile.problems)?)
        })
    }
}

#[derive(Serialize)]
struct Verdict<'a> {
    schema: u32,
    passed: bool,
    complete: bool,
    windows: u64,
    rules: Vec<&'a Outcome>,
    problems: &'a [Problem],
    alerts: Streamed<'a, Box<RawValue>>,
}
