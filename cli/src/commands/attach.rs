//! `tautline attach`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use crate::live::{self, Live};

/// Join a program that runs with TAUTLINE=listen; Ctrl-C leaves it running
#[derive(Args)]
#[command(after_help = "Examples:
  TAUTLINE=listen ./program -w4 &
  tautline attach $!
  tautline attach 4711 4712 --duration 30s -o run")]
pub struct Attach {
    /// The id of each of the program's processes
    #[arg(required = true, value_name = "PID")]
    pids: Vec<u32>,

    #[command(flatten)]
    options: live::Options,
}

impl Attach {
    pub fn run(mut self) -> Result<ExitCode> {
        self.pids.sort_unstable();
        self.pids.dedup();
        Live::new(self.options, None)?.attach(&self.pids)
    }
}
