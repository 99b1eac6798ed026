//! Putting a file's slices in order, and leaving out those that are no thread's time.

use std::cmp::Reverse;

use tautline_logformat::ProblemKind;

use super::file::{File, Slice, Step, Thread};
use super::kinds::Kind;
use super::names::Operators;
use crate::spans::SpanTrace;
use crate::tally::Tally;

/// Many writers round times to microseconds, so slices that meet can overlap by this much.
const ROUNDING: i64 = 1_000;
const MINUTE: i64 = 60_000_000_000;

/// The rows in which the profilers of JAX and TensorFlow sum up a device's other rows.
const SUMMARY_ROWS: [&str; 12] = [
    "Steps",
    "XLA Modules",
    "XLA TraceMe",
    "Async XLA Ops",
    "Framework Name Scope",
    "Framework Ops",
    "TensorFlow Name Scope",
    "TensorFlow Ops",
    "Source code",
    "Source",
    "Launch Stats",
    "Host Offload Ops",
];

pub struct Tidier<'a> {
    pub operators: &'a Operators,
    pub trace: &'a SpanTrace,
    pub tally: &'a mut Tally,
    /// Bad events of this kind have an example of their own.
    pub zero_times: &'a mut Tally,
}

impl Tidier<'_> {
    pub fn tidy(&mut self, file: &mut File) {
        for thread in &mut file.threads {
            self.pair_brackets(thread, &file.name);
        }
        self.drop_zero_times(file);
        for thread in &mut file.threads {
            self.close_slices(thread, &file.name);
            thread.slices.sort_by_key(|slice| (slice.start, Reverse(slice.end)));
        }
        self.drop_summaries(file);
        separate_collectives(file);
        file.threads.iter().for_each(|thread| self.count_overlaps(thread, &file.name));
    }

    fn name(&self, slice: &Slice) -> &str {
        self.operators.name(slice, self.trace)
    }

    fn pair_brackets(&mut self, thread: &mut Thread, file: &str) {
        let mut brackets = std::mem::take(&mut thread.brackets);
        brackets.sort_by_key(|bracket| bracket.0);
        let mut open = Vec::new();
        for (time, begins) in brackets {
            if let Some(slice) = begins {
                open.push(slice);
            } else if let Some(slice) = open.pop() {
                thread.slices[slice].end = time;
            } else {
                self.tally.count(ProblemKind::UnmatchedEnd, || {
                    let place = place(thread, file);
                    format!("A slice on {place} began before the trace did, and is left out.")
                });
            }
        }
    }

    fn close_slices(&mut self, thread: &mut Thread, file: &str) {
        let last = thread.slices.iter().map(|slice| slice.end.max(slice.start)).max().unwrap_or(0);
        let open = thread.slices.iter_mut().filter(|slice| slice.end == Slice::OPEN);
        let count = open.map(|slice| slice.end = last).count();
        self.tally.add(ProblemKind::UnmatchedStart, count as u64, || {
            let place = place(thread, file);
            format!("A slice on {place} has no end, and counts until the thread's last event.")
        });
    }

    /// A profiler that fails to get a time writes zero. That shows where all else is far from zero.
    fn drop_zero_times(&mut self, file: &mut File) {
        let timed = || file.slices().filter(|slice| slice.start > 0);
        let Some(first) = timed().map(|slice| slice.start).min() else { return };
        let length = timed().map(|slice| slice.end.max(slice.start)).max().unwrap_or(first) - first;
        let is_far = |least: i64| first > least.max(length.saturating_mul(10));
        let is_bad = |slice: &Slice| {
            let is_pytorchs = slice.kind.is_pytorchs();
            slice.start <= 0 && is_far(if is_pytorchs { MINUTE } else { 24 * 60 * MINUTE })
        };
        let mut any = false;
        for thread in &mut file.threads {
            for slice in thread.slices.iter().filter(|slice| is_bad(slice)) {
                any = true;
                let name = self.operators.name(slice, self.trace);
                self.zero_times.count(ProblemKind::BadEvent, || {
                    format!(
                        "{name:?} on {} has a time of zero, far from all others, and was skipped.",
                        place(thread, &file.name)
                    )
                });
            }
            thread.slices.retain(|slice| !is_bad(slice));
        }
        if any {
            file.flows.retain(|end| end.time > 0);
        }
    }

    /// Some profilers draw totals, steps or scopes as if they were threads beside the real ones.
    fn drop_summaries(&self, file: &mut File) {
        let mut summaries = Vec::new();
        for threads in file.processes() {
            let name = |&index: &usize| file.thread_name(&file.threads[index]).unwrap_or_default();
            let has_streams = threads.iter().any(|index| name(index).starts_with("Stream #"));
            let is_device = has_streams || threads.iter().any(|index| name(index) == "XLA Ops");
            let is_summary = |index: &usize| match (name(index), &file.threads[*index].slices[..]) {
                ("XLA Ops", _) => has_streams,
                (name, _) if SUMMARY_ROWS.contains(&name) => is_device,
                // Clang and other LLVM tools give each total a thread.
                (_, [only]) if only.start == 0 => self.name(only).starts_with("Total "),
                _ => false,
            };
            if !threads.iter().all(is_summary) {
                summaries.extend(threads.iter().copied().filter(is_summary));
            }
        }
        // TensorFlow 1 repeats the kernels of all a GPU's streams in a process of their own.
        let process = |thread| file.process_name(thread).unwrap_or_default();
        let is_all = |thread| process(thread).contains("/stream:all");
        if file.threads.iter().any(|thread| process(thread).contains("/stream:") && !is_all(thread))
        {
            summaries.extend((0..file.threads.len()).filter(|&index| is_all(&file.threads[index])));
        }
        for thread in summaries {
            let slices = std::mem::take(&mut file.threads[thread].slices);
            if file.thread_name(&file.threads[thread]) == Some("Steps") {
                file.steps.extend(slices.iter().filter_map(|slice| {
                    let number = self.name(slice).rsplit(' ').next()?.parse().ok()?;
                    Some(Step { number, thread, start: slice.start, end: slice.end })
                }));
            }
        }
    }

    /// An annotation begins in one Python call and ends in another, and a stream may start a kernel
    /// before the last has ended. Any other overlap means that the thread is not really one.
    fn count_overlaps(&mut self, thread: &Thread, file: &str) {
        let mut open: Vec<&Slice> = Vec::new();
        let nests = |slice: &&Slice| !matches!(slice.kind, Kind::Python | Kind::Gpu(_));
        for slice in thread.slices.iter().filter(nests) {
            while open.pop_if(|outer| outer.end <= slice.start.saturating_add(ROUNDING)).is_some() {
            }
            if let Some(outer) =
                open.last().filter(|it| it.end.saturating_add(ROUNDING) < slice.end)
            {
                let [outer, inner] = [*outer, slice].map(|it| self.operators.name(it, self.trace));
                self.tally.count(ProblemKind::BadEvent, || {
                    format!(
                        "On {}, {inner:?} begins inside {outer:?} at {} µs and ends after it. \
                         Where slices overlap, the time goes to the one that began last.",
                        place(thread, file),
                        slice.start / 1_000
                    )
                });
            }
            open.push(slice);
        }
    }
}

fn place(thread: &Thread, file: &str) -> String {
    format!("pid {:?}, tid {:?} of {file}", thread.pid, thread.tid)
}

/// Gloo runs collectives in the background, but some are drawn on the thread that asked for them.
/// Those get threads of their own, as many as ran at once.
fn separate_collectives(file: &mut File) {
    let mut added = Vec::new();
    for thread in &mut file.threads {
        if !thread.is_main && !thread.has(|kind| matches!(kind, Kind::Issue | Kind::Backward)) {
            continue;
        }
        let first = added.len();
        for slice in thread.slices.extract_if(.., |slice| slice.kind == Kind::Collective) {
            let is_free =
                |own: &Thread| own.slices.last().is_none_or(|last| last.end <= slice.start);
            let free = added[first..].iter().take(64).position(is_free).unwrap_or_else(|| {
                let number = added.len() - first;
                let tid = format!("{} background {number}", thread.tid);
                added.push(Thread { pid: thread.pid.clone(), tid, ..Thread::default() });
                number
            });
            added[first + free].slices.push(slice);
        }
    }
    file.threads.append(&mut added);
}
