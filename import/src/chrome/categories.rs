//! Sorting operators into what a PyTorch user thinks of as the parts of a step, with the advice for each.

use tautline_logformat::fact::{self, Properties, Role};

use super::file::File;
use super::kinds::{Call, GpuWork, Kind};
use super::names::Operators;
use crate::spans::SpanTrace;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Category {
    Loading,
    Cpu,
    Launches,
    Kernels,
    Transfers,
    Communication,
}

/// The next step for the kinds of finding that the analysis makes by itself.
const NEXT_STEPS: [(&str, &str); 3] = [
    (
        "driver_code",
        "That is Python between PyTorch's operators. Profile with with_stack=True, or wrap its \
         parts in torch.profiler.record_function, to see which.",
    ),
    (
        "slow_link",
        "Kernels start long after their launch, so they wait for something that the trace does not \
         show. Profile with enable_cuda_sync_events=True, and check whether the GPU is shared.",
    ),
    (
        "long_activation",
        "If that call compiles, tunes or allocates for the first time, give the profiler's \
         schedule more warm-up steps.",
    ),
];

impl Category {
    const ALL: [Self; 6] = [
        Self::Loading,
        Self::Cpu,
        Self::Launches,
        Self::Kernels,
        Self::Transfers,
        Self::Communication,
    ];

    pub fn name(self) -> &'static str {
        self.words()[1]
    }

    /// The kind of finding, the name, and the next step.
    fn words(self) -> [&'static str; 3] {
        match self {
            Self::Loading => [
                "data_loading",
                "data loading",
                "Give the DataLoader more num_workers, with pin_memory and persistent_workers, or \
                 prepare the samples ahead of time.",
            ],
            Self::Cpu => [
                "cpu_bound",
                "work on the CPU",
                "Start with the operators at the top. Larger batches and torch.compile spend less \
                 time in Python and in dispatch for each sample.",
            ],
            Self::Launches => [
                "launch_bound",
                "calls into the GPU's runtime",
                "Launch fewer and larger kernels, with larger batches, torch.compile or CUDA \
                 graphs. If the first calls are the slow ones, add warm-up steps.",
            ],
            Self::Kernels => [
                "kernel_bound",
                "GPU kernels",
                "The GPU is the limit, so only cheaper kernels help: try mixed precision, fusion by \
                 torch.compile, or other shapes for the kernels at the top.",
            ],
            Self::Transfers => [
                "transfer_bound",
                "copies between host and GPU",
                "Copy from pinned memory with non_blocking=True, on a stream of its own, or keep \
                 the data on the GPU.",
            ],
            Self::Communication => [
                "communication_bound",
                "communication",
                "Overlap it with computation or send less: tune bucket_cap_mb, compress the \
                 gradients, or accumulate them under no_sync().",
            ],
        }
    }
}

/// The category of each operator, by its id.
pub struct Categories(Vec<Category>);

impl Categories {
    /// Also puts the operators that load data in a scope, so that one name speeds them all up.
    pub fn sort(files: &[File], operators: &Operators, trace: &mut SpanTrace) -> Self {
        let mut categories = vec![Category::Cpu; trace.operators.len()];
        for slice in files.iter().flat_map(File::slices) {
            categories[operators.id(slice) as usize] = match slice.kind {
                Kind::Loader => Category::Loading,
                Kind::Call(Call::Poll) => continue,
                Kind::Call(_) => Category::Launches,
                Kind::Gpu(GpuWork::Kernel) => Category::Kernels,
                Kind::Gpu(GpuWork::Transfer) => Category::Transfers,
                Kind::Gpu(GpuWork::Collective) | Kind::Collective => Category::Communication,
                _ => continue,
            };
        }
        if categories.contains(&Category::Loading) {
            let loading = mostly_loading(files, trace);
            let scope = trace.add_operator(Category::Loading.name(), Role::Scope, None);
            for (id, category) in categories.iter_mut().enumerate() {
                if *category == Category::Loading || loading[id] {
                    (*category, trace.operators[id].parent) = (Category::Loading, Some(scope));
                }
            }
        }
        Self(categories)
    }

    pub fn of(&self, operator: u64) -> Category {
        self.0[operator as usize]
    }

    pub fn state(&self, properties: &mut Properties) {
        properties.next_steps.extend(NEXT_STEPS.map(|(kind, step)| (kind.into(), step.into())));
        for category in Category::ALL {
            let [kind, name, next_step] = category.words();
            let mut stated = fact::Category::new(kind, name, next_step);
            stated.operators.extend((0..self.0.len() as u64).filter(|&id| self.of(id) == category));
            properties.categories.push(stated);
        }
    }
}

/// For each operator, whether most of its time lies inside the fetching of batches.
fn mostly_loading(files: &[File], trace: &SpanTrace) -> Vec<bool> {
    let mut balances = vec![0i128; trace.operators.len()];
    for (lane, thread) in files.iter().flat_map(File::lanes) {
        let loaders = thread.spans(trace).filter(|(slice, _)| slice.kind == Kind::Loader);
        let mut loaders = loaders.map(|(_, span)| span).peekable();
        trace.lanes[lane].each_stretch_of_work(|operator, start, end| {
            while loaders.next_if(|loader| loader.end <= start).is_some() {}
            let inside = loaders.peek().is_some_and(|loader| loader.start <= start);
            balances[operator as usize] += i128::from(end - start) * if inside { 1 } else { -1 };
        });
    }
    balances.into_iter().map(|balance| balance > 0).collect()
}
