//! A filter that drops most of what a join, an exchange or an arrangement has just paid for.

use super::Finding;
use super::dataflow::{Dataflow, MOST_STEPS};
use super::savings::{self, Savings};
use crate::profile::{FixedCost, Profile};
use crate::units::{count, percent, share};

const LEAST_RECORDS: u64 = 1_000;
/// The largest share of its records that a late filter keeps.
const MOST_KEPT: f64 = 0.35;

pub fn late_filter(profile: &Profile, _: &[Finding]) -> Vec<Finding> {
    let flow = Dataflow(profile);
    let drops_most = |&id: &u64| {
        let (taken, kept) = (flow.records_in(id), flow.records_out(id));
        // A filter that keeps nothing only switches a program's output off.
        flow.is_linear(id) && taken >= LEAST_RECORDS && kept > 0 && share(kept, taken) <= MOST_KEPT
    };
    let is_filter = |&id: &u64| flow.is_call(id, "filter") || flow.is_call(id, "flat_map");
    let filters: Vec<_> =
        profile.operators.keys().copied().filter(is_filter).filter(drops_most).collect();
    if filters.is_empty() {
        return Vec::new();
    }
    let fixed = FixedCost::of(profile);
    savings::largest(profile, filters.into_iter().filter_map(|id| move_up(flow, &fixed, id)))
}

/// The operators that work only for `filter`, nearest first, as far up as it could move. At a join,
/// that is on the side with the most records.
fn spared(flow: Dataflow<'_>, filter: u64) -> Vec<u64> {
    let before = |&operator: &u64| {
        let inputs = flow.0.catalog.inputs(operator).map(|channel| channel.from);
        let from = inputs.max_by_key(|&from| flow.records_in(from))?;
        let unpacks = flow.only_input(from).is_some_and(|it| it.arranged)
            && flow.is_call(from, "as_collection");
        let passes = flow.is_linear(from)
            || flow.joins(from)
            || flow.arranges(from)
            || unpacks
            || flow.is_call(from, "consolidate");
        (passes && flow.only_output(from).is_some()).then_some(from)
    };
    std::iter::successors(before(&filter), before).take(MOST_STEPS).collect()
}

fn move_up<'a>(
    flow: Dataflow<'a>,
    fixed: &FixedCost,
    filter: u64,
) -> Option<(Savings<'a>, Finding)> {
    let (profile, catalog, mut spared) = (flow.0, &flow.0.catalog, spared(flow, filter));
    let is_exchange = |id| flow.is_linear(id) && flow.is_call(id, "exchange");
    let costly = |&id: &u64| flow.joins(id) || flow.arranges(id) || is_exchange(id);
    spared.truncate(spared.iter().rposition(costly)? + 1);
    // The user knows a join's own arrangement as that join.
    let first = spared.iter().rfind(|&&id| flow.joins(id)).or(spared.last()).copied()?;
    let dropped = 1.0 - share(flow.records_out(filter), flow.records_in(filter));
    let mut savings = Savings::new(profile);
    for &operator in &spared {
        savings.save(
            operator,
            dropped * fixed.variable_ns(operator, profile.operators.get(&operator)?),
        );
    }
    let (name, first_name) = (catalog.title(filter), catalog.title(first));
    let both_sides = match flow.joins(first) {
        true => {
            " If its test needs both sides, make it in the closure of join_core, which gains less."
        }
        false => "",
    };
    let finding = Finding {
        kind: "late_filter".into(),
        title: format!("{name} drops most of what {first_name} has paid for"),
        evidence: format!(
            "It drops {} of {} records.",
            percent(dropped),
            count(flow.records_in(filter))
        ),
        assumption: format!("it came before {first_name}"),
        next_step: format!("Filter the input of {first_name} instead.{both_sides}"),
        operator: Some(filter),
        ..Finding::default()
    };
    Some((savings, finding))
}
