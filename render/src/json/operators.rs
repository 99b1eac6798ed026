//! The facts about each operator.

use serde::Serialize;
use tautline_analysis::code::{Code, Measure};
use tautline_analysis::findings::possible_workers;
use tautline_analysis::profile::{Arrangement, OperatorFacts, Profile};
use tautline_logformat::code::Location;
use tautline_logformat::fact::Role;
use tautline_logformat::plan::PlanStep;

use super::code;

#[derive(Serialize)]
pub struct Operator<'a> {
    pub id: u64,
    name: String,
    label: String,
    location: Option<Place<'a>>,
    callers: Vec<Place<'a>>,
    scopes: Vec<String>,
    role: Role,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    plan: &'a [PlanStep],
    /// The operators that it reads from and writes to.
    upstream: Vec<u64>,
    downstream: Vec<u64>,
    data_type: Option<String>,
    path_ns: u64,
    participation: f64,
    busy_ns: u64,
    caused_waiting_ns: u64,
    activations: u64,
    longest_activation_ns: u64,
    records_in: u64,
    records_out: u64,
    ns_per_record: Option<f64>,
    time_skew: Option<f64>,
    record_skew: Option<f64>,
    by_worker: Vec<OnWorker>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arrangement: Option<Arrangement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub least_slack_ns: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<code::Code<'a>>,
}

#[derive(Serialize)]
struct Place<'a> {
    file: &'a str,
    line: u32,
    column: u32,
}

impl<'a> From<&'a Location> for Place<'a> {
    fn from(location: &'a Location) -> Self {
        Self { file: &location.file, line: location.line, column: location.column }
    }
}

#[derive(Serialize)]
struct OnWorker {
    worker: u64,
    path_ns: u64,
    busy_ns: u64,
    records_in: u64,
    records_out: u64,
}

impl<'a> Operator<'a> {
    pub fn new(profile: &'a Profile, code: &Code<'a>, id: u64, facts: &OperatorFacts) -> Self {
        let (catalog, total, workers) =
            (&profile.catalog, &facts.total, possible_workers(profile, id));
        let mut by_worker: Vec<_> = (facts.work.iter())
            .map(|&(worker, usage)| OnWorker {
                worker,
                path_ns: usage.path_ns,
                busy_ns: usage.total_ns,
                records_in: usage.records_in,
                records_out: usage.records_out,
            })
            .collect();
        by_worker.sort_by_key(|part| std::cmp::Reverse(part.busy_ns));
        let stated = catalog.operators.get(&id);
        Self {
            id,
            name: catalog.name(id),
            label: catalog.title(id),
            location: stated.and_then(|it| it.location.as_ref()).map(Place::from),
            callers: stated.into_iter().flat_map(|it| &it.callers).map(Place::from).collect(),
            scopes: catalog.scopes(id),
            role: catalog.role(id),
            plan: stated.map_or(&[], |it| &it.plan),
            upstream: catalog.inputs(id).map(|channel| channel.from).collect(),
            downstream: catalog.outputs(id).map(|channel| channel.to).collect(),
            data_type: catalog
                .inputs(id)
                .chain(catalog.outputs(id))
                .find_map(|channel| channel.data_type.clone()),
            path_ns: total.path_ns,
            participation: total.participation,
            busy_ns: facts.busy_ns(),
            caused_waiting_ns: facts.caused_waiting_ns,
            activations: total.count,
            longest_activation_ns: total.longest_ns,
            records_in: total.records_in,
            records_out: total.records_out,
            ns_per_record: profile.ns_per_record(id),
            time_skew: facts.skew(workers, |usage| usage.total_ns),
            record_skew: facts.skew(workers, |usage| usage.records_in),
            by_worker,
            arrangement: profile.arrangements.get(&id).cloned(),
            least_slack_ns: None,
            code: (!code.stacks.is_empty())
                .then(|| code::Code::new(code.of_operator(id, None), Measure::Path)),
        }
    }
}
