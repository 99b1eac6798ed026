//! JSON Lines all the way to the answers, since only the analysis reads the facts about stacks,
//! tasks and diagnoses.

#![no_main]

use tautline_analysis::{Analysis, Options, WhatIf};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(run) = Analysis::open([tautline_fuzz::file(bytes)], &Options::default()) else { return };
    let path_ns: u64 = run.profile().usage.iter().map(|usage| usage.path_ns).sum();
    assert_eq!(path_ns, run.profile().duration_ns(), "{}", run.headline());
    let mut changes = WhatIf::speedup("1", 2.0);
    let _ = run.what_if(&changes);
    changes.workers = Some(3);
    let _ = run.what_if(&changes);
});
