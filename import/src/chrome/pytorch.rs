//! What PyTorch's traces imply about their CPU threads: which one leads, and when each is idle.

use std::collections::BTreeMap;

use foldhash::HashSet;
use tautline_logformat::ActivityType;
use tautline_logformat::fact::Role;

use super::file::{File, Slice, Thread};
use super::kinds::{self, Call, Kind};
use super::names::Operators;
use crate::spans::{Span, SpanTrace};

/// A thread that made no call for less than this was only between two calls.
const LEAST_WAIT: u64 = 100_000;
/// How long the system may take to wake a thread.
const WAKE_DELAY: u64 = 10_000_000;

/// Marks the thread that counts each process's steps as its main thread.
pub fn find_stepping_threads(file: &mut File) {
    let mut led = HashSet::default();
    for step in &file.steps {
        let thread = &mut file.threads[step.thread];
        thread.is_main |= !thread.is_gpu && led.insert(thread.pid.clone());
    }
}

/// Marks the thread that runs the program's own loop in each process that counts no steps.
pub fn find_main_threads(file: &mut File) {
    let mains = file.threads.iter().filter(|thread| thread.is_main);
    let led: HashSet<_> = mains.map(|thread| thread.pid.clone()).collect();
    for threads in file.processes() {
        let launches =
            |kind| matches!(kind, Kind::Call(call) if !matches!(call, Call::Poll | Call::Other));
        let find = |test: &dyn Fn(&Thread) -> bool| {
            let may_lead = |own: &Thread| !own.is_gpu && !led.contains(&own.pid) && test(own);
            threads.iter().copied().find(|&index| may_lead(&file.threads[index]))
        };
        let works = |kind| launches(kind) || matches!(kind, Kind::Tensor | Kind::Issue);
        let main = find(&|own| own.tid == own.pid && own.has(works))
            .or_else(|| find(&|own| own.has(works) && !own.has(|kind| kind == Kind::Backward)))
            .or_else(|| find(&|own| own.has(works)))
            .or_else(|| find(&|own| own.tid == own.pid && own.has(|kind| kind == Kind::Python)));
        main.into_iter().for_each(|main| file.threads[main].is_main = true);
    }
}

/// With `with_stack`, every Python thread has frames open throughout, though most only sleep. Beside
/// a main thread, a frame is waiting if it blocks, or if it stays open while the trace lasts.
pub fn mark_idle_frames(file: &mut File, operators: &Operators, trace: &SpanTrace) {
    for threads in file.processes() {
        let main = threads.iter().map(|&index| &file.threads[index]).find(|own| own.is_main);
        let Some((first, last)) = main.and_then(Thread::extent) else { continue };
        let nearly_all = last.abs_diff(first) / 10 * 9;
        for index in threads {
            let thread = &mut file.threads[index];
            let frames = thread.slices.iter_mut().filter(|slice| slice.kind == Kind::Python);
            for frame in frames.filter(|_| !thread.is_main) {
                if frame.end.abs_diff(frame.start) >= nearly_all
                    || kinds::blocks(operators.name(frame, trace))
                {
                    frame.kind = Kind::Plain(ActivityType::Waiting);
                }
            }
        }
    }
}

/// The operators for the time that a thread is at work between its slices.
#[derive(Clone, Copy)]
pub struct Between {
    driver: u64,
    backward: u64,
}

impl Between {
    pub fn new(trace: &mut SpanTrace) -> Self {
        Self {
            driver: trace.add_operator("(driver)", Role::Driver, None),
            backward: trace.add_operator("(backward pass)", Role::Operator, None),
        }
    }
}

/// Charges the time between slices to the driver or the backward pass, and adds the waits that no event
/// states: for the threads that run the backward pass, and for those that run collectives.
pub fn link_threads(file: &File, between: Between, trace: &mut SpanTrace) {
    let mut processes: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    file.lanes().for_each(|lane| processes.entry(&lane.1.pid).or_default().push(lane));
    let mut steps: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for step in &file.steps {
        let own = steps.entry(file.threads[step.thread].lane).or_default();
        own.extend([step.start, step.end].map(|time| file.time(time)));
    }
    for threads in processes.values() {
        let Some(&(main, thread)) = threads.iter().find(|lane| lane.1.is_main) else { continue };
        let borders = borders(file, thread, steps.remove(&Some(main)).unwrap_or_default());
        let (Some(&first), Some(&last)) = (borders.first(), borders.last()) else { continue };
        let spans = &mut trace.lanes[main].spans;
        // Of two spans with equal times this would be the inner one, and hide the other.
        if spans.first().is_none_or(|span| (span.start, span.end) != (first, last)) {
            spans.push(Span::work(first, last, between.driver));
        }
        let others = || threads.iter().copied().filter(|(lane, _)| *lane != main);
        let backward = of_kind(Kind::Backward, file, others());
        wait_for_backward(main, &borders, &backward, between.backward, trace);
        wait_for_collectives(file, threads, (main, borders), trace);
    }
}

