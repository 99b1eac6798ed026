//! Tying an accelerator's work to the calls that launched it, by their correlation.
//!
//! That needs no flows, which some traces lack, and lets one call launch a whole graph of kernels.

use foldhash::HashMap;
use tautline_logformat::{ActivityType, ProblemKind};

use super::file::File;
use super::kinds::{Call, Kind};
use crate::spans::{Point, SpanTrace};
use crate::tally::Tally;

/// One call into the accelerator's runtime.
#[derive(Clone, Copy)]
pub struct RuntimeCall {
    pub lane: usize,
    pub kind: Call,
    pub start: u64,
    pub end: u64,
    /// Where the last work that it launched ended.
    pub result: Option<Point>,
}

/// A file's calls, by correlation.
pub struct Launches(HashMap<u64, RuntimeCall>);

/// The calls of every thread in `file`, each with its correlation.
pub fn calls(file: &File) -> impl Iterator<Item = (Option<u64>, RuntimeCall)> {
    file.lanes().flat_map(move |(lane, thread)| {
        thread.slices.iter().filter_map(move |slice| {
            let Kind::Call(kind) = slice.kind else { return None };
            let (start, end) = (file.time(slice.start), file.time(slice.end));
            Some((slice.correlation(), RuntimeCall { lane, kind, start, end, result: None }))
        })
    })
}

/// When the work that began at `began` left `call`: when the call had made it. But a copy that
/// begins during its call may be what the call waits for.
pub fn departure(call: &RuntimeCall, began: u64) -> u64 {
    match call.kind {
        Call::Launch | Call::Other => call.end.min(began).max(call.start),
        Call::Copy if call.end <= began => call.end,
        _ => call.start,
    }
}

impl Launches {
    /// Sends a message from each call to the first work that it launched on each stream.
    pub fn link(file: &File, trace: &mut SpanTrace, tally: &mut Tally) -> Self {
        let mut by_id: HashMap<_, _> =
            calls(file).filter_map(|(id, call)| Some((id?, call))).collect();
        let (mut without_call, mut last_lanes) = (0, HashMap::default());
        for (lane, thread) in file.lanes().filter(|(_, thread)| thread.is_gpu) {
            for slice in thread.slices.iter().filter(|slice| slice.kind.is_gpu()) {
                let Some(id) = slice.correlation() else { continue };
                let Some(call) = by_id.get_mut(&id) else {
                    without_call += 1;
                    continue;
                };
                let (start, end) = (file.time(slice.start), file.time(slice.end));
                // Only the calls that launch several kernels need to remember a lane.
                let earlier =
                    call.result.map(|first| last_lanes.insert(id, lane).unwrap_or(first.0));
                if earlier != Some(lane) && call.lane != lane {
                    let from = (call.lane, departure(call, start));
                    trace.message(ActivityType::DataMessage, from, (lane, start), None);
                }
                if call.result.is_none_or(|last| last.1 <= end) {
                    call.result = Some((lane, end));
                }
            }
        }
        // Where there are flows, their lone ends are counted instead.
        if !file.flows.iter().any(|end| end.key.to_gpu) {
            let is_lone = |call: &&RuntimeCall| call.kind == Call::Launch && call.result.is_none();
            let without_kernel = by_id.values().filter(is_lone).count() as u64;
            for (kind, count, what) in [
                (ProblemKind::UnmatchedSend, without_kernel, "A launch has no kernel"),
                (ProblemKind::UnmatchedReceive, without_call, "A kernel has no launch"),
            ] {
                tally.add(kind, count, || {
                    format!("{what} in {}. That is normal at the trace's borders.", file.name)
                });
            }
        }
        Self(by_id)
    }

    pub fn call(&self, correlation: u64) -> Option<&RuntimeCall> {
        self.0.get(&correlation)
    }

    pub fn has_linked(&self, correlation: u64) -> bool {
        self.call(correlation).is_some_and(|call| call.result.is_some())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
