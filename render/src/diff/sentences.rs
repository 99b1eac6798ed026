//! What a comparison comes to, in words.

use tautline_analysis::catalog::printable;
use tautline_analysis::diff::comparison::{Change, Comparison};
use tautline_analysis::diff::noise::LEAST_EPOCHS;
use tautline_analysis::units::{capitalized, duration, percent, plural};
use tautline_logformat::fact::Engine;

use super::row::{Row, signed};
use super::verdict;

/// Such as `42% longer, from 452 ms to 640 ms`.
fn movement(change: &Change) -> String {
    let size = change.change.map(|change| percent(change.abs()) + " ").unwrap_or_default();
    let direction = if change.change_ns > 0 { "longer" } else { "shorter" };
    format!(
        "{size}{direction}, from {} to {}",
        duration(change.before_ns),
        duration(change.after_ns)
    )
}

pub fn headline(it: &Comparison, engine: &Engine) -> String {
    if let Some(verdict) = verdict::incomplete(it).or_else(|| verdict::of_sets(it, engine)) {
        return verdict;
    }
    let is_notable =
        |it: &Change| !it.within_noise && it.change_ns.unsigned_abs() > it.before_ns / 200;
    let median = it.latency.as_ref().map(|latency| latency.median).filter(is_notable);
    match (it.duration, median) {
        (length, _) if !length.within_noise => format!("The run is {}.", movement(&length)),
        (_, Some(median)) => format!(
            "The run's length is within the noise, but the median {} is {}.",
            engine.epoch,
            movement(&median)
        ),
        (Change { change_ns: 0, after_ns, .. }, _) => {
            format!("Both runs take {}.", duration(after_ns))
        }
        (length, _) => format!("The change is within the noise: the run is {}.", movement(&length)),
    }
}

/// What moved the path furthest in the direction of the run's change.
pub fn cause(it: &Comparison, path: &[Row]) -> Option<String> {
    let changes = [Some(it.duration), it.latency.as_ref().map(|latency| latency.median)];
    let direction = changes.into_iter().flatten().find(|it| !it.within_noise)?.change_ns.signum();
    let row = path.iter().find(|row| it.complete && row.verdict.direction() == direction)?;
    let verb = if direction > 0 { "adds the most to" } else { "takes the most off" };
    Some(format!("{} {verb} the critical path: {}.", row.title, signed(row.change.change_ns)))
}

pub fn gate(it: &Comparison, engine: &Engine) -> Option<String> {
    if !it.passed && !it.complete {
        return Some("Failed: an incomplete run never passes.".into());
    }
    let flawed = (!it.passed).then(|| "Failed: a trace has problems.".to_owned());
    let Some(limit) = it.fail_above else { return flawed };
    let shown = format!("{}%", (limit * 1e6).round() / 1e4);
    let median = it.latency.as_ref().map(|it| (format!("the median {}", engine.epoch), it.median));
    let gated: Vec<_> = [("the run".to_owned(), it.duration)].into_iter().chain(median).collect();
    let failed = gated.iter().find(|(_, change)| change.exceeds(limit));
    let excused = gated.iter().find(|(_, change)| change.change > Some(limit));
    Some(match (failed, excused) {
        (Some((what, _)), _) => format!("Failed: {what} grew by more than the limit of {shown}."),
        _ if flawed.is_some() => return flawed,
        (_, Some((what, _))) => format!(
            "Passed: {what} seems to have grown by more than {shown}, but noise can explain that."
        ),
        _ => format!("Passed: the limit is {shown}."),
    })
}

pub fn notes(it: &Comparison, engine: &Engine) -> Vec<String> {
    let (before, after, epochs) = (&it.before, &it.after, plural(&engine.epoch));
    let mut notes = verdict::notes(it);
    if before.epochs.min(after.epochs) < LEAST_EPOCHS && it.duration.interval.is_none() {
        notes.push(format!(
            "Noise cannot be judged from the {epochs}, since a run has fewer than {LEAST_EPOCHS}. \
             A small change may be chance."
        ));
    }
    if before.epochs != after.epochs {
        notes.push(format!(
            "The runs have {} and {} {epochs}. To compare the same ones, use --epoch-range.",
            before.epochs, after.epochs
        ));
    }
    if before.workers != after.workers {
        notes.push(format!(
            "The runs have {} and {} {}.",
            before.workers,
            after.workers,
            plural(&engine.worker)
        ));
    }
    if let (Some(old), Some(new)) = (before.starved, after.starved)
        && old.max(new) >= 0.03
    {
        let (workers, old, new) =
            (capitalized(&plural(&engine.worker)), percent(old), percent(new));
        notes.push(format!(
            "{workers} waited for a processor for {old} of their time before and {new} after. \
             What that explains counts as noise."
        ));
    }
    for (when, run) in [("Before", before), ("After", after)] {
        let state = if run.complete { "" } else { " is incomplete" };
        notes.extend(run.problems.iter().map(|it| {
            format!("{when}{state}: {} ({}). {}", it.kind, it.count, printable(&it.message))
        }));
    }
    notes
}
