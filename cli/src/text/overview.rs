//! The result of `analyze`, on one screen.

use std::collections::BTreeMap;
use std::io::{Result, Write};

use tautline_logformat::Problem;
use tautline_pag::Window;
use textwrap::core::display_width;

use super::style::{BAD, BOLD, DIM, GOOD, PATH, WARN, bar, change, width, wrapped};
use super::{headline, whereabouts};
use crate::catalog::{printable, short_id, shorten};
use crate::findings::Advice;
use crate::profile::{Breakdown, Profile, Spread, leader, slowness};
use crate::units::{self, capitalized, counted, duration, percent, plural, share};

const OPERATORS: usize = 5;
/// How many of them get a line on where they are in the code.
const LOCATED: usize = 3;
const SLOWEST: usize = 2;
const LABEL: usize = 12;

pub fn overview(out: &mut dyn Write, profile: &Profile, advice: &Advice) -> Result<()> {
    lead(out, profile, advice)?;
    if profile.duration_ns() > 0 {
        operators(out, profile)?;
        writeln!(out)?;
        shares(out, profile)?;
        windows(out, profile)?;
    }
    problems(out, &profile.problems)?;
    findings(out, profile, advice)
}

fn lead(out: &mut dyn Write, profile: &Profile, advice: &Advice) -> Result<()> {
    let (catalog, length) = (&profile.catalog, profile.duration_ns());
    wrapped(out, "", &format!("{BOLD}{}{BOLD:#}", headline(profile)))?;
    if let Some(doubling) = advice.doubling {
        let (name, after) = (catalog.title(doubling.operator), doubling.predicted_ns);
        let outcome = format!(
            "{} instead of {} ({})",
            duration(after),
            duration(length),
            change(length, after)
        );
        wrapped(out, "", &format!("With {name} twice as fast, the run would take {outcome}."))?;
    }
    let from = Some(profile.summary.start_ns)
        .filter(|&start| start > 0)
        .map(|start| format!(" from {}", duration(start)));
    let workers = crate::engine_kind::all_workers(catalog, profile.workers.len());
    let records =
        counted(profile.summary.records, "record") + if from.is_some() { " in all" } else { "" };
    write!(
        out,
        "{DIM}{}{}, {workers}, {records}{DIM:#}",
        duration(length),
        from.unwrap_or_default()
    )?;
    if !profile.is_complete() {
        write!(out, "  {BAD}incomplete: records are missing{BAD:#}")?;
    }
    writeln!(out)?;
    match profile.late_start.filter(|late| profile.share(late.1) >= 0.05) {
        Some((worker, ns)) => {
            let (worker, from) = (
                capitalized(&catalog.worker(worker)),
                (profile.summary.start_ns + ns).div_ceil(1_000_000),
            );
            let late = format!(
                "{} late, which is {} of the path",
                duration(ns),
                percent(profile.share(ns))
            );
            wrapped(
                out,
                "",
                &format!(
                    "{WARN}{worker} started {late}.{WARN:#} Leave that out with --from {from}ms."
                ),
            )
        }
        None => Ok(()),
    }
}

