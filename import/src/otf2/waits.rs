//! A call waits from its start until the last thing that it needs has happened.

use tautline_logformat::ActivityType::{ControlMessage, DataMessage};

use super::matching::{Collective, Half, Run, Shape};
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
    needs.sort_by_key(|need| need.call);
    for needs in needs.chunk_by(|a, b| a.call == b.call) {
        let call = run.calls[needs[0].call];
        // They all arrive together, so that the latest sender is the one that the path follows.
        let met = needs.iter().map(|need| need.data.map_or(need.from.1, |data| data.0));
        let until = met.max().unwrap_or(0).clamp(call.start, call.end.max(call.start));
        let late = needs.iter().any(|need| need.from.0 != call.lane && need.from.1 > call.start);
        if late && until > call.start {
            trace.lanes[call.lane].spans.push(Span::waiting(call.start, until));
        }
        for need in needs {
            let kind = if need.data.is_some() { DataMessage } else { ControlMessage };
            trace.message(kind, need.from, (call.lane, until), need.data.map(|data| data.1));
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

/// All-to-all needs go through the last member to arrive, so they grow only with the members.
fn add_needs(collective: &Collective, needs: &mut Vec<Need>) {
    let members = &collective.members;
    let Some(last) = members.iter().max_by_key(|member| member.posted) else { return };
    let root = collective.root.map(|root| &members[root]);
    for member in members {
        match (collective.shape, root) {
            (Shape::AllToAll, _) => {
                needs.extend(need(member, last));
                // At equal times the two would form a cycle.
                needs.extend(need(last, member).filter(|_| member.posted < last.posted));
            }
            (Shape::FromRoot, Some(root)) => needs.extend(need(member, root)),
            (Shape::ToRoot, Some(root)) => needs.extend(need(root, member)),
            _ => needs.extend(need(member, last).filter(|_| last.posted <= member.done)),
        }
    }
}
