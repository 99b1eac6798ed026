//! What to analyse, and how.

use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Scenario;

/// How the run is cut into windows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Windows {
    /// From the close of one epoch to the close of the next. Memory grows with the longest epoch.
    Epochs,
    /// As `Epochs`, but a longer epoch is worked through in pieces of this length, which bound the
    /// memory. Only two things change: its participation is the mean of theirs, and a
    /// [spread](crate::Change::Spread) evens out each piece. [`Config::keep_graph`] keeps it whole,
    /// unless [`Config::graph_in_pieces`] is set.
    EpochsInPieces(Duration),
    /// As `Epochs`, but when none closes for this long, windows of a second stand in until one
    /// does. This keeps an endless stream's memory flat whatever its epochs do.
    EpochsUnlessStalled(Duration),
    /// Windows of one length.
    Fixed(Duration),
}

/// The settings of one analysis. Every analysis thread must use the same.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Config {
    workers: Vec<u64>,
    /// How long a message waits for its match. The default is 60 seconds.
    pub horizon: Duration,
    /// How far time may go back from one epoch to a later one in the input of
    /// [`analyze`](crate::analyze), which holds records for that long. The default is 60 seconds.
    /// Zero suits an input whose times never go back, and `Duration::MAX` any input at all.
    pub epoch_overlap: Duration,
    /// How the run is cut into windows. The default is by epoch.
    pub windows: Windows,
    /// The part of the run to analyse, in nanoseconds from its start.
    pub times: RangeInclusive<u64>,
    /// The epochs to analyse. Fixed windows ignore it.
    pub epochs: RangeInclusive<u64>,
    /// Changes whose effect to predict.
    pub scenarios: Vec<Scenario>,
    /// Whether to find the paths, participation and waits of the run as it was. Without them, a
    /// pass that only predicts is faster. The default is `true`.
    pub explain: bool,
    /// Whether to hand out the graph too, as [`Output::Graph`](crate::Output::Graph).
    pub keep_graph: bool,
    /// Whether that graph may have the pieces of a long epoch as windows of their own.
    pub graph_in_pieces: bool,
    /// Whether to fill [`Summary::least_flights`](crate::Summary::least_flights).
    pub measure_clocks: bool,
}

impl Config {
    /// The defaults, for a run with these workers.
    pub fn new(workers: impl IntoIterator<Item = u64>) -> Self {
        let mut workers: Vec<_> = workers.into_iter().collect();
        workers.sort_unstable();
        workers.dedup();
        Self {
            workers,
            horizon: Duration::from_secs(60),
            epoch_overlap: Duration::from_secs(60),
            windows: Windows::Epochs,
            times: 0..=u64::MAX,
            epochs: 0..=u64::MAX,
            scenarios: Vec::new(),
            explain: true,
            keep_graph: false,
            graph_in_pieces: false,
            measure_clocks: false,
        }
    }

    /// The run's workers, in order.
    pub fn workers(&self) -> &[u64] {
        &self.workers
    }

    /// A worker's position among the workers, which stands for it inside the analysis.
    #[inline]
    pub(crate) fn lane(&self, worker: u64) -> Option<u32> {
        if self.workers.get(worker as usize) == Some(&worker) {
            return Some(worker as u32);
        }
        self.workers.binary_search(&worker).ok().map(|lane| lane as u32)
    }

    pub(crate) fn worker(&self, lane: u32) -> u64 {
        self.workers[lane as usize]
    }

    pub(crate) fn horizon_ns(&self) -> u64 {
        nanos(self.horizon)
    }
}

pub(crate) fn nanos(duration: Duration) -> u64 {
    u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX)
}
