//! What the benchmarks share. Each gives rows of one table, and compares only figures from the
//! same run.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

/// One result.
pub struct Row {
    /// What was measured.
    pub measure: String,
    /// What came out.
    pub value: String,
    /// What it should be, or nothing.
    pub target: String,
}

impl Row {
    /// A row from its three cells.
    pub fn new(measure: impl Into<String>, value: String, target: &str) -> Self {
        Self { measure: measure.into(), value, target: target.into() }
    }
}

/// Prints a Markdown table.
pub fn print(rows: &[Row]) {
    println!("| Measure | Value | Target |\n|---|---|---|");
    for Row { measure, value, target } in rows {
        println!("| {measure} | {value} | {target} |");
    }
}

/// A program that was built together with this one.
pub fn sibling(name: &str) -> Result<PathBuf> {
    let path = std::env::current_exe()?.with_file_name(name);
    ensure!(
        path.exists(),
        "{} is missing: run `cargo build --release --workspace`",
        path.display()
    );
    Ok(path)
}

/// Runs a command to its end, and returns the processor time of all its threads.
pub fn cpu_time(command: &mut Command) -> Result<Duration> {
    let before = cpu_so_far(libc::RUSAGE_CHILDREN);
    let status = command.stdout(Stdio::null()).status().with_context(|| format!("{command:?}"))?;
    ensure!(status.success(), "{command:?} failed: {status}");
    Ok(cpu_so_far(libc::RUSAGE_CHILDREN) - before)
}

/// The processor time of this process (`RUSAGE_SELF`), or of its children that have ended.
pub fn cpu_so_far(who: libc::c_int) -> Duration {
    // SAFETY: all zeros are a valid `rusage`, and it outlives the call.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(who, &mut usage);
        usage
    };
    let time = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    time(usage.ru_utime) + time(usage.ru_stime)
}

/// The middle value, or the upper of the two in the middle.
pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}
