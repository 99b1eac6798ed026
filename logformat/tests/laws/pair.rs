use differential_dataflow::lattice::Lattice;
use proptest::prelude::*;
use tautline_logformat::Pair;
use timely::order::PartialOrder;
use timely::progress::timestamp::Refines;
use timely::progress::{Antichain, PathSummary, Timestamp};

type Time = Pair<u64, u64>;

/// Few values, so that ties are common.
fn time() -> impl Strategy<Value = Time> {
    let part = || prop_oneof![0..3u64, Just(u64::MAX)];
    (part(), part()).prop_map(|(epoch, time)| Pair(epoch, time))
}

proptest! {
    #[test]
    fn the_order_is_total_and_lexicographic(a in time(), b in time()) {
        prop_assert_eq!(a.less_equal(&b), a.0 < b.0 || a.0 == b.0 && a.1 <= b.1);
        prop_assert_eq!(a.less_than(&b), !b.less_equal(&a));
        prop_assert_eq!(a.cmp(&b), (a.0, a.1).cmp(&(b.0, b.1)));
    }

    #[test]
    fn join_and_meet_are_the_tightest_bounds(a in time(), b in time(), c in time()) {
        prop_assert_eq!(a.join(&b).less_equal(&c), a.less_equal(&c) && b.less_equal(&c));
        prop_assert_eq!(c.less_equal(&a.meet(&b)), c.less_equal(&a) && c.less_equal(&b));
    }

    #[test]
    fn the_lattice_laws_hold(a in time(), b in time(), c in time()) {
        prop_assert_eq!((a.join(&b), a.meet(&b)), (b.join(&a), b.meet(&a)));
        prop_assert_eq!(a.join(&b).join(&c), a.join(&b.join(&c)));
        prop_assert_eq!(a.meet(&b).meet(&c), a.meet(&b.meet(&c)));
        prop_assert_eq!((a.join(&a.meet(&b)), a.meet(&a.join(&b))), (a, a));
    }

    #[test]
    fn compaction_changes_no_later_comparison(a in time(), frontier in time(), later in time()) {
        let (mut advanced, later) = (a, later.join(&frontier));
        advanced.advance_by(Antichain::from_elem(frontier).borrow());
        prop_assert_eq!(advanced.less_equal(&later), a.less_equal(&later));
    }

    #[test]
    fn it_is_a_timestamp(a in time()) {
        prop_assert!(Time::minimum().less_equal(&a));
        prop_assert_eq!(<Time as Refines<()>>::to_inner(()), Time::minimum());
        prop_assert_eq!(PathSummary::<Time>::results_in(&(), &a), Some(a));
    }
}
