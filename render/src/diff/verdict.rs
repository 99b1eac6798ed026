//! The answer of a comparison that has several runs on a side, or an incomplete run.

use tautline_analysis::catalog::printable;
use tautline_analysis::diff::Interval;
use tautline_analysis::diff::comparison::{Comparison, Run, Verdict};
use tautline_analysis::units::{counted, duration, percent};
use tautline_logformat::fact::Engine;

fn all_runs<'a>(it: &'a Comparison) -> impl Iterator<Item = (&'static str, &'a Run<'a>)> {
    let before = it.runs_before.iter().map(|run| ("before", run));
    before.chain(it.runs_after.iter().map(|run| ("after", run)))
}

pub fn incomplete(it: &Comparison) -> Option<String> {
    let mut incomplete = all_runs(it).filter(|(_, run)| !run.complete);
    let (when, first) = incomplete.next()?;
    let others = match incomplete.count() {
        0 => String::new(),
        1 => ", as is one other".into(),
        more => format!(", as are {more} others"),
    };
    Some(format!(
        "The run {} ({when}) is incomplete{others}, so Tautline cannot tell which side is faster.",
        printable(first.input)
    ))
}

/// Such as `Slower: the run changed by +10.2% (+7.9% to +12.4%), from 452 ms to 498 ms.`
pub fn of_sets(it: &Comparison, engine: &Engine) -> Option<String> {
    let median = it.latency.as_ref().map(|latency| latency.median);
    let (what, change) =
        match median.filter(|median| it.duration.within_noise && !median.within_noise) {
            Some(median) => (format!("the median {}", engine.epoch), median),
            None => ("the run's length".into(), it.duration),
        };
    let Interval { low, high, .. } = change.interval?;
    let verdict = match it.verdict {
        Verdict::Slower => "Slower",
        Verdict::Faster => "Faster",
        Verdict::CannotTell => "Cannot tell",
    };
    let [estimate, low, high] =
        [change.change?, low, high].map(|it| format!("{:+.1}%", it * 100.0));
    let [before, after] = [change.before_ns, change.after_ns].map(duration);
    Some(format!(
        "{verdict}: {what} changed by {estimate} ({low} to {high}), from {before} to {after}."
    ))
}

pub fn inputs(it: &Comparison) -> String {
    let (before, after) = (it.before.input, it.after.input);
    let Some(interval) = it.duration.interval else { return format!("From {before} to {after}.") };
    let [old, new] =
        [&it.runs_before, &it.runs_after].map(|runs| counted(runs.len() as u64, "run"));
    let confidence = match interval.confidence {
        Some(confidence) => format!("The interval has {} confidence.", percent(confidence)),
        None => "That is too few for a test, so the interval spans every pair of runs.".into(),
    };
    format!(
        "From {old} to {new}, each side at its fastest in each part of the run. {confidence} The \
         paths are those of {before} and {after}."
    )
}

/// The problems of the runs that the tables do not show.
pub fn notes(it: &Comparison) -> Vec<String> {
    let is_shown = |run: &Run| [it.before.input, it.after.input].contains(&run.input);
    let others = all_runs(it).map(|(_, run)| run).filter(|run| !is_shown(run));
    let problems = others.flat_map(|run| run.problems.iter().map(move |it| (run.input, it)));
    problems
        .map(|(run, it)| printable(&format!("{run}: {} ({}). {}", it.kind, it.count, it.message)))
        .collect()
}
