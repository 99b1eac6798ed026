//! A general `reduce` over large groups. It reads a whole group again whenever one value changes,
//! where a count or a sum would only add the change.

use super::Finding;
use super::dataflow::Dataflow;
use super::savings::{self, Savings};
use crate::profile::Profile;
use crate::units::{count, duration, share};

const LEAST_SHARE: f64 = 0.1;
/// How many times as many updates its input must hold as its output.
const LEAST_GROUP: f64 = 20.0;
/// How many times the cost of arranging its input it must take. One pass over the input takes less.
const LEAST_COST: f64 = 3.0;

pub const KIND: &str = "costly_reduce";

pub fn costly_reduce(profile: &Profile, earlier: &[Finding]) -> Vec<Finding> {
    let flow = Dataflow(profile);
    let reduces = profile.operators.iter().filter(|(id, facts)| {
        flow.reduces(**id)
            && profile.share(facts.total.path_ns) >= LEAST_SHARE
            && !earlier.iter().any(|finding| finding.explains(**id))
    });
    savings::largest(profile, reduces.filter_map(|(&id, _)| examine(flow, id)))
}

fn examine(flow: Dataflow<'_>, reduce: u64) -> Option<(Savings<'_>, Finding)> {
    let (profile, input) = (flow.0, flow.only_input(reduce)?.from);
    let (values, results) = (profile.arrangements.get(&input)?, profile.arrangements.get(&reduce)?);
    let (reducing_ns, arranging_ns) = (flow.busy_ns(reduce), flow.busy_ns(input));
    if share(values.records, results.records) < LEAST_GROUP
        || share(reducing_ns, arranging_ns) < LEAST_COST
    {
        return None;
    }
    // A sum is arranged too, and adding its changes up costs next to nothing.
    let mut savings = Savings::new(profile);
    savings.save(reduce, reducing_ns as f64);
    let finding = Finding {
        kind: KIND.into(),
        title: format!("{} reads a large group again for each change", profile.catalog.title(reduce)),
        evidence: format!(
            "It reduces {} updates to {}, and takes {} for each one that changes.",
            count(values.records),
            count(results.records),
            duration(reducing_ns / values.added.max(1))
        ),
        assumption: "a count or a sum could take its place".into(),
        next_step: "For a count or a sum, move the amount into the difference with explode, and call \
                    count_total. For a minimum or a top few, reduce in stages, over subgroups first."
            .into(),
        operator: Some(reduce),
        ..Finding::default()
    };
    Some((savings, finding))
}
