//! Threads become lanes, and their slices spans.

use foldhash::HashMap;
use tautline_logformat::fact::Role;
use tautline_logformat::{ActivityType, ProblemKind};

use super::flows::FlowEnd;
use super::gpu::{Args, Call};
use crate::spans::{Span, SpanTrace};
use crate::tally::Tally;

/// What a slice means, as far as its category and name tell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// An activity of this type.
    Plain(ActivityType),
    /// It only labels other slices.
    Overlay,
    /// PyTorch's step with this number.
    Step(u64),
    /// A part of PyTorch's backward pass.
    Backward,
    /// A kernel, copy or fill on a GPU stream.
    Gpu,
    /// What a call into the GPU's runtime waited for.
    GpuSync,
    /// Such a call.
    Call(Call),
}

impl Kind {
    pub fn of(category: &str, name: &str) -> Self {
        match category {
            "Trace" if name.starts_with("PyTorch Profiler") => Self::Overlay,
            "gpu_user_annotation" | "tautline.label" => Self::Overlay,
            "kernel" | "gpu_memcpy" | "gpu_memset" | "Kernel" | "Memcpy" | "Memset" => Self::Gpu,
            "cuda_sync" => Self::GpuSync,
            "cuda_runtime" | "cuda_driver" | "Runtime" => Self::Call(Call::of(name)),
            "worker_idle" | "ray.get" | "ray.wait" | "Waiting" => {
                Self::Plain(ActivityType::Waiting)
            }
            "Spinning" => Self::Plain(ActivityType::Spinning),
            "Serialization" | "task:store_outputs" => Self::Plain(ActivityType::Serialization),
            "Deserialization" | "task:deserialize_arguments" => {
                Self::Plain(ActivityType::Deserialization)
            }
            _ if name.starts_with("autograd::engine::evaluate_function") => Self::Backward,
            _ => match name.strip_prefix("ProfilerStep#").map(str::parse) {
                Some(Ok(step)) => Self::Step(step),
                _ => Self::Plain(ActivityType::Processing),
            },
        }
    }
}

#[derive(Default)]
pub struct Interner(HashMap<Box<str>, u32>);

impl Interner {
    pub fn of(&mut self, text: &str) -> u32 {
        self.0.get(text).copied().unwrap_or_else(|| {
            let number = self.0.len() as u32;
            self.0.insert(text.into(), number);
            number
        })
    }
}

/// The names of the slices on CPUs and on GPUs.
#[derive(Default)]
pub struct Names([Interner; 2]);

/// The operator of each name.
pub struct Operators {
    ids: [Vec<u64>; 2],
    /// An id that no name has.
    pub spare: u64,
}

impl Names {
    pub fn of(&mut self, kind: Kind, name: &str) -> u32 {
        let name = if matches!(kind, Kind::Step(_)) { "ProfilerStep" } else { name };
        self.0[usize::from(kind == Kind::Gpu)].of(name)
    }

    /// Numbers the names in their own order, so that the order of the events does not matter.
    pub fn into_operators(self, trace: &mut SpanTrace) -> Operators {
        let mut next = 0;
        let mut number = |names: Interner, scope: Option<&str>| {
            let mut names: Vec<_> = names.0.into_iter().collect();
            names.sort_unstable();
            let parent = scope.filter(|_| !names.is_empty()).map(|scope| {
                trace.name(next, scope, Role::Scope, None);
                next += 1;
                next - 1
            });
            let mut ids = vec![0; names.len()];
            for (name, index) in names {
                trace.name(next, name, Role::Operator, parent);
                ids[index as usize] = next;
                next += 1;
            }
            ids
        };
        let [cpu, gpu] = self.0;
        let ids = [number(cpu, None), number(gpu, Some("GPU"))];
        Operators { ids, spare: next }
    }
}

pub struct Slice {
    pub start: i64,
    pub end: Option<i64>,
    pub name: u32,
    pub kind: Kind,
    /// Ties a call to what it started on the GPU. Negative for none.
    pub correlation: i64,
}

#[derive(Default)]
pub struct Thread {
    pub pid: String,
    pub tid: String,
    pub slices: Vec<Slice>,
    /// `B` events with their slices, and `E` events.
    pub brackets: Vec<(i64, Option<usize>)>,
    /// Set once it is placed, if it has any slice.
    pub lane: Option<usize>,
}

