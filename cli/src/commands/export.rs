//! `tautline export`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, ValueEnum};
use tautline_import::text::{Encoding, Writer};

use crate::output;

/// Write a run in a form that other tools read
#[derive(Args)]
pub struct Export {
    /// A recording's folder, or trace files in any supported format; - is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// The format to write
    #[arg(long, value_enum, value_name = "FORMAT")]
    to: Target,

    /// The file to write; - is standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    /// The records as JSON Lines
    Jsonl,
    /// The records as MessagePack
    Msgpack,
}

impl Export {
    pub fn run(self) -> Result<ExitCode> {
        output::ensure_not_input(&self.output, &self.inputs)?;
        let trace = tautline_import::open(&self.inputs, &Default::default())?;
        let encoding = match self.to {
            Target::Jsonl => Encoding::JsonLines,
            Target::Msgpack => Encoding::MessagePack,
        };
        output::to_file(&self.output, |out| Ok(Writer::new(out, encoding).trace(&trace)?))?;
        Ok(ExitCode::SUCCESS)
    }
}
