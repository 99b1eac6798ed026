//! What Tautline knows about each engine beyond what its trace says.

use crate::catalog::Catalog;
use crate::units::counted;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EngineKind {
    Timely,
    /// Records that name no engine. They are taken to be a dataflow's.
    Unnamed,
    Spark,
    /// A profiler's view of threads, ranks and GPU streams: Chrome traces and OTF2.
    Threads,
    Other,
}

/// What to do about a finding, in the engine's own terms.
pub struct Remedies {
    pub serial_stage: &'static str,
    pub data_skew: &'static str,
    pub long_activation: &'static str,
    pub driver_code: &'static str,
    pub fine_epochs: &'static str,
}

const ANY_ENGINE: Remedies = Remedies {
    serial_stage: "Share that work out, or overlap it with the rest.",
    data_skew: "Look for a hot key in its input. Split that key with a salt, or aggregate before \
                the exchange.",
    long_activation: "Split that piece of work into smaller ones.",
    driver_code: "Look inside that code with a sampling profiler, and overlap it with the rest if \
                  you can.",
    fine_epochs: "Do more work between one synchronisation and the next.",
};

const TIMELY: Remedies = Remedies {
    serial_stage: "Exchange its input by a key with many values, or aggregate on each worker \
                   first and combine the results.",
    long_activation: "Do a bounded amount of work in each call and reactivate the operator, or \
                      feed it smaller batches.",
    driver_code: "Find the costly part with tautline_timely::span, then make it cheaper or move \
                  it into an operator.",
    fine_epochs: "Advance the input less often, or let several advances go by before you wait for \
                  the probe.",
    ..ANY_ENGINE
};

const SPARK: Remedies = Remedies {
    serial_stage: "Repartition its input, so that it has more than one task.",
    data_skew: "Salt the hot key or broadcast the small side; for a join, turn on \
                spark.sql.adaptive.skewJoin.enabled.",
    ..ANY_ENGINE
};

impl EngineKind {
    pub fn of(catalog: &Catalog) -> Self {
        match catalog.engine.name.as_str() {
            "timely" => Self::Timely,
            "" => Self::Unnamed,
            "spark" => Self::Spark,
            "chrome" | "mpi" => Self::Threads,
            _ => Self::Other,
        }
    }

    /// Whether every worker can run every operator. Other engines have timelines of several kinds.
    pub fn has_equal_workers(self) -> bool {
        matches!(self, Self::Timely | Self::Unnamed)
    }

    /// Whether a trace without messages means that the program sent none.
    pub fn logs_every_message(self) -> bool {
        matches!(self, Self::Timely | Self::Unnamed)
    }

    /// Whether its traces leave out many of the edges that start a timeline's work.
    pub fn lacks_wakers(self) -> bool {
        self == Self::Threads
    }

    /// Whether a worker logs from the moment that it starts, so that no records means not started.
    pub fn logs_from_the_start(self) -> bool {
        self == Self::Timely
    }

    /// How many of the run's timelines only direct the workers, and are none themselves.
    pub fn drivers(self) -> usize {
        usize::from(self == Self::Spark)
    }

    pub fn remedies(self) -> &'static Remedies {
        match self {
            Self::Timely => &TIMELY,
            Self::Spark => &SPARK,
            _ => &ANY_ENGINE,
        }
    }
}

/// All `timelines` of a run: `4 workers`, or `the driver and 3 slots`.
pub fn all_workers(catalog: &Catalog, timelines: usize) -> String {
    let drivers = EngineKind::of(catalog).drivers();
    let workers = counted(timelines.saturating_sub(drivers) as u64, &catalog.engine.worker);
    if drivers > 0 { format!("the driver and {workers}") } else { workers }
}
