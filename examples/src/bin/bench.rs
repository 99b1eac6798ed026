//! Runs a benchmark and prints its table. Build everything with `--release` first.

use clap::Parser;
use tautline_examples::bench::{self, overhead};

/// Tautline's benchmarks
#[derive(Parser)]
enum Benchmark {
    /// What recording costs the recorded program
    Overhead {
        /// Workers in each workload
        #[arg(long, default_value_t = 2)]
        workers: usize,
        /// Pairs of runs behind each figure
        #[arg(long, default_value_t = 9)]
        repeats: usize,
    },
}

fn main() -> anyhow::Result<()> {
    match Benchmark::parse() {
        Benchmark::Overhead { workers, repeats } => {
            bench::print(&overhead::rows(workers, repeats)?)
        }
    }
    Ok(())
}
