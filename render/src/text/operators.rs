//! The operators: the few that lead, with bars, and a table of all.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{Result, Write};

use tautline_analysis::catalog::shorten;
use tautline_analysis::findings::possible_workers;
use tautline_analysis::headline::leading_share;
use tautline_analysis::profile::{OperatorFacts, Profile};
use tautline_analysis::units::{capitalized, count, duration, percent, share};
use tautline_analysis::whereabouts::whereabouts;
use tautline_logformat::fact::Role;
use textwrap::core::display_width;

use super::style::{BOLD, DIM, PATH, bar, note, or_dash, width};
use super::table::{elided, table};

const LEADERS: usize = 5;
/// How many of them get a line on where they are in the code.
const LOCATED: usize = 3;

/// An operator, with its shares of the leading measure and of all busy time.
#[derive(Clone, Copy)]
struct Leader {
    id: u64,
    critical: f64,
    busy: f64,
}

fn leaders(profile: &Profile) -> Vec<Leader> {
    let busy_ns = profile.busy_ns();
    let leader = |(id, facts): (u64, &OperatorFacts)| Leader {
        id,
        critical: leading_share(profile, &facts.total),
        busy: share(facts.busy_ns(), busy_ns),
    };
    let mut all: Vec<_> = profile.ranked_operators().into_iter().map(leader).collect();
    all.sort_by(|a, b| b.critical.total_cmp(&a.critical));
    let busiest = all.iter().copied().min_by(|a, b| b.busy.total_cmp(&a.busy));
    all.retain(|it| it.critical.max(it.busy) >= 0.005);
    all.truncate(LEADERS);
    // The busiest is always shown, since an ordinary profiler would send the reader there.
    if let Some(busiest) = busiest.filter(|busiest| all.iter().all(|it| it.id != busiest.id)) {
        all.truncate(LEADERS - 1);
        all.push(busiest);
    }
    all
}

/// The leading operators' shares of the path, beside their shares of busy time.
pub fn leader_bars(out: &mut dyn Write, profile: &Profile) -> Result<()> {
    let (catalog, leaders) = (&profile.catalog, leaders(profile));
    if leaders.is_empty() {
        return Ok(());
    }
    let cells = if width() >= 90 { 16 } else { 10 };
    let room = width() - 2 * (cells + 7);
    let name = |id: u64| {
        let tag = catalog.short_id(id).map(|id| format!(" #{id}")).unwrap_or_default();
        format!("{}{DIM}{tag}{DIM:#}", elided(&catalog.title(id), room - tag.len()))
    };
    let column = leaders.iter().map(|it| display_width(&name(it.id))).fold(10, usize::max);
    let word = capitalized(&catalog.engine.operator);
    let measure = if profile.is_led_by_participation() { "Participation" } else { "Critical path" };
    writeln!(out, "\n{BOLD}{word:column$}  {measure:0$}  Busy time{BOLD:#}", cells + 5)?;
    for (rank, Leader { id, critical, busy }) in leaders.into_iter().enumerate() {
        let padding = " ".repeat(column - display_width(&name(id)));
        write!(out, "{}{padding}  {:>4} ", name(id), percent(critical))?;
        write!(out, "{PATH}{}{PATH:#}  {:>4} ", bar(critical, cells), percent(busy))?;
        writeln!(out, "{DIM}{}{DIM:#}", bar(busy, cells).trim_end())?;
        if let Some(place) = whereabouts(catalog, id).filter(|_| rank < LOCATED && critical >= 0.05)
            && catalog.located(id).is_none()
        {
            writeln!(out, "  {DIM}{}{DIM:#}", shorten(&place, width() - 2))?;
        }
    }
    Ok(())
}

/// Every operator's facts, with its least slack if that was computed, and every arrangement's.
pub fn operator_table(
    out: &mut dyn Write,
    profile: &Profile,
    slack: Option<&BTreeMap<u64, u64>>,
) -> Result<()> {
    let (engine, word) = (&profile.catalog.engine, capitalized(&profile.catalog.engine.operator));
    let mut header = vec!["Id", &word, "Path", "Partic.", "Busy", "Calls", "Longest"];
    header.extend(["In", "Out", "Each", "Skew", "In skew"]);
    header.extend(slack.map(|_| "Slack"));
    let rows = profile.ranked_operators().into_iter().map(|(id, facts)| {
        let mut row = operator_row(profile, id, facts);
        row.extend(slack.map(|slack| or_dash(slack.get(&id).copied(), duration)));
        row
    });
    writeln!(out)?;
    table(out, 2, &header, rows)?;
    let skew = format!("Skew: the heaviest {}'s time over the mean", engine.worker);
    note(out, &format!("Each: time per record. {skew}; In skew: its records."))?;
    if profile.arrangements.is_empty() { Ok(()) } else { arrangement_table(out, profile) }
}

fn operator_row(profile: &Profile, id: u64, facts: &OperatorFacts) -> Vec<String> {
    let (catalog, total, workers) = (&profile.catalog, &facts.total, possible_workers(profile, id));
    vec![
        or_dash(catalog.short_id(id), String::from),
        catalog.title(id),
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
    ]
}

fn arrangement_table(out: &mut dyn Write, profile: &Profile) -> Result<()> {
    let mut arrangements: Vec<_> = profile.arrangements.iter().collect();
    arrangements.sort_by_key(|(_, arrangement)| Reverse(arrangement.peak_records));
    let rows = arrangements.into_iter().map(|(&id, it)| {
        let sizes = [it.records, it.peak_records, it.added, it.merged].map(count);
        [id.to_string(), profile.catalog.title(id)].into_iter().chain(sizes).collect()
    });
    writeln!(out)?;
    table(out, 2, &["Id", "Arrangement", "Size", "Peak", "Added", "Merged"], rows)
}
