//! What the benchmarks share. Each gives rows of one table, and compares only figures from the
//! same run.

use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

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

/// What one run of a command took.
pub struct Cost {
    pub cpu_s: f64,
    pub wall_s: f64,
    pub peak_mb: f64,
}

/// Runs a command to its end. A child's peak memory starts at its parent's, so a fresh and small
/// process runs it, with [`cost`].
pub fn measure(command: &mut Command) -> Result<Cost> {
    let mut fresh = Command::new(std::env::current_exe()?);
    fresh.args(["cost", "--"]).arg(command.get_program()).args(command.get_args());
    fresh.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let output = fresh.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let [cpu_s, wall_s, peak_mb] = serde_json::from_slice(&output.stdout)?;
    Ok(Cost { cpu_s, wall_s, peak_mb })
}

#[allow(clippy::zombie_processes, reason = "wait4 reaps it, and tells its peak memory")]
pub fn cost(command: &mut Command) -> Result<Cost> {
    let start = Instant::now();
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    let mut errors = String::new();
    child.stderr.take().map(|mut pipe| pipe.read_to_string(&mut errors)).transpose()?;
    let mut status = 0;
    // SAFETY: all zeros are a valid `rusage`, and both pointers outlive the call.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage);
        usage
    };
    ensure!(status == 0, "{command:?} failed: {errors}");
    let peak_unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    Ok(Cost {
        cpu_s: cpu(&usage).as_secs_f64(),
        wall_s: start.elapsed().as_secs_f64(),
        peak_mb: usage.ru_maxrss as f64 * peak_unit / 1e6,
    })
}

/// The processor time of this process (`RUSAGE_SELF`), or of its children that have ended.
pub fn cpu_so_far(who: libc::c_int) -> Duration {
    // SAFETY: all zeros are a valid `rusage`, and it outlives the call.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(who, &mut usage);
        usage
    };
    cpu(&usage)
}

fn cpu(usage: &libc::rusage) -> Duration {
    let time = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    time(usage.ru_utime) + time(usage.ru_stime)
}

/// The middle value, or the upper of the two in the middle.
pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}
