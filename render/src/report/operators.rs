//! The operators, the dataflow's shape, and what else the path is made of.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tautline_analysis::catalog::{Catalog, printable, short};
use tautline_analysis::findings::possible_workers;
use tautline_analysis::profile::Profile;
use tautline_logformat::ActivityType;
use tautline_pag::Charge;

use super::Id;

const MOST_OPERATORS: usize = 4000;
const MOST_CHANNELS: usize = 20_000;
/// How many operators, from the top, come with their whereabouts and their busiest workers.
const DETAILED: usize = 1000;
const BUSIEST_WORKERS: usize = 2;
/// The most characters of a name. The first few operators may have five times as many, since the
/// names of templates and kernels often differ only far from their beginning.
const LONGEST_NAME: usize = 120;
const WITH_LONG_NAMES: usize = 200;

/// What time on the path went to, at the grain that charts show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part {
    Waiting,
    Messages,
    /// Work, or a gap, outside every operator.
    Unowned,
    #[serde(untagged)]
    Operator(Id),
}

impl Part {
    pub fn of(charge: &Charge) -> Self {
        match charge.operator() {
            Some(operator) => Self::Operator(Id(operator)),
            None if charge.link().is_some() => Self::Messages,
            None if charge.activity() == ActivityType::Waiting => Self::Waiting,
            None => Self::Unowned,
        }
    }

    /// What it is called in a sentence.
    pub fn title(self, catalog: &Catalog) -> String {
        match self {
            Self::Waiting => "waiting for input".into(),
            Self::Messages => "the flight of messages".into(),
            Self::Unowned => format!("time outside any {}", catalog.engine.operator),
            Self::Operator(id) => catalog.title(id.0),
        }
    }
}

#[derive(Serialize)]
pub(super) struct Operators {
    /// With the most time on the path first. Each one's scopes are there too.
    operators: Vec<Operator>,
    operators_left_out: usize,
    channels: Vec<(Id, Id)>,
    channels_left_out: usize,
    /// The time on the path, and the participation, of what is no operator.
    rest: Vec<(Part, u64, f64)>,
    busy_ns: u64,
}

#[derive(Default, Serialize)]
struct Operator {
    id: Id,
    name: String,
    /// The label that the commands print, with the operator's own name in full.
    title: String,
    parent: Option<Id>,
    anonymous: bool,
    /// Whether other operators lie inside it.
    has_members: bool,
    path_ns: u64,
    participation: f64,
    busy_ns: u64,
    caused_waiting_ns: u64,
    activations: u64,
    longest_ns: u64,
    records_in: u64,
    records_out: u64,
    ns_per_record: Option<f64>,
    skew: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    whereabouts: Option<String>,
    /// Each worker, its busy time and its time on the path.
    busiest: Vec<(Id, u64, u64)>,
}

impl Operators {
    pub fn new(profile: &Profile) -> Self {
        let catalog = &profile.catalog;
        let ran = profile.ranked_operators().into_iter().map(|(id, _)| id);
        let never_ran = catalog.operators.keys().filter(|id| !profile.operators.contains_key(id));
        let all: Vec<_> = ran.chain(never_ran.copied()).collect();
        let mut kept = BTreeSet::new();
        for &id in &all {
            if kept.len() < MOST_OPERATORS {
                kept.extend(catalog.ancestors(id).chain([id]));
            }
        }
        let scopes: BTreeSet<_> = catalog.operators.values().filter_map(|it| it.parent).collect();
        let operators: Vec<_> = (all.iter().filter(|id| kept.contains(id)).enumerate())
            .map(|(rank, &id)| Operator {
                has_members: scopes.contains(&id),
                ..Operator::new(profile, id, rank)
            })
            .collect();
        let channels: BTreeSet<_> = (catalog.channels.values())
            .filter(|channel| kept.contains(&channel.from) && kept.contains(&channel.to))
            .map(|channel| (Id(channel.from), Id(channel.to)))
            .collect();
        let mut rest = BTreeMap::<_, (u64, f64)>::new();
        for usage in profile.summary.usage.iter().filter(|u| u.charge.operator().is_none()) {
            let sum = rest.entry(Part::of(&usage.charge)).or_default();
            *sum = (sum.0 + usage.path_ns, sum.1 + usage.participation);
        }
        Self {
            operators_left_out: all.len() - operators.len(),
            operators,
            channels_left_out: channels.len().saturating_sub(MOST_CHANNELS),
            channels: channels.into_iter().take(MOST_CHANNELS).collect(),
            rest: rest.into_iter().map(|(part, (ns, share))| (part, ns, share)).collect(),
            busy_ns: profile.busy_ns(),
        }
    }
}

impl Operator {
    fn new(profile: &Profile, id: u64, rank: usize) -> Self {
        let (catalog, detailed) = (&profile.catalog, rank < DETAILED);
        let longest = if rank < WITH_LONG_NAMES { 5 * LONGEST_NAME } else { LONGEST_NAME };
        let name = without_middle(&printable(&catalog.name(id)), longest);
        // An operator that lies inside itself is shown in no scope.
        let in_a_loop = catalog.ancestors(id).any(|scope| scope == id);
        let named = Self {
            id: Id(id),
            title: catalog.title(id).replacen(&short(&catalog.name(id)), &name, 1),
            name,
            parent: catalog.ancestors(id).next().filter(|_| !in_a_loop).map(Id),
            anonymous: !catalog.is_telling(id),
            ..Self::default()
        };
        let Some(facts) = profile.operators.get(&id) else { return named };
        let mut busiest: Vec<_> = (facts.work.iter().filter(|_| detailed))
            .map(|(worker, usage)| (Id(*worker), usage.total_ns, usage.path_ns))
            .collect();
        busiest.sort_by_key(|worker| Reverse(worker.1));
        busiest.truncate(BUSIEST_WORKERS);
        let total = &facts.total;
        Self {
            path_ns: total.path_ns,
            participation: total.participation,
            busy_ns: facts.busy_ns(),
            caused_waiting_ns: facts.caused_waiting_ns,
            activations: total.count,
            longest_ns: total.longest_ns,
            records_in: total.records_in,
            records_out: total.records_out,
            ns_per_record: profile.ns_per_record(id),
            skew: facts.skew(possible_workers(profile, id), |usage| usage.total_ns),
            whereabouts: detailed
                .then(|| tautline_analysis::whereabouts::whereabouts(catalog, id))
                .flatten(),
            busiest,
            ..named
        }
    }
}

/// The two ends of `text`, in at most `most` characters.
fn without_middle(text: &str, most: usize) -> String {
    let length = text.chars().count();
    if length <= most {
        return text.into();
    }
    let (head, tail) = (text.chars().take(most / 2), text.chars().skip(length + 1 - most / 2));
    head.chain(['…']).chain(tail).collect()
}
