//! The tables that `analyze` adds when asked.

use std::collections::BTreeMap;
use std::io::{Result, Write};

use tautline_logformat::fact::Role;
use tautline_pag::Window;

use super::style::{BOLD, DIM, table};
use crate::catalog::{Catalog, short_id, shorten};
use crate::findings::possible_workers;
use crate::profile::{Breakdown, Chain, Profile, leader};
use crate::units::{capitalized, count, duration, percent, share};

/// The most workers on each side of the table of waits. The JSON has them all.
const MOST_WORKERS: usize = 8;

fn or_dash<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or("-".into(), show)
}

/// Every operator's facts, and its least slack if that was computed.
pub fn operator_table(
    out: &mut dyn Write,
    profile: &Profile,
    slack: Option<&BTreeMap<u64, u64>>,
) -> Result<()> {
    let (catalog, word) = (&profile.catalog, capitalized(&profile.catalog.engine.operator));
    let header = [
        "Id", &word, "Path", "Partic.", "Busy", "Calls", "Longest", "In", "Out", "Each", "Skew",
        "In skew",
    ];
    let row = |(id, facts): (u64, &crate::profile::OperatorFacts)| {
        let (total, workers) = (&facts.total, possible_workers(profile, id));
        let cells = [
            or_dash(short_id(id), String::from),
            shorten(&catalog.title(id), 30),
            percent(profile.share(total.path_ns)),
            percent(total.participation),
            duration(facts.busy_ns()),
            count(total.count),
            or_dash(Some(total.longest_ns).filter(|_| catalog.role(id) != Role::Scope), duration),
            count(total.records_in),
            count(total.records_out),
            or_dash(profile.ns_per_record(id), |ns| duration(ns.round() as u64)),
            or_dash(facts.skew(workers, |usage| usage.total_ns), |skew| format!("{skew:.2}")),
            or_dash(facts.skew(workers, |usage| usage.records_in), |skew| format!("{skew:.2}")),
        ];
        cells
            .into_iter()
            .chain(slack.map(|slack| or_dash(slack.get(&id).copied(), duration)))
            .collect()
    };
    writeln!(out)?;
    let header = header.into_iter().chain(slack.map(|_| "Slack")).map(String::from).collect();
    table(out, 2, header, profile.ranked_operators().into_iter().map(row))?;
    writeln!(
        out,
        "{DIM}Each: time per record. Skew: the heaviest {}'s time over the mean; In skew: its records.{DIM:#}",
        catalog.engine.worker
    )?;
    if profile.arrangements.is_empty() {
        return Ok(());
    }
    let mut arrangements: Vec<_> = profile.arrangements.iter().collect();
    arrangements.sort_by_key(|(_, arrangement)| std::cmp::Reverse(arrangement.peak_records));
    let rows = arrangements.into_iter().map(|(&id, it)| {
        let sizes = [it.records, it.peak_records, it.added, it.merged].map(count);
        [id.to_string(), shorten(&catalog.title(id), 40)].into_iter().chain(sizes).collect()
    });
    writeln!(out)?;
    table(
        out,
        2,
        ["Id", "Arrangement", "Size", "Peak", "Added", "Merged"].map(String::from).into(),
        rows,
    )
}

