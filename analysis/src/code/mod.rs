//! The profile of the code: which functions and lines ran on the critical path, and beside it.
//!
//! The graph has counted each stack's samples by operator and worker. [`Code`] joins those counts
//! to the stacks' frames, and turns them into time. A sample stands for about a millisecond in which
//! its thread ran. If the thread waited as long again for a processor, the sample held the path up
//! for two. But an operator's samples never come to more than the operator's own time.

mod cost;
mod names;
mod speedup;
mod spots;
mod sums;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
pub use cost::Cost;
pub use names::{has_name, short_name};
pub use speedup::Part;
pub use spots::{Spot, belongs_to, hottest, line_of};
pub use sums::{FunctionTime, LineTime, by_function, by_line};
use tautline_logformat::code::{Frame, Location};

use crate::catalog::printable;
use crate::profile::Profile;
use crate::units::{count, counted};

/// The fewest samples on which a sentence may rest.
pub const LEAST_SAMPLES: u64 = 25;

/// Some samples, and the time that they stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Amount {
    pub ns: u64,
    pub samples: u64,
}

impl Amount {
    pub fn add(&mut self, other: Self) {
        self.ns = self.ns.saturating_add(other.ns);
        self.samples = self.samples.saturating_add(other.samples);
    }
}

/// Which samples count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// Those on the critical path.
    Path,
    /// Those in any work, on the path or off it.
    Busy,
}

/// The samples of one stack, on one worker and in one operator.
pub struct Sampled<'a> {
    /// The outermost comes first.
    pub frames: Vec<&'a Frame>,
    pub operator: Option<u64>,
    pub worker: u64,
    pub path: Amount,
    pub busy: Amount,
}

impl<'a> Sampled<'a> {
    pub fn amount(&self, measure: Measure) -> Amount {
        match measure {
            Measure::Path => self.path,
            Measure::Busy => self.busy,
        }
    }

    /// The innermost line of the user's own code.
    pub fn line(&self) -> Option<&'a Location> {
        self.frames.iter().rev().find_map(|frame| frame.location.as_ref())
    }
}

/// The sum of `stacks`.
pub fn total(stacks: &[Sampled<'_>], measure: Measure) -> Amount {
    let mut sum = Amount::default();
    stacks.iter().for_each(|stack| sum.add(stack.amount(measure)));
    sum
}

/// All the samples of a run.
pub struct Code<'a> {
    profile: &'a Profile,
    /// In the order of operator and worker.
    pub stacks: Vec<Sampled<'a>>,
    /// The time on the path and in all, for each operator and worker that has samples.
    times: BTreeMap<(Option<u64>, u64), (u64, u64)>,
    /// The samples whose stacks the run's facts do not give.
    unexplained: u64,
}

impl<'a> Code<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        let mut code = Self { profile, stacks: Vec::new(), times: BTreeMap::new(), unexplained: 0 };
        for usage in &profile.summary.code {
            let Some(frames) = profile.catalog.code.stack(usage.stack_id) else {
                code.unexplained = code.unexplained.saturating_add(usage.busy_samples);
                continue;
            };
            let (operator, worker) = (usage.operator, usage.worker);
            let path = Amount { ns: usage.path_ns, samples: usage.path_samples };
            let busy = Amount { ns: usage.busy_ns, samples: usage.busy_samples };
            code.stacks.push(Sampled { frames, operator, worker, path, busy });
            code.times.insert((operator, worker), (0, 0));
        }
        code.stacks.sort_by_key(|stack| (stack.operator, stack.worker));
        for usage in &profile.summary.usage {
            let Some(worker) = usage.charge.worker() else { continue };
            if let Some((path, all)) = code.times.get_mut(&(usage.charge.operator(), worker)) {
                (*path, *all) = (*path + usage.path_ns, all.saturating_add(usage.total_ns));
            }
        }
        code.scale_to_elapsed_time();
        code
    }

    fn scale_to_elapsed_time(&mut self) {
        for group in self.stacks.chunk_by_mut(is_same_place) {
            let (operator, worker) = (group[0].operator, group[0].worker);
            let processor = self.profile.processors.get(&worker).filter(|it| it.running_ns > 0);
            let delay = processor.map_or(0.0, |it| it.runnable_ns as f64 / it.running_ns as f64);
            let scale = |measure, most: u64| {
                (1.0 + delay).min(most as f64 / total(group, measure).ns.max(1) as f64)
            };
            let (path_ns, all_ns) = self.times[&(operator, worker)];
            let (path, busy) = (scale(Measure::Path, path_ns), scale(Measure::Busy, all_ns));
            for stack in group {
                stack.path.ns = (stack.path.ns as f64 * path) as u64;
                stack.busy.ns = (stack.busy.ns as f64 * busy) as u64;
            }
        }
    }

    /// The stacks of one operator, on every worker or on one.
    pub fn of_operator(&self, operator: u64, worker: Option<u64>) -> &[Sampled<'a>] {
        let key = |stack: &Sampled<'_>| (stack.operator, worker.and(Some(stack.worker)));
        let wanted = (Some(operator), worker);
        let start = self.stacks.partition_point(|stack| key(stack) < wanted);
        &self.stacks[start..self.stacks.partition_point(|stack| key(stack) <= wanted)]
    }

    /// The hottest spot among those stacks, if enough samples show it.
    pub fn hottest_of(&self, operator: u64, worker: Option<u64>) -> Option<Spot<'a>> {
        let spot = hottest(self.of_operator(operator, worker)).into_iter().next();
        spot.filter(|spot| spot.path.samples >= LEAST_SAMPLES)
    }

    /// Fails if the run has no samples, and says how to get some.
    pub fn ensure_sampled(&self) -> Result<()> {
        let general =
            "tautline record takes them of a timely program that runs for some milliseconds.";
        let why = self.notes().into_iter().next().unwrap_or(general.into());
        ensure!(!self.stacks.is_empty(), "this run has no stack samples. {why}");
        Ok(())
    }

    /// How many samples were taken and do not count.
    pub fn lost_samples(&self) -> u64 {
        self.profile.catalog.code.lost_samples().saturating_add(self.unexplained)
    }

    /// Sentences that say what is missing from the profile, and how to get it.
    pub fn notes(&self) -> Vec<String> {
        let facts = &self.profile.catalog.code;
        let mut notes: Vec<_> = facts.missing.iter().map(|sentence| printable(sentence)).collect();
        if notes.is_empty() && self.was_cut_before_its_lines() {
            notes.push(
                "The recording ends before the program had looked up its operators' lines. Let it \
                 run for a few seconds more, or end by itself."
                    .into(),
            );
        }
        if self.lost_samples() > 0 {
            let lost = counted(self.lost_samples(), "stack sample");
            let kept = count(total(&self.stacks, Measure::Busy).samples);
            notes.push(format!(
                "The sampler lost {lost} and kept {kept}, so the times of functions are that much \
                 too low. Leave it a free processor to lose none."
            ));
        }
        notes
    }

    /// Lines in the samples show that the program has the debug information for its operators too.
    fn was_cut_before_its_lines(&self) -> bool {
        let mut frames = self.stacks.iter().flat_map(|stack| &stack.frames);
        !self.profile.is_complete()
            && self.profile.catalog.operators.values().all(|it| it.location.is_none())
            && frames.any(|frame| frame.location.is_some())
    }
}

fn is_same_place(a: &Sampled<'_>, b: &Sampled<'_>) -> bool {
    (a.operator, a.worker) == (b.operator, b.worker)
}
