//! Samples summed by line and by function.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Amount, Measure, Sampled};

/// The samples whose innermost line of the user's own code is this one.
pub struct LineTime<'a> {
    pub file: &'a str,
    pub line: u32,
    pub amount: Amount,
}

pub struct FunctionTime<'a> {
    pub name: &'a str,
    /// The samples in which it was running itself.
    pub own: Amount,
    /// Those in which it was anywhere on the stack.
    pub total: Amount,
}

/// The lines, with the most time first.
pub fn by_line<'a>(stacks: &[Sampled<'a>], measure: Measure) -> Vec<LineTime<'a>> {
    let mut sums = BTreeMap::<_, Amount>::new();
    for stack in stacks.iter().filter(|stack| stack.amount(measure).samples > 0) {
        if let Some(at) = stack.line() {
            sums.entry((&*at.file, at.line)).or_default().add(stack.amount(measure));
        }
    }
    let time = |((file, line), amount)| LineTime { file, line, amount };
    let mut lines: Vec<_> = sums.into_iter().map(time).collect();
    lines.sort_by_key(|line| Reverse(line.amount));
    lines
}

/// The functions, with the most time of their own first.
pub fn by_function<'a>(stacks: &[Sampled<'a>], measure: Measure) -> Vec<FunctionTime<'a>> {
    // Each function keeps the last stack that counted for it, so that recursion counts once.
    let mut sums = BTreeMap::<&str, (Amount, Amount, Option<usize>)>::new();
    for (index, stack) in stacks.iter().enumerate().filter(|it| it.1.amount(measure).samples > 0) {
        for (depth, frame) in stack.frames.iter().rev().enumerate() {
            let (own, total, last) = sums.entry(&frame.function).or_default();
            if depth == 0 {
                own.add(stack.amount(measure));
            }
            if last.replace(index) != Some(index) {
                total.add(stack.amount(measure));
            }
        }
    }
    let time = |(name, (own, total, _))| FunctionTime { name, own, total };
    let mut functions: Vec<_> = sums.into_iter().map(time).collect();
    functions.sort_by_key(|function| Reverse((function.own, function.total)));
    functions
}
