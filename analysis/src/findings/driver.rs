//! Time in the program's own code, outside every operator.

use std::cmp::Reverse;

use tautline_logformat::ActivityType;
use tautline_logformat::fact::Role;
use tautline_pag::{Change, Target};

use super::{Finding, next_step};
use crate::code::Code;
use crate::profile::{Breakdown, OperatorFacts, Profile};
use crate::units::percent;

const LEAST_SHARE: f64 = 0.2;

/// Each operator's time on the path, without that in which it blocked or slept. The most is first.
pub fn running_on_path(profile: &Profile) -> Vec<(u64, u64)> {
    let usage = profile.summary.usage.iter();
    let running = usage.filter(|usage| usage.charge.activity() != ActivityType::Waiting);
    let mut ranked = Breakdown::new(running.map(|usage| (usage.charge, usage.path_ns))).by_operator;
    let busy_ns = |id| profile.operators.get(&id).map(OperatorFacts::busy_ns);
    ranked.sort_by_key(|&(id, ns)| Reverse((ns, busy_ns(id))));
    ranked
}

pub fn driver_code(profile: &Profile, _: &[Finding]) -> Vec<Finding> {
    let catalog = &profile.catalog;
    let is_driver = |id: &u64| catalog.role(*id) == Role::Driver;
    let mut parts = running_on_path(profile);
    parts.retain(|(id, _)| is_driver(id));
    let share = profile.share(parts.iter().map(|part| part.1).sum());
    let Some(&(largest, largest_ns)) = parts.first().filter(|_| share >= LEAST_SHARE) else {
        return Vec::new();
    };
    let heaviest = profile.operators.get(&largest).and_then(|it| it.heaviest(|it| it.path_ns));
    // A part inside another is a span that the program named.
    let (part, next_step) = if catalog.ancestors(largest).next().is_some() {
        let (name, share) = (catalog.title(largest), percent(profile.share(largest_ns)));
        let next_step = format!(
            "Make {name} cheaper, or move it into the dataflow so that it runs in parallel."
        );
        (format!(" The largest part is {name}, at {share}."), next_step)
    } else {
        let general = "Look inside that code with a sampling profiler, and overlap it with the rest if \
                       you can.";
        let sampled = Code::new(profile).hottest_of(largest, None).map(|spot| {
            format!(
                "Start with {}. Make it cheaper, or move it into the dataflow.",
                spot.describe()
            )
        });
        (String::new(), sampled.unwrap_or_else(|| next_step(profile, "driver_code", general)))
    };
    let drivers = profile.operators.keys().copied().filter(is_driver);
    vec![Finding {
        kind: "driver_code".into(),
        title: "Driver code holds up the run".into(),
        evidence: format!(
            "{} of the path is the program's own code, outside every {}.{part}",
            percent(share),
            catalog.engine.operator
        ),
        assumption: "that code ran twice as fast".into(),
        next_step,
        operator: Some(largest),
        worker: heaviest.map(|(worker, _)| worker),
        changes: vec![Change::Speedup(Target::Work(drivers.collect()), 2.0)],
        ..Finding::default()
    }]
}
