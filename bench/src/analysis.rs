//! How fast `tautline analyze` is, and how much memory it takes.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use crate::generate::{self, Shape};
use crate::measure::{Cost, Row, cpu_so_far, measure, median, sibling};

/// A recording, and how many records it has.
struct Recording {
    _folder: TempDir,
    path: PathBuf,
    records: f64,
}

impl Recording {
    fn generate(shape: Shape) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let records = generate::recording(folder.path(), shape)? as f64;
        Ok(Self { path: folder.path().into(), _folder: folder, records })
    }

    fn of_example(name: &str, arguments: &str) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let mut example = Command::new(sibling(name)?);
        measure(
            example
                .args(arguments.split(' '))
                .env("TAUTLINE", format!("record:{}", folder.path().display())),
        )?;
        let trace = tautline_import::open(&[folder.path().into()], &Default::default())?;
        let records = trace
            .streams
            .iter()
            .flat_map(|stream| stream.extents())
            .map(|extent| f64::from(extent.records))
            .sum();
        Ok(Self { path: folder.path().into(), _folder: folder, records })
    }

    fn as_json_lines(&self) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("records.jsonl");
        measure(
            Command::new(sibling("tautline")?)
                .args(["export", "--to", "jsonl", "-o"])
                .arg(&path)
                .arg(&self.path),
        )?;
        Ok(Self { _folder: folder, path, records: self.records })
    }

    /// Incremental BFS on two workers, with rounds of ten updates.
    fn of_bfs(records: u64) -> Result<Self> {
        Self::of_example("bfs", &format!("-w2 --batch 10 --epochs {}", records / 4000))
    }

    fn analyze(&self, threads: usize) -> Result<Cost> {
        self.analyze_with(&sibling("tautline")?, threads)
    }

    fn analyze_with(&self, tautline: &Path, threads: usize) -> Result<Cost> {
        let threads = threads.to_string();
        measure(Command::new(tautline).args(["analyze", "--threads", &threads]).arg(&self.path))
    }

    /// The wall time of two threads against that of one, and how much of the work then ran alone.
    fn two_threads(&self, repeats: usize) -> Result<String> {
        let figures = |_| {
            let (one, two) = (self.analyze(1)?, self.analyze(2)?);
            // Work that runs beside other work takes half its time on the wall, and the rest all.
            Ok((one.wall_s / two.wall_s, (2.0 * two.wall_s / two.cpu_s - 1.0).clamp(0.0, 1.0)))
        };
        let (speedups, alone) = (0..repeats).map(figures).collect::<Result<_>>()?;
        let (speedup, alone) = (median(speedups), 100.0 * median(alone));
        Ok(format!("{speedup:.2}x; {alone:.0}% of the work ran with the other core idle"))
    }

    /// Millions of records per CPU-second.
    fn rate(&self, cpu_s: f64) -> f64 {
        self.records / cpu_s / 1e6
    }

    fn median_rate(&self, repeats: usize) -> Result<f64> {
        Ok(median(
            (0..repeats).map(|_| Ok(self.rate(self.analyze(1)?.cpu_s))).collect::<Result<_>>()?,
        ))
    }

    fn baseline_rate(&self) -> Result<f64> {
        Ok(self.rate(measure(Command::new(sibling("baseline")?).arg(&self.path))?.cpu_s))
    }

    /// Decoding it, and doing nothing else.
    fn floor_rate(&self) -> Result<f64> {
        let before = cpu_so_far(libc::RUSAGE_SELF);
        for stream in
            tautline_import::open(std::slice::from_ref(&self.path), &Default::default())?.streams
        {
            let mut cursor = stream.cursor();
            for extent in stream.extents() {
                std::hint::black_box(cursor.read_through(extent.last_time)?);
            }
        }
        Ok(self.rate((cpu_so_far(libc::RUSAGE_SELF) - before).as_secs_f64()))
    }

    fn bytes_per_record(&self) -> Result<f64> {
        Ok(folder_bytes(&self.path)? as f64 / self.records)
    }
}

fn folder_bytes(folder: &Path) -> Result<u64> {
    std::fs::read_dir(folder)?.map(|file| Ok(file?.metadata()?.len())).sum()
}

fn shape(records: u64) -> Shape {
    Shape { records, workers: 8, epoch_records: 50_000, seed: 1 }
}

