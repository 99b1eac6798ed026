//! What the analysis must know about timely, and cannot see in its records.

use tautline_logformat::fact::{Engine, Properties};

/// For each kind of finding whose cure is particular to timely, what the user should do next.
const NEXT_STEPS: [(&str, &str); 4] = [
    (
        "serial_stage",
        "Exchange its input by a key with many values, or aggregate on each worker first and \
         combine the results.",
    ),
    (
        "long_activation",
        "Do a bounded amount of work in each call and reactivate the operator, or feed it smaller \
         batches.",
    ),
    (
        "driver_code",
        "Find the costly part with tautline_timely::span, then make it cheaper or move it into an \
         operator.",
    ),
    (
        "progress_tracking",
        "Advance the input less often, or let several advances go by before you wait for the probe.",
    ),
];

pub fn timely() -> Engine {
    let mut properties = Properties::default();
    properties.equal_workers = true;
    properties.logs_every_message = true;
    properties.logs_from_the_start = true;
    properties.next_steps = NEXT_STEPS.map(|(kind, step)| (kind.into(), step.into())).into();
    let mut engine = Engine::new("timely");
    engine.properties = Some(properties);
    engine
}
