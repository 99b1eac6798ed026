//! How busy a service is, and how much more input it could take.

use serde::Serialize;

use super::{FixedCost, Profile};
use crate::units::share;

/// Less waiting than this share of the path is polling, not time to spare.
const LEAST_WAITING: f64 = 0.02;
/// What is left of a larger fixed share is too uncertain to divide by, and would promise too much.
const MOST_FIXED: f64 = 0.8;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Load {
    /// The share of the path that is not waiting for input.
    pub busy_share: f64,
    /// The factor by which the input's rate could grow, if the epochs grew with it.
    pub headroom: f64,
    /// The share of the busy time that larger epochs would not add to.
    pub fixed_share: f64,
}

impl Load {
    pub fn of(profile: &Profile) -> Self {
        let (length_ns, waiting_ns) = profile.epochs.steady_ns();
        let busy_share = 1.0 - share(waiting_ns, length_ns);
        let fixed = FixedCost::of(profile);
        let fixed_share = fixed.share();
        let mut load = Self { busy_share, headroom: 1.0, fixed_share };
        if load.waits() && busy_share > 0.0 {
            let room =
                1.0 + (1.0 - busy_share) / (busy_share * (1.0 - fixed_share.min(MOST_FIXED)));
            load.headroom = room.powf(fixed.power.recip());
        }
        load
    }

    /// Whether the run has time to spare.
    pub fn waits(&self) -> bool {
        1.0 - self.busy_share >= LEAST_WAITING
    }
}