/// Recordings that stress other parts of the analysis than the usual one does.
fn other_shapes(records: u64) -> [(&'static str, Shape); 3] {
    let usual = shape(records);
    [
        ("epochs of 100 records, 4 workers", Shape { epoch_records: 100, workers: 4, ..usual }),
        (
            "epochs of 1 million records, 2 workers",
            Shape { epoch_records: 1_000_000, workers: 2, ..usual },
        ),
        ("256 workers", Shape { workers: 256, ..usual }),
    ]
}

/// A recording with nine tenths of its records in one epoch.
fn long_epoch(records: u64) -> Shape {
    Shape { epoch_records: records / 10 * 9, ..shape(records) }
}

/// Speed, on recordings of about `records` records. Each figure is the median of `repeats` runs.
pub fn speed(records: u64, repeats: usize) -> Result<Vec<Row>> {
    let usual = Recording::generate(shape(records))?;
    let baseline = Recording::generate(shape(records / 4))?.baseline_rate()?;
    let (rate, floor) = (usual.median_rate(repeats)?, usual.floor_rate()?);
    let mut rows = vec![
        Row::new(
            "Baseline: matching alone, a row for each record",
            format!("{baseline:.2} M records/CPU-s"),
            "",
        ),
        Row::new("Floor: decoding alone", format!("{floor:.0} M records/CPU-s"), ""),
        Row::new(
            "`analyze`, one thread, from file to findings",
            format!(
                "{rate:.1} M records/CPU-s: {:.1}x the baseline, {:.1}x the floor's time",
                rate / baseline,
                floor / rate
            ),
            "8x the baseline",
        ),
    ];
    for (name, shape) in other_shapes(records) {
        let other = Recording::generate(shape)?.median_rate(repeats)?;
        let value = format!("{other:.1} M records/CPU-s: {:.1}x the baseline", other / baseline);
        let target = if shape.workers > 8 { "7x the baseline" } else { "2.7x the baseline" };
        rows.push(Row::new(format!("The same with {name}"), value, target));
    }
    let bfs = Recording::of_bfs(records)?;
    let (real, real_baseline) = (bfs.median_rate(repeats)?, bfs.baseline_rate()?);
    let value = format!("{real:.1} M records/CPU-s: {:.1}x its baseline", real / real_baseline);
    rows.push(Row::new(
        format!("The same on a real recording of `bfs`, {:.1} M records", bfs.records / 1e6),
        value,
        "8x the baseline",
    ));

    rows.push(Row::new("Two threads against one", usual.two_threads(repeats)?, "1.75x; 10%"));
    rows.push(Row::new("The same on `bfs`", bfs.two_threads(repeats)?, "1.75x; 10%"));
    let text = Recording::generate(shape(records / 5))?.as_json_lines()?.median_rate(repeats)?;
    rows.push(Row::new("JSON Lines input", format!("{text:.1} M records/CPU-s"), "1 M"));
    let sizes = format!(
        "{:.1} bytes a record generated, {:.1} for `bfs`",
        usual.bytes_per_record()?,
        bfs.bytes_per_record()?
    );
    rows.push(Row::new("Size on disk", sizes, "6 bytes"));
    Ok(rows)
}

/// Peak memory on recordings of about `records` records, and on ones ten times as long.
pub fn memory(records: u64) -> Result<Vec<Row>> {
    type Maker<'a> = &'a dyn Fn(u64) -> Result<Recording>;
    let cases: [(&str, Maker, &str); 5] = [
        (
            "Peak memory",
            &|times| Recording::generate(shape(records * times)),
            "within 25%, under 256 MB",
        ),
        (
            "The same with no epochs",
            &|times| Recording::generate(Shape { epoch_records: 0, ..shape(records * times) }),
            "flat",
        ),
        (
            "The same with nine tenths of the records in one epoch",
            &|times| Recording::generate(long_epoch(records * times)),
            "",
        ),
        (
            "The same for JSON Lines in order",
            &|times| Recording::generate(shape(records / 20 * times))?.as_json_lines(),
            "flat",
        ),
        (
            "The same for `dataflow-churn`, a dataflow for each epoch",
            &|times| {
                Recording::of_example(
                    "dataflow-churn",
                    &format!("--epochs {}", records / 1000 * times),
                )
            },
            "flat apart from the names",
        ),
    ];
    let row = |(name, make, target): (&str, Maker, &str)| {
        let peak = |times| {
            let recording = make(times)?;
            anyhow::Ok(format!(
                "{:.0} MB at {:.1} M records",
                recording.analyze(1)?.peak_mb,
                recording.records / 1e6
            ))
        };
        Ok(Row::new(name, format!("{}, {}", peak(1)?, peak(10)?), target))
    };
    cases.into_iter().map(row).collect()
}

/// The peak memory of each command that needs the graph itself, on a run that is one long epoch.
pub fn graph_memory(records: u64) -> Result<Vec<Row>> {
    let recording = Recording::generate(long_epoch(records))?;
    let commands = [
        "analyze --slack",
        "report -o -",
        "export --to csv -o -",
        "export --to parquet -o -",
        "export --to perfetto -o -",
        "export --to openpmd -o -",
    ];
    let row = |command: &str| {
        let mut tautline = Command::new(sibling("tautline")?);
        let cost = measure(tautline.args(command.split(' ')).arg(&recording.path))?;
        let name = format!("`{command}`, {:.0} M records", recording.records / 1e6);
        Ok(Row::new(name, format!("{:.0} MB, {:.1} s", cost.peak_mb, cost.wall_s), "256 MB"))
    };
    commands.into_iter().map(row).collect()
}

/// This build against an `older` one, on one thread. The two take turns on the same recordings, and
/// each figure is the median of `repeats` such pairs.
pub fn against(older: &Path, records: u64, repeats: usize) -> Result<Vec<Row>> {
    let row = |name: &str, recording: Recording, target| {
        let pair = |_| Ok((recording.analyze_with(older, 1)?, recording.analyze(1)?));
        let pairs: Vec<_> = (0..repeats).map(pair).collect::<Result<_>>()?;
        let typical = |figure: fn(&Cost, &Cost) -> f64| {
            median(pairs.iter().map(|(old, new)| figure(old, new)).collect())
        };
        let value = format!(
            "{:.2}x the older one's speed, at {:.1} M records/CPU-s; {:.0} MB against {:.0}",
            typical(|old, new| old.cpu_s / new.cpu_s),
            recording.rate(typical(|_, new| new.cpu_s)),
            typical(|_, new| new.peak_mb),
            typical(|old, _| old.peak_mb),
        );
        anyhow::Ok(Row::new(name, value, target))
    };
    let mut rows = vec![
        row("A real recording of `bfs`", Recording::of_bfs(records)?, "1.6x")?,
        row("A generated recording", Recording::generate(shape(records))?, "")?,
    ];
    for (name, shape) in other_shapes(records) {
        rows.push(row(&format!("The same with {name}"), Recording::generate(shape)?, "")?);
    }
    Ok(rows)
}
