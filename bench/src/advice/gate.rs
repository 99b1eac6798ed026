//! Puts an unchanged program and a slower one through the gate, again and again.

use anyhow::Result;

use super::{Recorded, json, number, tautline};
use crate::measure::{Row, median};

const RUNS: usize = 5;
const LIMIT: &str = "5%";
const UNCHANGED: &str = "skewed-join --epochs 16";
/// Both of its costs are a tenth larger.
const SLOWER: &str =
    "skewed-join --epochs 16 --speedup SkewedJoin=0.909 --speedup ParseOrders=0.909";

pub fn rows(trials: usize) -> Result<Vec<Row>> {
    let (mut failed, mut changes) = ([0, 0], Vec::new());
    for _ in 0..trials {
        let mut sides = [(); 3].map(|()| Vec::new());
        for _ in 0..RUNS {
            for (side, command) in sides.iter_mut().zip([UNCHANGED, UNCHANGED, SLOWER]) {
                side.push(Recorded::new(command)?);
            }
        }
        for (index, after) in sides[1..].iter().enumerate() {
            let mut diff = tautline("diff")?;
            diff.args(["--fail-above", LIMIT, "--before"])
                .args(sides[0].iter().map(Recorded::path));
            let result = json(diff.arg("--after").args(after.iter().map(Recorded::path)))?;
            failed[index] += usize::from(result["passed"] == false);
            changes.extend((index == 1).then(|| 100.0 * number(&result["duration"]["change"])));
        }
    }
    let [unchanged, slower] = failed.map(|count| format!("{count} of {trials}"));
    let regression = format!("The gate at {LIMIT} fails a regression of {:.1}%", median(changes));
    Ok(vec![
        Row::new(regression, slower, "19 of 20"),
        Row::new("It fails an unchanged program", unchanged, "1 of 20"),
    ])
}
