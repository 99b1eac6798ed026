//! The settings of an analysis, for files and live streams alike.

use std::ops::RangeInclusive;
use std::time::Duration;

use tautline_pag::{Config, Windows};

use crate::catalog::Catalog;

/// How to analyse a run. The default analyses all of it, epoch by epoch.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Uses fixed windows of this length instead of epochs.
    pub window: Option<Duration>,
    /// Leaves out the run up to this time from its start.
    pub from: Option<Duration>,
    /// Leaves out the run after this time from its start.
    pub to: Option<Duration>,
    /// Analyses only these epochs.
    pub epoch_range: Option<RangeInclusive<u64>>,
    /// How long a message waits for its match. The default is 60 seconds, or what the trace needs.
    pub horizon: Option<Duration>,
    /// Takes the timestamps as they are, even if messages arrive before they left.
    pub no_clock_correction: bool,
    /// Keeps the copies of a dataflow that is built again and again apart, instead of summing them.
    pub each_dataflow: bool,
    /// The number of analysis threads, on which the answer does not depend. The default is every
    /// core for a large trace, and one for a small trace or a live stream.
    pub threads: Option<usize>,
}

impl Options {
    /// Refuses what can be seen to be wrong without a trace.
    #[doc(hidden)]
    pub fn check(&self) -> anyhow::Result<()> {
        anyhow::ensure!(self.to.is_none() || self.from < self.to, "--from must be before --to");
        anyhow::ensure!(self.window != Some(Duration::ZERO), "a window must be longer than zero");
        anyhow::ensure!(self.threads != Some(0), "an analysis needs at least one thread");
        Ok(())
    }

    /// The dataflow's settings for a whole run of these `workers`.
    pub(crate) fn config(&self, workers: impl Iterator<Item = u64>, catalog: &Catalog) -> Config {
        let mut config = Config::new(workers);
        let needed = catalog.engine.horizon_ns.map(Duration::from_nanos).unwrap_or_default();
        config.horizon = self.horizon.unwrap_or(config.horizon.max(needed));
        config.windows = self.window.map_or(Windows::Epochs, Windows::Fixed);
        config
    }
}
