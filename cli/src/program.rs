//! Starting the user's program and seeing it end.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitCode, ExitStatus};

use anyhow::{Context, Result};
use signal_hook::consts::SIGINT;
use signal_hook::iterator::Signals;

use crate::options::Format;
use crate::{messages, output, signals};

/// What to tell the user of a program that logged nothing.
pub const HOW_TO_ATTACH: &str = "Add this line to it, before it builds a dataflow:

    timely::execute_from_args(std::env::args(), |worker| {
        tautline_timely::attach(worker); // <- this one

That is for timely 0.32. On 0.12 or 0.25 to 0.31, use `tautline_recorder::attach!(worker, \"0.31\");`.
";

/// The command for `words`, with the adapter pointed at `destination`.
pub fn command(
    words: &[OsString],
    destination: impl AsRef<OsStr>,
    format: Format,
) -> Result<Command> {
    let (program, arguments) = words.split_first().context("no program is given")?;
    let mut command = Command::new(program);
    command.args(arguments).env("TAUTLINE", destination);
    if std::env::var_os("TAUTLINE_RUN").is_none() {
        command.env("TAUTLINE_RUN", format!("{:016x}", fastrand::u64(..)));
    }
    if format == Format::Json {
        command.stdout(io::stderr());
    }
    Ok(command)
}

pub fn spawn(command: &mut Command) -> Result<Child> {
    command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))
}

/// Runs the program to its end. Signals such as Ctrl-C end the program, and not this process.
pub fn run(command: &mut Command) -> Result<ExitStatus> {
    let mut signals = Signals::new(signals::ending())?;
    let mut child = spawn(command)?;
    let (id, running) = (child.id(), std::sync::Arc::new(()));
    let still_running = std::sync::Arc::downgrade(&running);
    std::thread::spawn(move || {
        for signal in signals.forever() {
            match still_running.upgrade() {
                Some(_) => pass_on(signal, id),
                None => output::exit(128 + signal),
            }
        }
    });
    Ok(child.wait()?)
}

/// Sends `signal` to the program, unless the terminal has already sent it one.
pub fn pass_on(signal: i32, process: u32) {
    // SAFETY: these calls take and return plain integers.
    unsafe {
        let in_foreground = (0..3).any(|stream| libc::tcgetpgrp(stream) == libc::getpgrp());
        if signal != SIGINT || !in_foreground {
            libc::kill(process as libc::pid_t, signal);
        }
    }
}

/// This process's exit status: the program's failure, in the way of a shell, or else `own`.
pub fn conclude(name: &str, status: ExitStatus, own: Result<ExitCode>) -> Result<ExitCode> {
    if status.success() {
        return own;
    }
    if let Err(error) = own {
        messages::error(&format!("{error:#}"));
    }
    messages::warning(&format!("{name} ended with {status}"));
    let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1);
    Ok(ExitCode::from(code as u8))
}
