//! Makes each mistake, reads the finding, cures the mistake, and runs again.

use anyhow::Result;

use super::{Recorded, number, worst};
use crate::measure::{Row, median};

const KINDS: [&str; 6] = [
    "repeated_arrangement",
    "late_filter",
    "blocked_compaction",
    "costly_reduce",
    "needless_consolidate",
    "small_batches",
];

/// A program, and the mistakes that it has a place for.
const PROGRAMS: [(&str, &str); 3] = [
    (
        "orders",
        "repeated-arrangement late-filter blocked-compaction kept-history costly-reduce needless-consolidate",
    ),
    ("points-to", "repeated-arrangement late-filter blocked-compaction"),
    ("followers", "repeated-arrangement late-filter blocked-compaction kept-history costly-reduce"),
];

/// A program with one record in each epoch, and the same records in epochs of a hundred.
const SMALL: [[&str; 2]; 3] = [
    ["orders --batch 1 --epochs 4001", "orders --batch 100 --epochs 41"],
    ["points-to --batch 1 --epochs 1001", "points-to --batch 100 --epochs 11"],
    ["followers --batch 1 --epochs 4001", "followers --batch 100 --epochs 41"],
];

const HEALTHY: [&str; 12] = [
    "orders",
    "orders -w1",
    "orders --bursty",
    "orders --grow --epochs 300",
    "points-to",
    "points-to -w1",
    "points-to --grow --epochs 100",
    "followers",
    "followers -w1",
    "followers --grow --epochs 100",
    "iterate-reduce",
    "growing-arrangement",
];

pub fn rows(repeats: usize) -> Result<Vec<Row>> {
    let mut cases = Vec::new();
    for (program, mistakes) in PROGRAMS {
        cases.extend(mistakes.split(' ').map(|mistake| {
            let kind = mistake.replace("kept-history", "blocked-compaction").replace('-', "_");
            (kind, [format!("{program} --mistake {mistake}"), program.to_owned()])
        }));
    }
    cases.extend(SMALL.map(|pair| ("small_batches".to_owned(), pair.map(String::from))));

    let (mut rows, mut errors, mut cured) = (Vec::new(), Vec::new(), 0);
    for (kind, [wrong, right]) in &cases {
        let [before, after] = Recorded::fastest([wrong, right], repeats)?;
        let real = 100.0 * (1.0 - after.duration() / before.duration());
        let said =
            before.finding(kind).map(|it| 100.0 * number(&it["gain_ns"]) / before.duration());
        cured += usize::from(said.is_some() && after.finding(kind).is_none());
        errors.extend(said.map(|said| (said - real).abs()));
        let said = said.map_or("not found".into(), |said| format!("said {said:.1}%"));
        rows.push(Row::new(format!("`{wrong}`"), format!("{said}, gained {real:.1}%"), ""));
    }
    let error = format!("median {:.1}, worst {:.1}", median(errors.clone()), worst(&errors));
    rows.extend([
        Row::new(
            "Mistakes found, and gone after their fix",
            format!("{cured} of {}", cases.len()),
            "all",
        ),
        Row::new("Error of a finding's gain, in points", error, "5 and 15"),
    ]);
    Ok(rows)
}

pub fn healthy() -> Result<Vec<Row>> {
    let mut blamed = Vec::new();
    for command in HEALTHY {
        let run = Recorded::new(command)?;
        let found = KINDS.into_iter().filter(|kind| run.finding(kind).is_some());
        blamed.extend(found.map(|kind| format!("{kind} in `{command}`")));
    }
    let value = if blamed.is_empty() { "none".into() } else { blamed.join(", ") };
    Ok(vec![Row::new(format!("Mistakes found in {} healthy runs", HEALTHY.len()), value, "none")])
}