#[derive(Default)]
pub struct File {
    pub threads: Vec<Thread>,
    pub flows: Vec<FlowEnd>,
    /// The device and the arguments of each `cuda_sync` slice.
    pub syncs: Vec<(String, Args)>,
    /// The names of processes and threads.
    pub titles: HashMap<(String, Option<String>), String>,
    /// The earliest time if that is negative, or else zero. Once placed, what becomes time zero.
    pub earliest: i64,
}

impl File {
    /// Gives each thread with slices a lane, on which span `n` is slice `n`.
    pub fn place(
        mut self,
        prefix: &str,
        zero: i64,
        operators: &Operators,
        trace: &mut SpanTrace,
        tally: &mut Tally,
    ) -> Self {
        self.earliest = zero;
        let mut threads: Vec<_> = self.threads.iter_mut().collect();
        threads.sort_by_cached_key(|thread| {
            let natural = |id: &String| (id.len(), id.clone());
            (thread.is_gpu(), natural(&thread.pid), natural(&thread.tid))
        });
        for thread in threads {
            let name = format!("{prefix}{}", thread.title(&self.titles));
            let last = thread.close_slices(&name, tally);
            if thread.slices.is_empty() {
                continue;
            }
            let lane = trace.add_lane(name, None);
            thread.lane = Some(lane);
            let spans = thread.slices.iter().map(|slice| {
                let operator =
                    operators.ids[usize::from(slice.kind == Kind::Gpu)][slice.name as usize];
                let end = slice.end.unwrap_or(last);
                let span = Span::work(slice.start.abs_diff(zero), end.abs_diff(zero), operator);
                match slice.kind {
                    Kind::Plain(activity) => Span { activity, ..span },
                    Kind::Call(Call::Poll) => Span { activity: ActivityType::Spinning, ..span },
                    _ => span,
                }
            });
            trace.lanes[lane].spans = spans.collect();
        }
        self
    }

    /// Each thread that has a lane.
    pub fn lanes(&self) -> impl Iterator<Item = (usize, &Thread)> {
        self.threads.iter().filter_map(|thread| Some((thread.lane?, thread)))
    }
}

impl Thread {
    pub fn is_gpu(&self) -> bool {
        self.slices.iter().any(|slice| slice.kind == Kind::Gpu)
    }

    /// Its slices, each with its span.
    pub fn spans<'a>(
        &'a self,
        trace: &'a SpanTrace,
    ) -> impl Iterator<Item = (&'a Slice, &'a Span)> {
        self.slices.iter().zip(self.lane.iter().flat_map(|&lane| &trace.lanes[lane].spans))
    }

    fn title(&self, titles: &HashMap<(String, Option<String>), String>) -> String {
        let Self { pid, tid, .. } = self;
        let process = match titles.get(&(pid.clone(), None)) {
            _ if self.is_gpu() => format!("GPU {pid}"),
            Some(name) => format!("{name:.24} {pid}"),
            None if pid.parse::<i64>().is_ok() => format!("process {pid}"),
            None => pid.clone(),
        };
        let thread = match titles.get(&(pid.clone(), Some(tid.clone()))) {
            Some(name) if name.contains(&**tid) => name.clone(),
            Some(name) => format!("{name} {tid}"),
            None if tid.parse::<i64>().is_ok() => format!("thread {tid}"),
            None => tid.clone(),
        };
        format!("{process} {thread}").trim().to_owned()
    }

    /// Pairs `B` with `E`, counts what stays open, and returns the thread's last time.
    fn close_slices(&mut self, name: &str, tally: &mut Tally) -> i64 {
        let mut brackets = std::mem::take(&mut self.brackets);
        brackets.sort_by_key(|bracket| bracket.0);
        let mut open = Vec::new();
        for (time, begins) in brackets {
            if let Some(slice) = begins {
                open.push(slice);
            } else if let Some(slice) = open.pop() {
                self.slices[slice].end = Some(time);
            } else {
                tally.count(ProblemKind::UnmatchedEnd, || {
                    format!("A slice on {name} began before the trace did, and is left out.")
                });
            }
        }
        let endless = self.slices.iter().filter(|slice| slice.end.is_none()).count();
        tally.add(ProblemKind::UnmatchedStart, endless as u64, || {
            format!("A slice on {name} has no end, and counts until the thread's last event.")
        });
        self.slices.iter().map(|slice| slice.end.unwrap_or(slice.start)).max().unwrap_or(0)
    }
}
