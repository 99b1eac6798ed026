//! What recording costs the recorded program, in processor time with the writer's included.
//!
//! Each run with logging lies between two without, and is divided by their mean, so that a machine
//! whose speed drifts affects both sides alike. A figure is the median of those ratios.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use tautline_logformat::recording::{Item, Reader};
use timely::dataflow::operators::{Exchange, Probe};

use crate::measure::{Row, cost, cpu_so_far, median, sibling};
use tautline_examples::Input;

/// What a row calls it, its command line, and the target for recording it.
const WORKLOADS: [(&str, &str, &str); 4] = [
    ("an order service, batches of 50", "orders --batch 50 --epochs 2000", "at most 1.05x"),
    ("differential BFS, 10 updates a round", "bfs --batch 10 --epochs 500", "at most 1.18x"),
    ("differential BFS, 2,000 updates a round", "bfs --batch 2000 --epochs 30", "at most 1.03x"),
    ("an exchange that does no work", "bare-exchange --batch 1000 --epochs 30000", "at most 1.7x"),
];

/// What a row calls it, its value of `TAUTLINE`, and its flags. The first has the targets.
const WAYS: [(&str, &str, &[&str]); 3] = [
    ("Recording", "record:usual", &[]),
    ("`listen`, nobody attached", "listen", &[]),
    ("Floor, three loggers that do nothing", "off", &["--discard-logs"]),
];

/// Measures each workload on `workers` workers, `repeats` times.
pub fn rows(workers: usize, repeats: usize) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (name, line, target) in WORKLOADS {
        let (mut ratios, mut sizes) = (WAYS.map(|_| Vec::new()), Vec::new());
        for _ in 0..repeats {
            let folder = tempfile::tempdir()?;
            let run = |setting: &str, flags: &[&str]| {
                let mut words = line.split(' ');
                let mut command = Command::new(sibling(words.next().unwrap_or_default())?);
                command.args(words).args(flags).arg(format!("-w{workers}"));
                command.env("TAUTLINE", setting).current_dir(folder.path());
                cost(&mut command).map(|cost| cost.cpu_s)
            };
            let mut before = run("off", &[])?;
            for ((_, setting, flags), ratios) in WAYS.iter().zip(&mut ratios) {
                let (logged, after) = (run(setting, flags)?, run("off", &[])?);
                ratios.push(2.0 * logged / (before + after));
                before = after;
            }
            sizes.push(bytes_per_record(&folder.path().join("usual"))?);
        }
        for (((way, ..), ratios), target) in WAYS.iter().zip(ratios).zip([target, "", ""]) {
            rows.push(Row::new(format!("{way}: {name}"), ratio(ratios), target));
        }
        let size = format!("{:.2} bytes a record", median(sizes));
        rows.push(Row::new(format!("Size on disk: {name}"), size, "at most 6"));
    }

    ensure!(std::env::var_os("TAUTLINE").is_none(), "unset TAUTLINE before running this");
    let unset = (0..repeats).map(|_| exchange(true) / exchange(false)).collect();
    rows.push(Row::new("`attach` with `TAUTLINE` unset", ratio(unset), "none measurable"));
    Ok(rows)
}

/// The median, and the range that shows how far to trust it.
fn ratio(ratios: Vec<f64>) -> String {
    let least = ratios.iter().copied().fold(f64::INFINITY, f64::min);
    let most = ratios.iter().copied().fold(0.0, f64::max);
    format!("{:.2}x ({least:.2} to {most:.2})", median(ratios))
}

/// The processor time of a bare exchange in this process, where `attach` can be left out.
fn exchange(attach: bool) -> f64 {
    let before = cpu_so_far(libc::RUSAGE_SELF);
    timely::execute_directly(move |worker| {
        if attach {
            tautline_timely::attach(worker);
        }
        let mut input = Input::new();
        let probe = worker.dataflow(|scope| input.to_stream(scope).exchange(|n| *n).probe().0);
        for epoch in 1..=200_000 {
            input.send(epoch);
            input.advance_to(epoch);
            worker.step_while(|| probe.less_than(&epoch));
        }
    });
    (cpu_so_far(libc::RUSAGE_SELF) - before).as_secs_f64()
}

fn bytes_per_record(folder: &Path) -> Result<f64> {
    let (mut bytes, mut records) = (0, 0);
    for entry in folder.read_dir()? {
        let file = File::open(entry?.path())?;
        bytes += file.metadata()?.len();
        let mut reader = Reader::new(file)?;
        while let Some(item) = reader.next_item()? {
            match item {
                Item::Records(block) => records += u64::from(block.extent().records),
                // Dropping records would make recording look cheap.
                Item::Facts(facts) => ensure!(
                    !facts.iter().any(|fact| matches!(fact, tautline_logformat::Fact::Gap(_))),
                    "the recording dropped records"
                ),
                _ => {}
            }
        }
    }
    Ok(bytes as f64 / records as f64)
}
