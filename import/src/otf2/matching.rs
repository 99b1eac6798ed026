//! Matching by MPI's rules: messages in the order of posting on each channel, and the k-th
//! collective of each member of a group with the k-th of the others. No clocks are compared.

use std::collections::BTreeMap;

use tautline_logformat::ProblemKind;

use crate::spans::SpanTrace;
use crate::tally::Tally;

/// What the timelines logged, and has yet to be matched.
#[derive(Default)]
pub struct Operations {
    pub calls: Vec<Call>,
    /// By process, the waits that do not say what they completed, though a receive was open.
    pub blind_waits: BTreeMap<u32, Vec<usize>>,
    /// The calls and loops that waited for a message without receiving it, lane by lane.
    pub probes: Vec<usize>,
    /// Each with its size in bytes.
    pub sends: BTreeMap<Channel, Vec<(Half, u64)>>,
    pub receives: BTreeMap<Channel, Vec<Half>>,
    /// By group and member.
    pub collectives: BTreeMap<(Group, u64), Vec<Member>>,
}

/// A stretch in which a lane may have waited.
#[derive(Clone, Copy)]
pub struct Call {
    pub lane: usize,
    pub start: u64,
    pub end: u64,
    /// Whether it is a whole loop of polls.
    pub is_loop: bool,
}

/// One lane's part in a message or a collective.
#[derive(Clone, Copy)]
pub struct Half {
    pub lane: usize,
    pub posted: u64,
    pub done: u64,
    /// The call that completed it, if the trace says.
    pub call: Option<usize>,
}

impl Half {
    /// In place of `posted`.
    pub const CANCELLED: u64 = u64::MAX;
}

/// `from` and `to` are processes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Channel {
    pub comm: u32,
    pub from: u32,
    pub to: u32,
    pub tag: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    Communicator(u32),
    /// All processes, in `MPI_Init` and `MPI_Finalize`.
    Everyone,
    /// The threads of a parallel region.
    Team(u32),
}

/// Who needs whom in a collective.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    AllToAll,
    FromRoot,
    ToRoot,
    /// A member needs those of lower rank, as in a scan.
    Prefix,
    /// The trace does not say. A member waited for the last that arrived while it was there.
    Loose,
}

impl Shape {
    /// The `OTF2_CollectiveOp` that moves no data and still makes everyone wait.
    pub const BARRIER: u8 = 0;

    /// The shape of an `OTF2_CollectiveOp`.
    pub fn of(operation: u8) -> Self {
        match operation {
            // Barrier, Allgather(v), Alltoall, Allreduce and Reduce_scatter(_block).
            Self::BARRIER | 6..=8 | 11 | 13 | 16 => Self::AllToAll,
            // Bcast and Scatter(v).
            1 | 4 | 5 => Self::FromRoot,
            // Gather(v) and Reduce.
            2 | 3 | 12 => Self::ToRoot,
            // Scan and Exscan.
            14 | 15 => Self::Prefix,
            // Alltoallv and the making of communicators need not involve every pair.
            _ => Self::Loose,
        }
    }
}

/// One lane's part in a collective.
#[derive(Clone, Copy)]
pub struct Member {
    pub half: Half,
    pub shape: Shape,
    pub is_root: bool,
    /// Its group, if the communicator joins two, and its rank within its group.
    pub side: Option<usize>,
    pub rank: u32,
    /// Whether others need anything of it, and whether it needs anything. A count of zero lets a
    /// member leave at once.
    pub gives: bool,
    pub takes: bool,
}

impl Member {
    pub fn new(half: Half, shape: Shape, is_root: bool) -> Self {
        Self { half, shape, is_root, side: None, rank: 0, gives: true, takes: true }
    }
}

pub struct Message {
    pub send: Half,
    pub receive: Half,
    pub bytes: u64,
}

pub struct Collective {
    pub group: Group,
    pub shape: Shape,
    pub members: Vec<Member>,
}

pub struct Run {
    pub calls: Vec<Call>,
    pub messages: Vec<Message>,
    pub collectives: Vec<Collective>,
    /// Sends with no receipt, each with the process that it went to.
    pub strays: Vec<(Half, u32)>,
    pub blind_waits: BTreeMap<u32, Vec<usize>>,
    pub probes: Vec<usize>,
}

pub fn pair(operations: Operations, trace: &SpanTrace, tally: &mut Tally) -> Run {
    let Operations { calls, blind_waits, probes, sends, mut receives, collectives } = operations;
    let mut unmatched = |kind, half: &Half, what: &str| {
        tally.count(kind, || {
            let name = &trace.lanes[half.lane].name;
            format!("A message that {name} {what} has no other end in the trace.")
        });
    };
    let (mut messages, mut strays) = (Vec::new(), Vec::new());
    for (channel, mut sends) in sends {
        sends.retain(|(send, _)| send.posted != Half::CANCELLED);
        sends.sort_by_key(|(send, _)| send.posted);
        let receives = receives.entry(channel).or_default();
        receives.sort_by_key(|receive| receive.posted);
        let matched = sends.len().min(receives.len());
        let pairs = sends.drain(..matched).zip(receives.drain(..matched));
        messages.extend(pairs.map(|((send, bytes), receive)| Message { send, receive, bytes }));
        sends.iter().for_each(|(send, _)| unmatched(ProblemKind::UnmatchedSend, send, "sent"));
        strays.extend(sends.iter().map(|&(send, _)| (send, channel.to)));
    }
    for receive in receives.values().flatten() {
        unmatched(ProblemKind::UnmatchedReceive, receive, "received");
    }
    let mut instances = BTreeMap::new();
    for ((group, _), mut own) in collectives {
        own.sort_by_key(|member| member.half.posted);
        for (index, member) in own.into_iter().enumerate() {
            let new = Collective { group, shape: member.shape, members: Vec::new() };
            instances.entry((group, index)).or_insert(new).members.push(member);
        }
    }
    let collectives = instances.into_values().collect();
    Run { calls, messages, collectives, strays, blind_waits, probes }
}
