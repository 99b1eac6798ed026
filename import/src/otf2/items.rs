//! What the library reads from an archive, as plain values.

/// One definition as the library gives it. A `name` is the id of a `Text`.
pub enum Definition {
    Clock { per_second: u64, end: u64 },
    Text { id: u32, text: String },
    Node { id: u32, name: u32, parent: u32 },
    Process { id: u32, name: u32, node: u32 },
    Location { id: u64, name: u32, kind: u8, events: u64, process: u32 },
    Region { id: u32, name: u32, role: u8, paradigm: u8 },
    Group { id: u32, kind: u8, paradigm: u8, flags: u32, members: Vec<u64> },
    Communicator { id: u32, groups: Vec<u32> },
}

/// One event as the library gives it. A `peer` or `root` is a rank within `comm`.
#[derive(Clone, Copy)]
pub enum Event {
    Enter {
        region: u32,
    },
    Leave {
        region: u32,
    },
    Send {
        peer: u32,
        comm: u32,
        tag: u32,
        bytes: u64,
        request: Option<u64>,
    },
    SendComplete {
        request: u64,
    },
    /// A non-blocking receive or collective begins.
    Post {
        request: u64,
    },
    Receive {
        peer: u32,
        comm: u32,
        tag: u32,
        request: Option<u64>,
    },
    /// A probe claims a message, which only `ReceiveClaimed` or `PostClaimed` can then receive.
    Claim {
        peer: u32,
        comm: u32,
        tag: u32,
        message: u64,
    },
    PostClaimed {
        message: u64,
        request: u64,
    },
    ReceiveClaimed(Claimed),
    Cancel {
        request: u64,
    },
    CollectiveBegin,
    Collective {
        operation: u8,
        comm: u32,
        root: u32,
        /// Whether this member sent any bytes, and whether it received any.
        moved: [bool; 2],
        request: Option<u64>,
    },
    Fork,
    TeamBegin {
        team: u32,
    },
    TeamEnd,
    /// It only shows that the location was alive.
    Other,
}

/// How a receive names the message that a probe claimed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Claimed {
    Message(u64),
    Request(u64),
}
