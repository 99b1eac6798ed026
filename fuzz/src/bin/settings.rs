//! What a user types: a file of rules, a host file, and the values of flags.

#![no_main]

use tautline_analysis::alerts::{self, Unit};
use tautline_analysis::catalog::Catalog;
use tautline_analysis::stored::hosts;
use tautline_analysis::units;
use tautline_logformat::ActivityType::{DataMessage, Processing};
use tautline_pag::Charge;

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
    for rule in alerts::read_rules(&tautline_fuzz::file(bytes)).unwrap_or_default() {
        for charge in &charges {
            rule.select.accepts(charge, &Catalog::default());
        }
    }
}

fn value(text: &str) {
    for unit in [Unit::Ns, Unit::Share, Unit::Ratio] {
        if let Ok(level) = unit.parse(text) {
            assert!(level.is_finite() && level >= 0.0, "{}", unit.show(level));
        }
    }
    let _ = units::parse_size(text);
    assert!(units::parse_speedup(text).ok().is_none_or(|(_, factor)| factor > 0.0));
    assert!(units::parse_epoch_range(text).ok().is_none_or(|range| !range.is_empty()));
}
