//! Waits for a GPU, which are not flows. A CPU that waits for a kernel is waiting, not working, and
//! so is a stream that waits for another.

use foldhash::HashSet;

use super::file::File;
use super::kinds::Call;
use super::launches::{self, Launches, RuntimeCall};
use crate::spans::{Point, Span, SpanTrace};

/// How long a stream may take to start a kernel once nothing holds the kernel back.
const START_DELAY: u64 = 30_000;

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
    id: Option<u64>,
    /// In order.
    kernels: Vec<Kernel>,
}

impl Stream<'_> {
    /// The kernels launched up to `time`, and the rest.
    fn split(&self, time: u64) -> (&[Kernel], &[Kernel]) {
        self.kernels.split_at(self.kernels.partition_point(|kernel| kernel.launched <= time))
    }
}

struct Gpus<'a> {
    file: &'a File,
    launches: &'a Launches,
    /// In the order of their devices and ids.
    streams: Vec<Stream<'a>>,
}

pub fn link(file: &File, launches: &Launches, trace: &mut SpanTrace) {
    let gpus = Gpus { file, launches, streams: streams(file, launches) };
    gpus.mark_steps(trace);
    let waits = |kind| matches!(kind, Call::Drain | Call::Event | Call::Copy | Call::StreamWait);
    let mut calls: Vec<_> = launches::calls(file).filter(|(_, call)| waits(call.kind)).collect();
    calls.sort_by_key(|(_, call)| call.start);
    let mains: HashSet<_> = file.lanes().filter(|lane| lane.1.is_main).map(|lane| lane.0).collect();
    let (mut linked, mut held) = (HashSet::default(), HashSet::default());
    for (correlation, call) in calls {
        let awaited = match call.kind {
            Call::Copy => {
                let own = correlation.and_then(|id| launches.call(id)?.result);
                own.filter(|(_, end)| *end <= call.end).into_iter().collect()
            }
            Call::StreamWait => {
                if let Some((from, to)) = gpus.stream_wait(correlation, &call) {
                    trace.link(from, to);
                    held.insert(to);
                }
                continue;
            }
            _ => gpus.awaited(correlation, &call),
        };
        let Some(until) = awaited.iter().map(|&(_, end)| end.max(call.start)).max() else {
            continue;
        };
        if until > call.start {
            trace.lanes[call.lane].spans.push(Span::waiting(call.start, until));
        } else if !mains.contains(&call.lane) {
            // The link would only keep the order, but a gap before the call could be blamed on it.
            continue;
        }
        // A stream that has been idle since the thread last waited for it needs no second link.
        let is_news = |&end: &Point| linked.insert((call.lane, end)) || end.1 > call.start;
        awaited.into_iter().filter(is_news).for_each(|end| trace.link(end, (call.lane, until)));
    }
    let devices = gpus.streams.chunk_by(|a, b| a.device == b.device);
    devices
        .filter(|streams| streams.len() > 1)
        .for_each(|own| infer_stream_waits(own, &held, trace));
}

fn streams<'a>(file: &'a File, launches: &Launches) -> Vec<Stream<'a>> {
    let mut streams = Vec::new();
    for (lane, thread) in file.lanes().filter(|(_, thread)| thread.is_gpu) {
        let mut launched = 0;
        let kernels = thread.slices.iter().filter(|slice| slice.kind.is_gpu()).map(|slice| {
            let call = slice.correlation().and_then(|id| launches.call(id));
            launched = call.map_or(0, |call| call.start).max(launched);
            Kernel { launched, start: file.time(slice.start), end: file.time(slice.end) }
        });
        let id = thread.tid.trim_start_matches("stream ").parse().ok();
        streams.push(Stream { lane, device: &thread.pid, id, kernels: kernels.collect() });
    }
    streams.sort_by_key(|stream| (stream.device, stream.id));
    streams
}

/// PyTorch records one stream's wait for another only on request. But a kernel that was long
/// launched, on an idle stream, and that starts just as another stream's kernel ends, waited for it.
///
/// `held` are the starts of the kernels whose waits are known.
fn infer_stream_waits(streams: &[Stream<'_>], held: &HashSet<Point>, trace: &mut SpanTrace) {
    let mut ends: Vec<_> = (streams.iter())
        .flat_map(|own| own.kernels.iter().map(|kernel| (kernel.end, kernel.launched, own.lane)))
        .collect();
    ends.sort_unstable();
    for stream in streams {
        let mut free = 0;
        for kernel in &stream.kernels {
            let ready = std::mem::replace(&mut free, kernel.end).max(kernel.launched);
            if kernel.start <= ready + START_DELAY || held.contains(&(stream.lane, kernel.start)) {
                continue;
            }
            let before = ends[..ends.partition_point(|other| other.0 <= kernel.start)].iter().rev();
            let mut near =
                before.take(64).take_while(|other| other.0 + START_DELAY >= kernel.start);
            if let Some(&(end, _, lane)) = near.find(|other| other.1 <= kernel.launched) {
                trace.link((lane, end), (stream.lane, kernel.start));
            }
        }
    }
}

impl Gpus<'_> {
    /// A kernel belongs to the step that launched it, however much later it runs.
    fn mark_steps(&self, trace: &mut SpanTrace) {
        for stream in self.streams.iter().filter(|_| !self.launches.is_empty()) {
            let last = |step_end| stream.split(step_end).0.last().map_or(0, |kernel| kernel.end);
            let ends = trace.epochs.iter().map(|step| last(step.end));
            trace.lanes[stream.lane].epoch_ends = Some(ends.collect());
        }
    }

    /// The lane and end of the last kernel that the call needed from each stream.
    fn awaited(&self, correlation: Option<u64>, call: &RuntimeCall) -> Vec<Point> {
        let sync = correlation.and_then(|id| self.file.syncs.get(&id));
        let stream = sync.and_then(|sync| sync.wait_on_stream.or(sync.stream));
        let recorded = sync.and_then(|sync| self.launches.call(sync.recorded_by?));
        let in_scope = |own: &&Stream<'_>| {
            sync.is_none_or(|sync| sync.device == own.device)
                && stream.is_none_or(|id| own.id == Some(id))
        };
        let certain = recorded.is_some()
            || call.kind == Call::Drain && (sync.is_some() || self.streams.len() == 1);
        let awaited = self.streams.iter().filter(in_scope).filter_map(|own| {
            let mut launched = own.split(recorded.unwrap_or(call).start).0;
            if call.kind == Call::Event && !certain {
                launched = &launched[..launched.partition_point(|kernel| kernel.end <= call.end)];
            }
            // A stream that is still busy when the call returns was not the one that it waited for.
            let end = launched.last()?.end;
            (certain || end <= call.end).then_some((own.lane, end.min(call.end)))
        });
        awaited.collect()
    }

    /// The end of the last kernel before an event, and the start of the first that waited for it.
    fn stream_wait(&self, correlation: Option<u64>, call: &RuntimeCall) -> Option<(Point, Point)> {
        let sync = self.file.syncs.get(&correlation?)?;
        let stream = |id| {
            let found =
                self.streams.binary_search_by_key(&(&*sync.device, id), |own| (own.device, own.id));
            found.ok().map(|index| &self.streams[index])
        };
        let (from, to) = (stream(sync.wait_on_stream)?, stream(sync.stream)?);
        let before = from.split(self.launches.call(sync.recorded_by?)?.start).0.last()?;
        let after = to.split(call.start).1.first()?;
        Some(((from.lane, before.end), (to.lane, after.start)))
    }
}
