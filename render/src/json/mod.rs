//! The JSON results. `docs/json.md` describes them. Fields may be added, and never change.

mod alert;
mod code;
mod epochs;
mod lists;
mod operators;
mod streamed;
mod what_if;
mod windows;

pub use alert::Alert;
pub use lists::Lists;
pub use operators::Operator;
use serde::Serialize;
pub use streamed::Streamed;
use tautline_analysis::code::Code;
use tautline_analysis::findings::{Advice, Doubling, Finding};
use tautline_analysis::profile::{Load, Processor, Profile};
use tautline_analysis::stored::Shift;
use tautline_logformat::Problem;
pub use what_if::WhatIf;
pub use windows::{Chain, Epoch, Quantiles, Timing};

pub const SCHEMA: u32 = 1;

/// A result of the analysis, with the version of its schema in front.
#[derive(Serialize)]
pub struct Versioned<T> {
    schema: u32,
    #[serde(flatten)]
    result: T,
}

impl<T> Versioned<T> {
    pub fn new(result: T) -> Self {
        Self { schema: SCHEMA, result }
    }
}

/// The result of `analyze`.
#[derive(Serialize)]
pub struct Analysis<'a> {
    schema: u32,
    complete: bool,
    records: u64,
    workers: usize,
    start_ns: u64,
    duration_ns: u64,
    headline: String,
    engine: Engine<'a>,
    critical_path: Lists,
    participation: Lists,
    windowing: Windowing,
    timing: Timing,
    load: Load,
    pub operators: Vec<Operator<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<code::RunCode<'a>>,
    worker_details: Vec<Worker<'a>>,
    waits: Waits,
    twice_as_fast: Option<Doubling>,
    findings: &'a [Finding],
    clock_shifts: &'a [Shift],
    problems: &'a [Problem],
}

#[derive(Serialize)]
struct Engine<'a> {
    name: &'a str,
    worker: &'a str,
    operator: &'a str,
    epoch: &'a str,
}

#[derive(Serialize)]
struct Windowing {
    /// `None` where the windows are epochs.
    window_ns: Option<u64>,
    /// Whether fixed windows stand in because no epoch ever advanced.
    fallback: bool,
    paced: bool,
}

#[derive(Serialize)]
struct Worker<'a> {
    worker: u64,
    name: String,
    host: Option<&'a str>,
    busy_ns: u64,
    processor: Option<Processor>,
}

#[derive(Serialize)]
struct Waits {
    by_pair: Vec<Wait>,
    caused_by: Lists,
}

#[derive(Serialize)]
struct Wait {
    waiter: u64,
    cause: Option<u64>,
    ns: u64,
}

impl<'a> Analysis<'a> {
    pub fn new(profile: &'a Profile, advice: &'a Advice) -> Self {
        let (summary, catalog, engine) =
            (&profile.summary, &*profile.catalog, &profile.catalog.engine);
        let mut by_pair: Vec<_> = summary
            .waits
            .iter()
            .map(|w| Wait { waiter: w.waiter, cause: w.cause, ns: w.ns })
            .collect();
        by_pair.sort_by_key(|wait| std::cmp::Reverse(wait.ns));
        let (busy, code) = (profile.busy_by_worker(), Code::new(profile));
        let worker = |&worker: &u64| {
            let known = catalog.workers.get(&worker);
            Worker {
                worker,
                name: known
                    .and_then(|known| known.name.clone())
                    .unwrap_or_else(|| catalog.worker(worker)),
                host: known.and_then(|known| known.host.as_deref()),
                busy_ns: busy.get(&worker).copied().unwrap_or(0),
                processor: profile.processors.get(&worker).copied(),
            }
        };
        Self {
            schema: SCHEMA,
            complete: profile.is_complete(),
            records: summary.records,
            workers: profile.workers.len(),
            start_ns: summary.start_ns,
            duration_ns: profile.duration_ns(),
            headline: tautline_analysis::headline::headline(profile),
            engine: Engine {
                name: &engine.name,
                worker: &engine.worker,
                operator: &engine.operator,
                epoch: &engine.epoch,
            },
            critical_path: Lists::path(&summary.usage, catalog),
            participation: Lists::participation(&summary.usage, catalog),
            windowing: Windowing {
                window_ns: profile.window_ns,
                fallback: profile.only_epoch.is_some(),
                paced: profile.paced,
            },
            timing: Timing::new(profile),
            load: Load::of(profile),
            operators: profile
                .ranked_operators()
                .into_iter()
                .map(|(id, facts)| Operator::new(profile, &code, id, facts))
                .collect(),
            code: code::RunCode::new(&code),
            worker_details: profile.workers.iter().map(worker).collect(),
            waits: Waits { by_pair, caused_by: Lists::times(&summary.caused_waiting, catalog) },
            twice_as_fast: advice.doubling,
            findings: &advice.findings,
            clock_shifts: &profile.shifts,
            problems: &profile.problems,
        }
    }
}
