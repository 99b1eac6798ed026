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
mod heap;
mod json;
mod live;
mod options;
mod output;
mod profile;
mod program;
mod report;
mod select;
mod spool;
mod text;
mod units;

use std::io;
use std::process::ExitCode;

use clap::Parser;

/// The exit status for wrong usage, or input that gives no result.
const NO_RESULT: u8 = 2;

fn main() -> ExitCode {
    let cli = commands::Cli::parse();
    exit_on_panic();
    heap::keep_freed_memory();
    match cli.run() {
        Ok(status) => status,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            text::error(&format!("{error:#}"));
            ExitCode::from(NO_RESULT)
        }
    }
}

/// Whoever reads the output has seen enough, as `head` does.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| {
        let json =
            cause.downcast_ref::<serde_json::Error>().and_then(|error| error.io_error_kind());
        json.or(cause.downcast_ref().map(io::Error::kind)) == Some(io::ErrorKind::BrokenPipe)
    })
}

/// The other analysis threads would wait for ever for one that has panicked. Timely's network
/// threads also panic when a peer goes away.
fn exit_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let thread = std::thread::current();
        let name = thread.name().unwrap_or_default();
        match name.strip_prefix("timely:recv-").or(name.strip_prefix("timely:send-")) {
            Some(process) => {
                output::abort(&format!("lost the connection to analysis process {process}"))
            }
            None => {
                report(panic);
                output::exit(101)
            }
        }
    }));
}
