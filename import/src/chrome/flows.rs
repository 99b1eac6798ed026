//! Flows become messages. Ids are reused, so the ends of one id match in the order of time.

use foldhash::HashMap;
use tautline_logformat::{ActivityType, ProblemKind};

use super::gpu::{self, Call};
use super::threads::File;
use crate::spans::{Span, SpanTrace};
use crate::tally::Tally;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FlowKey {
    /// Category, name and, for a local id, process.
    pub scope: [u32; 3],
    /// A number, or an interned string.
    pub id: Result<u64, u32>,
    /// Whether the id is the correlation of a call into the GPU's runtime.
    pub to_gpu: bool,
}

/// In the order that they take at one instant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binding {
    Start,
    Step,
    End,
    EndAtNextSlice,
    /// A slice with `flow_in`. The flow stays open for others.
    In,
    /// The thread's slice with this index has `flow_out`.
    Out(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FlowEnd {
    pub key: FlowKey,
    pub time: i64,
    pub binding: Binding,
    pub thread: usize,
}

/// An end that can send.
struct Open {
    end: FlowEnd,
    /// Whether anything has been tied to it.
    used: bool,
}

pub fn link(file: &mut File, trace: &mut SpanTrace, tally: &mut Tally) {
    let mut ends = std::mem::take(&mut file.flows);
    ends.sort_unstable();
    let calls = gpu::calls(file, trace).map(|call| (call.correlation, (call.kind, call.span)));
    let (calls, starts) = (calls.collect(), vec![None; file.threads.len()]);
    let mut linker = Linker { file, trace, tally, calls, starts };
    ends.chunk_by_mut(|a, b| a.key == b.key).for_each(|ends| linker.follow(ends));
}

struct Linker<'a> {
    file: &'a File,
    trace: &'a mut SpanTrace,
    tally: &'a mut Tally,
    /// The calls into the GPU's runtime, by correlation.
    calls: HashMap<i64, (Call, Span)>,
    /// The starts of each thread's slices, in order, once they are needed.
    starts: Vec<Option<Vec<u64>>>,
}

impl Linker<'_> {
    fn follow(&mut self, ends: &mut [FlowEnd]) {
        use Binding::{End, EndAtNextSlice, In, Out, Start, Step};

        // An id that is used once is one flow, even if a GPU's clock puts its end first.
        if let [first, second] = ends
            && matches!((first.binding, second.binding), (End | EndAtNextSlice, Start))
            && self.file.threads[first.thread].is_gpu()
        {
            ends.swap(0, 1);
        }
        let mut open: Option<Open> = None;
        for index in 0..ends.len() {
            // One flow may end at the very instant at which the next reuses its id.
            if let (Some(_), [start, end, ..]) = (&open, &mut ends[index..])
                && start.time == end.time
                && matches!((start.binding, end.binding), (Start, End | EndAtNextSlice))
            {
                std::mem::swap(start, end);
            }
            let end = ends[index];
            if !matches!(end.binding, Start | Out(_)) {
                let from = open.as_mut().map(|open| {
                    open.used = true;
                    open.end
                });
                if from.and_then(|from| self.connect(from, end)).is_none() {
                    self.lone(end, ProblemKind::UnmatchedReceive, "start");
                }
            }
            let earlier = match end.binding {
                Start | Out(_) | Step => open.replace(Open { end, used: end.binding == Step }),
                End | EndAtNextSlice => open.take(),
                In => None,
            };
            self.close(earlier);
        }
        self.close(open);
    }

    fn close(&mut self, flow: Option<Open>) {
        if let Some(Open { end, used: false }) = flow {
            self.lone(end, ProblemKind::UnmatchedSend, "end");
        }
    }

    fn lone(&mut self, end: FlowEnd, kind: ProblemKind, missing: &str) {
        // PyTorch marks every call with a flow's end, but only a launch must start something.
        if self.call(end).is_some_and(|(call, _)| call != Call::Launch) {
            return;
        }
        self.tally.count(kind, || {
            format!(
                "A flow has no {missing} in the trace, and gives no edge. That is normal at the \
                 trace's borders."
            )
        });
    }

    /// The call into the GPU's runtime that the flow belongs to.
    fn call(&self, end: FlowEnd) -> Option<(Call, Span)> {
        let correlation = end.key.id.ok().filter(|_| end.key.to_gpu)?;
        self.calls.get(&i64::try_from(correlation).ok()?).copied()
    }

    fn connect(&mut self, from: FlowEnd, to: FlowEnd) -> Option<()> {
        let [sender, receiver] = [from, to].map(|end| self.file.threads[end.thread].lane);
        let [mut sent, mut received] = [from, to].map(|end| end.time.abs_diff(self.file.earliest));
        // PyTorch ends flows on `cuda_sync` slices, whose threads may have nothing else.
        let (Some(sender), Some(receiver)) = (sender, receiver) else { return Some(()) };
        if to.binding == Binding::EndAtNextSlice {
            let starts = self.starts[to.thread].get_or_insert_with(|| {
                let spans = &self.trace.lanes[receiver].spans;
                let mut starts: Vec<_> = spans.iter().map(|span| span.start).collect();
                starts.sort_unstable();
                starts
            });
            received = *starts.get(starts.partition_point(|&start| start < received))?;
        }
        if let Binding::Out(slice) = from.binding {
            sent = self.trace.lanes[sender].spans[slice].end.min(received);
        }
        // The flow is drawn from the call's start, but the work leaves when the call has made it.
        // A copy that begins during its call may be what the call waits for.
        sent = match self.call(from) {
            Some((Call::Launch | Call::Other, call)) => call.end.min(received).max(sent),
            Some((Call::Copy, call)) if call.end <= received => call.end.max(sent),
            _ => sent,
        };
        if sender != receiver {
            let (from, to) = ((sender, sent), (receiver, received));
            self.trace.message(ActivityType::DataMessage, from, to, None);
        }
        Some(())
    }
}
