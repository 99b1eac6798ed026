//! Which operator of one run is which of the other. Ids shift when an operator is added, so they
//! only give the order.
//!
//! Operators pair within paired scopes, by name. Namesakes keep their order, and where one run has
//! more of them, those pair that are most alike.

use std::collections::BTreeMap;

use crate::profile::Profile;
use crate::units::share;

/// The most likenesses weighed for one name. Beyond that, namesakes pair in order.
const MOST_CELLS: usize = 1 << 20;

/// An operator's id in each run that has it.
pub type Pair = [Option<u64>; 2];

/// A run's operators by scope and name, in the order of their ids.
pub struct Tree<'a> {
    profile: &'a Profile,
    scopes: BTreeMap<Option<u64>, BTreeMap<String, Vec<u64>>>,
}

impl<'a> Tree<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        let mut tree = Self { profile, scopes: BTreeMap::new() };
        for id in profile.operator_ids() {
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
            let aligned = match olds.len() <= news.len() {
                true => align((before, olds), (after, news)),
                false => {
                    align((after, news), (before, olds)).into_iter().map(|(b, a)| (a, b)).collect()
                }
            };
            for (old, new) in aligned {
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
