//! What one file holds: threads with their slices, and what ties slices together.

use foldhash::HashMap;

use super::kinds::Kind;
use crate::spans::{Span, SpanTrace};

#[derive(Default)]
pub struct File {
    /// The file's name, without its folder.
    pub name: String,
    /// Its place in a distributed job, and how many ranks that has, if it says.
    pub rank: Option<u64>,
    pub ranks: u64,
    pub threads: Vec<Thread>,
    pub flows: Vec<FlowEnd>,
    pub steps: Vec<Step>,
    /// By the correlation of the call that waited.
    pub syncs: HashMap<u64, Sync>,
    /// By the correlation of a collective's kernel.
    pub groups: HashMap<u64, Group>,
    /// The names of processes and threads.
    pub titles: HashMap<(String, Option<String>), String>,
    /// What must be added to a time in the file to give the time in the run.
    pub offset: i64,
}

#[derive(Default)]
pub struct Thread {
    pub pid: String,
    pub tid: String,
    /// Once they are tidied, in the order of their starts, and outer ones first.
    pub slices: Vec<Slice>,
    /// `B` events with their slices, and `E` events.
    pub brackets: Vec<(i64, Option<usize>)>,
    pub is_gpu: bool,
    /// Whether it runs the program's own loop, as PyTorch's main thread does.
    pub is_main: bool,
    /// Set once it is placed, if it has any slice. Span `n` of the lane is slice `n`.
    pub lane: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Slice {
    pub start: i64,
    /// [`Slice::OPEN`] until its end is known.
    pub end: i64,
    pub name: u32,
    pub kind: Kind,
    /// Ties a call to what it started on the GPU. It is `u64::MAX` for none, to keep slices small.
    correlation: u64,
}

impl Slice {
    pub const OPEN: i64 = i64::MIN;

    pub fn new(start: i64, end: i64, name: u32, kind: Kind, correlation: Option<u64>) -> Self {
        Self { start, end, name, kind, correlation: correlation.unwrap_or(u64::MAX) }
    }

    pub fn correlation(&self) -> Option<u64> {
        (self.correlation != u64::MAX).then_some(self.correlation)
    }
}

#[derive(Clone, Copy)]
pub struct Step {
    pub number: u64,
    pub thread: usize,
    pub start: i64,
    pub end: i64,
}

/// What a `cuda_sync` slice says that a call or a stream waited for.
pub struct Sync {
    pub device: String,
    pub stream: Option<u64>,
    pub wait_on_stream: Option<u64>,
    /// The correlation of the call that recorded the awaited event.
    pub recorded_by: Option<u64>,
}

/// What a collective's kernel says about its operation and its process group.
pub struct Group {
    pub operation: String,
    /// Equal on all the group's ranks. Empty if the kernel does not name its group.
    pub name: String,
    pub size: Option<u64>,
}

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
    /// The slice of this name that starts here has `flow_out`.
    Out(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FlowEnd {
    pub key: FlowKey,
    pub time: i64,
    pub binding: Binding,
    pub thread: usize,
}

impl File {
    /// The time in the run of a `time` in the file.
    pub fn time(&self, time: i64) -> u64 {
        time.saturating_add(self.offset).max(0).unsigned_abs()
    }

    /// `rank 2`, or the file's name if it does not give its rank.
    pub fn title(&self) -> String {
        self.rank.map_or_else(|| self.name.clone(), |rank| format!("rank {rank}"))
    }

    /// Each thread that has a lane.
    pub fn lanes(&self) -> impl Iterator<Item = (usize, &Thread)> {
        self.threads.iter().filter_map(|thread| Some((thread.lane?, thread)))
    }

    pub fn slices(&self) -> impl Iterator<Item = &Slice> {
        self.threads.iter().flat_map(|thread| &thread.slices)
    }

    /// The indices of each process's threads that have slices.
    pub fn processes(&self) -> Vec<Vec<usize>> {
        let pid = |&thread: &usize| &self.threads[thread].pid;
        let mut threads: Vec<_> = (0..self.threads.len()).collect();
        threads.retain(|&thread| !self.threads[thread].slices.is_empty());
        threads.sort_by_key(pid);
        threads.chunk_by(|a, b| pid(a) == pid(b)).map(Vec::from).collect()
    }

    pub fn process_name(&self, thread: &Thread) -> Option<&str> {
        self.titles.get(&(thread.pid.clone(), None)).map(String::as_str)
    }

    pub fn thread_name(&self, thread: &Thread) -> Option<&str> {
        self.titles.get(&(thread.pid.clone(), Some(thread.tid.clone()))).map(String::as_str)
    }
}

impl Thread {
    /// Its slices, each with its span.
    pub fn spans<'a>(
        &'a self,
        trace: &'a SpanTrace,
    ) -> impl Iterator<Item = (&'a Slice, &'a Span)> {
        self.slices.iter().zip(self.lane.iter().flat_map(|&lane| &trace.lanes[lane].spans))
    }

    pub fn has(&self, wanted: impl Fn(Kind) -> bool) -> bool {
        self.slices.iter().any(|slice| wanted(slice.kind))
    }

    /// The first start and the last end of its slices, once they are tidied.
    pub fn extent(&self) -> Option<(i64, i64)> {
        Some((self.slices.first()?.start, self.slices.iter().map(|slice| slice.end).max()?))
    }
}
