//! How fast a Chrome trace is analysed, from file to answer, at two sizes.

use std::io::{BufWriter, Write};
use std::process::Command;

use anyhow::Result;
use tempfile::NamedTempFile;

use crate::measure::{Row, measure, median, sibling};

const EVENTS_PER_KERNEL: u64 = 5;
const KERNELS_PER_STEP: u64 = 1_000;

/// Measures a trace of about `events` events, and one of a tenth of that.
pub fn rows(events: u64, repeats: usize) -> Result<Vec<Row>> {
    let steps = (events / 10 / (EVENTS_PER_KERNEL * KERNELS_PER_STEP)).max(1);
    let cost = |steps| -> Result<(f64, f64)> {
        let trace = training_trace(steps)?;
        let mut command = Command::new(sibling("tautline")?);
        command.args(["analyze", "--threads", "1"]).arg(trace.path());
        let costs = (0..repeats).map(|_| measure(&mut command)).collect::<Result<Vec<_>>>()?;
        let (times, peaks) = costs.iter().map(|cost| (cost.cpu_s, cost.peak_mb)).unzip();
        Ok((median(times), median(peaks)))
    };
    let ((small_s, small_mb), (large_s, large_mb)) = (cost(steps)?, cost(10 * steps)?);
    let events = (10 * steps * (EVENTS_PER_KERNEL * KERNELS_PER_STEP + 2)) as f64;
    let rate = format!("{:.2} M events/CPU-s", events / large_s / 1e6);
    let memory =
        format!("{:.1}x ({large_mb:.0} MB for {:.1} M events)", large_mb / small_mb, events / 1e6);
    Ok(vec![
        Row::new("Chrome trace, from file to answer", rate, "0.3 M"),
        Row::new("Its time at ten times the size", format!("{:.1}x", large_s / small_s), "10x"),
        Row::new("Its peak memory at ten times the size", memory, "10x"),
    ])
}

/// As the PyTorch profiler writes it: operators launch kernels, and each step waits for the last.
fn training_trace(steps: u64) -> Result<NamedTempFile> {
    let mut out = BufWriter::new(NamedTempFile::new()?);
    let mut random = fastrand::Rng::with_seed(1);
    let micros = |ns: u64| format!("{}.{:03}", ns / 1_000, ns % 1_000);
    let slice = |pid: u32, category: &str, name: &str, start: u64, end: u64, id: u64| {
        let what = format!(r#""ph": "X", "cat": "{category}", "name": "{name}""#);
        let when = format!(r#""ts": {}, "dur": {}"#, micros(start), micros(end - start));
        let args = format!(
            r#""External id": {id}, "cbid": 211, "grid": [128, 1, 1], "correlation": {id}"#
        );
        format!(r#"{{{what}, "pid": {pid}, "tid": 7, {when}, "args": {{{args}}}}},"#)
    };
    let flow = |pid: u32, phase: char, time: u64, id: u64| {
        let (time, what) = (micros(time), r#""cat": "ac2g", "name": "ac2g", "bp": "e""#);
        format!(r#"{{"ph": "{phase}", "id": {id}, "pid": {pid}, "tid": 7, "ts": {time}, {what}}},"#)
    };
    writeln!(out, r#"{{"schemaVersion": 1, "traceEvents": ["#)?;
    let (mut cpu, mut gpu, mut id) = (1_712_195_495_000_000_000, 0, 0);
    for step in 0..steps {
        let begun = cpu;
        for _ in 0..KERNELS_PER_STEP {
            let (kind, launch) = (random.u32(..200), cpu + random.u64(1_000..9_000));
            let start = (gpu + 1_000).max(launch + 5_000);
            (gpu, id) = (start + random.u64(1_000..30_000), id + 1);
            for event in [
                slice(1, "cpu_op", &format!("aten::operator_{kind}"), cpu, launch + 5_000, id),
                slice(1, "cuda_runtime", "cudaLaunchKernel", launch, launch + 4_000, id),
                flow(1, 's', launch, id),
                slice(
                    0,
                    "kernel",
                    &format!("void at::native::kernel<{kind}, float>(int, float*)"),
                    start,
                    gpu,
                    id,
                ),
                flow(0, 'f', start, id),
            ] {
                writeln!(out, "{event}")?;
            }
            cpu = launch + 6_000;
        }
        let end = cpu.max(gpu) + 2_000;
        id += 1;
        writeln!(out, "{}", slice(1, "cuda_runtime", "cudaDeviceSynchronize", cpu, end, id))?;
        writeln!(
            out,
            "{}",
            slice(1, "user_annotation", &format!("ProfilerStep#{step}"), begun, end, 0)
        )?;
        cpu = end;
    }
    writeln!(out, "{{}}]}}")?;
    Ok(out.into_inner()?)
}
