//! The usage of several windows together, by charge.
//!
//! Times and counts are added. Participation is a mean weighted by length: 1.0 in a window of 1 ms
//! and 0.0 in one of 3 ms make 0.25.

use foldhash::HashMap;
use tautline_logformat::ActivityType;

use crate::{Charge, Config, Usage, Window};

/// Up to this many workers, links are found in a table instead of by hashing.
const TABLE_WORKERS: usize = 2048;

#[derive(Default)]
pub(super) struct Sums {
    usage: Vec<Usage>,
    /// One more than each charge's position in `usage`.
    positions: HashMap<Charge, u32>,
    /// The same for data and control messages, by receiver and then sender. Windows list links in
    /// that order, so with hundreds of workers this misses the cache far less than a hash does.
    links: Vec<Vec<[u32; 2]>>,
}

impl Sums {
    /// Adds all but the window's path. Until the end, participation is weighted by its length.
    pub fn add_window(&mut self, window: &Window, config: &Config) {
        for usage in &window.usage {
            let sum = self.of(usage.charge, config);
            sum.add(&Usage { path_ns: 0, ..*usage }, window.length_ns() as f64);
        }
    }

    /// The sums in the order of their charges, with this path through all `length_ns` of them.
    pub fn finish(
        mut self,
        path: Vec<(Charge, u64)>,
        length_ns: u64,
        config: &Config,
    ) -> Vec<Usage> {
        for (charge, ns) in path {
            self.of(charge, config).path_ns = ns;
        }
        self.usage.iter_mut().for_each(|usage| usage.participation /= length_ns as f64);
        self.usage.sort_unstable_by_key(|usage| usage.charge);
        self.usage
    }

    #[inline]
    fn of(&mut self, charge: Charge, config: &Config) -> &mut Usage {
        let workers = config.workers().len();
        let position = if let Charge::Message { activity, from, to } = charge
            && matches!(activity, ActivityType::DataMessage | ActivityType::ControlMessage)
            && let (Some(from), Some(to), ..=TABLE_WORKERS) =
                (config.lane(from), config.lane(to), workers)
        {
            self.links.resize(workers, Vec::new());
            let senders = &mut self.links[to as usize];
            senders.resize(workers, [0; 2]);
            &mut senders[from as usize][usize::from(activity == ActivityType::DataMessage)]
        } else {
            self.positions.entry(charge).or_default()
        };
        if *position == 0 {
            self.usage.push(Usage::new(charge));
            *position = self.usage.len() as u32;
        }
        &mut self.usage[*position as usize - 1]
    }
}
