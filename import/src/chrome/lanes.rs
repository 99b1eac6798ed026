//! Threads become lanes, and their slices spans.

use std::collections::BTreeMap;

use tautline_logformat::ActivityType;

use super::file::{File, Slice, Thread};
use super::kinds::{Call, Kind};
use super::names::Operators;
use crate::spans::{Epoch, Span, SpanTrace};

/// Gives each thread with slices a lane. With `several` files, names say which one they are from.
pub fn place(file: &mut File, several: bool, operators: &Operators, trace: &mut SpanTrace) {
    let mut order: Vec<_> = (0..file.threads.len()).collect();
    order.retain(|&index| !file.threads[index].slices.is_empty() || file.threads[index].is_main);
    order.sort_by_cached_key(|&index| {
        let (thread, natural) = (&file.threads[index], |id: &String| (id.len(), id.clone()));
        (thread.is_gpu, natural(&thread.pid), natural(&thread.tid))
    });
    let one_process = file.threads.iter().filter(|thread| thread.is_main).count() == 1;
    for index in order {
        let thread = &file.threads[index];
        let [process, own] = [process_title(file, thread), thread_title(file, thread)];
        let name = match file.rank {
            _ if !several => format!("{process} {own}"),
            Some(rank) if one_process && thread.is_main => format!("rank {rank}"),
            Some(rank) if one_process && !thread.is_gpu => format!("rank {rank} {own}"),
            Some(rank) => format!("rank {rank} {process} {own}"),
            None => format!("{}: {process} {own}", file.name),
        };
        let lane = trace.add_lane(name.trim().to_owned(), None);
        let span = |slice: &Slice| {
            let span =
                Span::work(file.time(slice.start), file.time(slice.end), operators.id(slice));
            match slice.kind {
                Kind::Plain(activity) => Span { activity, ..span },
                Kind::Call(Call::Poll) => Span { activity: ActivityType::Spinning, ..span },
                _ => span,
            }
        };
        trace.lanes[lane].spans = thread.slices.iter().map(span).collect();
        file.threads[index].lane = Some(lane);
    }
}

fn process_title(file: &File, thread: &Thread) -> String {
    let pid = &thread.pid;
    match file.process_name(thread) {
        _ if thread.is_gpu => format!("GPU {pid}"),
        Some(name) => format!("{name:.24} {pid}"),
        None if pid.parse::<i64>().is_ok() => format!("process {pid}"),
        None => pid.clone(),
    }
}

fn thread_title(file: &File, thread: &Thread) -> String {
    let tid = &thread.tid;
    match file.thread_name(thread) {
        Some(name) if name.contains(&**tid) => name.to_owned(),
        Some(name) => format!("{name} {tid}"),
        None if tid.parse::<i64>().is_ok() => format!("thread {tid}"),
        None => tid.clone(),
    }
}

/// Makes an epoch of each step, from its first start in any file to its last end.
pub fn mark_steps(files: &[File], trace: &mut SpanTrace) {
    let mut epochs = BTreeMap::new();
    for file in files {
        for step in &file.steps {
            let (number, start, end) = (step.number, file.time(step.start), file.time(step.end));
            let epoch = epochs.entry(number).or_insert_with(|| {
                let word =
                    if file.threads[step.thread].is_main { "ProfilerStep#" } else { "step " };
                Epoch { number, name: format!("{word}{number}"), start, end }
            });
            (epoch.start, epoch.end) = (start.min(epoch.start), end.max(epoch.end));
        }
    }
    trace.epochs = epochs.into_values().collect();
}
