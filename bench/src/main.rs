//! Runs a benchmark and prints its table. Run `cargo build --release --workspace` first.

mod advice;
mod analysis;
mod chrome;
mod generate;
mod live;
mod measure;
mod overhead;
mod pages;
mod predictions;
mod sampling;
mod workers;

use std::path::PathBuf;

use clap::{Args, Parser};

/// Tautline's benchmarks
#[derive(Parser)]
enum Benchmark {
    /// Speed, memory and recording overhead, in one table
    All(Size),
    /// How fast the analysis is
    Speed(Size),
    /// The analysis's peak memory
    Memory(Size),
    /// The speed and memory of the analysis, against those of an older build
    Against {
        /// The older build's `tautline`
        older: PathBuf,
        #[command(flatten)]
        size: Size,
    },
    /// The peak memory of `--slack`, `report` and the exports, on one long epoch
    Graph {
        /// Records in the recording
        #[arg(long, default_value_t = 100_000_000)]
        records: u64,
    },
    /// Time and memory with thousands of workers
    Workers {
        /// Runs behind each figure
        #[arg(long, default_value_t = 3)]
        repeats: usize,
    },
    /// How long the largest reports take to open; it needs Chromium, and `npm ci`
    Pages {
        /// Loads behind each figure
        #[arg(long, default_value_t = 5)]
        repeats: usize,
    },
    /// How fast a Chrome trace is analysed, with an event for each five records
    Chrome(Size),
    /// What recording costs the recorded program
    Overhead {
        /// Workers in each workload
        #[arg(long, default_value_t = 2)]
        workers: usize,
        /// Pairs of runs behind each figure
        #[arg(long, default_value_t = 9)]
        repeats: usize,
    },
    /// What sampling stacks costs, and whether its shares and predictions are true
    Sampling {
        /// Pairs of runs behind each figure
        #[arg(long, default_value_t = 9)]
        repeats: usize,
    },
    /// How soon `watch` gives results, how many records it takes, and whether memory stays flat
    Live {
        /// Records in the stream that is sent at full speed
        #[arg(long, default_value_t = 10_000_000)]
        records: u64,
        /// Measure only memory, over this many minutes
        #[arg(long)]
        minutes: Option<f64>,
    },
    /// Predict changes to the examples, then make them and compare
    Predictions {
        /// Pairs of runs behind each figure
        #[arg(long, default_value_t = 3)]
        repeats: usize,
        /// Run the examples in a loop on `step`, instead of parking
        #[arg(long)]
        spin: bool,
    },
    /// Check findings, headroom, other numbers of workers and the gate against reruns
    Advice(advice::Args),
    /// Run a command, and print its CPU seconds, wall seconds and peak megabytes
    Cost { program: PathBuf, arguments: Vec<std::ffi::OsString> },
    /// Write a seeded recording
    Generate {
        /// The folder to write it in
        folder: PathBuf,
        #[command(flatten)]
        shape: generate::Shape,
    },
}

#[derive(Args)]
struct Size {
    /// Records in a recording; memory is also measured on ten times as many
    #[arg(long, default_value_t = 10_000_000)]
    records: u64,
    /// Runs behind each figure
    #[arg(long, default_value_t = 3)]
    repeats: usize,
}

fn main() -> anyhow::Result<()> {
    let rows = match Benchmark::parse() {
        Benchmark::All(Size { records, repeats }) => {
            let tables = [
                analysis::speed(records, repeats)?,
                analysis::memory(records)?,
                workers::rows(repeats)?,
                chrome::rows(records / 5, repeats)?,
                overhead::rows(2, 3 * repeats)?,
            ];
            tables.into_iter().flatten().collect()
        }
        Benchmark::Speed(Size { records, repeats }) => analysis::speed(records, repeats)?,
        Benchmark::Memory(Size { records, .. }) => analysis::memory(records)?,
        Benchmark::Against { older, size } => {
            analysis::against(&older, size.records, size.repeats)?
        }
        Benchmark::Graph { records } => analysis::graph_memory(records)?,
        Benchmark::Workers { repeats } => workers::rows(repeats)?,
        Benchmark::Pages { repeats } => pages::rows(repeats)?,
        Benchmark::Chrome(Size { records, repeats }) => chrome::rows(records / 5, repeats)?,
        Benchmark::Overhead { workers, repeats } => overhead::rows(workers, repeats)?,
        Benchmark::Sampling { repeats } => sampling::rows(repeats)?,
        Benchmark::Live { minutes: Some(minutes), .. } => live::memory(minutes)?,
        Benchmark::Live { records, .. } => {
            live::latency()?.into_iter().chain(live::throughput(records)?).collect()
        }
        Benchmark::Predictions { repeats, spin } => return predictions::print(repeats, spin),
        Benchmark::Advice(args) => args.rows()?,
        Benchmark::Cost { program, arguments } => {
            let cost = measure::cost(std::process::Command::new(program).args(arguments))?;
            println!("{:?}", [cost.cpu_s, cost.wall_s, cost.peak_mb]);
            return Ok(());
        }
        Benchmark::Generate { folder, shape } => {
            println!("{} records", generate::recording(&folder, shape)?);
            return Ok(());
        }
    };
    measure::print(&rows);
    Ok(())
}
