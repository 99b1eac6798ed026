//! Prints a run's headline and findings, and what an operator would gain if it were twice as fast.
//!
//! `cargo run -p tautline-analysis --example profile -- tests/cases/relay.jsonl Parse`

use anyhow::Context;
use tautline_analysis::{Analysis, Options, WhatIf};

fn main() -> anyhow::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let (input, operator) =
        arguments.next().zip(arguments.next()).context("give an input and an operator")?;
    let run = Analysis::open([input], &Options::default())?;
    println!("{}", run.headline());
    for finding in run.findings() {
        println!("{}: {}", finding.title, finding.next_step);
    }
    let faster = run.what_if(&WhatIf::speedup(&operator, 2.0))?;
    let (before, after) = (run.profile().duration_ns(), faster.duration_ns);
    println!("With {operator} twice as fast, {before} ns would become {after} ns.");
    Ok(())
}
