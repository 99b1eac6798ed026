//! Turning "this code runs faster" into changes that the replay can make.
//!
//! The replay knows operators and not functions. If a function has 60% of an operator's time on a
//! worker and gets twice as fast, that operator takes 70% as long there.

use std::collections::BTreeSet;

use tautline_pag::{Change, Target};

use super::spots::{Line, line_of};
use super::{Code, LEAST_SAMPLES, Measure, Sampled, is_same_place, total};
use crate::catalog::printable;
use crate::units::counted;

/// Some of the sampled code, with all that it calls.
pub enum Part<'a> {
    Functions(BTreeSet<&'a str>),
    Line(Line<'a>),
}

impl Part<'_> {
    fn holds(&self, stack: &Sampled<'_>) -> bool {
        stack.frames.iter().any(|frame| match self {
            Self::Functions(names) => names.contains(&*frame.function),
            Self::Line(line) => frame.location.as_ref().is_some_and(|at| line_of(at) == *line),
        })
    }
}

impl<'a> Code<'a> {
    /// The changes that make each part so many times as fast.
    pub fn speed_up_parts(&self, factors: &[(Part<'_>, f64)]) -> Vec<Change> {
        self.speed_up(|stack| {
            factors.iter().filter(|(part, _)| part.holds(stack)).map(|it| it.1).product()
        })
    }

    /// The `part` that the user called `name`, with what a prediction about it rests on.
    pub fn describe(&self, name: &str, part: &Part<'_>) -> String {
        let stacks = self.stacks.iter().filter(|stack| part.holds(stack));
        let samples = stacks.map(|stack| stack.busy.samples).fold(0, u64::saturating_add);
        let several = match part {
            Part::Functions(names) if names.len() > 1 => format!("{} functions, ", names.len()),
            _ => String::new(),
        };
        let caution = if samples < LEAST_SAMPLES { ", too few to go by" } else { "" };
        format!("{} ({several}{}{caution})", printable(name), counted(samples, "sample"))
    }

    /// The changes that make each stack as many times as fast as `factor` says.
    pub fn speed_up(&self, factor: impl Fn(&Sampled<'a>) -> f64) -> Vec<Change> {
        let change = |group: &[Sampled<'a>]| {
            let (operator, worker) = (group[0].operator?, group[0].worker);
            let (path_ns, all_ns) = self.times[&(Some(operator), worker)];
            // What an operator runs on the path may differ from what it runs elsewhere, and the
            // part on the path decides the gain.
            let (measure, ns) = match total(group, Measure::Path).samples {
                LEAST_SAMPLES.. => (Measure::Path, path_ns as f64),
                _ => (Measure::Busy, all_ns as f64),
            };
            let saving = |it: &Sampled<'a>| it.amount(measure).ns as f64 * (1.0 - 1.0 / factor(it));
            let saved: f64 = group.iter().map(saving).sum();
            let target = Target::OperatorOnWorker(operator, worker);
            (saved != 0.0).then(|| Change::Speedup(target, ns / (ns - saved).max(0.0)))
        };
        self.stacks.chunk_by(is_same_place).filter_map(change).collect()
    }
}
