//! Hot spots: the samples grouped in the way that someone who wants to fix them thinks.
//!
//! The function that was running is seldom the one to change. A sample in `memcpy`, under
//! `String::clone`, under line 115, belongs to the spot "`String::clone`, under main.rs:115". A
//! sample with no such everyday [`Cost`] belongs to the user's innermost function. A line with
//! several costs, none of which prevails, is one spot, since one change to it may remove them all.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use tautline_logformat::code::{Frame, Location};

use super::names::{is_closure, short_name};
use super::{Amount, Cost, Sampled};
use crate::catalog::brief_place;
use crate::units::share;

/// The share of a line's time on the path from which one of its costs stands for it.
const PREVAILING: f64 = 0.6;
/// The share of a spot's time from which a cost is named.
const NOTABLE: f64 = 0.1;
const MOST_COSTS: usize = 3;

/// A file and a line in it, whatever the column.
pub type Line<'a> = (&'a str, u32);

pub fn line_of(place: &Location) -> Line<'_> {
    (&place.file, place.line)
}

/// What the stacks of one spot have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    /// A cost that a line of the user's code led to.
    CostOfLine(Cost, Line<'a>),
    /// All that a line with several costs led to.
    MixedLine(Line<'a>),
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
    /// The cost that all its stacks have.
    pub cost: Option<Cost>,
    /// The costs that make up a mixed line, the largest first.
    mixed_costs: Vec<Cost>,
    pub path: Amount,
}

impl Spot<'_> {
    /// `String::clone, under main.rs:115`, or `parse, at main.rs:20`.
    pub fn describe(&self) -> String {
        let name = short_name(self.function);
        match (self.line.map(brief_place), self.cost) {
            (Some(line), _) if !self.mixed_costs.is_empty() => {
                format!("{}, under {line}", self.costs())
            }
            (Some(line), Some(_)) => format!("{name}, under {line}"),
            (Some(line), None) if is_closure(self.function) => format!("the closure at {line}"),
            (Some(line), None) => format!("{name}, at {line}"),
            (None, Some(cost)) => format!("{}, in {name}", cost.noun()),
            (None, None) => name,
        }
    }

    /// `sorting and cloning`.
    fn costs(&self) -> String {
        let nouns: Vec<_> = self.mixed_costs.iter().map(|cost| cost.noun()).collect();
        match nouns.split_last() {
            Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
            _ => nouns.concat(),
        }
    }
}

/// The spots of `stacks`, with the most time on the path first.
pub fn hottest<'a>(stacks: &[Sampled<'a>]) -> Vec<Spot<'a>> {
    let (mut groups, mixed) = (BTreeMap::<_, Vec<_>>::new(), mixed_lines(stacks));
    for spot in on_path(stacks) {
        groups.entry(key_among(&spot, &mixed)).or_default().push(spot);
    }
    let sum = |(key, parts): (Key<'a>, Vec<Spot<'a>>)| {
        let (mut path, is_mixed) = (Amount::default(), matches!(key, Key::MixedLine(_)));
        parts.iter().for_each(|part| path.add(part.path));
        Some(Spot {
            key,
            function: heaviest(&parts, |part| part.function)?,
            line: heaviest(&parts, |part| part.line)?,
            operator: heaviest(&parts, |part| part.operator)?,
            cost: parts[0].cost.filter(|_| !is_mixed),
            mixed_costs: if is_mixed { notable_costs(&parts) } else { Vec::new() },
            path,
        })
    };
    let mut spots: Vec<_> = groups.into_iter().filter_map(sum).collect();
    spots.sort_by_key(|spot| Reverse(spot.path));
    spots
}

/// A test of whether one of `stacks` belongs to one of `spots`, which `hottest` found among them.
pub fn belongs_to<'a>(
    stacks: &[Sampled<'a>],
    spots: &[&Spot<'a>],
) -> impl Fn(&Sampled<'a>) -> bool + use<'a> {
    let (mixed, keys) = (mixed_lines(stacks), BTreeSet::from_iter(spots.iter().map(|it| it.key)));
    move |stack| spot(stack).is_some_and(|spot| keys.contains(&key_among(&spot, &mixed)))
}

fn on_path<'a>(stacks: &[Sampled<'a>]) -> impl Iterator<Item = Spot<'a>> {
    stacks.iter().filter(|stack| stack.path.samples > 0).filter_map(spot)
}

fn key_among<'a>(spot: &Spot<'a>, mixed: &BTreeSet<Line<'a>>) -> Key<'a> {
    spot.line.map(line_of).filter(|line| mixed.contains(line)).map_or(spot.key, Key::MixedLine)
}

fn mixed_lines<'a>(stacks: &[Sampled<'a>]) -> BTreeSet<Line<'a>> {
    let mut lines = BTreeMap::<_, Vec<_>>::new();
    for spot in on_path(stacks) {
        if let Some(line) = spot.line {
            lines.entry(line_of(line)).or_default().push(spot);
        }
    }
    lines.retain(|_, parts| {
        let prevails = cost_shares(parts).iter().any(|&(_, share)| share >= PREVAILING);
        !prevails && notable_costs(parts).len() > 1
    });
    lines.into_keys().collect()
}

fn notable_costs(parts: &[Spot<'_>]) -> Vec<Cost> {
    let notable = cost_shares(parts).into_iter().filter(|&(_, share)| share >= NOTABLE);
    notable.filter_map(|(cost, _)| cost).take(MOST_COSTS).collect()
}

/// Each cost's share of the time of `parts`, the largest first.
fn cost_shares(parts: &[Spot<'_>]) -> Vec<(Option<Cost>, f64)> {
    let (mut sums, mut all) = (BTreeMap::<_, Amount>::new(), Amount::default());
    for part in parts {
        sums.entry(part.cost).or_default().add(part.path);
        all.add(part.path);
    }
    let mut sums = Vec::from_iter(sums);
    sums.sort_by_key(|&(_, amount)| Reverse(amount));
    sums.into_iter().map(|(cost, amount)| (cost, share(amount.ns, all.ns))).collect()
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
        (Some((frame, cost)), Some(line)) => (frame, Key::CostOfLine(cost, line_of(line))),
        (Some((frame, cost)), None) => (frame, Key::CostOfOperator(cost, operator)),
        (None, _) => match *above.last()? {
            frame if is_closure(&frame.function) => (frame, Key::Closures(operator)),
            frame => (frame, Key::Function(&frame.function)),
        },
    };
    let cost = costly.map(|(_, cost)| cost);
    let (function, path) = (&*frame.function, stack.path);
    Some(Spot { key, function, line, operator, cost, mixed_costs: Vec::new(), path })
}
