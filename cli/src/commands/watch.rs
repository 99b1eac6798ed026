//! `tautline watch`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use tautline_analysis::live::{Secret, port};

use crate::live::{self, Live, Program};
use crate::program;

/// Say what holds a program up while it runs
#[derive(Args)]
#[command(after_help = "The program needs one line: tautline_timely::attach(worker);

Examples:
  tautline watch -- ./program -w4
  tautline watch --duration 30s -o run --max-epoch 100ms -- ./program -w4
  tautline watch --listen 127.0.0.1:7007     # then: TAUTLINE=connect:127.0.0.1:7007 ./program")]
pub struct Watch {
    /// Take workers that connect here; beyond loopback, set TAUTLINE_TOKEN on both sides
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,

    /// The program and its arguments; it is ended when the watching is
    #[arg(required_unless_present = "listen", trailing_var_arg = true, value_name = "PROGRAM")]
    program: Vec<OsString>,

    #[command(flatten)]
    options: live::Options,
}

impl Watch {
    pub fn run(self) -> Result<ExitCode> {
        let listener = port::bind(self.listen.as_deref().unwrap_or(port::PRIVATE))?;
        let address = listener.local_addr()?;
        // A port that is only for our own program is closed to everyone else.
        let token = match self.listen {
            Some(_) => Secret::from_environment(),
            None => Some(Secret::random()?),
        };
        let format = self.options.format;
        let mut live = Live::new(self.options, token.clone())?;
        if self.listen.is_some() {
            live.say(&format!("Listening on {address}."));
        }
        if self.program.is_empty() {
            let host = if address.ip().is_unspecified() {
                format!("HOST:{}", address.port())
            } else {
                address.to_string()
            };
            live.say(&format!("Start each process with TAUTLINE=connect:{host}"));
            return live.watch(listener, None);
        }
        let destination = format!("connect:{}", port::from_here(address));
        let mut command = program::command(&self.program, destination, format)?;
        command.envs(token.iter().map(|token| ("TAUTLINE_TOKEN", token.reveal())));
        live.watch(listener, Some(Program::start(&mut command)?))
    }
}
