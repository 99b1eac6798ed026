//! A call waits from its start until the last thing that it needs has happened.

use tautline_logformat::ActivityType::{ControlMessage, DataMessage};

use super::matching::{Collective, Half, Member, Run, Shape};
use crate::spans::{Point, Span, SpanTrace};

/// How far two ranks' clocks may still be apart once they are aligned.
const CLOCK_ERROR: u64 = 50_000;

/// Something that a call could not return without.
struct Need {
    call: usize,
    from: Point,
    /// When its data was in, and how many bytes. Without data, the need is met at once.
    data: Option<(u64, u64)>,
}

pub fn link(run: &Run, trace: &mut SpanTrace) {
    let mut needs = Vec::new();
    for message in &run.messages {
        let (send, receive) = (&message.send, &message.receive);
        let data = Some((receive.done, message.bytes));
        needs.extend(receive.call.map(|call| Need { call, from: (send.lane, send.posted), data }));
        // A send that is still in its call when the receive is posted has waited for that.
        let during = |call: usize| {
            run.calls[call].start.max(send.posted) < receive.posted
                && receive.posted < run.calls[call].end
        };
        if send.call.is_some_and(during) {
            needs.extend(need(send, receive));
        }
    }
    run.collectives.iter().for_each(|collective| add_needs(collective, &mut needs));
    needs.extend(run.strays.iter().filter_map(|(send, to)| guess(run, send, *to)));
    add_probes(run, &mut needs);
    needs.sort_by_key(|need| need.call);
    // Until the waits are added, each lane's spans are in the order of their starts.
    let regions: Vec<_> = trace.lanes.iter().map(|lane| lane.spans.len()).collect();
    for needs in needs.chunk_by(|a, b| a.call == b.call) {
        let call = run.calls[needs[0].call];
        // They all arrive together, so that the latest sender is the one that the path follows.
        let met = needs.iter().map(|need| need.data.map_or(need.from.1, |data| data.0));
        let until = met.max().unwrap_or(0).clamp(call.start, call.end.max(call.start));
        let late = needs.iter().any(|need| need.from.0 != call.lane && need.from.1 > call.start);
        if late && until > call.start {
            let spans = &mut trace.lanes[call.lane].spans;
            if call.is_loop {
                idle_polls(spans, regions[call.lane], call.start, until);
            }
            spans.push(Span::waiting(call.start, until));
        }
        for need in needs {
            let kind = if need.data.is_some() { DataMessage } else { ControlMessage };
            trace.message(kind, need.from, (call.lane, until), need.data.map(|data| data.1));
        }
    }
}

/// Makes waiting of the regions that begin between two times, which would hide a wait around them.
/// The regions are the first `regions` of `spans`.
fn idle_polls(spans: &mut Vec<Span>, regions: usize, start: u64, until: u64) {
    let [first, last] =
        [start, until].map(|time| spans[..regions].partition_point(|it| it.start < time));
    for index in first..last {
        let span = spans[index];
        if span.end <= until {
            spans[index] = Span::waiting(span.start, span.end);
        } else if span.start > start {
            spans.push(Span::waiting(span.start, until));
        }
    }
}

/// A probe waited for the message that its lane receives next. Of several probes in a row, each may
/// instead have waited for a message of its own.
fn add_probes(run: &Run, needs: &mut Vec<Need>) {
    if run.probes.is_empty() {
        return;
    }
    let mut messages: Vec<_> = run.messages.iter().collect();
    messages.sort_by_key(|message| (message.receive.lane, message.receive.posted));
    let next = |&probe: &usize| {
        let probe = (run.calls[probe].lane, run.calls[probe].start);
        messages.partition_point(|it| (it.receive.lane, it.receive.posted) < probe)
    };
    for row in run.probes.chunk_by(|a, b| next(a) == next(b)) {
        for (place, &call) in row.iter().enumerate() {
            let probe = run.calls[call];
            let candidates =
                [0, place].into_iter().filter_map(|place| messages.get(next(&call) + place));
            let sends = candidates.filter(|it| it.receive.lane == probe.lane).map(|it| it.send);
            let seen = sends.filter(|send| send.posted <= probe.end && send.lane != probe.lane);
            let send = seen.max_by_key(|send| send.posted);
            needs.extend(send.map(|send| Need {
                call,
                from: (send.lane, send.posted),
                data: None,
            }));
        }
    }
}

