//! The runs on each side of a comparison, and what they show together.

use super::interval::{Interval, Parts, figure};
use super::side::{Part, Side};

/// How much more of their time all runs of one side must have waited for a processor than all runs
/// of the other, for the machine's load to count as different.
const OTHER_LOAD: f64 = 0.03;

/// The runs before and after. Neither side is empty.
#[derive(Clone, Copy)]
pub struct Sets<'a>(pub [&'a [Side]; 2]);

/// A figure of each side, and the interval of its change.
pub type Estimate = ([u64; 2], Interval);

impl<'a> Sets<'a> {
    pub fn all(self) -> impl Iterator<Item = &'a Side> {
        self.0.into_iter().flatten()
    }

    /// The run that stands for each side in the tables: an incomplete one, or else the median.
    pub fn typical(self) -> [&'a Side; 2] {
        self.0.map(|runs| {
            let mut sorted: Vec<_> = runs.iter().collect();
            sorted.sort_by_key(|run| run.profile.duration_ns());
            let incomplete = runs.iter().find(|run| !run.profile.is_complete());
            incomplete.unwrap_or(sorted[(sorted.len() - 1) / 2])
        })
    }

    /// Whether one side met more load than the other throughout, which its runs' spread cannot show.
    pub fn differ_in_load(self) -> bool {
        let [before, after] = self.0.map(|runs| runs.iter().filter_map(Side::starved));
        let range = |shares: &mut dyn Iterator<Item = f64>| {
            shares.fold((1.0f64, 0.0f64), |(least, most), it| (least.min(it), most.max(it)))
        };
        let (before, after) = (range(&mut { before }), range(&mut { after }));
        before.0 - after.1 >= OTHER_LOAD || after.0 - before.1 >= OTHER_LOAD
    }

    /// The runs' length. `None` with one run on each side.
    pub fn duration(self) -> Option<Estimate> {
        let epochs = self.0[0][0].epochs();
        let are_alike = epochs > 0 && self.all().all(|run| run.epochs() == epochs);
        self.estimate(|run| match are_alike {
            true => run.series(Some(Part::Whole)).into_iter().map(|batch| batch.1).collect(),
            false => vec![run.profile.duration_ns() as f64],
        })
    }

    /// Any other figure of a run. `None` with one run on each side.
    pub fn estimate(self, parts: impl Fn(&Side) -> Parts) -> Option<Estimate> {
        self.all().nth(2)?;
        let sides = self.0.map(|runs| runs.iter().map(&parts).collect::<Vec<_>>());
        let [before, after] = sides.each_ref().map(Vec::from_iter);
        let figures = [&before, &after].map(|runs| figure(runs).round() as u64);
        Some((figures, Interval::new([&before, &after])))
    }
}