/// Who made whom wait.
pub fn wait_table(out: &mut dyn Write, profile: &Profile) -> Result<()> {
    let (catalog, waits) = (&profile.catalog, &profile.summary.waits);
    if waits.is_empty() {
        return writeln!(out, "\nNo {} ever waited for another.", catalog.engine.worker);
    }
    let most = |side: fn(&tautline_pag::Wait) -> Option<u64>| {
        let mut sums = BTreeMap::<u64, u64>::new();
        waits.iter().for_each(|wait| {
            *side(wait).map_or(&mut 0, |worker| sums.entry(worker).or_default()) += wait.ns
        });
        let mut workers = profile.workers.clone();
        workers.sort_by_key(|worker| std::cmp::Reverse(sums.get(worker)));
        workers.truncate(MOST_WORKERS);
        workers.sort_unstable();
        workers
    };
    let causes: Vec<_> = most(|wait| wait.cause).into_iter().map(Some).chain([None]).collect();
    let name = |worker: Option<u64>| {
        worker.map_or("in flight".into(), |worker| shorten(&catalog.worker(worker), 18))
    };
    let header =
        ["Waited for:".to_owned()].into_iter().chain(causes.iter().copied().map(name)).collect();
    let rows = most(|wait| Some(wait.waiter)).into_iter().map(|waiter| {
        let cell = |&cause| {
            waits.binary_search_by_key(&(waiter, cause), |wait| (wait.waiter, wait.cause)).ok()
        };
        let cells =
            causes.iter().map(|cause| or_dash(cell(cause), |index| duration(waits[index].ns)));
        [name(Some(waiter))].into_iter().chain(cells).collect()
    });
    writeln!(out)?;
    table(out, 1, header, rows)?;
    if profile.workers.len() > MOST_WORKERS {
        writeln!(
            out,
            "{DIM}These {MOST_WORKERS} waited most, and were waited for most. The JSON has all.{DIM:#}"
        )?;
    }
    let caused = Breakdown::new(profile.summary.caused_waiting.iter().copied()).by_operator;
    let rows = caused.into_iter().take(5).map(|(operator, ns)| {
        let own = profile
            .summary
            .caused_waiting
            .iter()
            .filter(|part| part.0.operator() == Some(operator));
        let worker = leader(own.copied()).and_then(|(charge, _)| charge.worker());
        vec![
            catalog.title(operator),
            or_dash(worker, |worker| catalog.worker(worker)),
            duration(ns),
        ]
    });
    writeln!(out)?;
    table(out, 2, vec!["Cause".into(), "Mostly on".into(), "Waiting".into()], rows)
}

/// One epoch's path, beside a typical epoch's.
pub fn chain(out: &mut dyn Write, profile: &Profile, chain: &Chain) -> Result<()> {
    let (catalog, length) = (&profile.catalog, chain.end_ns - chain.start_ns);
    let (name, median) =
        (capitalized(&catalog.epoch(chain.epoch)), duration(profile.epochs.length.median()));
    writeln!(
        out,
        "{BOLD}{name} took {}, where the median is {median}.{BOLD:#} Each step waited for the one above.\n",
        duration(length)
    )?;
    let rows = chain.steps.iter().map(|step| {
        vec![
            catalog.describe(&step.charge),
            format!("+{}", duration(step.start_ns - chain.start_ns)),
            duration(step.ns),
            percent(share(step.ns, length)),
            or_dash(Some(step.typical_ns).filter(|&ns| ns > 0), duration),
        ]
    });
    let typical = format!("In a median {}", catalog.engine.epoch);
    table(out, 1, ["Step", "From", "Took", "Share", &typical].map(String::from).into(), rows)
}

/// One window in one line: its length, and what led its path or, if fixed, its participation.
pub fn window_line(catalog: &Catalog, window: &Window) -> String {
    let length = window.length_ns();
    let parts = window.usage.iter().map(|usage| {
        (
            usage.charge,
            if window.epoch.is_some() { share(usage.path_ns, length) } else { usage.participation },
        )
    });
    let cause = or_dash(leader(parts), |(charge, share)| {
        format!("{:>4} {}", percent(share), catalog.describe(&charge))
    });
    let name = window.epoch.map_or_else(|| "window".into(), |epoch| catalog.epoch(epoch));
    let latency =
        window.latency_ns.map(|ns| format!("  latency {:>7}", duration(ns))).unwrap_or_default();
    format!(
        "{name:<12} at {:>7}  length {:>7}{latency}  {cause}",
        duration(window.start_ns),
        duration(length)
    )
}
