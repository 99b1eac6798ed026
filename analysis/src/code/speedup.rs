//! Turning "this code runs faster" into changes that the replay can make.
//!
//! The replay knows operators and not functions. If a function has 60% of an operator's time on a
//! worker and gets twice as fast, that operator takes 70% as long there.

use std::collections::BTreeSet;

use tautline_pag::{Change, Target};

use super::{Code, LEAST_SAMPLES, Measure, Sampled, is_same_place, total};
use crate::catalog::printable;
use crate::units::counted;

impl Code<'_> {
    /// The changes that make each set of functions, with all that they call, so many times as fast.
    pub fn speed_up_functions(&self, factors: &[(BTreeSet<&str>, f64)]) -> Vec<Change> {
        self.speed_up(|stack| {
            factors.iter().filter(|(names, _)| is_under(stack, names)).map(|it| it.1).product()
        })
    }

    /// The `functions` that the user called `name`, with what a prediction about them rests on.
    pub fn describe(&self, name: &str, functions: &BTreeSet<&str>) -> String {
        let stacks = self.stacks.iter().filter(|stack| is_under(stack, functions));
        let samples = stacks.map(|stack| stack.busy.samples).fold(0, u64::saturating_add);
        let several = match functions.len() {
            1 => String::new(),
            number => format!("{number} functions, "),
        };
        let caution = if samples < LEAST_SAMPLES { ", too few to go by" } else { "" };
        format!("{} ({several}{}{caution})", printable(name), counted(samples, "sample"))
    }

    /// The changes that make each stack as many times as fast as `factor` says.
    pub fn speed_up(&self, factor: impl Fn(&Sampled<'_>) -> f64) -> Vec<Change> {
        let change = |group: &[Sampled<'_>]| {
            let (operator, worker) = (group[0].operator?, group[0].worker);
            let (path_ns, all_ns) = self.times[&(Some(operator), worker)];
            // What an operator runs on the path may differ from what it runs elsewhere, and the
            // part on the path decides the gain.
            let (measure, ns) = match total(group, Measure::Path).samples {
                LEAST_SAMPLES.. => (Measure::Path, path_ns as f64),
                _ => (Measure::Busy, all_ns as f64),
            };
            let saving = |it: &Sampled<'_>| it.amount(measure).ns as f64 * (1.0 - 1.0 / factor(it));
            let saved: f64 = group.iter().map(saving).sum();
            let target = Target::OperatorOnWorker(operator, worker);
            (saved != 0.0).then(|| Change::Speedup(target, ns / (ns - saved).max(0.0)))
        };
        self.stacks.chunk_by(is_same_place).filter_map(change).collect()
    }
}

fn is_under(stack: &Sampled<'_>, functions: &BTreeSet<&str>) -> bool {
    stack.frames.iter().any(|frame| functions.contains(&*frame.function))
}
