//! Waits for a GPU, which are not flows. A CPU that waits for a kernel is waiting, not working.

use foldhash::{HashMap, HashSet};
use serde::Deserialize;

use super::threads::{File, Kind};
use crate::spans::{Span, SpanTrace};

/// What a call into CUDA or HIP may wait for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Call {
    /// Everything launched so far, on one stream or on all.
    Drain,
    /// Everything launched on one stream before an event was recorded.
    Event,
    /// Nothing, but a stream's later kernels wait for an event.
    StreamWait,
    /// Its own copy, unless that is truly asynchronous.
    Copy,
    Launch,
    /// Nothing: it only asks. NCCL does so from a thread that must not seem to be at work.
    Poll,
    Other,
}

impl Call {
    pub fn of(name: &str) -> Self {
        match name {
            _ if name.ends_with("Query") => Self::Poll,
            _ if name.contains("EventSynchronize") => Self::Event,
            _ if name.contains("Synchronize") => Self::Drain,
            _ if name.contains("StreamWaitEvent") => Self::StreamWait,
            _ if name.contains("Memcpy") => Self::Copy,
            _ if name.contains("Launch") => Self::Launch,
            _ => Self::Other,
        }
    }
}

/// One call, and where it was made.
pub struct Made {
    pub lane: usize,
    pub kind: Call,
    pub correlation: i64,
    pub span: Span,
}

/// The calls of every thread in `file`.
pub fn calls<'a>(file: &'a File, trace: &'a SpanTrace) -> impl Iterator<Item = Made> + 'a {
    file.lanes().flat_map(|(lane, thread)| {
        thread.spans(trace).filter_map(move |(slice, &span)| match slice.kind {
            Kind::Call(kind) => Some(Made { lane, kind, correlation: slice.correlation, span }),
            _ => None,
        })
    })
}

/// The `args` of a call, a kernel or a `cuda_sync` slice. Negative values mean "none".
#[derive(Default, Deserialize)]
pub struct Args {
    pub correlation: Option<i64>,
    stream: Option<i64>,
    wait_on_stream: Option<i64>,
    #[serde(rename = "wait_on_cuda_event_record_corr_id")]
    recorded_by: Option<i64>,
}

#[derive(Clone, Copy)]
struct Kernel {
    /// When its call began. Never earlier than that of the kernel before it.
    launched: u64,
    start: u64,
    end: u64,
}

struct Stream<'a> {
    lane: usize,
    device: &'a str,
    id: Option<i64>,
    /// In order.
    kernels: Vec<Kernel>,
}

impl Stream<'_> {
    /// The kernels launched up to `time`, and the rest.
    fn split(&self, time: u64) -> (&[Kernel], &[Kernel]) {
        self.kernels.split_at(self.kernels.partition_point(|kernel| kernel.launched <= time))
    }
}

#[derive(Default)]
struct Gpus<'a> {
    streams: Vec<Stream<'a>>,
    /// By correlation: when each call began, where its last kernel ended, and what it waited for.
    called: HashMap<i64, u64>,
    results: HashMap<i64, (usize, u64)>,
    syncs: HashMap<i64, &'a (String, Args)>,
}

pub fn link(file: &File, main_threads: &HashSet<usize>, trace: &mut SpanTrace) {
    let mut calls: Vec<_> = calls(file, trace).collect();
    calls.sort_by_key(|call| call.span.start);
    let (mut gpus, mut linked) = (Gpus::default(), HashSet::default());
    let correlated = calls.iter().filter(|call| call.correlation >= 0);
    gpus.called.extend(correlated.map(|call| (call.correlation, call.span.start)));
    gpus.syncs.extend(file.syncs.iter().filter_map(|sync| Some((sync.1.correlation?, sync))));
    gpus.find_streams(file, trace);
    for Made { lane, kind, correlation, span } in calls {
        let awaited = match kind {
            Call::Drain | Call::Event => gpus.awaited(kind, correlation, &span),
            Call::Copy => {
                let own = gpus.results.get(&correlation).filter(|(_, end)| *end <= span.end);
                own.into_iter().copied().collect()
            }
            Call::StreamWait => {
                gpus.link_streams(correlation, &span, trace);
                continue;
            }
            Call::Launch | Call::Poll | Call::Other => continue,
        };
        let Some(until) = awaited.iter().map(|&(_, end)| end.max(span.start)).max() else {
            continue;
        };
        if until > span.start {
            trace.lanes[lane].spans.push(Span::waiting(span.start, until));
        } else if !main_threads.contains(&lane) {
            // The link would only keep the order, but a gap before the call could be blamed on it.
            continue;
        }
        // A stream that has been idle since the thread last waited for it needs no second link.
        let news =
            awaited.into_iter().filter(|&end| linked.insert((lane, end)) || end.1 > span.start);
        news.for_each(|end| trace.link(end, (lane, until)));
    }
}

