//! How much of a run to hold in memory at once, where its epochs do not bound that.

use std::collections::BTreeMap;
use std::time::Duration;

use super::outline::Block;

const SECOND: u64 = 1_000_000_000;
/// The most records that a stand-in window or a piece should hold on average.
const WINDOW_RECORDS: u64 = 250_000;
const MOST_STAND_IN_WINDOWS: u64 = 10_000;
/// An epoch with more records is analysed in pieces. Whole, it would take 200 MB.
const EPOCH_RECORDS: u64 = 2_000_000;
/// Idle stretches are cut into pieces too, so a run has at most one for this many records.
const RECORDS_FOR_A_PIECE: u64 = 1_000;

/// The fixed windows for a run that never advanced: a second, or another power of ten if that
/// would make them too full or too many.
pub fn stand_in_window(records: u64, length: u64) -> Duration {
    let mut window = SECOND;
    while length / window > MOST_STAND_IN_WINDOWS {
        window *= 10;
    }
    Duration::from_nanos(thinned(window, records, length))
}

/// The pieces in which to analyse the epochs of a run of this `length`, if any is too full.
pub fn piece(blocks: impl Iterator<Item = Block>, length: u64) -> Option<Duration> {
    let (mut epochs, mut all_records) = (BTreeMap::new(), 0);
    for Block { times, epochs: (epoch, last_epoch), records } in blocks {
        all_records += u64::from(records);
        if epoch == last_epoch {
            let (sum, first, last) = epochs.entry(epoch).or_insert((0, u64::MAX, 0));
            *sum += u64::from(records);
            (*first, *last) = (times.0.min(*first), times.1.max(*last));
        }
    }
    let too_full = epochs.into_values().filter(|&(records, ..)| records > EPOCH_RECORDS);
    let piece = too_full.map(|(records, from, to)| thinned(SECOND * SECOND, records, to - from));
    let shortest = length / (all_records / RECORDS_FOR_A_PIECE).max(1);
    Some(Duration::from_nanos(piece.min()?.max(shortest)))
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
    fn piece_for(records: u32, seconds: u64) -> Option<Duration> {
        let block = |times, epoch, records| Block { times, epochs: (epoch, epoch), records };
        let blocks = [block((0, SECOND), 0, records), block((SECOND, seconds * SECOND), 1, 10)];
        piece(blocks.into_iter(), seconds * SECOND)
    }

    #[test]
    fn only_a_full_epoch_is_cut_and_never_into_countless_pieces() {
        assert_eq!(piece_for(2_000_000, 2), None);
        assert_eq!(piece_for(20_000_000, 2), Some(Duration::from_millis(10)));
        assert_eq!(piece_for(20_000_000, 2_000_000), Some(Duration::from_secs(100)));
    }
}
