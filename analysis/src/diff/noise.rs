//! How large a change chance alone could make, going by how the epochs differ from each other,
//! and how much of one the machine's other load explains.

use super::side::Side;
use crate::profile::Spread;
use crate::units::share;

/// With fewer epochs, their differences say nothing about noise.
pub const LEAST_EPOCHS: u64 = 5;

/// How many batches may be slow by chance.
const HICCUPS: usize = 3;

/// For each batch of epochs, their number and their sum.
type Series = [(f64, f64)];

/// The noise in the difference of two sums: a 99% interval, by the method of batch means.
pub fn of_sum(before: &Series, after: &Series) -> Option<f64> {
    let batches = before.len().min(after.len());
    if batches < LEAST_EPOCHS as usize {
        return None;
    }
    let mut error = standard_error(before).hypot(standard_error(after));
    // Runs with the same number of epochs are compared epoch by epoch. Then one that is long in
    // both, such as a first load, is no noise, whether the change adds to each or scales each.
    if before.iter().map(|it| it.0).eq(after.iter().map(|it| it.0)) {
        let pairs = before.iter().zip(after);
        let added: Vec<_> = pairs.clone().map(|(a, b)| (a.0, b.1 - a.1)).collect();
        let scaled: Vec<_> = pairs.map(|(a, b)| (a.1, b.1)).collect();
        error = error.min(standard_error(&added)).min(standard_error(&scaled));
    }
    // Close to Student's t.
    let spread = 2.6 + 8.0 / (batches - 1) as f64;
    // A change in part of a run widens that run's spread, and would pass for noise at any size.
    // So the wider run may differ from a steady one only by a few hiccups.
    let (steady, wide) = if standard_error(before) <= standard_error(after) {
        (before, after)
    } else {
        (after, before)
    };
    let bound = standard_error(steady) * std::f64::consts::SQRT_2 * spread + hiccups(wide);
    Some((error * spread).min(bound))
}

/// How far the few slowest batches lie above the median one, together.
fn hiccups(series: &Series) -> f64 {
    let mut rates: Vec<_> = series.iter().map(|it| (it.1 / it.0, it.0)).collect();
    rates.sort_by(|a, b| b.0.total_cmp(&a.0));
    let typical = rates[rates.len() / 2].0;
    rates
        .iter()
        .take(HICCUPS)
        .map(|(rate, weight)| (rate - typical).max(0.0) * weight)
        .sum::<f64>()
        .ceil()
}

/// Of the sum of the values, where each should be in proportion to its weight. It is not a number
/// if there is no weight, which `f64::min` passes over.
fn standard_error(series: &Series) -> f64 {
    let (weight, sum) = series.iter().fold((0.0, 0.0), |sums, it| (sums.0 + it.0, sums.1 + it.1));
    let squares: f64 = series.iter().map(|it| (it.1 - it.0 * sum / weight).powi(2)).sum();
    (squares * series.len() as f64 / (series.len() - 1) as f64).sqrt()
}

/// The noise in the difference of a quantile: how far it moves when its rank does.
pub fn of_quantile(spreads: [&Spread; 2], quantile: f64) -> Option<f64> {
    let [before, after] = spreads.map(|spread| {
        let (count, tail) = (spread.count() as f64, 1.0 - quantile);
        // Neighbouring epochs are alike, so many of them do not narrow it without limit.
        let ranks = (3.0 * (quantile * tail / count).sqrt()).max(tail / 2.0);
        let [low, high] =
            [-ranks, ranks].map(|by| spread.quantile((quantile + by).clamp(0.0, 1.0)));
        (count * tail >= LEAST_EPOCHS as f64 / 2.0).then(|| high.abs_diff(low) as f64 / 2.0)
    });
    Some(before?.hypot(after?))
}

/// What waiting for a processor did to the later run, against the earlier one.
#[derive(Clone, Copy, Default)]
pub struct Load {
    /// The most by which it can have shortened and lengthened a time, as fractions: by all the
    /// waits of the earlier run, and by all those of the later.
    bounds: [f64; 2],
    /// How the program's own use of the processors changed. Load does not explain that.
    own: f64,
}

impl Load {
    pub fn new([before, after]: [&Side; 2]) -> Self {
        // More workers wait longer for the same processors, and that is the change's own doing.
        let alike = before.profile.workers.len() == after.profile.workers.len();
        let Some((old, new)) = before.starved().zip(after.starved()).filter(|_| alike) else {
            return Self::default();
        };
        let growth = |of: fn(&Side) -> u64| of(after).max(1) as f64 / of(before).max(1) as f64;
        let stretch = (1.0 - old) / (1.0 - new);
        // Processor time includes spinning, and time at work includes waiting for a processor.
        // So only as much counts as both agree on.
        let running = growth(Side::running_ns) - 1.0;
        let working = growth(|side| side.profile.busy_ns()) / stretch - 1.0;
        let bounds =
            [before, after].map(|side| share(side.runnable_ns(), before.profile.duration_ns()));
        Self { bounds, own: between_zero_and(running, working) }
    }

    /// The part of a change that it explains.
    pub fn explains(self, before_ns: u64, after_ns: u64) -> u64 {
        let (before, change) = (before_ns as f64, after_ns as f64 - before_ns as f64);
        let unexplained = between_zero_and(change, change - before * self.own);
        unexplained.abs().min(before * self.bounds[usize::from(change > 0.0)]).round() as u64
    }
}

fn between_zero_and(bound: f64, value: f64) -> f64 {
    value.max(bound.min(0.0)).min(bound.max(0.0))
}
