//! How much of a run to hold in memory at once, where its epochs do not bound that.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::pipeline::Extent;

const SECOND: u64 = 1_000_000_000;
/// The most records that a stand-in window or a part should hold on average.
const WINDOW_RECORDS: u64 = 250_000;
const MOST_STAND_IN_WINDOWS: u64 = 10_000;
/// An epoch with more records is analysed in parts. Whole, it would take 200 MB.
const EPOCH_RECORDS: u64 = 2_000_000;
/// Idle stretches are cut into parts too, so a run has at most one for this many records.
const RECORDS_FOR_A_PART: u64 = 1_000;

/// The fixed windows for a run that never advanced: a second, or another power of ten if that
/// would make them too full or too many.
pub fn stand_in_window(records: u64, length: u64) -> Duration {
    let mut window = SECOND;
    while length / window > MOST_STAND_IN_WINDOWS {
        window *= 10;
    }
    Duration::from_nanos(thinned(window, records, length))
}

/// The parts in which to analyse the epochs of a run of this `length`, if any is too full.
pub fn part_of_epoch(extents: impl Iterator<Item = Extent>, length: u64) -> Option<Duration> {
    let (mut epochs, mut all_records) = (BTreeMap::new(), 0);
    for Extent { times, epochs: (epoch, last_epoch), records } in extents {
        all_records += u64::from(records);
        if epoch == last_epoch {
            let (sum, first, last) = epochs.entry(epoch).or_insert((0, u64::MAX, 0));
            *sum += u64::from(records);
            (*first, *last) = (times.0.min(*first), times.1.max(*last));
        }
    }
    let too_full = epochs.into_values().filter(|&(records, ..)| records > EPOCH_RECORDS);
    let part = too_full.map(|(records, from, to)| thinned(SECOND * SECOND, records, to - from));
    let shortest = length / (all_records / RECORDS_FOR_A_PART).max(1);
    Some(Duration::from_nanos(part.min()?.max(shortest)))
}

/// `window`, divided by ten while it would hold too many of the `records` in `length`.
fn thinned(mut window: u64, records: u64, length: u64) -> u64 {
    while window > 1 && records / length.div_ceil(window).max(1) > WINDOW_RECORDS {
        window /= 10;
    }
    window
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An epoch 0 of one second, in a run of `seconds`.
    fn part_for(records: u32, seconds: u64) -> Option<Duration> {
        let extent = |times, epoch, records| Extent { times, epochs: (epoch, epoch), records };
        let extents = [extent((0, SECOND), 0, records), extent((SECOND, seconds * SECOND), 1, 10)];
        part_of_epoch(extents.into_iter(), seconds * SECOND)
    }

    #[test]
    fn only_a_full_epoch_is_cut_and_never_into_countless_parts() {
        assert_eq!(part_for(2_000_000, 2), None);
        assert_eq!(part_for(20_000_000, 2), Some(Duration::from_millis(10)));
        assert_eq!(part_for(20_000_000, 2_000_000), Some(Duration::from_secs(100)));
    }
}
