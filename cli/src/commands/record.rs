//! `tautline record`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;
use tautline_analysis::folder::Folder;
use tautline_analysis::units;
use tautline_sampler::FolderSampler;

use super::analyze::Show;
use crate::options::Analysis;
use crate::program;
use crate::sampling::Sampling;

const LEAST_CAP: u64 = 64_000;
/// Under a size cap, the stack samples get one part in this many.
const SAMPLES_PART: u64 = 5;

/// Run a program, record it, and say what held it up
#[derive(Args)]
#[command(after_help = "The program needs one line: tautline_timely::attach(worker);

Examples:
  tautline record -o run -- ./program -w4
  tautline record -o run --max-size 500MB -- cargo run --release -- -w4")]
pub struct Record {
    /// The folder to record in; it must not hold a recording already
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,

    /// Stop recording at this size, such as 500MB; the program runs on
    #[arg(long, value_name = "SIZE", value_parser = units::parse_size)]
    max_size: Option<u64>,

    #[command(flatten)]
    sampling: Sampling,

    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    program: Vec<OsString>,

    #[command(flatten)]
    show: Show,

    #[command(flatten)]
    analysis: Analysis,
}

impl Record {
    pub fn run(self) -> Result<ExitCode> {
        self.analysis.options().check()?;
        ensure!(
            self.analysis.processes.is_none(),
            "record first, and then give --processes to analyze"
        );
        ensure!(
            self.max_size.is_none_or(|bytes| bytes >= LEAST_CAP),
            "--max-size must be 64kB or more, to hold the names and some records"
        );
        let folder = Folder::claim(&self.output)?;
        let mut destination = OsString::from("record:");
        destination.push(std::path::absolute(&folder.path)?);
        let mut command = program::command(&self.program, destination, self.show.format)?;
        let options = self.sampling.options(false);
        let for_samples = options.and(self.max_size).map(|bytes| bytes / SAMPLES_PART);
        let for_records = self.max_size.map(|bytes| bytes - for_samples.unwrap_or(0));
        command.envs(for_records.map(|bytes| ("TAUTLINE_MAX_BYTES", bytes.to_string())));
        let start = |options| FolderSampler::start(&folder.path, options, for_samples);
        let sampler = options.map(start).transpose()?;
        let status = program::run(&mut command)?;
        sampler.into_iter().for_each(FolderSampler::finish);
        let name = command.get_program().display().to_string();
        program::conclude(&name, status, self.analyze(&folder, &name, status.success()))
    }

    fn analyze(&self, folder: &Folder, name: &str, succeeded: bool) -> Result<ExitCode> {
        let unless = if succeeded { "" } else { "It may have failed too early. If not: " };
        ensure!(
            folder.holds_recording().unwrap_or(false),
            "{name} recorded nothing. {unless}{}",
            program::HOW_TO_ATTACH
        );
        self.show.run(&self.analysis.open(std::slice::from_ref(&folder.path))?)
    }
}
