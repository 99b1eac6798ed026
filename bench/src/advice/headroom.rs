//! Reads a service's headroom, and then raises its input until it really falls behind.

use anyhow::Result;

use super::{Recorded, number, worst};
use crate::measure::{Row, median};

/// A program, the records in an epoch, and the microseconds between epochs.
const SERVICES: [(&str, f64, u64); 6] = [
    ("orders", 50.0, 1_000),
    ("orders", 400.0, 5_000),
    ("points-to", 20.0, 5_000),
    ("points-to", 100.0, 10_000),
    ("followers", 50.0, 1_000),
    ("followers", 200.0, 4_000),
];
/// For how long input comes in each run, in microseconds.
const LENGTH: u64 = 400_000;
/// The largest factor that is tried, and the halvings of the range below it.
const MOST: f64 = 32.0;
const HALVINGS: usize = 6;

pub fn rows(repeats: usize) -> Result<Vec<Row>> {
    let (mut rows, mut errors) = (Vec::new(), Vec::new());
    for (program, batch, every) in SERVICES {
        let run = |factor: f64| {
            let (batch, epochs) = ((batch * factor).round(), LENGTH / every);
            Recorded::new(&format!("{program} --batch {batch} --every {every} --epochs {epochs}"))
        };
        let said = (0..repeats).map(|_| Ok(number(&run(1.0)?.analysis["load"]["headroom"])));
        let said = median(said.collect::<Result<_>>()?);
        let (mut keeps_up, mut behind) = (1.0, MOST);
        for _ in 0..HALVINGS {
            // A service is behind when its usual epoch finds a whole other one waiting. Other load on
            // the machine can cause that too, so it must hold in every run.
            let factor = f64::sqrt(keeps_up * behind);
            let mut is_behind = true;
            for _ in 0..repeats {
                let queued = number(&run(factor)?.analysis["timing"]["queued"]["median_ns"]);
                is_behind &= queued > 1e3 * every as f64;
            }
            *(if is_behind { &mut behind } else { &mut keeps_up }) = factor;
        }
        let real = f64::sqrt(keeps_up * behind);
        errors.push(100.0 * (said / real - 1.0).abs());
        let name = format!("`{program}`, {batch} records every {every} µs");
        rows.push(Row::new(name, format!("said {said:.1}, fell behind at {real:.1}"), ""));
    }
    let error = format!("median {:.0}%, worst {:.0}%", median(errors.clone()), worst(&errors));
    rows.push(Row::new("Error of the headroom", error, "25%"));
    Ok(rows)
}
