//! Epochs so short that agreeing on each costs more than its work.

use tautline_logformat::ActivityType;
use tautline_logformat::fact::Role;
use tautline_pag::{Change, Target};

use super::{Finding, batches, has_kind, next_step, path_share, speed_up};
use crate::profile::Profile;
use crate::units::{self, percent};

pub const KIND: &str = "progress_tracking";
/// The kind of finding that counts progress tracking together with all other fixed costs.
pub const SMALL_BATCHES: &str = "small_batches";
const LEAST_SHARE: f64 = 0.3;
const LEAST_EPOCHS: u64 = 100;
const LONGEST_EPOCH_NS: u64 = 1_000_000;
/// The gain is for this many epochs made into one.
const FACTOR: f64 = 10.0;

pub fn progress_tracking(profile: &Profile, earlier: &[Finding]) -> Vec<Finding> {
    let is_scope = |id: &u64| profile.catalog.role(*id) == Role::Scope;
    let share = path_share(profile, |charge| {
        charge.activity() == ActivityType::ControlMessage
            || charge.operator().as_ref().is_some_and(is_scope)
    });
    let (lengths, epoch) = (&profile.epochs.length, &profile.catalog.engine.epoch);
    if share < LEAST_SHARE
        || has_kind(earlier, SMALL_BATCHES)
        || profile.window_ns.is_some()
        || lengths.count() < LEAST_EPOCHS
        || lengths.median() > LONGEST_EPOCH_NS
    {
        return Vec::new();
    }
    // An arrangement and its readers pay for each epoch too, so fewer epochs save more than the scopes.
    let mut changes = if batches::has_arrangements(profile) {
        let fixed = batches::fixed_cost(profile, earlier);
        batches::savings(profile, &fixed, FACTOR).price(Finding::default()).changes
    } else {
        vec![speed_up(profile.operators.keys().copied().filter(is_scope), FACTOR)]
    };
    changes.push(Change::Speedup(Target::Messages(ActivityType::ControlMessage), FACTOR));
    vec![Finding {
        kind: KIND.into(),
        title: format!(
            "The {} are too fine: progress tracking outweighs the work",
            units::plural(epoch)
        ),
        evidence: format!(
            "{} of the path is scopes and control messages, over {} with a median of {}.",
            percent(share),
            units::counted(lengths.count(), epoch),
            units::duration(lengths.median())
        ),
        assumption: "there were a tenth as many".into(),
        next_step: next_step(
            profile,
            KIND,
            "Do more work between one synchronisation and the next.",
        ),
        changes,
        ..Finding::default()
    }]
}
