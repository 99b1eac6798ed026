//! The events of all loggers in one small type, so that they can be merged by time.

/// One event, at a time in nanoseconds since 1970.
#[derive(Clone, Copy, Debug)]
pub struct Raw {
    pub time: u64,
    pub what: What,
}

#[derive(Clone, Copy, Debug)]
pub enum What {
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
    /// An arrangement took `read` updates into a merge, if any, and made a batch of `written`.
    #[cfg_attr(not(feature = "differential"), allow(dead_code))]
    Batch {
        operator: u64,
        read: u64,
        written: u64,
    },
    /// A dataflow was built. Its [`Shape`](super::Shape) travels beside the events.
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
}

/// A place in a scope that holds messages (an input) or capabilities (an output).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Port {
    /// The operator's index in its scope.
    pub node: u32,
    pub index: u16,
    pub is_output: bool,
}
