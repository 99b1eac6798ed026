//! One location's events become its spans, and its halves of messages and collectives.

use foldhash::HashMap;
use tautline_logformat::ProblemKind;

use super::definitions::{Definitions, Region, RegionKind};
use super::items::{Claimed, Event};
use super::matching::{Call, Channel, Group, Half, Member, Operations, Shape};
use super::polling::{Loop, Polling};
use crate::spans::{Span, SpanTrace};
use crate::tally::Tally;

/// The root of a collective between two groups names itself so.
const ROOT_SELF: u32 = u32::MAX - 1;
/// The others in the root's group name it so, and take no part.
const ROOT_IN_THIS_GROUP: u32 = u32::MAX - 2;

struct Open {
    region: Region,
    span: usize,
    call: Option<usize>,
}

struct Reader<'a> {
    lane: usize,
    process: u32,
    definitions: &'a Definitions,
    operations: &'a mut Operations,
    spans: Vec<Span>,
    open: Vec<Open>,
    pending: Pending,
}

/// What has begun on a location, apart from its regions.
#[derive(Default)]
struct Pending {
    /// By request: when each open receive or collective was posted, and where each open send is.
    posted: HashMap<u64, u64>,
    sending: HashMap<u64, (Channel, usize)>,
    /// The time of the last `CollectiveBegin` and `Fork`, until they are used.
    began: Option<u64>,
    forked: Option<u64>,
    /// The channel of each message that a probe has claimed, and when it did.
    claimed: HashMap<Claimed, (Channel, u64)>,
    /// The probes since the last receive.
    probes: Vec<usize>,
    polling: Polling,
    teams: Vec<u32>,
    never_completed: usize,
}

pub fn read(
    lane: usize,
    events: &[(u64, Event)],
    definitions: &Definitions,
    operations: &mut Operations,
    trace: &mut SpanTrace,
    tally: &mut Tally,
) {
    let process = definitions.locations[lane].process;
    let earlier_probes = operations.probes.len();
    let (spans, open, pending) = Default::default();
    let mut reader = Reader { lane, process, definitions, operations, spans, open, pending };
    let name = &trace.lanes[lane].name;
    let (mut first, mut last, mut communicates) = (None, 0, false);
    for (&(ticks, event), number) in events.iter().zip(1u64..) {
        let Some(time) = definitions.nanoseconds(ticks) else {
            tally.count(ProblemKind::BadEvent, || {
                format!("Event {number} on {name} was skipped: its time is past 2^63 nanoseconds.")
            });
            continue;
        };
        tally.add(ProblemKind::BadEvent, u64::from(time < last), || {
            format!("Event {number} on {name} is earlier than the one before, and was moved to it.")
        });
        last = last.max(time);
        first.get_or_insert(last);
        communicates |= matches!(
            event,
            Event::Send { .. }
                | Event::Receive { .. }
                | Event::Claim { .. }
                | Event::Collective { .. }
        );
        if reader.add(last, event).is_none() {
            count_skipped(event, name, tally);
        }
    }
    while !reader.open.is_empty() {
        reader.leave(reader.open.len() - 1, last);
        tally.count(ProblemKind::UnmatchedStart, || {
            format!("A region on {name} is never left, and counts until its last event.")
        });
    }
    reader.end_loop(Polling::finish);
    // Where the trace lacks a message's receipt, a probe may be all that shows the wait for it.
    let blind = reader.operations.blind_waits.entry(process).or_default();
    blind.extend(reader.operations.probes[earlier_probes..].iter().chain(&reader.pending.probes));
    blind.sort_by_key(|&call| reader.operations.calls[call].end);
    let incomplete = reader.pending.never_completed + reader.pending.posted.len();
    tally.add(ProblemKind::Unobserved, incomplete as u64, || {
        format!(
            "The trace does not say when a non-blocking call on {name} completed, as with EZTrace. \
             Each message without a receipt is taken to end the first MPI_Wait that it could \
             have. Trace with Score-P to be sure."
        )
    });
    // A rank computes whenever it is not in a call, whether or not a region says so.
    let outside =
        first.filter(|_| communicates).map(|first| Span::work(first, last, definitions.outside));
    trace.lanes[lane].spans = outside.into_iter().chain(reader.spans).collect();
}

