//! Predicts a run on two workers from one on one worker, and back.

use anyhow::Result;

use super::{Recorded, json, number, tautline, worst};
use crate::measure::{Row, median};

const PROGRAMS: [&str; 6] = [
    "orders",
    "orders --batch 1000 --epochs 60",
    "points-to",
    "points-to --batch 500 --epochs 30",
    "followers",
    "followers --batch 20 --epochs 2000",
];

pub fn rows(repeats: usize) -> Result<Vec<Row>> {
    let (mut rows, mut errors) = (Vec::new(), Vec::new());
    for program in PROGRAMS {
        let [one, two] = [1, 2].map(|workers| format!("{program} -w{workers}"));
        let [one, two] = Recorded::fastest([&one, &two], repeats)?;
        for (from, to, workers) in [(&one, &two, "2"), (&two, &one, "1")] {
            let result = json(tautline("what-if")?.arg(from.path()).args(["--workers", workers]))?;
            let [said, real] = [number(&result["predicted_ns"]), to.duration()]
                .map(|ns| 100.0 * ns / from.duration());
            errors.push((said - real).abs());
            let value = format!("said {said:.0}% of the length, took {real:.0}%");
            rows.push(Row::new(format!("`{program}` to {workers}"), value, ""));
        }
    }
    let error = format!("median {:.1}, worst {:.1}", median(errors.clone()), worst(&errors));
    rows.push(Row::new("Error from one worker to two and back, in points", error, "10"));
    Ok(rows)
}
