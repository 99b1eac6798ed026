//! The `tautline` command.
//!
//! It only wires the libraries up: `tautline-analysis` finds the answers, and `tautline-render`
//! shows them. What is here are the flags, child processes, signals, the terminal and the server.

mod alert_flags;
mod commands;
mod heap;
mod live;
mod messages;
mod options;
mod output;
mod panics;
mod program;
mod progress;
mod sampling;
mod signals;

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
            messages::error(&format!("{error:#}"));
            ExitCode::from(output::NO_RESULT)
        }
    }
}
