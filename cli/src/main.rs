//! The `tautline` command.
//!
//! Data flows one way: [`engine`] runs the analysis over a trace, [`profile`] sums up what comes
//! out, [`findings`] diagnoses it, and [`text`] and [`json`] show it. [`commands`] ties them up.

mod alerts;
mod catalog;
mod commands;
mod diff;
mod engine;
mod engine_kind;
mod export;
mod findings;
mod folder;
mod heap;
mod json;
mod live;
mod options;
mod output;
mod panics;
mod profile;
mod program;
mod replay;
mod report;
mod select;
mod spool;
mod text;
mod units;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    let cli = commands::Cli::parse();
    panics::end_the_process();
    heap::keep_freed_memory();
    match cli.run() {
        Ok(status) => status,
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            text::error(&format!("{error:#}"));
            ExitCode::from(output::NO_RESULT)
        }
    }
}