fn operators(out: &mut dyn Write, profile: &Profile) -> Result<()> {
    let (catalog, busy) = (&profile.catalog, profile.busy_ns());
    let by_participation = profile.is_led_by_participation();
    let critical = |total: &tautline_pag::Usage| {
        if by_participation { total.participation } else { profile.share(total.path_ns) }
    };
    let mut ranked = profile.ranked_operators();
    ranked.sort_by(|a, b| critical(&b.1.total).total_cmp(&critical(&a.1.total)));
    // The busiest is always shown, since an ordinary profiler would send the reader there.
    let busiest = ranked.iter().map(|(_, facts)| facts.busy_ns()).max();
    let matters = |facts: &crate::profile::OperatorFacts| {
        critical(&facts.total).max(share(facts.busy_ns(), busy)) >= 0.005
    };
    let mut shown: Vec<_> =
        ranked.iter().filter(|(_, facts)| matters(facts)).take(OPERATORS).collect();
    if let Some(decoy) = ranked.iter().find(|(_, facts)| Some(facts.busy_ns()) == busiest)
        && shown.iter().all(|(id, _)| *id != decoy.0)
    {
        shown.truncate(OPERATORS - 1);
        shown.push(decoy);
    }
    if shown.is_empty() {
        return Ok(());
    }

    let cells = if width() >= 90 { 16 } else { 10 };
    let room = width() - 2 * (cells + 7);
    let name = |id: u64| {
        let id_tag = short_id(id).map(|id| format!(" #{id}")).unwrap_or_default();
        format!("{}{DIM}{id_tag}{DIM:#}", shorten(&catalog.title(id), room - id_tag.len()))
    };
    let column = shown.iter().map(|(id, _)| display_width(&name(*id))).fold(LABEL - 2, usize::max);
    let measure = if by_participation { "Participation" } else { "Critical path" };
    writeln!(
        out,
        "\n{BOLD}{:column$}  {measure:bars$}  Busy time{BOLD:#}",
        capitalized(&catalog.engine.operator),
        bars = cells + 5
    )?;
    for (rank, &&(id, facts)) in shown.iter().enumerate() {
        let (on_path, of_busy, name) =
            (critical(&facts.total), share(facts.busy_ns(), busy), name(id));
        let padding = " ".repeat(column - display_width(&name));
        write!(
            out,
            "{name}{padding}  {:>4} {PATH}{}{PATH:#}",
            percent(on_path),
            bar(on_path, cells)
        )?;
        writeln!(out, "  {:>4} {DIM}{}{DIM:#}", percent(of_busy), bar(of_busy, cells).trim_end())?;
        if let Some(place) = whereabouts(catalog, id).filter(|_| rank < LOCATED && on_path >= 0.05)
        {
            writeln!(out, "  {DIM}{}{DIM:#}", shorten(&place, width() - 2))?;
        }
    }
    Ok(())
}

fn line(out: &mut dyn Write, label: &str, text: &str) -> Result<()> {
    wrapped(out, &format!("{BOLD}{:width$}{BOLD:#} ", capitalized(label), width = LABEL - 1), text)
}

/// As many of `parts` as fit in a line.
fn list(
    out: &mut dyn Write,
    profile: &Profile,
    label: &str,
    parts: impl Iterator<Item = (String, u64)>,
) -> Result<()> {
    let mut text = String::new();
    for (name, ns) in parts.take_while(|part| profile.share(part.1) >= 0.005) {
        let part = format!("{name} {}", percent(profile.share(ns)));
        if !text.is_empty() && LABEL + display_width(&text) + display_width(&part) + 5 > width() {
            text += ", …";
            break;
        }
        text = if text.is_empty() { part } else { format!("{text}, {part}") };
    }
    if text.is_empty() { Ok(()) } else { line(out, label, &text) }
}

fn shares(out: &mut dyn Write, profile: &Profile) -> Result<()> {
    let (catalog, summary) = (&profile.catalog, &profile.summary);
    let path = Breakdown::of_path(&summary.usage);
    let mut scopes = BTreeMap::<u64, u64>::new();
    for &(operator, ns) in &path.by_operator {
        catalog.ancestors(operator).for_each(|scope| *scopes.entry(scope).or_default() += ns);
    }
    let mut scopes: Vec<_> =
        scopes.into_iter().filter(|&(scope, _)| catalog.is_telling(scope)).collect();
    scopes.sort_by_key(|scope| std::cmp::Reverse(scope.1));
    list(out, profile, "inside", scopes.into_iter().map(|(scope, ns)| (catalog.title(scope), ns)))?;
    let workers = path.by_worker.into_iter().map(|(worker, ns)| (catalog.worker(worker) + ":", ns));
    list(out, profile, &plural(&catalog.engine.worker), workers)?;
    list(
        out,
        profile,
        "activities",
        path.by_activity.into_iter().map(|(activity, ns)| (activity.to_string(), ns)),
    )?;
    let blocked =
        summary.caused_waiting.iter().fold(0, |sum: u64, part| sum.saturating_add(part.1));
    match leader(summary.caused_waiting.iter().copied()).filter(|_| profile.share(blocked) >= 0.05)
    {
        Some((cause, ns)) => {
            let cause = format!(
                "{} of it behind {}",
                percent(share(ns, blocked)),
                catalog.describe(&cause)
            );
            line(out, "blocked", &format!("{} in all, {cause}", duration(blocked)))
        }
        None => Ok(()),
    }
}

