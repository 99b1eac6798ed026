//! The events of all loggers in one small type, so that they can be merged by time.

/// One event, at a time in nanoseconds since 1970.
#[derive(Clone, Copy, Debug)]
pub struct LogEvent {
    pub time: u64,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// An activation of this operator or scope began.
    Start(u64),
    Stop(u64),
    /// This operator is about to be told of a new frontier.
    NewFrontier(u64),
    Data {
        send: bool,
        channel: u64,
        remote: u16,
        seq_no: u64,
        length: u32,
    },
    Progress {
        send: bool,
        channel: u64,
        source: u16,
        seq_no: u64,
        scope: u64,
    },
    /// The count of messages or capabilities on all workers changed, as far as this one knows.
    Pointstamp {
        scope: u64,
        port: Port,
        epoch: u64,
        change: i32,
    },
    /// The count of this worker's own capabilities changed.
    Capability {
        scope: u64,
        node: u32,
        epoch: u64,
        change: i32,
    },
    /// A loop has come to this iteration.
    Iteration {
        scope: u64,
        number: u64,
    },
    /// A dataflow was built. Its shape travels beside the events.
    Built,
    /// This operator, scope or dataflow is gone.
    Shutdown(u64),
    Park,
    Unpark,
    /// A span began.
    Enter(&'static str),
    Leave(&'static str),
    /// The program marked an epoch.
    Epoch(u64),
    /// The program said that this epoch's input arrived so many nanoseconds ago.
    InputArrived {
        epoch: u64,
        ago: u64,
    },
}

/// What happened to the arrangement of an operator.
#[derive(Clone, Copy, Debug)]
pub enum TraceChange {
    /// It took a batch of so many updates.
    Added(usize),
    /// It merged two batches with `read` updates into one with `written`.
    Merged { read: usize, written: usize },
    /// It let go of a batch of so many updates.
    Dropped(usize),
    /// Handles on its trace were made, or dropped if this is negative.
    Shared(isize),
}

/// Everything that a worker logged since the previous round, which is normally one step.
pub struct Round<'a> {
    /// In order of time.
    pub events: &'a [LogEvent],
    pub traces: &'a [(u64, TraceChange)],
    pub end: u64,
    /// Whether it ends with a step or at a park, not somewhere on the way.
    pub whole: bool,
}

/// A place in a scope that holds messages (an input) or capabilities (an output).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Port {
    /// The operator's index in its scope.
    pub node: u32,
    pub index: u16,
    pub is_output: bool,
}

impl Port {
    #[inline]
    pub fn new(node: usize, index: usize, is_output: bool) -> Self {
        Self { node: node as u32, index: index as u16, is_output }
    }
}
