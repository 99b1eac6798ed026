//! Gathering each rank's parts in collectives into series that can be compared between ranks.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::chrome::file::{File, Slice};
use crate::chrome::kinds::{GpuWork, Kind};
use crate::chrome::names::Operators;
use crate::spans::SpanTrace;

/// One rank's kernel or slice of one collective. Its times are its file's.
#[derive(Clone, Copy)]
pub struct Part {
    pub file: usize,
    pub thread: usize,
    start: i64,
    end: i64,
}

impl Part {
    /// Its start and end in the run.
    pub fn times(&self, files: &[File]) -> (u64, u64) {
        (files[self.file].time(self.start), files[self.file].time(self.end))
    }

    /// The same, but negative where the file's clock says so.
    pub fn signed_times(&self, files: &[File]) -> (i128, i128) {
        let offset = i128::from(files[self.file].offset);
        (offset + i128::from(self.start), offset + i128::from(self.end))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    /// No rank can finish before all have come, as in an all-reduce.
    AllToAll,
    /// Some ranks may finish before others come, as in a broadcast.
    Rooted,
    /// A send or a receive, which involves only some of the group's ranks.
    Pairs,
}

/// The collectives of one operation, in one process group and one step.
pub struct Series {
    pub shape: Shape,
    pub on_gpu: bool,
    /// Whether its parts may belong to different groups or pairs of ranks.
    pub is_mixed: bool,
    /// The parts of each file that has any, in order.
    pub by_file: Vec<Vec<Part>>,
}

pub fn gather(files: &[File], operators: &Operators, trace: &SpanTrace) -> Vec<Series> {
    let mut all: BTreeMap<_, Vec<Part>> = BTreeMap::new();
    let is_part =
        |it: &&Slice| matches!(it.kind, Kind::Collective | Kind::Gpu(GpuWork::Collective));
    for (index, file) in files.iter().enumerate() {
        // A kernel belongs to the step that launched it.
        let kernels = file.slices().filter(is_part).filter_map(Slice::correlation);
        let mut launched: HashMap<_, Option<i64>> = kernels.map(|id| (id, None)).collect();
        let calls = file.slices().filter(|slice| matches!(slice.kind, Kind::Call(_)));
        for call in calls.take(if launched.is_empty() { 0 } else { usize::MAX }) {
            if let Some(time) = call.correlation().and_then(|id| launched.get_mut(&id)) {
                *time = Some(call.start);
            }
        }
        let mut steps: Vec<_> = file.steps.iter().map(|step| (step.start, step.number)).collect();
        steps.sort_unstable();
        for (thread, own) in file.threads.iter().enumerate() {
            for slice in own.slices.iter().filter(is_part) {
                let group = slice.correlation().and_then(|id| file.groups.get(&id));
                let issued =
                    slice.correlation().and_then(|id| launched[&id]).unwrap_or(slice.start);
                let step = steps[..steps.partition_point(|step| step.0 <= issued)].last();
                let name = group.map_or(operators.name(slice, trace), |group| &group.operation);
                let key = (
                    operation(name),
                    slice.kind.is_gpu(),
                    group.map_or("", |group| &group.name),
                    step.map(|step| step.1),
                );
                let part = Part { file: index, thread, start: slice.start, end: slice.end };
                all.entry(key).or_default().push(part);
            }
        }
    }
    let series = all.into_iter().map(|(((shape, _), on_gpu, group, _), mut parts)| {
        parts.sort_by_key(|part| (part.file, part.start));
        let by_file = parts.chunk_by(|a, b| a.file == b.file).map(Vec::from).collect::<Vec<_>>();
        let is_mixed = on_gpu && group.is_empty() || shape == Shape::Pairs && files.len() > 2;
        Series { shape, on_gpu, is_mixed, by_file }
    });
    series.collect()
}

/// The operation that a name such as `gloo:all_reduce` or `ncclKernel_AllReduce_RING_LL` stands for.
fn operation(name: &str) -> (Shape, &'static str) {
    let name = name.split('(').next().unwrap_or_default().replace('_', "").to_ascii_lowercase();
    let known = [
        (Shape::AllToAll, "allreduce"),
        (Shape::AllToAll, "allgather"),
        (Shape::AllToAll, "reducescatter"),
        (Shape::AllToAll, "alltoall"),
        (Shape::AllToAll, "barrier"),
        (Shape::Rooted, "broadcast"),
        (Shape::Rooted, "reduce"),
        (Shape::Rooted, "gather"),
        (Shape::Rooted, "scatter"),
    ];
    known.into_iter().find(|(_, word)| name.contains(word)).unwrap_or((Shape::Pairs, ""))
}