/// `more`, and every start and end of the thread's slices, in order.
fn borders(file: &File, thread: &Thread, mut more: Vec<u64>) -> Vec<u64> {
    more.extend(thread.slices.iter().flat_map(|it| [it.start, it.end]).map(|it| file.time(it)));
    more.sort_unstable();
    more
}

/// The start, end and lane of a slice.
type Placed = (u64, u64, usize);

/// The slices of one kind on `threads`, in order.
fn of_kind<'a>(
    kind: Kind,
    file: &File,
    threads: impl Iterator<Item = (usize, &'a Thread)>,
) -> Vec<Placed> {
    let mut slices = Vec::new();
    for (lane, thread) in threads {
        let own = thread.slices.iter().filter(|slice| slice.kind == kind);
        slices.extend(own.map(|slice| (file.time(slice.start), file.time(slice.end), lane)));
    }
    slices.sort_unstable();
    slices
}

/// A pass is the backward slices between two consecutive `borders` of the main thread's slices.
fn wait_for_backward(
    main: usize,
    borders: &[u64],
    backward: &[Placed],
    operator: u64,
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
                if !pass.contains(&(own_start, own_end, lane)) {
                    trace.lanes[lane].spans.push(Span::work(own_start, own_end, operator));
                }
                trace.link((main, start), (lane, own_start));
                trace.link((lane, own_end), (main, end));
            }
        }
    }
}

/// Gloo's threads start a collective when a call hands it over. No event shows the caller's wait
/// for the result, but the caller then does nothing from some time on until the collective ends.
fn wait_for_collectives(
    file: &File,
    threads: &[(usize, &Thread)],
    (main, main_borders): (usize, Vec<u64>),
    trace: &mut SpanTrace,
) {
    let collectives = of_kind(Kind::Collective, file, threads.iter().copied());
    if collectives.is_empty() {
        return;
    }
    let calls = of_kind(Kind::Issue, file, threads.iter().copied());
    let mut by_caller: BTreeMap<usize, Vec<(Placed, u64)>> = BTreeMap::new();
    for (index, &collective @ (start, _, lane)) in collectives.iter().enumerate() {
        let earlier = &calls[..calls.partition_point(|call| call.0 <= start)];
        let in_order = earlier.get(index).filter(|_| calls.len() == collectives.len());
        // Older versions of PyTorch do not record the call.
        let (_, returned, caller) =
            in_order.or(earlier.last()).map_or((start, start, main), |it| *it);
        if caller != lane {
            trace.link((caller, returned.min(start)), (lane, start));
            by_caller.entry(caller).or_default().push((collective, returned));
        }
    }
    for &(caller, thread) in threads {
        let Some(mut own) = by_caller.remove(&caller) else { continue };
        let other_borders = (caller != main).then(|| borders(file, thread, Vec::new()));
        let borders = other_borders.as_ref().unwrap_or(&main_borders);
        let computing = computing(file, &thread.slices);
        let next_border = |time: u64| borders.partition_point(|&border| border < time);
        own.sort_unstable_by_key(|((_, end, _), _)| *end);
        for ending in own.chunk_by(|a, b| next_border(a.0.1) == next_border(b.0.1)) {
            let ((_, until, _), _) = ending[ending.len() - 1];
            let next = next_border(until);
            let (Some(&quiet), Some(&resumed)) = (borders[..next].last(), borders.get(next)) else {
                continue;
            };
            let returned = ending.iter().map(|it| it.1).filter(|&it| it < until).max().unwrap_or(0);
            let since = quiet.max(returned);
            let waited = returned >= quiet
                || until - since >= LEAST_WAIT
                    && resumed - until <= (until - since).max(WAKE_DELAY);
            let last_work = computing[..computing.partition_point(|work| work.0 < until)].last();
            if waited && last_work.is_none_or(|work| work.1 < until) {
                trace.lanes[caller].spans.push(Span::waiting(since, until));
                ending
                    .iter()
                    .for_each(|&((_, end, lane), _)| trace.link((lane, end), (caller, until)));
            }
        }
    }
}

/// The stretches in which a thread is known to compute or to load data, in order.
fn computing(file: &File, slices: &[Slice]) -> Vec<(u64, u64)> {
    let mut stretches: Vec<(u64, u64)> = Vec::new();
    for slice in slices.iter().filter(|it| matches!(it.kind, Kind::Tensor | Kind::Loader)) {
        let (start, end) = (file.time(slice.start), file.time(slice.end));
        match stretches.last_mut() {
            Some(last) if start <= last.1 => last.1 = last.1.max(end),
            _ => stretches.push((start, end)),
        }
    }
    stretches
}
