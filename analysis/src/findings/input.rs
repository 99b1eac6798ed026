//! Input that comes too slowly, that stops for a while, or that comes faster than it is served.

use tautline_logformat::ActivityType;
use tautline_pag::{Change, Target};

use super::{Finding, path_share};
use crate::profile::{Pause, Profile, no_edges};
use crate::units::{capitalized, duration, percent};

pub const WAITING: &str = "waiting_for_input";
pub const FALLING_BEHIND: &str = "falling_behind";
const LEAST_SHARE: f64 = 0.25;
/// A delay that was caught up on is a hiccup, unless it built up over this share of the run.
const LEAST_DELAY: f64 = 0.2;

pub fn waiting_for_input(profile: &Profile, _: &[Finding]) -> Vec<Finding> {
    let waiting = path_share(profile, |charge| {
        charge.activity() == ActivityType::Waiting && charge.worker().is_some()
    });
    let late_ns = profile.late_start.map_or(0, |late| late.1);
    let waiting = waiting - profile.share(late_ns + profile.epochs.paused_ns());
    // Where records or all the messages are missing, so are the wakers.
    let explained =
        !profile.is_complete() || no_edges(&profile.summary, &profile.catalog).is_some();
    if waiting < LEAST_SHARE || explained {
        return Vec::new();
    }
    let schedule = if profile.paced { " The input keeps to a schedule." } else { "" };
    vec![Finding {
        kind: WAITING.into(),
        title: "The run waits for its input".into(),
        evidence: format!(
            "{} of the path is waiting that no message ended, so input, a timer or something \
             unrecorded did.{schedule}",
            percent(waiting)
        ),
        assumption: "the input were always ready".into(),
        next_step:
            "Feed it faster, or read ahead. If this rate is intended, the program keeps up: \
                    look at latency instead."
                .into(),
        changes: vec![Change::Speedup(Target::Input, f64::INFINITY)],
        ..Finding::default()
    }]
}

pub fn pause(profile: &Profile, _: &[Finding]) -> Vec<Finding> {
    // Where records are missing, so are the wakers.
    let pauses = profile.epochs.pauses.iter().filter(|_| profile.is_complete());
    pauses.map(|pause| one_pause(profile, pause)).collect()
}

fn one_pause(profile: &Profile, &Pause { epoch, worker, start_ns, ns }: &Pause) -> Finding {
    let catalog = &profile.catalog;
    let (name, epoch) = (catalog.worker(worker), catalog.epoch(epoch));
    let all = path_share(profile, |charge| {
        charge.activity() == ActivityType::Waiting && charge.worker() == Some(worker)
    });
    let factor = all / (all - profile.share(ns)).max(0.0);
    // The replay shortens all of a worker's waits alike, which would move a schedule's input too.
    let change = Change::Speedup(Target::Idleness([worker].into()), factor);
    Finding {
        kind: "pause".into(),
        title: format!("{} paused for {} in {epoch}", capitalized(&name), duration(ns)),
        evidence: format!(
            "It slept or blocked once, {} into the run, and no message ended that. A usual {} \
             takes {}.",
            duration(start_ns),
            catalog.engine.epoch,
            duration(profile.epochs.length.median())
        ),
        assumption: "it had not paused".into(),
        next_step: format!(
            "Look at what {name} waited for before it fed {epoch}, such as a read, a lock or a timer."
        ),
        worker: Some(worker),
        changes: (all > 0.0 && !profile.paced).then_some(change).into_iter().collect(),
        ..Finding::default()
    }
}

pub fn falling_behind(profile: &Profile, _: &[Finding]) -> Vec<Finding> {
    let backlog = &profile.epochs.backlog;
    let Some(delay) = backlog.worst else { return Vec::new() };
    let is_over = backlog.behind().is_none_or(|now| now.since_ns != delay.since_ns);
    if is_over && profile.share(delay.peak_ns - delay.since_ns) < LEAST_DELAY {
        return Vec::new();
    }
    let (verb, end) = if is_over { ("came", " It caught up later.") } else { ("comes", "") };
    vec![Finding {
        kind: FALLING_BEHIND.into(),
        title: format!("Input {verb} faster than it is served"),
        evidence: format!(
            "Since {}, {} into the run, latency grew from {} to {}. The program served {} of what \
             arrived.{end}",
            profile.catalog.epoch(delay.since_epoch),
            duration(delay.since_ns),
            duration(delay.first_latency_ns),
            duration(delay.peak_latency_ns),
            percent(delay.served())
        ),
        next_step: format!(
            "Take at least {} off the critical path, or slow the source down.",
            percent(1.0 - delay.served())
        ),
        ..Finding::default()
    }]
}