/// Gives a send with no receipt to the first wait of its receiver that had not yet returned.
fn guess(run: &Run, send: &Half, to: u32) -> Option<Need> {
    let waits = run.blind_waits.get(&to)?;
    let returned = |&call: &usize| run.calls[call].end < send.posted.saturating_sub(CLOCK_ERROR);
    let call = *waits.get(waits.partition_point(returned))?;
    Some(Need { call, from: (send.lane, send.posted.min(run.calls[call].end)), data: None })
}

/// `waiter` could not finish before `other` was posted.
fn need(waiter: &Half, other: &Half) -> Option<Need> {
    let call = waiter.call.filter(|_| waiter.lane != other.lane)?;
    Some(Need { call, from: (other.lane, other.posted), data: None })
}

/// A member needs only the last of those that it needs, so the needs grow only with the members.
fn add_needs(collective: &Collective, needs: &mut Vec<Need>) {
    let mut members: Vec<&Member> = collective.members.iter().collect();
    members.sort_by_key(|member| member.half.posted);
    // On an intercommunicator, a member hears only from the other group.
    let sides = [None, Some(0), Some(1)];
    let partners =
        sides.map(|side| members.iter().copied().filter(|it| it.side == side).collect::<Vec<_>>());
    let side_heard_by = |member: &Member| member.side.map_or(0, |side| 2 - side.min(1));
    let givers = partners.each_ref().map(|own| own.iter().copied().rfind(|it| it.gives));
    let root = members.iter().find(|member| member.is_root);
    // Tracers count bytes in their own ways, so a member that seems to need nothing of another
    // still waited if the other arrived while it was there.
    let need_if = |is_sure: bool, waiter: &Member, other: &Member| {
        need(&waiter.half, &other.half).filter(|_| is_sure || other.half.posted <= waiter.half.done)
    };
    if collective.shape == Shape::Prefix {
        members.sort_by_key(|member| member.rank);
        let mut latest: Option<&Member> = None;
        for member in members {
            needs.extend(latest.and_then(|other| need_if(member.takes, member, other)));
            latest = latest.filter(|other| other.half.posted > member.half.posted).or(Some(member));
        }
        return;
    }
    for &member in &members {
        let hears = |other: &Member| member.side.is_none() || member.side != other.side;
        let partners = &partners[side_heard_by(member)];
        match (collective.shape, root, givers[side_heard_by(member)]) {
            (Shape::AllToAll, _, Some(last)) if member.takes => {
                // At equal times, two members that need each other would form a cycle.
                let is_tie = member.side.is_some() && member.half.posted == last.half.posted;
                needs.extend(need(&member.half, &last.half).filter(|_| !is_tie));
                // The replay needs this once a change makes another member the last.
                let is_earlier =
                    member.gives && last.takes && member.half.posted < last.half.posted;
                needs.extend(need(&last.half, &member.half).filter(|_| is_earlier));
            }
            (Shape::FromRoot, Some(root), _) => {
                needs.extend(need_if(member.takes, member, root).filter(|_| hears(root)));
            }
            (Shape::ToRoot, Some(root), _) => {
                needs.extend(need_if(member.gives, root, member).filter(|_| hears(root)));
            }
            _ => {
                let arrived = partners.partition_point(|it| it.half.posted <= member.half.done);
                let last = partners[..arrived].last();
                let later = last.filter(|last| last.half.posted > member.half.posted);
                needs.extend(later.and_then(|last| need(&member.half, &last.half)));
            }
        }
    }
}
