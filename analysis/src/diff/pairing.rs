//! Which operator of one run is which of the other. Ids shift when an operator is added, so they
//! only give the order.
//!
//! Operators pair within paired scopes, by name. Of namesakes, those pair first that the same code
//! built. The rest keep their order, and where one run has more of them, those pair that are most
//! alike.

use std::collections::{BTreeMap, BTreeSet};

use tautline_logformat::code::Location;

use crate::profile::Profile;
use crate::units::share;

/// The most likenesses weighed for one name. Beyond that, namesakes pair in order.
const MOST_CELLS: usize = 1 << 20;

/// What a place in the code is recognised by in the other run, given its line's text if known.
type Mark = fn(&Location, Option<&str>) -> Option<String>;

/// An edit above an operator shifts its line, and may move another operator onto that line. So
/// places are recognised by their text, and then by their file and column, and never by their line.
const MARKS: [Mark; 2] = [
    |at, text| Some(format!("{} {}", at.file, text?.trim())),
    |at, _| Some(format!("{} {}", at.file, at.column)),
];

/// An operator's id in each run that has it.
pub type Pair = [Option<u64>; 2];

/// A run's operators by scope and name, in the order of their ids.
pub struct Tree<'a> {
    profile: &'a Profile,
    scopes: BTreeMap<Option<u64>, BTreeMap<String, Vec<u64>>>,
    /// How many operators have each label.
    labels: BTreeMap<String, usize>,
}

impl<'a> Tree<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        let mut tree = Self { profile, scopes: BTreeMap::new(), labels: BTreeMap::new() };
        for id in profile.operator_ids() {
            *tree.labels.entry(profile.catalog.title(id)).or_default() += 1;
            let names = tree.scopes.entry(tree.scope(id)).or_default();
            names.entry(profile.catalog.name(id)).or_default().push(id);
        }
        tree
    }

    fn scope(&self, id: u64) -> Option<u64> {
        let catalog = &self.profile.catalog;
        catalog.ancestors(id).next().filter(|scope| catalog.operators.contains_key(scope))
    }

    /// Its position from 1 among the namesakes in its scope, and their number.
    pub fn position(&self, id: u64) -> (usize, usize) {
        let ids = &self.scopes[&self.scope(id)][&self.profile.catalog.name(id)];
        (ids.partition_point(|&other| other <= id), ids.len())
    }

    /// Whether another operator has the same label.
    pub fn shares_label(&self, id: u64) -> bool {
        self.labels[&self.profile.catalog.title(id)] > 1
    }

    /// The marks of the places that built an operator, if each of them has one.
    fn mark(&self, id: u64, mark: Mark) -> Option<Vec<String>> {
        let catalog = &self.profile.catalog;
        let operator = catalog.operators.get(&id)?;
        let text = |at: &Location| Some(&**catalog.code.sources.get(&at.file)?.get(&at.line)?);
        let places = [operator.location.as_ref()?].into_iter().chain(&operator.callers);
        places.map(|at| mark(at, text(at))).collect()
    }

    fn traits(&self, id: u64) -> Traits {
        let catalog = &self.profile.catalog;
        let name = |(&id, _): (&u64, _)| catalog.name(id);
        Traits {
            surroundings: [
                catalog.inputs(id).map(|channel| catalog.name(channel.from)).collect(),
                catalog.outputs(id).map(|channel| catalog.name(channel.to)).collect(),
                catalog.outputs(id).filter_map(|channel| channel.data_type.clone()).collect(),
                catalog.operators.range(..id).rev().take(1).map(name).collect(),
                catalog.operators.range(id..).skip(1).take(1).map(name).collect(),
                self.scopes.get(&Some(id)).into_iter().flatten().map(|it| it.0.clone()).collect(),
            ],
            busy_ns: self.profile.operators.get(&id).map_or(0, |facts| facts.busy_ns()),
        }
    }
}

struct Traits {
    /// What it reads and feeds, its data, what was built before and after it, and what it holds.
    surroundings: [Vec<String>; 6],
    busy_ns: u64,
}

