//! Hot spots: the samples grouped in the way that someone who wants to fix them thinks.
//!
//! The function that was running is seldom the one to change. A sample in `memcpy`, under
//! `String::clone`, under line 115, belongs to the spot "`String::clone`, under main.rs:115". A
//! sample with no such everyday [`Cost`] belongs to the user's innermost function.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use tautline_logformat::code::{Frame, Location};

use super::names::{is_closure, short_name};
use super::{Amount, Cost, Sampled};
use crate::catalog::brief_place;

/// What the stacks of one spot have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    /// A cost that a line of the user's code led to.
    CostOfLine(Cost, &'a Location),
    /// A cost that a library incurred by itself, in this operator.
    CostOfOperator(Cost, Option<u64>),
    /// A function of the user's.
    Function(&'a str),
    /// The user's closures in one operator. Their names do not tell them apart.
    Closures(Option<u64>),
}

/// A hot spot. Where its stacks differ, each field has the value with the most time on the path.
pub struct Spot<'a> {
    key: Key<'a>,
    pub function: &'a str,
    pub line: Option<&'a Location>,
    pub operator: Option<u64>,
    pub cost: Option<Cost>,
    pub path: Amount,
}

impl Spot<'_> {
    /// `String::clone, under main.rs:115`, or `parse, at main.rs:20`.
    pub fn describe(&self) -> String {
        let name = short_name(self.function);
        match (self.line.map(brief_place), self.cost) {
            (Some(line), Some(_)) => format!("{name}, under {line}"),
            (Some(line), None) if is_closure(self.function) => format!("the closure at {line}"),
            (Some(line), None) => format!("{name}, at {line}"),
            (None, Some(cost)) => format!("{}, in {name}", cost.noun()),
            (None, None) => name,
        }
    }
}

/// The spots of `stacks`, with the most time on the path first.
pub fn hottest<'a>(stacks: &[Sampled<'a>]) -> Vec<Spot<'a>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for spot in stacks.iter().filter(|stack| stack.path.samples > 0).filter_map(spot) {
        groups.entry(spot.key).or_default().push(spot);
    }
    let sum = |parts: Vec<Spot<'a>>| {
        let mut path = Amount::default();
        parts.iter().for_each(|part| path.add(part.path));
        Some(Spot {
            function: heaviest(&parts, |part| part.function)?,
            line: heaviest(&parts, |part| part.line)?,
            operator: heaviest(&parts, |part| part.operator)?,
            path,
            ..parts[0]
        })
    };
    let mut spots: Vec<_> = groups.into_values().filter_map(sum).collect();
    spots.sort_by_key(|spot| Reverse(spot.path));
    spots
}

/// Whether `stack` belongs to a spot that `test` accepts.
pub fn is_like(stack: &Sampled<'_>, test: impl Fn(&Spot<'_>) -> bool) -> bool {
    spot(stack).is_some_and(|spot| test(&spot))
}

impl<'b> PartialEq<Spot<'b>> for Spot<'_> {
    fn eq(&self, other: &Spot<'b>) -> bool {
        self.key == other.key
    }
}

fn heaviest<'a, T: Ord>(parts: &[Spot<'a>], field: impl Fn(&Spot<'a>) -> T) -> Option<T> {
    let mut sums = BTreeMap::<T, Amount>::new();
    parts.iter().for_each(|part| sums.entry(field(part)).or_default().add(part.path));
    sums.into_iter().max_by_key(|(_, amount)| *amount).map(|(value, _)| value)
}

/// The spot of one stack. A library's ordinary work, with none of the user's code above it, has none.
fn spot<'a>(stack: &Sampled<'a>) -> Option<Spot<'a>> {
    let (frames, operator) = (&stack.frames, stack.operator);
    // A derived `clone` has the line of its `derive`, so its caller is the better place to look.
    let own = frames.iter().rposition(|frame| frame.own && Cost::of(frame).is_none());
    let (above, below) = frames.split_at(own.map_or(0, |own| own + 1));
    let line = above.iter().rev().find_map(|frame| frame.location.as_ref());
    let costly = below.iter().find_map(|&frame| Some((frame, Cost::of(frame)?)));
    let (frame, key): (&'a Frame, _) = match (costly, line) {
        (Some((frame, cost)), Some(line)) => (frame, Key::CostOfLine(cost, line)),
        (Some((frame, cost)), None) => (frame, Key::CostOfOperator(cost, operator)),
        (None, _) => match *above.last()? {
            frame if is_closure(&frame.function) => (frame, Key::Closures(operator)),
            frame => (frame, Key::Function(&frame.function)),
        },
    };
    let cost = costly.map(|(_, cost)| cost);
    Some(Spot { key, function: &frame.function, line, operator, cost, path: stack.path })
}
