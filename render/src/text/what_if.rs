//! The result of `what-if`.

use std::io::{Result, Write};

use tautline_analysis::findings::Advice;
use tautline_analysis::headline::subject_of_run;
use tautline_analysis::profile::{Breakdown, Profile};
use tautline_analysis::replay::Replay;
use tautline_analysis::units::{capitalized, duration, percent, share};

use super::style::{BOLD, change, instead, wrapped};
use super::{problems, table};

const MOST_OPERATORS: usize = 4;

pub fn what_if(out: &mut dyn Write, profile: &Profile, replay: &Replay) -> Result<()> {
    let (after, path) = (replay.prediction.duration_ns, &replay.prediction.path);
    let (changes, outcome) = (replay.changes.join(" and "), instead(profile.duration_ns(), after));
    wrapped(out, "", &format!("{BOLD}With {changes}, the run would take {outcome}.{BOLD:#}"))?;
    if replay.only_spreads && after > profile.duration_ns() {
        wrapped(
            out,
            "",
            "That gains nothing: the work would move to where other work is under way.",
        )?;
    }
    let parts: Vec<_> = path.iter().map(|&(charge, ns)| (charge, share(ns, after))).collect();
    let next = if replay.resizes {
        let operator = Breakdown::new(parts.into_iter()).by_operator.first().copied();
        operator.map(|(id, share)| (profile.catalog.title(id), share))
    } else {
        subject_of_run(profile, &parts)
    };
    if let Some((next, share)) = next {
        let share = percent(share);
        wrapped(out, "", &format!("{next} would then lead the critical path, with {share}."))?;
    }
    replay.assumptions.iter().try_for_each(|assumption| wrapped(out, "", assumption))?;
    if let Some(caveat) = pacing(profile, replay) {
        wrapped(out, "", caveat)?;
    }
    writeln!(out)?;
    table(out, 1, &["", "Recorded", "Predicted", ""], rows(profile, replay))?;
    problems(out, &profile.problems)
}

/// What was assumed of the input, where that matters.
fn pacing(profile: &Profile, replay: &Replay) -> Option<&'static str> {
    if replay.paced {
        return Some(
            "The input keeps to a schedule, so faster work mostly waits longer. --paced=false \
             lifts that.",
        );
    }
    let findings = Advice::without_replay(profile).findings;
    let waits = findings.iter().any(|found| found.kind == "waiting_for_input");
    (waits && replay.prediction.duration_ns < profile.duration_ns()).then_some(
        "Each wait for input keeps its length here. If the input comes on a schedule, add --paced.",
    )
}

fn rows(profile: &Profile, Replay { prediction, windows, .. }: &Replay) -> Vec<Vec<String>> {
    let row =
        |name, before, after| vec![name, duration(before), duration(after), change(before, after)];
    let mut rows = vec![row("Run".into(), profile.duration_ns(), prediction.duration_ns)];
    if profile.window_ns.is_none() {
        let (recorded, epoch) =
            (&profile.epochs.length, capitalized(&profile.catalog.engine.epoch));
        rows.push(row(format!("{epoch} median"), recorded.median(), windows.median()));
        rows.push(row(format!("{epoch} p99"), recorded.p99(), windows.p99()));
    }
    let operators = Breakdown::new(prediction.path.iter().copied()).by_operator;
    for (id, ns) in operators.into_iter().take(MOST_OPERATORS) {
        let recorded = profile.operators.get(&id).map_or(0, |facts| facts.total.path_ns);
        if share(ns, prediction.duration_ns) >= 0.01 {
            rows.push(row(format!("{} on the path", profile.catalog.title(id)), recorded, ns));
        }
    }
    rows
}
