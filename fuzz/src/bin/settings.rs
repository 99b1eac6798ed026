//! What a user types: a file of rules, a host file, and the values of flags.

#![no_main]

use clap::Parser;
use cli::*;
use tautline_logformat::ActivityType::{DataMessage, Processing};
use tautline_pag::Charge;

/// The command has no library, so its modules are compiled here again.
#[path = "../../../cli/src"]
#[allow(dead_code, unused_imports)]
mod cli {
    pub mod catalog;
    pub mod options;
    pub mod units;

    #[path = "engine/cluster/hosts.rs"]
    pub mod hosts;

    pub mod alerts {
        pub mod file;
        pub mod rule;
        pub mod selector;

        pub fn selector(rule: &rule::Rule) -> &selector::Selector {
            &rule.select
        }
    }
}

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    analysis: options::Analysis,
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    rules(bytes);
    let Ok(text) = str::from_utf8(bytes) else { return };
    assert!(hosts::addresses(text).all(|address| !address.is_empty() && !address.contains('\n')));
    text.lines().take(4).for_each(value);
});

fn rules(bytes: &[u8]) {
    let charges = [
        Charge::Local { worker: 0, activity: Processing, operator: Some(1) },
        Charge::Message { activity: DataMessage, from: 0, to: 1 },
        Charge::Skipped,
    ];
    for rule in alerts::file::read(&tautline_fuzz::file(bytes)).unwrap_or_default() {
        for charge in &charges {
            alerts::selector(&rule).accepts(charge, &catalog::Catalog::default());
        }
    }
}

fn value(text: &str) {
    use alerts::rule::Unit;

    for unit in [Unit::Ns, Unit::Share, Unit::Ratio] {
        if let Ok(level) = unit.parse(text) {
            assert!(level.is_finite() && level >= 0.0, "{}", unit.show(level));
        }
    }
    let _ = units::parse_size(text);
    assert!(units::parse_speedup(text).ok().is_none_or(|(_, factor)| factor > 0.0));
    if let Ok(flags) = Flags::try_parse_from(["", &format!("--epoch-range={text}")]) {
        assert!(flags.analysis.epoch_range.is_some_and(|range| !range.is_empty()));
    }
}
