//! Flows become messages. Ids are reused, so the ends of one id match in the order of time.

use tautline_logformat::{ActivityType, ProblemKind};

use super::file::{Binding, File, FlowEnd};
use super::kinds::Call;
use super::launches::{Launches, departure};
use crate::spans::SpanTrace;
use crate::tally::Tally;

/// An end that can send.
struct Open {
    end: FlowEnd,
    /// Whether anything has been tied to it.
    used: bool,
}

/// Follows `ends`, which are those of `file`, apart from the flows that `launches` has linked.
pub fn link(
    mut ends: Vec<FlowEnd>,
    file: &File,
    launches: &Launches,
    trace: &mut SpanTrace,
    tally: &mut Tally,
) {
    ends.retain(|end| !correlation(end).is_some_and(|id| launches.has_linked(id)));
    ends.sort_unstable();
    let mut linker = Linker { file, trace, tally, launches };
    ends.chunk_by_mut(|a, b| a.key == b.key).for_each(|ends| linker.follow(ends));
}

fn correlation(end: &FlowEnd) -> Option<u64> {
    end.key.id.ok().filter(|_| end.key.to_gpu)
}

struct Linker<'a> {
    file: &'a File,
    trace: &'a mut SpanTrace,
    tally: &'a mut Tally,
    launches: &'a Launches,
}

impl Linker<'_> {
    fn follow(&mut self, ends: &mut [FlowEnd]) {
        use Binding::{End, EndAtNextSlice, In, Out, Start, Step};

        // An id that is used once is one flow, even if a GPU's clock puts its end first.
        if let [first, second] = ends
            && matches!((first.binding, second.binding), (End | EndAtNextSlice, Start))
            && self.file.threads[first.thread].is_gpu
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
        let call = correlation(&end).and_then(|id| self.launches.call(id));
        if call.is_some_and(|call| call.kind != Call::Launch) {
            return;
        }
        self.tally.count(kind, || {
            format!(
                "A flow has no {missing} in the trace, and gives no edge. That is normal at the \
                 trace's borders."
            )
        });
    }

    fn connect(&mut self, from: FlowEnd, to: FlowEnd) -> Option<()> {
        let [sender, receiver] = [from, to].map(|end| self.file.threads[end.thread].lane);
        let [mut sent, mut received] = [from, to].map(|end| self.file.time(end.time));
        // PyTorch ends flows on `cuda_sync` slices, whose threads may have nothing else.
        let (Some(sender), Some(receiver)) = (sender, receiver) else { return Some(()) };
        let slices_from = |end: FlowEnd| {
            let slices = &self.file.threads[end.thread].slices;
            slices[slices.partition_point(|slice| slice.start < end.time)..].iter()
        };
        if to.binding == Binding::EndAtNextSlice {
            received = self.file.time(slices_from(to).next()?.start);
        }
        if let Binding::Out(name) = from.binding {
            let mut starting = slices_from(from).take_while(|slice| slice.start == from.time);
            sent = self.file.time(starting.find(|slice| slice.name == name)?.end).min(received);
        }
        if let Some(call) = correlation(&from).and_then(|id| self.launches.call(id)) {
            sent = departure(call, received).max(sent);
        }
        if sender != receiver {
            let (from, to) = ((sender, sent), (receiver, received));
            self.trace.message(ActivityType::DataMessage, from, to, None);
        }
        Some(())
    }
}
