//! Time in the program's own code, outside every operator.

use tautline_logformat::fact::Role;

use super::{Finding, next_step, speed_up};
use crate::profile::Profile;
use crate::units::percent;

const LEAST_SHARE: f64 = 0.2;

pub fn driver_code(profile: &Profile, _: &[Finding]) -> Vec<Finding> {
    let catalog = &profile.catalog;
    let mut parts = profile.ranked_operators();
    parts.retain(|(id, _)| catalog.role(*id) == Role::Driver);
    let share = profile.share(parts.iter().map(|(_, facts)| facts.total.path_ns).sum());
    let Some(&(largest, facts)) = parts.first().filter(|_| share >= LEAST_SHARE) else {
        return Vec::new();
    };
    // A part inside another is a span that the program named.
    let (part, next_step) = if catalog.ancestors(largest).next().is_some() {
        let (name, share) = (catalog.title(largest), percent(profile.share(facts.total.path_ns)));
        let next_step = format!(
            "Make {name} cheaper, or move it into the dataflow so that it runs in parallel."
        );
        (format!(" The largest part is {name}, at {share}."), next_step)
    } else {
        let general = "Look inside that code with a sampling profiler, and overlap it with the rest if \
                       you can.";
        (String::new(), next_step(profile, "driver_code", general))
    };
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
        worker: facts.heaviest(|usage| usage.path_ns).map(|(worker, _)| worker),
        changes: vec![speed_up(parts.iter().map(|part| part.0), 2.0)],
        ..Finding::default()
    }]
}
