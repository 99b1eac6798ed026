//! A dataflow's facts, and the stacks from which its operators get their lines.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use tautline_logformat::Fact;
use tautline_logformat::code::Location;
use tautline_logformat::fact::Operator;

use super::symbols::{Frame, Stack};

const MOST_CALLERS: usize = 8;
/// JavaScript holds numbers exactly up to here.
const LARGEST_SITE: u64 = 1 << 53;

/// What a channel's stack has to do with an operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The call that built the operator is on it.
    Call,
    /// Timely logs nothing while it builds an input, so the line that first reads it must do.
    FirstReader,
    /// It lies within this scope, which is so many scopes deep.
    Scope { depth: usize },
}

#[derive(Debug)]
pub struct Description {
    /// The dataflow's own scope comes first. None has a line.
    pub facts: Arc<[Fact]>,
    /// A number that is the same for all dataflows that the same code built.
    pub site: u64,
    origins: BTreeMap<u64, (Origin, Arc<Stack>)>,
}

impl Description {
    pub fn new(mut facts: Vec<Fact>, origins: BTreeMap<u64, (Origin, Arc<Stack>)>) -> Self {
        let mut hasher = DefaultHasher::new();
        origins.values().for_each(|(_, stack)| stack.hash.hash(&mut hasher));
        let site = hasher.finish() % LARGEST_SITE;
        if let Some(Fact::Operator(dataflow)) = facts.first_mut() {
            dataflow.site = Some(site);
        }
        Self { facts: facts.into(), site, origins }
    }

    pub(super) fn stacks(&self) -> impl Iterator<Item = &Arc<Stack>> {
        self.origins.values().map(|(_, stack)| stack)
    }

    /// The facts with their lines, once all the stacks have been looked up.
    pub(super) fn located(&self) -> Option<Arc<[Fact]>> {
        let locate = |mut fact| {
            if let Fact::Operator(operator) = &mut fact
                && let Some((origin, stack)) = self.origins.get(&operator.operator_id)
            {
                locate(operator, *origin, stack.frames()?);
            }
            Some(fact)
        };
        self.stacks().try_for_each(|stack| stack.frames().map(drop))?;
        self.facts.iter().cloned().map(locate).collect()
    }
}

fn locate(operator: &mut Operator, origin: Origin, frames: &[Frame]) {
    let frames = match origin {
        Origin::Scope { depth } => outside_scope(frames, depth),
        Origin::Call | Origin::FirstReader => frames,
    };
    let Some(own) = frames.iter().position(|frame| frame.location.is_some()) else { return };
    let mut places: Vec<Location> = frames.iter().flat_map(|it| it.location.clone()).collect();
    places.dedup();
    places.truncate(1 + MOST_CALLERS);
    operator.callers = places.split_off(1);
    operator.location = places.pop();
    let called = frames[..own].last().map(|frame| frame.function.clone());
    let is_named = |name: &String| !name.is_empty() && !name.starts_with('{');
    operator.call = called.filter(|name| origin != Origin::FirstReader && is_named(name));
}

/// The frames from the one in which timely opened the scope at `depth`, outwards.
fn outside_scope(frames: &[Frame], depth: usize) -> &[Frame] {
    let name = |index: usize| frames.get(index).map_or("", |frame| &frame.function);
    let Some(dataflow) = (0..frames.len()).find(|&index| name(index) == "dataflow_core") else {
        return &[];
    };
    let opens_scope = |&index: &usize| {
        index == dataflow
            || name(index) == "scoped"
            || name(index) == "scoped_raw" && name(index + 1) != "scoped"
    };
    (0..=dataflow).rev().filter(opens_scope).nth(depth - 1).map_or(&[], |index| &frames[index..])
}
