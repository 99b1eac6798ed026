//! A collection that is sorted into an arrangement more often than it need be.

use std::collections::BTreeMap;

use tautline_logformat::code::Location;

use super::Finding;
use super::dataflow::Dataflow;
use super::savings::{self, Savings};
use crate::profile::Profile;
use crate::units::{count, percent, share};

/// With fewer records, two collections may well be of one size by chance.
const LEAST_RECORDS: u64 = 1_000;
/// The most copies that a finding names.
const MOST_NAMED: usize = 3;

/// What two arrangements have in common if they hold one collection by one key.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Contents<'a> {
    scope: Option<u64>,
    data_type: &'a str,
    /// The operator from which only linear ones lead to it.
    source: u64,
    /// The key decides which worker gets a record, so other keys give other counts.
    records_by_worker: Vec<(u64, u64)>,
    updates: Option<u64>,
    /// The counts of a single worker say nothing of the key, so there the same code must lead to it.
    code: Vec<Result<&'a Location, u64>>,
}

fn contents(flow: Dataflow<'_>, operator: u64) -> Option<Contents<'_>> {
    let (profile, catalog) = (flow.0, &flow.0.catalog);
    let work = profile.operators.get(&operator)?.work.iter();
    let records_by_worker: Vec<_> =
        work.map(|(worker, usage)| (*worker, usage.records_in)).filter(|it| it.1 > 0).collect();
    let entry = flow.only_input(flow.linear_before(operator).last().unwrap_or(operator))?;
    Some(Contents {
        scope: catalog.ancestors(operator).next(),
        data_type: flow.only_input(operator)?.data_type.as_deref()?,
        source: entry.from,
        code: if records_by_worker.len() < 2 { code_before(flow, operator) } else { Vec::new() },
        records_by_worker,
        updates: profile.arrangements.get(&operator).map(|it| it.added),
    })
}

/// The linear operators before an arrangement: their lines, or their ids where those are unknown.
fn code_before(flow: Dataflow<'_>, operator: u64) -> Vec<Result<&Location, u64>> {
    let operators = &flow.0.catalog.operators;
    let place = |id| operators.get(&id).and_then(|it| it.location.as_ref()).ok_or(id);
    flow.linear_before(operator).map(place).collect()
}

pub fn repeated_arrangement(profile: &Profile, _: &[Finding]) -> Vec<Finding> {
    let (flow, mut groups) = (Dataflow(profile), BTreeMap::<_, Vec<u64>>::new());
    for &id in profile.operators.keys() {
        let counts = flow.arranges(id) && flow.records_in(id) >= LEAST_RECORDS;
        if let Some(contents) =
            contents(flow, id).filter(|_| counts && !flow.is_call(id, "consolidate"))
        {
            groups.entry(contents).or_default().push(id);
        }
    }
    let repeated = groups.values().filter(|copies| copies.len() > 1);
    savings::largest(profile, repeated.map(|copies| share_one(flow, copies)))
}

fn share_one<'a>(flow: Dataflow<'a>, copies: &[u64]) -> (Savings<'a>, Finding) {
    let (catalog, mut savings) = (&flow.0.catalog, Savings::new(flow.0));
    for &copy in &copies[1..] {
        let needless: Vec<_> = [copy].into_iter().chain(flow.sole_feeders(copy)).collect();
        needless.iter().for_each(|&operator| savings.remove(operator));
        // What feeds several readers clones its records for each.
        let cloner =
            needless.last().and_then(|&last| flow.only_input(last)).map(|input| input.from);
        if let Some(cloner) = cloner.filter(|&id| flow.is_linear(id)) {
            savings
                .save(cloner, share(flow.busy_ns(cloner), catalog.outputs(cloner).count() as u64));
        }
    }
    let mut names: Vec<_> = copies.iter().map(|&copy| catalog.title(copy)).collect();
    names.dedup();
    let more = if names.len() > MOST_NAMED { " and more" } else { "" };
    names.truncate(MOST_NAMED);
    let alike = if flow.0.workers.len() > 1 { ", in the same numbers on each worker" } else { "" };
    // Records are never logged, so other code before the copies may have given them other values.
    let is_one = copies.iter().all(|&it| code_before(flow, it) == code_before(flow, copies[0]));
    let (subject, caution) = match is_one {
        true => ("One collection is", ""),
        false => (
            "The records of one collection are",
            " Different code leads to the copies. If their values differ, arrange one record that holds both.",
        ),
    };
    let finding = Finding {
        kind: "repeated_arrangement".into(),
        title: format!("{subject} arranged by the same key {} times", copies.len()),
        evidence: format!(
            "The copies are in {}{more}. Each takes {} records of one type from one source{alike}. \
             Their readers may gain too, from sharing the processor's caches.",
            names.join("; "),
            count(flow.records_in(copies[0]))
        ),
        assumption: "they shared one arrangement".into(),
        next_step: format!(
            "Call arrange_by_key() once, and give each reader a clone of the result: join_core in \
             place of join, reduce_abelian in place of reduce.{caution}"
        ),
        operator: Some(copies[1]),
        ..Finding::default()
    };
    (savings, finding)
}

pub fn needless_consolidate(profile: &Profile, _: &[Finding]) -> Vec<Finding> {
    let flow = Dataflow(profile);
    let arrangements = profile.operators.keys().filter(|&&id| flow.arranges(id));
    let consolidations = arrangements.filter(|&&id| flow.is_call(id, "consolidate"));
    savings::largest(profile, consolidations.filter_map(|&id| drop_consolidate(flow, id)))
}

/// A `consolidate` is an arrangement, and an operator that turns it into a collection again.
fn drop_consolidate(flow: Dataflow<'_>, arrangement: u64) -> Option<(Savings<'_>, Finding)> {
    let (catalog, unpack) = (&flow.0.catalog, flow.only_output(arrangement)?.to);
    let next = flow.only_output(unpack)?.to;
    if !flow.arranges(next) {
        return None;
    }
    let mut savings = Savings::new(flow.0);
    savings.remove(unpack);
    // The next arrangement would have to sort the records that this one cancels.
    let passed = share(flow.records_out(unpack), flow.records_in(arrangement)).min(1.0);
    savings.save(arrangement, passed * flow.busy_ns(arrangement) as f64);
    let finding = Finding {
        kind: "needless_consolidate".into(),
        title: format!("{} sorts what is sorted again right after", catalog.title(arrangement)),
        evidence: format!(
            "It passes on {} of its records, all to {}, which consolidates its input anyway.",
            percent(passed),
            catalog.title(next)
        ),
        assumption: "it were left out".into(),
        next_step: "Remove the consolidate().".into(),
        operator: Some(arrangement),
        ..Finding::default()
    };
    Some((savings, finding))
}
