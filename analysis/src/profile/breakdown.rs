//! A path or a participation, summed in the four ways that users ask about.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use tautline_logformat::ActivityType;
use tautline_pag::{Charge, Usage};

/// Each list has the largest first, and nothing that is zero.
pub struct Breakdown<V> {
    pub by_operator: Vec<(u64, V)>,
    pub by_worker: Vec<(u64, V)>,
    pub by_activity: Vec<(ActivityType, V)>,
    pub by_link: Vec<((u64, u64), V)>,
}

impl<V: Copy + Default + PartialOrd + AddAssign> Breakdown<V> {
    pub fn new(parts: impl Iterator<Item = (Charge, V)> + Clone) -> Self {
        Self {
            by_operator: ranked(parts.clone(), Charge::operator),
            by_worker: ranked(parts.clone(), Charge::worker),
            by_activity: ranked(parts.clone(), |charge| Some(charge.activity())),
            by_link: ranked(parts, Charge::link),
        }
    }
}

impl Breakdown<u64> {
    pub fn of_path(usage: &[Usage]) -> Self {
        Self::new(usage.iter().map(|usage| (usage.charge, usage.path_ns)))
    }
}

impl Breakdown<f64> {
    pub fn of_participation(usage: &[Usage]) -> Self {
        Self::new(usage.iter().map(|usage| (usage.charge, usage.participation)))
    }
}

/// The largest part, with an operator's activities on one worker taken together.
pub fn leader<V: Copy + Default + PartialOrd + AddAssign>(
    parts: impl Iterator<Item = (Charge, V)>,
) -> Option<(Charge, V)> {
    ranked(parts, |charge| Some(whole_operator(*charge))).first().copied()
}

/// The one charge that stands for all of an operator's activities on a worker.
pub fn whole_operator(charge: Charge) -> Charge {
    match charge {
        Charge::Local { worker, operator: operator @ Some(_), .. } => {
            Charge::Local { worker, operator, activity: ActivityType::Processing }
        }
        charge => charge,
    }
}

fn ranked<K: Ord, V: Copy + Default + PartialOrd + AddAssign>(
    parts: impl Iterator<Item = (Charge, V)>,
    key: impl Fn(&Charge) -> Option<K>,
) -> Vec<(K, V)> {
    let mut sums = BTreeMap::new();
    for (charge, value) in parts.filter(|(_, value)| *value > V::default()) {
        if let Some(key) = key(&charge) {
            *sums.entry(key).or_default() += value;
        }
    }
    let mut sums: Vec<(K, V)> = sums.into_iter().collect();
    sums.sort_by(|a, b| b.1.partial_cmp(&a.1).unwrap_or(std::cmp::Ordering::Equal));
    sums
}
