//! A run that mostly waits for the outside world.

use tautline_logformat::ActivityType;
use tautline_pag::{Change, Target};

use super::{Finding, path_share};
use crate::profile::{Profile, no_edges};
use crate::units::percent;

const LEAST_SHARE: f64 = 0.25;

pub fn waiting_for_input(profile: &Profile, _: &[Finding]) -> Vec<Finding> {
    let waiting = path_share(profile, |charge| {
        charge.activity() == ActivityType::Waiting && charge.worker().is_some()
    });
    let waiting = waiting - profile.share(profile.late_start.map_or(0, |late| late.1));
    // Where records or all the messages are missing, so are the wakers.
    let explained =
        !profile.is_complete() || no_edges(&profile.summary, &profile.catalog).is_some();
    if waiting < LEAST_SHARE || explained {
        return Vec::new();
    }
    let schedule = if profile.paced { " The input keeps to a schedule." } else { "" };
    vec![Finding {
        kind: "waiting_for_input".into(),
        title: "The run waits for its input".into(),
        evidence: format!(
            "{} of the path is waiting that no message ended, so input, a timer or something \
             unrecorded did.{schedule}",
            percent(waiting)
        ),
        assumption: "the input were always ready".into(),
        next_step:
            "Feed it faster, or read ahead. If this rate is intended, the program keeps up: \
                    look at latency instead."
                .into(),
        changes: vec![Change::Speedup(Target::Input, f64::INFINITY)],
        ..Finding::default()
    }]
}
