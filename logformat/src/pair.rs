//! The timestamp of the analysis dataflow.

use serde::{Deserialize, Serialize};

/// Two values in lexicographic order. The analysis runs on `Pair(epoch, time)`.
///
/// Unlike timely's `Product` it is totally ordered, so its lattice join is `max` and its meet is
/// `min`. A component-wise join would stamp the match of `(0, 900)` and `(1, 5)` as `(1, 900)`,
/// which is later than either needs.
///
/// ```
/// use tautline_logformat::Pair;
///
/// assert!(Pair(0, 900) < Pair(1, 5));
/// ```
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[cfg_attr(feature = "abomonation", derive(abomonation_derive::Abomonation))]
pub struct Pair<S, T>(pub S, pub T);

#[cfg(feature = "dataflow")]
mod dataflow {
    use differential_dataflow::lattice::Lattice;
    use timely::order::{PartialOrder, TotalOrder};
    use timely::progress::timestamp::Refines;
    use timely::progress::{PathSummary, Timestamp};

    use super::Pair;

    impl<S: Ord, T: Ord> PartialOrder for Pair<S, T> {
        fn less_equal(&self, other: &Self) -> bool {
            self <= other
        }
    }

    impl<S: Ord, T: Ord> TotalOrder for Pair<S, T> {}

    impl<S: Timestamp, T: Timestamp> Timestamp for Pair<S, T> {
        type Summary = ();

        fn minimum() -> Self {
            Pair(S::minimum(), T::minimum())
        }
    }

    /// No path advances a `Pair`. Loops run in an iterative scope inside it.
    impl<S: Timestamp, T: Timestamp> PathSummary<Pair<S, T>> for () {
        fn results_in(&self, source: &Pair<S, T>) -> Option<Pair<S, T>> {
            Some(source.clone())
        }

        fn followed_by(&self, _: &()) -> Option<()> {
            Some(())
        }
    }

    impl<S: Timestamp, T: Timestamp> Refines<()> for Pair<S, T> {
        fn to_inner(_: ()) -> Self {
            Self::minimum()
        }

        fn to_outer(self) {}

        fn summarize(_: ()) {}
    }

    impl<S: Ord + Clone, T: Ord + Clone> Lattice for Pair<S, T> {
        fn join(&self, other: &Self) -> Self {
            self.max(other).clone()
        }

        fn meet(&self, other: &Self) -> Self {
            self.min(other).clone()
        }
    }
}
