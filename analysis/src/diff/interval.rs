//! How much a figure changed between two sets of runs, with an interval from a permutation test.
//!
//! Other load only ever adds time, and mostly for a part of a run. So a side's figure is taken from
//! its fastest run, batch of epochs by batch. A change is in the interval if, with that change
//! undone, the two sides differ no more than a random split of all the runs would. That needs no
//! assumption about how the noise is distributed.

use serde::Serialize;

/// The chance that the true change lies beyond one given end of the interval.
const TAIL: f64 = 0.025;
/// With fewer ways to split the runs, which three on each side have, no test can be made.
const LEAST_SPLITS: usize = 20;
/// With more ways, this many are drawn at random.
const MOST_SPLITS: usize = 1_000;
/// The halvings that find an end of the interval.
const HALVINGS: usize = 20;

/// One run's figure, in parts that are alike in all the runs.
pub type Parts = Vec<f64>;

/// The range of a change, as fractions of the figure before.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
    /// How often such an interval holds the true change. `None` with too few runs for a test: the
    /// interval then spans the changes from every run before to every run after.
    pub confidence: Option<f64>,
}

/// A side's figure: for each part that of the fastest run, summed.
pub fn figure(runs: &[&Parts]) -> f64 {
    let fastest = |part: usize| runs.iter().map(|run| run[part]).fold(f64::INFINITY, f64::min);
    (0..runs[0].len()).map(fastest).sum::<f64>().max(1.0)
}

impl Interval {
    /// Each side has at least one run, and all runs have equally many parts.
    pub fn new([before, after]: [&[&Parts]; 2]) -> Self {
        let splits = splits(before.len(), after.len());
        let is_tested = splits.len() >= LEAST_SPLITS;
        let extreme = ((splits.len() as f64 * TAIL) as usize).max(1);
        let least = |before, after| match is_tested {
            true => least_ratio(before, after, &splits, extreme),
            false => widest(before, after)[0],
        };
        Self {
            low: least(before, after) - 1.0,
            high: 1.0 / least(after, before) - 1.0,
            confidence: is_tested.then(|| 1.0 - 2.0 * extreme as f64 / splits.len() as f64),
        }
    }
}

/// The least and the largest ratio of a run after to a run before.
fn widest(before: &[&Parts], after: &[&Parts]) -> [f64; 2] {
    let ratios =
        before.iter().flat_map(|old| after.iter().map(move |new| figure(&[new]) / figure(&[old])));
    [ratios.clone().fold(f64::INFINITY, f64::min), ratios.fold(0.0, f64::max)]
}

/// The least ratio of `after` to `before` at which the real split is not among the `extreme` ones.
fn least_ratio(before: &[&Parts], after: &[&Parts], splits: &[Vec<usize>], extreme: usize) -> f64 {
    let is_too_small = |ratio: f64| {
        let undone: Vec<Parts> =
            after.iter().map(|run| run.iter().map(|part| part / ratio).collect()).collect();
        let all: Vec<&Parts> = before.iter().copied().chain(&undone).collect();
        let growth = |order: &Vec<usize>| {
            let runs: Vec<_> = order.iter().map(|&index| all[index]).collect();
            figure(&runs[before.len()..]) / figure(&runs[..before.len()])
        };
        let real = figure(&all[before.len()..]) / figure(before);
        // Each split lists the smaller side first, and the real one counts whichever that is.
        let as_large = splits.iter().filter(|order| match before.len() <= after.len() {
            true => growth(order) >= real,
            false => growth(&order.iter().rev().copied().collect()) >= real,
        });
        as_large.take(extreme + 1).count() <= extreme
    };
    let (mut low, mut high) = (widest(before, after)[0] / 2.0, figure(after) / figure(before));
    for _ in 0..HALVINGS {
        let middle = (low * high).sqrt();
        *(if is_too_small(middle) { &mut low } else { &mut high }) = middle;
    }
    high
}

/// Orders of all the runs, one for each way to choose those of the smaller side, which come first.
fn splits(before: usize, after: usize) -> Vec<Vec<usize>> {
    let (all, few) = (before + after, before.min(after));
    let ways = (0..few).fold(1.0, |ways, taken| ways * (all - taken) as f64 / (taken + 1) as f64);
    if ways > MOST_SPLITS as f64 {
        let (mut random, mut order) = (fastrand::Rng::with_seed(0), Vec::from_iter(0..all));
        let drawn = |_| {
            random.shuffle(&mut order);
            order.clone()
        };
        return (0..MOST_SPLITS).map(drawn).collect();
    }
    let mut chosen = vec![Vec::new()];
    for _ in 0..few {
        let longer = |some: Vec<usize>| {
            (some.last().map_or(0, |last| last + 1)..all)
                .map(move |next| [&some[..], &[next]].concat())
        };
        chosen = chosen.into_iter().flat_map(longer).collect();
    }
    let with_rest = |some: &Vec<usize>| {
        some.iter().copied().chain((0..all).filter(|run| !some.contains(run))).collect()
    };
    chosen.iter().map(with_rest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs of eight parts with 3% of noise, of which one in five is disturbed for half its length.
    fn runs(random: &mut fastrand::Rng, count: usize, cost: f64) -> Vec<Parts> {
        let run = |_| {
            let (speed, disturbed) = (1.0 + 0.03 * random.f64(), random.u8(..5) == 0);
            let start = random.usize(..5);
            let load =
                |part| if disturbed && (start..start + 4).contains(&part) { 2.0 } else { 1.0 };
            (0..8).map(|part| cost * speed * load(part)).collect()
        };
        (0..count).map(run).collect()
    }

    #[test]
    fn the_interval_holds_the_true_change_and_tells_a_tenth_from_nothing() {
        let mut random = fastrand::Rng::with_seed(1);
        let intervals: Vec<_> = (0..40)
            .map(|trial| {
                let sides =
                    [runs(&mut random, 5, 1000.0), runs(&mut random, 4 + trial % 2, 1100.0)];
                let [before, after] = sides.each_ref().map(Vec::from_iter);
                Interval::new([&before, &after])
            })
            .collect();
        let count = |test: fn(&Interval) -> bool| intervals.iter().filter(|it| test(it)).count();
        assert!(count(|it| (it.low..=it.high).contains(&0.1)) >= 36, "{intervals:?}");
        assert!(count(|it| it.low > 0.0) >= 38, "{intervals:?}");
    }
}
