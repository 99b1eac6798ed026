//! `tautline analyze`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde::Serialize;
use tautline_analysis::findings::Advice;
use tautline_analysis::profile::{Chain, Profile, no_edges};
use tautline_analysis::spool::Spool;
use tautline_analysis::stored::Session;
use tautline_logformat::ProblemKind;
use tautline_pag::{Graph, Verdicts, Window};
use tautline_render::json::Streamed;
use tautline_render::{json, text};

use crate::options::{Analysis, Format};
use crate::{messages, output};

/// Say what held a recorded run up
#[derive(Args)]
#[command(after_help = "Examples:
  tautline analyze run
  tautline analyze run --from 2s --operators --waits
  tautline analyze run --epoch 17
  tautline analyze trace.jsonl --format json --epochs")]
pub struct Analyze {
    /// A recording's folder, or trace files in any supported format; - is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    #[command(flatten)]
    show: Show,

    #[command(flatten)]
    analysis: Analysis,
}

/// What to print.
#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Show {
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,

    /// Add every epoch or window
    #[arg(long)]
    epochs: bool,

    /// Show this epoch's path step by step, beside a median epoch
    #[arg(long, value_name = "N", conflicts_with = "window")]
    epoch: Option<u64>,

    /// Add a table of every operator and arrangement
    #[arg(long)]
    operators: bool,

    /// Add a table of who made whom wait
    #[arg(long)]
    waits: bool,

    /// Add each operator's least slack; this puts the whole graph in a temporary file
    #[arg(long)]
    slack: bool,

    /// Exit with status 1 if the trace has any problem
    #[arg(long)]
    strict: bool,
}

impl Analyze {
    pub fn run(self) -> Result<ExitCode> {
        self.show.run(&self.analysis.open(&self.inputs)?)
    }
}

/// Everything that was asked for.
struct Answer {
    profile: Profile,
    advice: Advice,
    windows: Option<Spool<Window>>,
    chain: Option<Chain>,
    slack: Option<BTreeMap<u64, u64>>,
}

impl Show {
    pub fn run(&self, session: &Session) -> Result<ExitCode> {
        let mut windows = self.epochs.then(Spool::new).transpose()?;
        let (profile, advice) = Advice::with_profile(session, |window| {
            windows.as_mut().map_or(Ok(()), |all| all.push(window))
        })?;
        if profile.problems.iter().all(|problem| problem.kind != ProblemKind::NoEdges) {
            no_edges(&profile.summary, &profile.catalog)
                .inspect(|message| messages::warning(message));
        }
        let failed = self.strict && !profile.problems.is_empty();
        let answer = Answer {
            chain: self.epoch.map(|epoch| Chain::new(session, &profile, epoch)).transpose()?,
            advice,
            slack: self.slack.then(|| least_slack(session)).transpose()?,
            profile,
            windows,
        };
        let printed = match self.format {
            Format::Text => self.print_text(answer),
            Format::Json => print_json(answer),
        };
        output::verdict(!failed, printed)
    }

    fn print_text(&self, Answer { profile, advice, windows, chain, slack }: Answer) -> Result<()> {
        output::to_stdout(|out| {
            if let Some(chain) = &chain {
                text::chain(out, &profile, chain)?;
                text::problems(out, &profile.problems)?;
            } else {
                text::overview(out, &profile, &advice)?;
            }
            if self.operators || self.slack {
                text::operator_table(out, &profile, slack.as_ref())?;
            }
            if self.waits {
                text::wait_table(out, &profile)?;
            }
            if let Some(windows) = windows {
                let table = text::WindowTable::begin(out, &profile)?;
                for (window, index) in windows.forwards()?.zip(0..) {
                    table.row(out, index, &window?)?;
                }
            }
            Ok(())
        })
    }
}

fn least_slack(session: &Session) -> Result<BTreeMap<u64, u64>> {
    let mut least = BTreeMap::new();
    let visit = |graph: Graph, verdicts: Verdicts| {
        let edges = (0..graph.windows().len()).flat_map(|window| graph.edges(window));
        let slacks = edges.filter_map(|it| it.charge.operator().zip(verdicts.slack_ns(it.place)));
        for (operator, slack) in slacks {
            let least = least.entry(operator).or_insert(slack);
            *least = slack.min(*least);
        }
        Ok(())
    };
    session.look_back(|_| Ok(()), visit)?;
    Ok(least)
}

fn print_json(Answer { profile, advice, windows, chain, slack }: Answer) -> Result<()> {
    #[derive(Serialize)]
    struct Whole<'a> {
        #[serde(flatten)]
        analysis: json::Analysis<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        chain: Option<json::Chain>,
        #[serde(skip_serializing_if = "Option::is_none")]
        epochs: Option<Streamed<'a, json::Epoch>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        windows: Option<Streamed<'a, json::Epoch>>,
    }

    let (catalog, mut analysis) = (&*profile.catalog, json::Analysis::new(&profile, &advice));
    for operator in &mut analysis.operators {
        operator.least_slack_ns = slack.as_ref().and_then(|slack| slack.get(&operator.id).copied());
    }
    let windows = windows.map(Spool::forwards).transpose()?;
    let epoch = |window: Result<Window>| Ok(json::Epoch::new(&window?, catalog));
    let all = windows.map(|windows| Streamed::new(windows.map(epoch)));
    let (epochs, windows) = match json::Epoch::whole_run(&profile) {
        Some(only) if all.is_some() => (Some(Streamed::new([Ok(only)])), all),
        _ => (all, None),
    };
    let chain = chain.map(|chain| json::Chain::new(&chain, catalog));
    output::print_json(&Whole { analysis, chain, epochs, windows })
}
