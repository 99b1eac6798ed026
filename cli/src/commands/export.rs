//! `tautline export`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use tautline_analysis::units;
use tautline_import::text::{Encoding, write};
use tautline_logformat::Problem;
use tautline_render::export::{self, Run, Source};

use crate::options::Analysis;
use crate::{messages, output};

/// Write a run in a form that other tools read
#[derive(Args)]
// Here `--to` names the format.
#[command(mut_arg("to", |end| end.long("until")))]
#[command(after_help = "Examples:
  tautline export run --to perfetto --epoch-range 10..20 -o run.json
  tautline export run --to parquet -o edges.parquet
  tautline export run --to csv --table epochs -o epochs.csv
  tautline export run --to folded -o path.folded
  tautline export run --to dot -o - | dot -Tsvg > dataflow.svg
  tautline export run --to dot --epoch 17 -o epoch.dot")]
pub struct Export {
    /// A recording's folder, or trace files in any supported format; - is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// The format to write
    #[arg(long = "to", value_enum, value_name = "FORMAT")]
    target: Target,

    /// The file to write; - is standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// Which table csv and parquet hold [default: edges]
    #[arg(long, value_enum)]
    table: Option<Table>,

    /// Export only this epoch; dot then draws its graph instead of the dataflow
    #[arg(long, value_name = "N", conflicts_with_all = ["window", "epoch_range"])]
    epoch: Option<u64>,

    #[command(flatten)]
    analysis: Analysis,
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    /// The records as JSON Lines
    Jsonl,
    /// The records as MessagePack
    Msgpack,
    /// The graph's edges, or another --table
    Csv,
    /// The same tables as Parquet
    Parquet,
    /// A timeline with the critical path, as Chrome trace JSON
    Perfetto,
    /// The dataflow, or the graph of one --epoch, for Graphviz
    Dot,
    /// An openPMD 1.1 series as JSON, with an iteration for each epoch
    Openpmd,
    /// The critical path's stacks in nanoseconds, for flame graph tools
    Folded,
}

#[derive(Clone, Copy, ValueEnum)]
enum Table {
    /// A row for each edge of the graph
    Edges,
    /// A row of metrics for each epoch
    Epochs,
    /// A row for each epoch and each operator's activity on a worker, or link
    Usage,
}

impl Export {
    pub fn run(mut self) -> Result<ExitCode> {
        output::ensure_not_input(&self.output, &self.inputs)?;
        ensure!(
            self.table.is_none() || matches!(self.target, Target::Csv | Target::Parquet),
            "--table is for csv and parquet"
        );
        let analysis = &mut self.analysis;
        analysis.epoch_range =
            self.epoch.map(|epoch| epoch..=epoch).or(analysis.epoch_range.take());
        ensure!(
            analysis.to.is_none() || analysis.from < analysis.to,
            "--from must be before --until"
        );
        match self.target {
            Target::Jsonl => self.records(Encoding::JsonLines)?,
            Target::Msgpack => self.records(Encoding::MessagePack)?,
            _ => self.analysed()?,
        }
        Ok(ExitCode::SUCCESS)
    }

    fn records(&self, encoding: Encoding) -> Result<()> {
        let Analysis { window, from, to, epoch_range, horizon, processes, .. } = &self.analysis;
        ensure!(
            window.or(*from).or(*to).or(*horizon).is_none()
                && epoch_range.is_none()
                && processes.is_none(),
            "jsonl and msgpack hold all the records as they are, so the flags of an analysis do \
             not apply"
        );
        let trace = tautline_import::open(&self.inputs, &Default::default())?;
        warn_of(&trace.problems);
        output::to_file(&self.output, |out| match write(&trace, encoding, out) {
            // Unwrapped, so that a closed pipe is known for one.
            Err(tautline_import::text::WriteError::Output(error)) => Err(error.into()),
            result => Ok(result?),
        })
    }

    fn analysed(&self) -> Result<()> {
        let session = self.analysis.open(&self.inputs)?;
        let table = match self.table {
            None | Some(Table::Edges) => export::Table::Edges,
            Some(Table::Epochs) => export::Table::Epochs,
            Some(Table::Usage) => export::Table::Usage,
        };
        if matches!(self.target, Target::Openpmd) {
            export::openpmd::ensure_fits(session.config.workers().len())?;
        }
        let needs_edges = match self.target {
            Target::Csv | Target::Parquet => table == export::Table::Edges,
            Target::Dot => self.epoch.is_some(),
            Target::Folded => false,
            _ => true,
        };
        let run =
            if needs_edges { Run::with_edges(&session)? } else { Run::without_edges(&session)? };
        warn_of(&run.profile.problems);
        output::to_file(&self.output, |out| match (self.target, self.epoch) {
            (Target::Csv, _) => export::csv::write(Source { run, table }, out),
            (Target::Parquet, _) => export::parquet::write(Source { run, table }, out),
            (Target::Folded, _) => export::folded::write(&run.profile, out),
            (Target::Openpmd, _) => export::openpmd::write(run, out),
            (Target::Dot, Some(epoch)) => {
                export::dot::epoch(run, epoch, out)?.inspect(|warning| messages::warning(warning));
                Ok(())
            }
            (Target::Dot, None) => export::dot::dataflow(&run.profile, out),
            _ => export::perfetto::write(run, out),
        })
    }
}

fn warn_of(problems: &[Problem]) {
    for Problem { kind, count, message, .. } in problems {
        messages::warning(&format!("{kind} ({}): {message}", units::count(*count)));
    }
}
