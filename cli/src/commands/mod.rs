//! The commands, one in each module.

mod analyze;
mod attach;
mod check;
mod diff;
mod export;
mod record;
mod report;
mod watch;
mod what_if;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

/// Tells you what held a parallel dataflow up, and what a fix would gain
#[derive(Parser)]
#[command(
    name = "tautline",
    version,
    max_term_width = 100,
    after_help = "Start by adding `tautline_timely::attach(worker);` to your program, then:
  tautline record -o run -- ./program -w4"
)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Record(record::Record),
    Analyze(analyze::Analyze),
    WhatIf(what_if::WhatIf),
    Diff(diff::Diff),
    Check(check::Check),
    Report(report::Report),
    Export(export::Export),
    Watch(watch::Watch),
    Attach(attach::Attach),
    /// Print a script that completes these commands in a shell
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
}

impl Cli {
    pub fn run(self) -> Result<ExitCode> {
        match self.command {
            Command::Record(command) => command.run(),
            Command::Analyze(command) => command.run(),
            Command::WhatIf(command) => command.run(),
            Command::Diff(command) => command.run(),
            Command::Check(command) => command.run(),
            Command::Report(command) => command.run(),
            Command::Export(command) => command.run(),
            Command::Watch(command) => command.run(),
            Command::Attach(command) => command.run(),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "tautline", &mut script);
                crate::output::to_stdout(|out| Ok(out.write_all(&script)?))?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}
