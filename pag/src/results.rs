//! What the analysis hands out. Times count from the start of the run.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tautline_logformat::{Problem, Sample};

use crate::{Charge, Graph};

/// What one [`Charge`] came to, in a window or in the run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// What this is about.
    pub charge: Charge,
    /// Its time on the critical path.
    pub path_ns: u64,
    /// Its critical participation, from 0 to 1.
    pub participation: f64,
    /// All its time, on the path or off it. Waits and flights count where they end.
    pub total_ns: u64,
    /// Activations or messages.
    pub count: u64,
    /// The longest flight, or the longest own time of an activation so far.
    pub longest_ns: u64,
    /// Data records taken in or carried.
    pub records_in: u64,
    /// Data records sent on.
    pub records_out: u64,
}

impl Usage {
    /// Nothing yet, for `charge`.
    pub fn new(charge: Charge) -> Self {
        Self {
            charge,
            path_ns: 0,
            participation: 0.0,
            total_ns: 0,
            count: 0,
            longest_ns: 0,
            records_in: 0,
            records_out: 0,
        }
    }

    /// Adds `other` to this, with its participation multiplied by `weight`.
    #[inline]
    pub fn add(&mut self, other: &Self, weight: f64) {
        self.path_ns += other.path_ns;
        self.participation += other.participation * weight;
        self.total_ns = self.total_ns.saturating_add(other.total_ns);
        self.count += other.count;
        self.longest_ns = self.longest_ns.max(other.longest_ns);
        self.records_in += other.records_in;
        self.records_out += other.records_out;
    }
}

/// The stack samples of one stack, on one worker and in one operator.
///
/// A sample counts by the edge that it falls in. It is busy if that edge is work or lies on the
/// path, so the path's samples are always among the busy ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CodeUsage {
    /// The id of the stack, whose frames the run's facts give.
    pub stack_id: u64,
    /// The worker that was sampled.
    pub worker: u64,
    /// The operator of the edges in which the samples fell.
    pub operator: Option<u64>,
    /// The samples on the critical path.
    pub path_samples: u64,
    /// The running time that the samples on the path stand for.
    pub path_ns: u64,
    /// The busy samples, on the path or off it.
    pub busy_samples: u64,
    /// The running time that the busy samples stand for.
    pub busy_ns: u64,
}

impl CodeUsage {
    /// No samples yet, of this stack on this worker and in this operator.
    pub fn new(stack_id: u64, worker: u64, operator: Option<u64>) -> Self {
        Self {
            stack_id,
            worker,
            operator,
            path_samples: 0,
            path_ns: 0,
            busy_samples: 0,
            busy_ns: 0,
        }
    }
}

/// One epoch or fixed window.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Window {
    /// The epoch that closes at its end. A fixed window has none.
    pub epoch: Option<u64>,
    /// Where the window before ended.
    pub start_ns: u64,
    /// Its end.
    pub end_ns: u64,
    /// The time from the epoch's input to its close, where the source tells. It starts at the
    /// input's arrival if a worker stated that, and otherwise at the last worker's end of input.
    pub latency_ns: Option<u64>,
    /// The part of the latency before the input ended. It is set if an arrival was stated.
    pub queued_ns: Option<u64>,
    /// The worker that ended the epoch's input last, and how many nanoseconds after the first.
    pub last_input: Option<(u64, u64)>,
    /// The records of the epoch's input, with those of earlier epochs that have no window.
    pub input_records: Option<u64>,
    /// Everything that happened in it, with the window's own path.
    pub usage: Vec<Usage>,
    /// Its stack samples, with the window's own path. In the order of stack, worker and operator.
    pub code: Vec<CodeUsage>,
    /// The samples taken in it, apart from those that the analysis itself consumes.
    pub samples: Vec<Sample>,
    /// Its length under each of the scenarios.
    pub predicted_ns: Vec<u64>,
}

impl Window {
    /// Its length.
    pub fn length_ns(&self) -> u64 {
        self.end_ns - self.start_ns
    }
}

/// Time that one worker was blocked because of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Wait {
    /// Who waited.
    pub waiter: u64,
    /// On which worker the chain of wakers was at the time. `None` while a message was in flight.
    pub cause: Option<u64>,
    /// For how long, in all.
    pub ns: u64,
}

/// The waits of producers that were blocked until a consumer made room in a bounded buffer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Backpressure {
    /// For each producer, its blocked time by the consumer that ended the wait.
    pub blocked: Vec<Wait>,
    /// The same time by the worker at the end of the chain. It is a part of [`Summary::waits`].
    pub waits: Vec<Wait>,
    /// The same time by what that worker was doing. It is a part of [`Summary::caused_waiting`].
    pub caused_waiting: Vec<(Charge, u64)>,
}

/// What a [`Scenario`](crate::Scenario) would lead to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Prediction {
    /// The length of the replayed run.
    pub duration_ns: u64,
    /// Its critical path, if the scenario asked for it.
    pub path: Vec<(Charge, u64)>,
}

impl Prediction {
    /// A run of this length, with this critical path.
    pub fn new(duration_ns: u64, path: Vec<(Charge, u64)>) -> Self {
        Self { duration_ns, path }
    }
}

/// The whole run, or the part of it that was chosen.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// How many records the trace has.
    pub records: u64,
    /// Where the first window starts.
    pub start_ns: u64,
    /// Where the last one ends.
    pub end_ns: u64,
    /// The windows' usage summed, but with the run's own path. In the order of the charges.
    pub usage: Vec<Usage>,
    /// The stack samples, with the run's own path. In the order of stack, worker and operator.
    pub code: Vec<CodeUsage>,
    /// Who made whom wait, in the order of waiter and cause.
    pub waits: Vec<Wait>,
    /// The same blocked time, by what the chain of wakers was doing. In the order of the charges.
    pub caused_waiting: Vec<(Charge, u64)>,
    /// The blocked time that capacity messages ended.
    pub backpressure: Backpressure,
    /// One for each scenario.
    pub predictions: Vec<Prediction>,
    /// For each link, its sender, its receiver and its least receipt time minus send time.
    pub least_flights: Vec<(u64, u64, i64)>,
    /// What was wrong with the records.
    pub problems: Vec<Problem>,
}

impl Summary {
    /// Its length, which is also that of its critical path.
    pub fn duration_ns(&self) -> u64 {
        self.end_ns - self.start_ns
    }
}

/// What the dataflow produces. All of it leaves on analysis thread 0, in the order of time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Output {
    /// The graph of the windows that follow, if [`Config::keep_graph`](crate::Config) is set.
    Graph(Arc<Graph>),
    /// What the windows that follow add to [`Summary::waits`] and [`Summary::caused_waiting`]. It
    /// comes with each graph, if [`Config::explain`](crate::Config) is set too.
    Waits(Vec<Wait>, Vec<(Charge, u64)>),
    /// What the windows that follow add to [`Summary::backpressure`]. It comes after
    /// [`Output::Waits`], if a producer was blocked in them.
    Backpressure(Backpressure),
    /// A window that is final.
    Window(Window),
    /// All the problems so far. It comes whenever there are more.
    Problems(Vec<Problem>),
    /// The last output.
    Summary(Summary),
}