impl Traits {
    /// An inserted operator takes over one neighbour, so that must not outweigh equal work.
    fn likeness(&self, other: &Self) -> f64 {
        let same = self.surroundings.iter().zip(&other.surroundings).filter(|(a, b)| a == b);
        let work = share(self.busy_ns.min(other.busy_ns), self.busy_ns.max(other.busy_ns));
        same.count() as f64 + 3.0 * work
    }
}

/// Every operator of both runs, once.
pub fn pair([before, after]: &[Tree; 2]) -> Vec<Pair> {
    let (mut pairs, mut scopes) = (Vec::new(), vec![(None, None)]);
    let mut left = [before, after].map(|tree| tree.profile.operator_ids());
    while let Some((old, new)) = scopes.pop() {
        for (name, olds) in before.scopes.get(&old).into_iter().flatten() {
            let Some(news) = after.scopes.get(&new).and_then(|it| it.get(name)) else { continue };
            for (old, new) in pair_namesakes([before, after], [olds.clone(), news.clone()]) {
                left[0].remove(&old);
                left[1].remove(&new);
                pairs.push([Some(old), Some(new)]);
                scopes.push((Some(old), Some(new)));
            }
        }
    }
    // The rest may have moved to another scope, or theirs was renamed.
    let mut names = BTreeMap::<String, [Vec<u64>; 2]>::new();
    for (side, tree) in [before, after].into_iter().enumerate() {
        for &id in &left[side] {
            names.entry(tree.profile.catalog.name(id)).or_default()[side].push(id);
        }
    }
    for [olds, news] in names.into_values() {
        if olds.len() == news.len() {
            pairs.extend(olds.into_iter().zip(news).map(|(old, new)| [Some(old), Some(new)]));
        } else {
            pairs.extend(olds.into_iter().map(|old| [Some(old), None]));
            pairs.extend(news.into_iter().map(|new| [None, Some(new)]));
        }
    }
    pairs
}

/// Pairs operators that have one name and lie in paired scopes.
fn pair_namesakes(trees: [&Tree; 2], mut ids: [Vec<u64>; 2]) -> Vec<(u64, u64)> {
    let mut pairs = Vec::new();
    for mark in MARKS {
        let mut marked = BTreeMap::<_, [Vec<u64>; 2]>::new();
        for side in 0..2 {
            for &id in &ids[side] {
                if let Some(mark) = trees[side].mark(id, mark) {
                    marked.entry(mark).or_default()[side].push(id);
                }
            }
        }
        let even = marked.into_values().filter(|[olds, news]| olds.len() == news.len());
        let found: Vec<_> = even.flat_map(|[olds, news]| olds.into_iter().zip(news)).collect();
        let (olds, news): (BTreeSet<_>, BTreeSet<_>) = found.iter().copied().unzip();
        ids[0].retain(|id| !olds.contains(id));
        ids[1].retain(|id| !news.contains(id));
        pairs.extend(found);
    }
    let [old, new] = [0, 1].map(|side| (trees[side], &ids[side][..]));
    match old.1.len() <= new.1.len() {
        true => pairs.extend(align(old, new)),
        false => pairs.extend(align(new, old).into_iter().map(|(new, old)| (old, new))),
    }
    pairs
}

/// Gives each of `few` one of `many`, in order, with the most likeness in all.
fn align(few: (&Tree, &[u64]), many: (&Tree, &[u64])) -> Vec<(u64, u64)> {
    let choices = many.1.len() - few.1.len() + 1;
    if choices == 1 || few.1.len() * choices > MOST_CELLS {
        return few.1.iter().copied().zip(many.1.iter().copied()).collect();
    }
    let [a, b] =
        [few, many].map(|(tree, ids)| ids.iter().map(|&id| tree.traits(id)).collect::<Vec<_>>());
    // best[i][skips] is for the first i of `few`, with at most so many of `many` passed over.
    let mut best = vec![vec![0.0; choices]; a.len() + 1];
    for (i, one) in a.iter().enumerate() {
        let mut most = 0.0;
        for skips in 0..choices {
            most = f64::max(most, best[i][skips] + one.likeness(&b[i + skips]));
            best[i + 1][skips] = most;
        }
    }
    let mut skips = choices - 1;
    let chosen = (0..a.len()).rev().map(|i| {
        skips = best[i + 1].partition_point(|&sum| sum < best[i + 1][skips]);
        (few.1[i], many.1[i + skips])
    });
    chosen.collect()
}
