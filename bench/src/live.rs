//! `tautline watch`: how soon results come, how many records it takes, and whether memory is flat.

use std::fs::File;
use std::io::{BufRead, BufReader, Lines};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tautline_logformat::recording::{Item, Reader};

use crate::generate::{self, Shape};
use crate::measure::{Row, cpu_so_far, sibling};

const EXAMPLES: [&str; 4] = ["paced-source", "moving-bottleneck", "serial-stage", "bfs"];
const LATENCY_RUN: &str = "5s";
const ENDLESS: [&str; 2] = ["--epochs", "1000000000"];

/// A profiler that listens on a free port, with its dashboard. It is killed when it is dropped.
struct Profiler {
    process: Process,
    address: String,
    lines: Lines<BufReader<ChildStdout>>,
}

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Profiler {
    fn start(flags: &[&str]) -> Result<Self> {
        let mut command = Command::new(sibling("tautline")?);
        command.args(["watch", "--format", "json", "--listen", "127.0.0.1:0"]).args(flags);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).context("no pipes")?;
        let mut said = BufReader::new(stderr).lines().map_while(Result::ok);
        let address = said.find_map(|line| Some(line.strip_prefix("Listening on ")?.to_owned()));
        let address = address.context("tautline does not listen")?.trim_end_matches('.').into();
        std::thread::spawn(move || said.for_each(drop));
        Ok(Self { process: Process(child), address, lines: BufReader::new(stdout).lines() })
    }

    fn watch(&self, example: &str) -> Result<Process> {
        let mut command = Command::new(sibling(example)?);
        command.args(ENDLESS).env("TAUTLINE", format!("connect:{}", self.address));
        Ok(Process(command.stdout(Stdio::null()).spawn()?))
    }
}

/// Reads to the end, and returns the summary of a run that missed no record.
fn summary(lines: impl Iterator<Item = std::io::Result<String>>) -> Result<Value> {
    let summary: Value = lines.last().context("tautline printed nothing")??.parse()?;
    ensure!(summary["complete"] == true, "records are missing: {}", summary["problems"]);
    Ok(summary)
}

/// From an epoch's last record on any worker until its line has been read.
pub fn latency() -> Result<Vec<Row>> {
    let measure = |example| {
        let folder = tempfile::tempdir()?;
        let saved = folder.path().to_str().context("the temporary folder's name is not text")?;
        let mut profiler = Profiler::start(&["--duration", LATENCY_RUN, "-o", saved])?;
        let _program = profiler.watch(example)?;
        let mut lines = Vec::new();
        for line in &mut profiler.lines {
            lines.push((SystemTime::UNIX_EPOCH.elapsed()?, line?));
        }
        summary(lines.pop().map(|line| Ok(line.1)).into_iter())?;
        let (start, mut delays) = (first_record(folder.path())?, Vec::new());
        for (read, line) in lines {
            let line: Value = line.parse()?;
            if let (Some(end), true) = (line["end_ns"].as_u64(), line["complete"] == true) {
                delays.push(read.saturating_sub(Duration::from_nanos(start + end)));
            }
        }
        ensure!(!delays.is_empty(), "no epoch of {example} closed");
        delays.sort_unstable();
        let [median, p99] =
            [50, 99].map(|percent| delays[delays.len() * percent / 100].as_millis());
        let value = format!("{p99} ms (median {median} ms, {} epochs)", delays.len());
        Ok(Row::new(format!("Live: p99 delay of a result, `{example}`"), value, "at most 250 ms"))
    };
    EXAMPLES.into_iter().map(measure).collect()
}

fn first_record(folder: &Path) -> Result<u64> {
    let mut first = u64::MAX;
    for file in folder.read_dir()? {
        let mut reader = Reader::new(File::open(file?.path())?)?;
        while let Some(item) = reader.next_item()? {
            if let Item::Records(block) = item
                && block.extent().records > 0
            {
                first = first.min(block.extent().first_time);
            }
        }
    }
    Ok(first)
}

/// Sends a recording's streams as fast as one analysis thread takes them.
pub fn throughput(records: u64) -> Result<Vec<Row>> {
    let measure = |epoch_records| {
        let folder = tempfile::tempdir()?;
        let shape = Shape { records, workers: 8, epoch_records, seed: 1 };
        let records = generate::recording(folder.path(), shape)?;
        let (cpu, mut profiler) = (cpu_so_far(libc::RUSAGE_CHILDREN), Profiler::start(&[])?);
        let start = Instant::now();
        for file in folder.path().read_dir()? {
            let (mut file, mut socket) =
                (File::open(file?.path())?, TcpStream::connect(&profiler.address)?);
            std::thread::spawn(move || std::io::copy(&mut file, &mut socket));
        }
        ensure!(summary(&mut profiler.lines)?["records"] == records, "records were left out");
        let elapsed = start.elapsed();
        profiler.process.0.wait()?;
        let cpu = cpu_so_far(libc::RUSAGE_CHILDREN) - cpu;
        let [wall, cpu] = [elapsed, cpu].map(|time| records as f64 / time.as_secs_f64() / 1e6);
        Ok(Row::new(
            format!("Live: one analysis thread, 8 workers, epochs of {epoch_records} records"),
            format!("{wall:.1} million records a second ({cpu:.1} for each CPU-second)"),
            "at least 2 million",
        ))
    };
    [50_000, 1_000].into_iter().map(measure).collect()
}

/// Each side's resident memory in the course of a long run.
pub fn memory(minutes: f64) -> Result<Vec<Row>> {
    const READINGS: u32 = 10;
    let length = Duration::try_from_secs_f64(minutes * 60.0)?;
    let profiler = Profiler::start(&[])?;
    let program = profiler.watch("paced-source")?;
    let reader = std::thread::spawn(move || summary(profiler.lines));
    let mut sides = [("the profiler", &profiler.process), ("the program", &program)]
        .map(|(name, process)| (name, process.0.id(), Vec::new()));
    for _ in 0..READINGS {
        std::thread::sleep(length / READINGS);
        for (_, pid, readings) in &mut sides {
            readings.push(format!("{:.1}", resident_megabytes(*pid)?));
        }
    }
    // SAFETY: the id is that of a child that has not been waited for.
    unsafe { libc::kill(profiler.process.0.id() as libc::pid_t, libc::SIGINT) };
    reader.join().ok().context("the reader panicked")??;
    let row = |(name, _, readings): (_, _, Vec<String>)| {
        let measure = format!("Live: memory of {name} at each tenth of {minutes} min");
        Row::new(measure, format!("{} MB", readings.join(", ")), "flat once the history is full")
    };
    Ok(sides.map(row).into())
}

fn resident_megabytes(pid: u32) -> Result<f64> {
    let listed = Command::new("ps").args(["-o", "rss=", "-p", &pid.to_string()]).output()?;
    let kilobytes = String::from_utf8(listed.stdout)?.trim().parse::<f64>();
    Ok(kilobytes.with_context(|| format!("process {pid} has ended"))? * 1024.0 / 1e6)
}
