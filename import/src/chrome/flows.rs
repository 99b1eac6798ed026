//! Flows become messages. Ids are reused, so the ends of one id match in the order of time.

use tautline_logformat::{ActivityType, ProblemKind};

use super::threads::File;
use crate::sketch::Sketch;
use crate::tally::Tally;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FlowKey {
    /// Category, name and, for a local id, process.
    pub scope: [u32; 3],
    /// A number, or an interned string.
    pub id: Result<u64, u32>,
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

/// An end that can send, and whether anything has been tied to it.
struct Open(FlowEnd, bool);

pub fn link(file: &mut File, sketch: &mut Sketch, tally: &mut Tally) {
    let mut ends = std::mem::take(&mut file.flows);
    ends.sort_unstable();
    let mut linker = Linker { starts: vec![None; file.threads.len()], file, sketch, tally };
    ends.chunk_by_mut(|a, b| a.key == b.key).for_each(|ends| linker.follow(ends));
}

struct Linker<'a> {
    file: &'a File,
    sketch: &'a mut Sketch,
    tally: &'a mut Tally,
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
                let from = open.as_mut().map(|open| (open.0, open.1 = true).0);
                if from.and_then(|from| self.connect(from, end)).is_none() {
                    self.lone(ProblemKind::UnmatchedReceive, "start");
                }
            }
            let earlier = match end.binding {
                Start | Out(_) | Step => open.replace(Open(end, end.binding == Step)),
                End | EndAtNextSlice => open.take(),
                In => None,
            };
            self.close(earlier);
        }
        self.close(open);
    }

    fn close(&mut self, flow: Option<Open>) {
        if matches!(flow, Some(Open(_, false))) {
            self.lone(ProblemKind::UnmatchedSend, "end");
        }
    }

    fn lone(&mut self, kind: ProblemKind, missing: &str) {
        self.tally.count(kind, || {
            format!(
                "A flow has no {missing} in the trace, and gives no edge. That is normal at the \
                 trace's borders, and for PyTorch's calls that start nothing on the GPU."
            )
        });
    }

    fn connect(&mut self, from: FlowEnd, to: FlowEnd) -> Option<()> {
        let [sender, receiver] = [from, to].map(|end| self.file.threads[end.thread].lane);
        let [mut sent, mut received] = [from, to].map(|end| end.time.abs_diff(self.file.earliest));
        // PyTorch ends flows on `cuda_sync` slices, whose threads may have nothing else.
        let (Some(sender), Some(receiver)) = (sender, receiver) else { return Some(()) };
        if to.binding == Binding::EndAtNextSlice {
            let starts = self.starts[to.thread].get_or_insert_with(|| {
                let spans = &self.sketch.lanes[receiver].spans;
                let mut starts: Vec<_> = spans.iter().map(|span| span.start).collect();
                starts.sort_unstable();
                starts
            });
            received = *starts.get(starts.partition_point(|&start| start < received))?;
        }
        if let Binding::Out(slice) = from.binding {
            sent = self.sketch.lanes[sender].spans[slice].end.min(received);
        }
        if sender != receiver {
            self.sketch.message(
                ActivityType::DataMessage,
                (sender, sent),
                (receiver, received),
                None,
            );
        }
        Some(())
    }
}
