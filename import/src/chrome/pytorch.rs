//! What PyTorch's traces imply about its steps and its CPU threads.

use std::collections::BTreeMap;

use foldhash::HashSet;
use tautline_logformat::fact::Role;

use super::gpu::Call;
use super::threads::{File, Kind, Operators};
use crate::spans::{Epoch, Span, SpanTrace};

/// Makes an epoch of each `ProfilerStep`.
pub fn mark_steps(files: &[File], trace: &mut SpanTrace) {
    let mut steps = BTreeMap::new();
    for (slice, span) in files.iter().flat_map(File::lanes).flat_map(|(_, own)| own.spans(trace)) {
        if let Kind::Step(number) = slice.kind {
            let (start, end) = steps.entry(number).or_insert((span.start, span.end));
            (*start, *end) = (span.start.min(*start), span.end.max(*end));
        }
    }
    let epoch = |(number, (start, end))| Epoch {
        number,
        name: format!("ProfilerStep#{number}"),
        start,
        end,
    };
    trace.epochs = steps.into_iter().map(epoch).collect();
}

/// Finds the thread that drives each process, and returns their lanes.
///
/// Its time between slices is the program's own code. While other threads run the backward pass it
/// waits, though no event says so.
pub fn link_threads(file: &File, operators: &Operators, trace: &mut SpanTrace) -> HashSet<usize> {
    let mut processes: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    file.lanes().for_each(|lane| processes.entry(&lane.1.pid).or_default().push(lane));
    let mut mains = HashSet::default();
    for threads in processes.values() {
        let with = |wanted: fn(Kind) -> bool| {
            threads.iter().find(|(_, thread)| thread.slices.iter().any(|slice| wanted(slice.kind)))
        };
        let launches =
            |kind| matches!(kind, Kind::Call(call) if !matches!(call, Call::Poll | Call::Other));
        let main = with(|kind| matches!(kind, Kind::Step(_))).or_else(|| with(launches));
        let Some(&(main, _)) = main else { continue };
        let mut backward = Vec::new();
        for &(lane, thread) in threads.iter().filter(|(lane, _)| *lane != main) {
            let spans = thread.spans(trace).filter(|(slice, _)| slice.kind == Kind::Backward);
            backward.extend(spans.map(|(_, span)| (span.start, span.end, lane)));
        }
        backward.sort_unstable();
        let spans = &mut trace.lanes[main].spans;
        let mut borders: Vec<_> = spans.iter().flat_map(|span| [span.start, span.end]).collect();
        borders.sort_unstable();
        let (first, last) = (borders[0], borders[borders.len() - 1]);
        // Of two spans with equal times this would be the inner one, and hide the other.
        if !spans.iter().any(|span| (span.start, span.end) == (first, last)) {
            spans.push(Span::work(first, last, operators.spare));
            trace.name(operators.spare, "(driver)", Role::Driver, None);
        }
        wait_for_backward(main, &borders, &backward, trace);
        mains.insert(main);
    }
    mains
}

/// A pass is the backward slices between two consecutive `borders` of the main thread's slices.
fn wait_for_backward(
    main: usize,
    borders: &[u64],
    backward: &[(u64, u64, usize)],
    trace: &mut SpanTrace,
) {
    let next_border = |time: u64| borders.partition_point(|&border| border <= time);
    for pass in backward.chunk_by(|a, b| next_border(a.0) == next_border(b.0)) {
        let mut lanes = BTreeMap::new();
        for &(start, end, lane) in pass {
            let own = lanes.entry(lane).or_insert((start, end));
            own.1 = own.1.max(end);
        }
        let (start, end) = (pass[0].0, pass.iter().map(|slice| slice.1).max().unwrap_or(0));
        if end > start && borders.get(next_border(start)).is_some_and(|&border| border >= end) {
            trace.lanes[main].spans.push(Span::waiting(start, end));
            for (lane, (own_start, own_end)) in lanes {
                trace.link((main, start), (lane, own_start));
                trace.link((lane, own_end), (main, end));
            }
        }
    }
}