fn count_skipped(event: Event, name: &str, tally: &mut Tally) {
    match event {
        Event::Leave { .. } => tally.count(ProblemKind::UnmatchedEnd, || {
            format!("On {name} a region is left that was never entered. That is ignored.")
        }),
        _ => tally.count(ProblemKind::DamagedBlock, || {
            format!(
                "An event on {name} names a region or rank that the archive does not define, and \
                 was skipped. Check that all its *.def files are there."
            )
        }),
    }
}

impl Reader<'_> {
    /// `None` if the event names something that is not there.
    fn add(&mut self, time: u64, event: Event) -> Option<()> {
        let (own, definitions) = (self.process, self.definitions);
        match event {
            Event::Enter { region } => {
                let region = *definitions.regions.get(&region)?;
                self.end_loop(|polling| polling.enter(region.kind, time));
                self.open.push(Open { region, span: self.spans.len(), call: None });
                self.spans.push(Span::work(time, time, region.operator));
            }
            Event::Leave { region } => {
                let operator = definitions.regions.get(&region)?.operator;
                let depth = self.open.iter().rposition(|open| open.region.operator == operator)?;
                self.leave(depth, time);
            }
            Event::Send { peer, comm, tag, bytes, request } => {
                let channel =
                    Channel { comm, tag, from: own, to: definitions.peer(comm, own, peer)? };
                let call = self.call(time, time);
                let (posted, call) =
                    (self.operations.calls[call].start, request.is_none().then_some(call));
                let sends = self.operations.sends.entry(channel).or_default();
                self.pending
                    .sending
                    .extend(request.map(|request| (request, (channel, sends.len()))));
                sends.push((Half { lane: self.lane, posted, done: time, call }, bytes));
            }
            Event::SendComplete { request } => {
                if let Some((channel, index)) = self.pending.sending.remove(&request) {
                    let call = self.call(time, time);
                    self.operations.sends.get_mut(&channel)?.get_mut(index)?.0.call = Some(call);
                }
            }
            Event::Post { request } => {
                self.pending.never_completed +=
                    usize::from(self.pending.posted.insert(request, time).is_some());
            }
            Event::Receive { peer, comm, tag, request } => {
                let channel =
                    Channel { comm, tag, from: definitions.peer(comm, own, peer)?, to: own };
                let half = self.complete(request, time, time);
                self.receive(channel, half);
            }
            Event::Claim { peer, comm, tag, message } => {
                let channel =
                    Channel { comm, tag, from: definitions.peer(comm, own, peer)?, to: own };
                self.pending.claimed.insert(Claimed::Message(message), (channel, time));
            }
            Event::PostClaimed { message, request } => {
                let claimed = self.pending.claimed.remove(&Claimed::Message(message));
                self.pending.claimed.extend(claimed.map(|it| (Claimed::Request(request), it)));
            }
            Event::ReceiveClaimed(name) => {
                if let Some((channel, posted)) = self.pending.claimed.remove(&name) {
                    let half = Half { posted, ..self.complete(None, time, time) };
                    self.receive(channel, half);
                }
            }
            Event::Cancel { request } => {
                self.pending.posted.remove(&request);
                if let Some((channel, index)) = self.pending.sending.remove(&request) {
                    self.operations.sends.get_mut(&channel)?.get_mut(index)?.0.posted =
                        Half::CANCELLED;
                }
            }
            Event::CollectiveBegin => self.pending.began = Some(time),
            Event::Collective { operation, comm, root, moved, request } => {
                let began = self.pending.began.take().unwrap_or(time);
                let half = self.complete(request, began, time);
                if !definitions.is_self(comm) {
                    let member = self.member(half, operation, comm, root, moved);
                    self.join(Group::Communicator(comm), member);
                }
            }
            Event::Fork => self.pending.forked = Some(time),
            Event::TeamBegin { team } => {
                self.pending.teams.push(team);
                let forked = self.pending.forked.take();
                let half = Half { posted: forked.unwrap_or(time), ..self.instant(time) };
                self.join(Group::Team(team), Member::new(half, Shape::FromRoot, forked.is_some()));
            }
            Event::TeamEnd => drop(self.pending.teams.pop()),
            Event::Other => {}
        }
        Some(())
    }

    fn receive(&mut self, channel: Channel, half: Half) {
        self.operations.receives.entry(channel).or_default().push(half);
        self.operations.probes.append(&mut self.pending.probes);
    }

    fn member(&self, half: Half, operation: u8, comm: u32, root: u32, moved: [bool; 2]) -> Member {
        let own = self.process;
        let among_neighbours =
            self.open.last().is_some_and(|it| it.region.kind == RegionKind::Neighbours);
        let shape = if among_neighbours { Shape::Loose } else { Shape::of(operation) };
        let is_root = root == ROOT_SELF || self.definitions.peer(comm, own, root) == Some(own);
        let (side, rank) = self.definitions.place(comm, own);
        let [gives, takes] = match operation {
            Shape::BARRIER => [true; 2],
            _ if root == ROOT_IN_THIS_GROUP => [false; 2],
            _ => moved,
        };
        Member { side, rank, gives, takes, ..Member::new(half, shape, is_root) }
    }

    /// Notes the loop that `step` ends, if any. No event in it has said what it found.
    fn end_loop(&mut self, step: impl FnOnce(&mut Polling) -> Option<Loop>) {
        let Some(ended) = step(&mut self.pending.polling).filter(|ended| ended.polls > 1) else {
            return;
        };
        let call = self.new_call(ended.start, ended.end);
        self.operations.calls[call].is_loop = true;
        if ended.probes {
            self.pending.probes.push(call);
        } else if !self.pending.posted.is_empty() {
            self.operations.blind_waits.entry(self.process).or_default().push(call);
        }
    }

    fn leave(&mut self, depth: usize, time: u64) {
        let Open { region, span, call } = self.open.remove(depth);
        self.spans[span].end = time;
        let start = self.spans[span].start;
        if let Some(call) = call {
            self.operations.calls[call].end = time;
        }
        self.end_loop(|polling| polling.leave(region.kind, time));
        if region.kind == RegionKind::Probe {
            let call = call.unwrap_or_else(|| self.new_call(start, time));
            self.pending.probes.push(call);
        }
        if region.kind == RegionKind::MpiWait && call.is_none() && !self.pending.posted.is_empty() {
            let call = self.new_call(start, time);
            self.operations.blind_waits.entry(self.process).or_default().push(call);
        }
        let (group, shape) = match (region.kind, self.pending.teams.last()) {
            (RegionKind::InitOrFinalize, _) => (Group::Everyone, Shape::Loose),
            (RegionKind::ThreadBarrier, Some(&team)) => (Group::Team(team), Shape::AllToAll),
            _ => return,
        };
        let call = Some(call.unwrap_or_else(|| self.new_call(start, time)));
        let half = Half { lane: self.lane, posted: start, done: time, call };
        self.join(group, Member::new(half, shape, false));
    }

    fn join(&mut self, group: Group, member: Member) {
        let who =
            if matches!(group, Group::Team(_)) { self.lane as u64 } else { self.process.into() };
        self.operations.collectives.entry((group, who)).or_default().push(member);
    }

    /// A receive or collective that completes at `time`.
    fn complete(&mut self, request: Option<u64>, began: u64, time: u64) -> Half {
        let call = self.call(began, time);
        let posted = request.and_then(|request| self.pending.posted.remove(&request));
        let posted = posted.unwrap_or(self.operations.calls[call].start);
        Half { lane: self.lane, posted, done: time, call: Some(call) }
    }

    fn instant(&mut self, time: u64) -> Half {
        Half { lane: self.lane, posted: time, done: time, call: Some(self.new_call(time, time)) }
    }

    /// The MPI call that is open, or else one from `start` to `end`. A poll stands for its loop.
    fn call(&mut self, start: u64, end: u64) -> usize {
        let Some(mut open) = self.open.pop_if(|open| open.region.kind.is_mpi_call()) else {
            return self.new_call(start, end);
        };
        let call = open.call.unwrap_or_else(|| self.new_call(self.spans[open.span].start, end));
        if open.region.kind.polls()
            && let Some(ended) = self.pending.polling.finish()
        {
            let call = &mut self.operations.calls[call];
            (call.start, call.is_loop) = (ended.start, ended.polls > 1);
        }
        open.call = Some(call);
        self.open.push(open);
        call
    }

    fn new_call(&mut self, start: u64, end: u64) -> usize {
        self.operations.calls.push(Call { lane: self.lane, start, end, is_loop: false });
        self.operations.calls.len() - 1
    }
}
