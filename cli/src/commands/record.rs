//! `tautline record`.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use tautline_logformat::recording::EXTENSION;

use super::analyze::Show;
use crate::engine::Session;
use crate::options::Analysis;
use crate::{program, text, units};

const LEAST_CAP: u64 = 64_000;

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
        self.analysis.check()?;
        ensure!(
            self.analysis.processes.is_none(),
            "record first, and then give --processes to analyze"
        );
        ensure!(
            self.max_size.is_none_or(|bytes| bytes >= LEAST_CAP),
            "--max-size must be 64kB or more, to hold the names and some records"
        );
        let (folder, existed) = (&self.output, self.output.exists());
        let unusable = || format!("cannot record in {}", folder.display());
        fs::create_dir_all(folder).with_context(unusable)?;
        ensure!(
            !holds_recording(folder).with_context(unusable)?,
            "{} already holds a recording: choose another folder, or remove that one",
            folder.display()
        );
        tempfile::tempfile_in(folder).with_context(unusable)?;

        let mut destination = OsString::from("record:");
        destination.push(folder.canonicalize().with_context(unusable)?);
        let mut command = program::command(&self.program, destination, self.show.format)?;
        command.envs(self.max_size.map(|bytes| ("TAUTLINE_MAX_BYTES", bytes.to_string())));
        let status = program::run(&mut command);
        if !existed {
            // This removes it only if nothing was recorded.
            let _ = fs::remove_dir(folder);
        }
        let status = status?;

        let analysed = self.analyse(status.success());
        let Some(failure) = program::failure(status) else { return analysed };
        if let Err(error) = analysed {
            text::error(&format!("{error:#}"));
        }
        text::warning(&format!("{} ended with {status}", self.program[0].display()));
        Ok(failure)
    }

    fn analyse(&self, succeeded: bool) -> Result<ExitCode> {
        if !holds_recording(&self.output).unwrap_or(false) {
            let unless = if succeeded { "" } else { "It may have failed too early. If not: " };
            bail!(
                "{} recorded nothing. {unless}{}",
                self.program[0].display(),
                program::HOW_TO_ATTACH
            );
        }
        self.show.run(&Session::open(std::slice::from_ref(&self.output), &self.analysis)?)
    }
}

pub fn holds_recording(folder: &Path) -> std::io::Result<bool> {
    let mut files = fs::read_dir(folder)?.flatten();
    Ok(files.any(|file| file.path().extension().is_some_and(|extension| extension == EXTENSION)))
}
