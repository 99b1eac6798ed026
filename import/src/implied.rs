//! The facts that older sources implied by a name, and that today's sources state.
//!
//! Recordings of format version 1 may name their engine without giving its properties, and so may
//! JSON Lines that were exported from other engines' traces. This is the only place that looks
//! anything up by a name. A new source states its facts, and needs no entry here.

use tautline_logformat::Fact;
use tautline_logformat::fact::{Properties, Role};

const TIMELY_NEXT_STEPS: &[(&str, &str)] = &[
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
        "Advance the input less often, or let several advances go by before you wait for the \
         probe.",
    ),
];

const SPARK_NEXT_STEPS: &[(&str, &str)] = &[
    ("serial_stage", "Repartition its input, so that it has more than one task."),
    (
        "data_skew",
        "Salt the hot key or broadcast the small side; for a join, turn on \
         spark.sql.adaptive.skewJoin.enabled.",
    ),
];

/// Completes `fact` with what an older source left unsaid. Whatever it states is kept.
///
/// Records that name no engine are taken to be a dataflow's, with equal workers.
pub fn with_implied(mut fact: Fact) -> Fact {
    match &mut fact {
        Fact::Engine(engine) if engine.properties.is_none() => {
            engine.properties = Some(properties_of(&engine.name));
        }
        Fact::Operator(scope) if scope.role != Role::Driver => {
            scope.anonymous |= scope.name == "Dataflow";
        }
        Fact::Channel(channel) => {
            let data_type = channel.data_type.as_deref().unwrap_or_default();
            channel.arranged |= data_type.contains("differential_dataflow::trace");
        }
        _ => {}
    }
    fact
}

fn properties_of(engine: &str) -> Properties {
    let mut properties = Properties::default();
    properties.equal_workers = matches!(engine, "timely" | "");
    properties.logs_every_message = matches!(engine, "timely" | "");
    properties.logs_from_the_start = engine == "timely";
    properties.missing_wakers = matches!(engine, "chrome" | "mpi");
    properties.driver = engine == "spark";
    let next_steps = match engine {
        "timely" => TIMELY_NEXT_STEPS,
        "spark" => SPARK_NEXT_STEPS,
        _ => &[],
    };
    properties.next_steps.extend(next_steps.iter().map(|&(kind, step)| (kind.into(), step.into())));
    properties
}