fn windows(out: &mut dyn Write, profile: &Profile) -> Result<()> {
    let (epochs, word) = (&profile.epochs, &profile.catalog.engine.epoch);
    if let Some(length) = profile.window_ns {
        let windows = format!("{} of {}", epochs.length.count(), duration(length));
        return match profile.only_epoch {
            Some(_) if word == "epoch" => line(
                out,
                "windows",
                &format!("{windows}: no epoch ever advanced, so fixed windows stand in"),
            ),
            Some(_) => line(
                out,
                "windows",
                &format!("{windows}: the run is one {word}, so fixed windows stand in"),
            ),
            None => line(out, "windows", &windows),
        };
    }
    let spread = |name, spread: &Spread| {
        format!("{name} median {}, p99 {}", duration(spread.median()), duration(spread.p99()))
    };
    let latency =
        (epochs.latency.count() > 0).then(|| format!("; {}", spread("latency", &epochs.latency)));
    let count = units::count(epochs.length.count());
    line(
        out,
        &plural(word),
        &format!("{count}: {}{}", spread("length", &epochs.length), latency.unwrap_or_default()),
    )?;
    for (rank, window) in
        epochs.slowest.iter().take(SLOWEST).enumerate().filter(|_| epochs.length.count() > 1)
    {
        line(out, if rank == 0 { "slowest" } else { "" }, &slow_window(profile, window))?;
    }
    Ok(())
}

fn slow_window(profile: &Profile, window: &Window) -> String {
    let name = window.epoch.map_or_else(
        || format!("from {}", duration(window.start_ns)),
        |epoch| profile.catalog.epoch(epoch),
    );
    // The wait for the input comes before the latency, and does not explain it.
    let parts = window.usage.iter().map(|usage| (usage.charge, usage.path_ns));
    let parts = parts.filter(|(charge, _)| {
        window.latency_ns.is_none()
            || charge.activity() != tautline_logformat::ActivityType::Waiting
    });
    let cause = leader(parts).map(|(charge, ns)| {
        let window = (ns > slowness(window))
            .then(|| format!(" in a window of {}", duration(window.length_ns())));
        format!(
            "{}, with {} of {}",
            window.unwrap_or_default(),
            duration(ns),
            profile.catalog.describe(&charge)
        )
    });
    format!("{name}: {}{}", duration(slowness(window)), cause.unwrap_or_default())
}

pub fn problems(out: &mut dyn Write, problems: &[Problem]) -> Result<()> {
    if !problems.is_empty() {
        writeln!(out, "\n{BOLD}Problems{BOLD:#}")?;
    }
    problems.iter().try_for_each(|Problem { kind, count, message, .. }| {
        wrapped(
            out,
            "  ",
            &format!("{WARN}{kind}{WARN:#} ({}): {}", units::count(*count), printable(message)),
        )
    })
}

fn findings(out: &mut dyn Write, profile: &Profile, advice: &Advice) -> Result<()> {
    if advice.findings.is_empty() {
        return writeln!(
            out,
            "\n{BOLD}Findings{BOLD:#}    none: no known cause of slowness stands out"
        );
    }
    writeln!(out, "\n{BOLD}Findings{BOLD:#}")?;
    for (finding, number) in advice.findings.iter().zip(1..) {
        wrapped(
            out,
            &format!("{number}. "),
            &format!("{BOLD}{}.{BOLD:#} {}", finding.title, finding.evidence),
        )?;
        if let Some(gain) = finding.gain_ns {
            let gain = format!("{} ({})", duration(gain), percent(profile.share(gain)));
            wrapped(out, "   Gain: ", &format!("{GOOD}{gain}{GOOD:#} if {}.", finding.assumption))?;
        }
        wrapped(out, "   Next: ", &finding.next_step)?;
    }
    Ok(())
}
