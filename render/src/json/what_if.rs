//! The result of `what-if`.

use serde::Serialize;
use tautline_analysis::profile::Profile;
use tautline_analysis::replay::Replay;
use tautline_logformat::Problem;

use super::{Lists, Quantiles, SCHEMA};

#[derive(Serialize)]
pub struct WhatIf<'a> {
    schema: u32,
    complete: bool,
    changes: &'a [String],
    assumptions: &'a [String],
    paced: bool,
    duration_ns: u64,
    predicted_ns: u64,
    epoch_length: Option<Quantiles>,
    predicted_epoch_length: Option<Quantiles>,
    critical_path: Lists,
    predicted_critical_path: Lists,
    problems: &'a [Problem],
}

impl<'a> WhatIf<'a> {
    pub fn new(profile: &'a Profile, replay: &'a Replay) -> Self {
        Self {
            schema: SCHEMA,
            complete: profile.is_complete(),
            changes: &replay.changes,
            assumptions: &replay.assumptions,
            paced: replay.paced,
            duration_ns: profile.duration_ns(),
            predicted_ns: replay.prediction.duration_ns,
            epoch_length: Quantiles::new(&profile.epochs.length),
            predicted_epoch_length: Quantiles::new(&replay.windows),
            critical_path: Lists::path(&profile.summary.usage, &profile.catalog),
            predicted_critical_path: Lists::times(&replay.prediction.path, &profile.catalog),
            problems: &profile.problems,
        }
    }
}
