//! The result of `analyze`, on one screen.

use std::collections::BTreeMap;
use std::io::{Result, Write};

use tautline_analysis::catalog::printable;
use tautline_analysis::findings::Advice;
use tautline_analysis::headline::headline;
use tautline_analysis::profile::{Breakdown, Profile, leader};
use tautline_analysis::units::{self, capitalized, counted, duration, percent, plural, share};
use tautline_logformat::Problem;
use tautline_logformat::fact::Role;
use textwrap::core::display_width;

use super::code::hot_spots;
use super::epochs;
use super::operators::leader_bars;
use super::plan::leading_plan;
use super::style::{BAD, BOLD, DIM, GOOD, WARN, instead, width, wrapped};

/// The width of the labels at the left.
const LABEL: usize = 12;

pub fn overview(out: &mut dyn Write, profile: &Profile, advice: &Advice) -> Result<()> {
    lead(out, profile, advice)?;
    extent(out, profile)?;
    late_start(out, profile)?;
    if profile.duration_ns() > 0 {
        leader_bars(out, profile)?;
        hot_spots(out, profile)?;
        leading_plan(out, profile)?;
        writeln!(out)?;
        shares(out, profile)?;
        blocked(out, profile)?;
        epochs::lines(profile).iter().try_for_each(|(label, text)| line(out, label, text))?;
    }
    problems(out, &profile.problems)?;
    findings(out, profile, advice)
}

fn lead(out: &mut dyn Write, profile: &Profile, advice: &Advice) -> Result<()> {
    wrapped(out, "", &format!("{BOLD}{}{BOLD:#}", headline(profile)))?;
    let Some(doubling) = advice.doubling else { return Ok(()) };
    let mut name = profile.catalog.title(doubling.operator);
    if profile.catalog.role(doubling.operator) == Role::Scope {
        name += " and all that it holds";
    }
    let outcome = instead(profile.duration_ns(), doubling.predicted_ns);
    wrapped(out, "", &format!("With {name} twice as fast, the run would take {outcome}."))
}

/// How much was analysed, and whether that is all there was.
fn extent(out: &mut dyn Write, profile: &Profile) -> Result<()> {
    let length = duration(profile.duration_ns());
    let workers = profile.catalog.all_workers(profile.workers.len());
    let records = counted(profile.summary.records, "record");
    let mut line = match profile.summary.start_ns {
        0 => format!("{DIM}{length}, {workers}, {records}{DIM:#}"),
        from => {
            format!("{DIM}{length} from {}, {workers}, {records} in all{DIM:#}", duration(from))
        }
    };
    if !profile.is_complete() {
        line += &format!("  {BAD}incomplete: records are missing{BAD:#}");
    }
    wrapped(out, "", &line)
}

fn late_start(out: &mut dyn Write, profile: &Profile) -> Result<()> {
    let Some((worker, ns)) = profile.late_start.filter(|late| profile.share(late.1) >= 0.05) else {
        return Ok(());
    };
    let (worker, share) =
        (capitalized(&profile.catalog.worker(worker)), percent(profile.share(ns)));
    let late = format!("{worker} started {} late, which is {share} of the path.", duration(ns));
    let from = (profile.summary.start_ns + ns).div_ceil(1_000_000);
    wrapped(out, "", &format!("{WARN}{late}{WARN:#} Leave that out with --from {from}ms."))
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
    let activities = path.by_activity.into_iter().map(|(activity, ns)| (activity.to_string(), ns));
    list(out, profile, "activities", activities)
}

fn blocked(out: &mut dyn Write, profile: &Profile) -> Result<()> {
    let caused = profile.summary.caused_waiting.iter().copied();
    let all = caused.clone().map(|(_, ns)| ns).fold(0, u64::saturating_add);
    let Some((cause, ns)) = leader(caused).filter(|_| profile.share(all) >= 0.05) else {
        return Ok(());
    };
    let (most, cause) = (percent(share(ns, all)), profile.catalog.describe(&cause));
    line(out, "blocked", &format!("{} in all, {most} of it behind {cause}", duration(all)))
}

pub fn problems(out: &mut dyn Write, problems: &[Problem]) -> Result<()> {
    if !problems.is_empty() {
        writeln!(out, "\n{BOLD}Problems{BOLD:#}")?;
    }
    for Problem { kind, count, message, .. } in problems {
        let (count, message) = (units::count(*count), printable(message));
        wrapped(out, "  ", &format!("{WARN}{kind}{WARN:#} ({count}): {message}"))?;
    }
    Ok(())
}

fn findings(out: &mut dyn Write, profile: &Profile, advice: &Advice) -> Result<()> {
    if advice.findings.is_empty() {
        writeln!(out)?;
        return line(out, "findings", "none: no known cause of slowness stands out");
    }
    writeln!(out, "\n{BOLD}Findings{BOLD:#}")?;
    for (finding, number) in advice.findings.iter().zip(1..) {
        let claim = format!("{BOLD}{}.{BOLD:#} {}", finding.title, finding.evidence);
        wrapped(out, &format!("{number}. "), &claim)?;
        if let Some(gain) = finding.gain_ns {
            let gain = match finding.busy_gain {
                Some(share) => format!("{} of the busy time", percent(share)),
                None => format!("{} ({})", duration(gain), percent(profile.share(gain))),
            };
            wrapped(out, "   Gain: ", &format!("{GOOD}{gain}{GOOD:#} if {}.", finding.assumption))?;
        } else if !finding.has_price() {
            wrapped(out, "   Gain: ", "cannot be known from this run.")?;
        }
        wrapped(out, "   Next: ", &finding.next_step)?;
    }
    Ok(())
}
