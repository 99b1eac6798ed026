//! Correcting the clocks of processes before their calls are compared.
//!
//! EZTrace starts each rank's clock when that rank leaves `MPI_Init`, tens of milliseconds apart.
//! The analysis could shift them too, but by then each call has been judged a wait or not.

use std::time::Duration;

use foldhash::HashMap;
use tautline_logformat::ProblemKind;

use super::definitions::Definitions;
use super::matching::{Collective, Group, Half, Run, Shape};
use crate::spans::SpanTrace;
use crate::tally::Tally;

/// Rounds of passing shifts along messages. Each round takes them at least one process further.
const ROUNDS: usize = 64;

/// Shifts each process's clock by a constant, if effects then come less before their causes.
pub fn align(run: &mut Run, definitions: &Definitions, trace: &mut SpanTrace, tally: &mut Tally) {
    let before = violation(run, &vec![0; definitions.locations.len()]);
    if before == 0 {
        return;
    }
    let process = |half: &Half| definitions.locations[half.lane].process;
    let by_exits = by_exits(run, process);
    let by_process = if by_exits.is_empty() { by_messages(run, process) } else { by_exits };
    let own =
        definitions.locations.iter().map(|own| by_process.get(&own.process).copied().unwrap_or(0));
    let least = own.clone().min().unwrap_or(0);
    let shifts: Vec<u64> = own.map(|shift| (shift - least).min(i64::MAX.into()) as u64).collect();
    if violation(run, &shifts) > before / 2 {
        return;
    }
    for (lane, &shift) in trace.lanes.iter_mut().zip(&shifts) {
        for span in &mut lane.spans {
            (span.start, span.end) = (span.start + shift, span.end + shift);
        }
    }
    for call in &mut run.calls {
        (call.start, call.end) = (call.start + shifts[call.lane], call.end + shifts[call.lane]);
    }
    let ends =
        run.messages.iter_mut().flat_map(|message| [&mut message.send, &mut message.receive]);
    let ends = ends.chain(run.strays.iter_mut().map(|(send, _)| send));
    let members = run.collectives.iter_mut().flat_map(|own| &mut own.members);
    for half in ends.chain(members.map(|member| &mut member.half)) {
        (half.posted, half.done) = (half.posted + shifts[half.lane], half.done + shifts[half.lane]);
    }
    let Some((lane, &most)) = shifts.iter().enumerate().max_by_key(|shift| shift.1) else { return };
    tally.count(ProblemKind::ClockSkew, || {
        format!(
            "The ranks' clocks disagree, so each was shifted by a constant: that of {} the most, \
             by {:.1?}. Nothing needs doing unless they also drift.",
            trace.lanes[lane].name,
            Duration::from_nanos(most)
        )
    });
}

/// The collectives that no process can leave before all have come.
fn meetings(run: &Run) -> impl Iterator<Item = &Collective> {
    let meets = |own: &&Collective| {
        own.shape == Shape::AllToAll
            && !matches!(own.group, Group::Team(_))
            && own.members.iter().all(|it| it.gives && it.takes && it.side.is_none())
    };
    run.collectives.iter().filter(meets)
}

/// By how much, in all, effects come before their causes once each lane is shifted.
fn violation(run: &Run, shifts: &[u64]) -> u128 {
    let early = |cause: u64, effect: &Half| {
        u128::from(cause.saturating_sub(effect.done + shifts[effect.lane]))
    };
    let posted = |half: &Half| half.posted + shifts[half.lane];
    let messages =
        run.messages.iter().map(|message| early(posted(&message.send), &message.receive));
    let meetings = meetings(run).map(|meeting| {
        let last = meeting.members.iter().map(|member| posted(&member.half)).max().unwrap_or(0);
        meeting.members.iter().map(|member| early(last, &member.half)).sum::<u128>()
    });
    messages.chain(meetings).sum()
}

/// Members leave a meeting at nearly one instant. Uses the median over the largest meetings.
fn by_exits(run: &Run, process: impl Fn(&Half) -> u32) -> HashMap<u32, i128> {
    let Some(largest) = meetings(run).max_by_key(|meeting| meeting.members.len()) else {
        return HashMap::default();
    };
    let mut differences: HashMap<u32, Vec<i128>> = HashMap::default();
    let alike = |own: &&Collective| {
        own.group == largest.group && own.members.len() == largest.members.len()
    };
    for meeting in meetings(run).filter(alike) {
        for member in meeting.members.iter().map(|member| &member.half) {
            let difference = i128::from(meeting.members[0].half.done) - i128::from(member.done);
            differences.entry(process(member)).or_default().push(difference);
        }
    }
    let median = |(process, mut own): (u32, Vec<i128>)| {
        own.sort_unstable();
        (process, own[own.len() / 2])
    };
    differences.into_iter().map(median).collect()
}

/// The least shifts after which no message arrives before it left.
fn by_messages(run: &Run, process: impl Fn(&Half) -> u32) -> HashMap<u32, i128> {
    let mut shifts = HashMap::default();
    for _ in 0..ROUNDS {
        let mut changed = false;
        for message in &run.messages {
            let sender = shifts.get(&process(&message.send)).copied().unwrap_or(0);
            let needed =
                sender + i128::from(message.send.posted) - i128::from(message.receive.done);
            let receiver = shifts.entry(process(&message.receive)).or_insert(0);
            changed |= needed > *receiver;
            *receiver = needed.max(*receiver);
        }
        if !changed {
            break;
        }
    }
    shifts
}