impl<'a> Gpus<'a> {
    fn find_streams(&mut self, file: &'a File, trace: &mut SpanTrace) {
        for (lane, thread) in file.lanes().filter(|(_, thread)| thread.is_gpu()) {
            let mut kernels = Vec::new();
            for (slice, span) in thread.spans(trace).filter(|(slice, _)| slice.kind == Kind::Gpu) {
                let launched = self.called.get(&slice.correlation).copied().unwrap_or(0);
                kernels.push(Kernel { launched, start: span.start, end: span.end });
                self.results.insert(slice.correlation, (lane, span.end));
            }
            kernels.sort_by_key(|kernel| (kernel.start, kernel.end));
            for index in 1..kernels.len() {
                kernels[index].launched = kernels[index].launched.max(kernels[index - 1].launched);
            }
            let stream = Stream { lane, device: &thread.pid, id: thread.tid.parse().ok(), kernels };
            // A kernel belongs to the step that launched it, however much later it runs.
            if !self.called.is_empty() {
                let last =
                    |step_end| stream.split(step_end).0.last().map_or(0, |kernel| kernel.end);
                let ends = trace.epochs.iter().map(|step| last(step.end));
                trace.lanes[lane].epoch_ends = Some(ends.collect());
            }
            self.streams.push(stream);
        }
        self.results.retain(|correlation, _| *correlation >= 0);
    }

    /// The lane and end of the last kernel that the call needed from each stream.
    fn awaited(&self, call: Call, correlation: i64, span: &Span) -> Vec<(usize, u64)> {
        let sync = self.syncs.get(&correlation);
        let stream =
            sync.and_then(|(_, args)| args.wait_on_stream.or(args.stream)).filter(|id| *id >= 0);
        let recorded = sync.and_then(|(_, args)| self.called.get(&args.recorded_by?));
        let in_scope = |own: &&Stream<'_>| {
            sync.is_none_or(|(device, _)| device == own.device)
                && stream.is_none_or(|id| own.id == Some(id))
        };
        let awaited = self.streams.iter().filter(in_scope).filter_map(|own| {
            let mut launched = own.split(recorded.copied().unwrap_or(span.start)).0;
            let certain = recorded.is_some()
                || call == Call::Drain && (sync.is_some() || self.streams.len() == 1);
            if call == Call::Event && !certain {
                launched = &launched[..launched.partition_point(|kernel| kernel.end <= span.end)];
            }
            // A stream that is still busy when the call returns was not the one that it waited for.
            let end = launched.last()?.end;
            (certain || end <= span.end).then_some((own.lane, end.min(span.end)))
        });
        awaited.collect()
    }

    /// Links the last kernel before an event to the first that another stream ran after it.
    fn link_streams(&self, correlation: i64, call: &Span, trace: &mut SpanTrace) -> Option<()> {
        let (device, args) = self.syncs.get(&correlation)?;
        let stream = |id| self.streams.iter().find(|own| own.device == device && own.id == id);
        let (from, to) = (stream(args.wait_on_stream)?, stream(args.stream)?);
        let before = from.split(*self.called.get(&args.recorded_by?)?).0.last()?;
        let after = to.split(call.start).1.first()?;
        trace.link((from.lane, before.end), (to.lane, after.start));
        Some(())
    }
}
