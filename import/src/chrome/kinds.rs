//! What a slice means, as far as its category and name tell.

use tautline_logformat::ActivityType;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// An activity of this type.
    Plain(ActivityType),
    /// It only labels other slices, or is the profiler's own.
    Overlay,
    /// One of PyTorch's steps.
    Step,
    /// A call of a Python function.
    Python,
    /// One of PyTorch's operators on tensors.
    Tensor,
    /// A part of PyTorch's backward pass.
    Backward,
    /// The fetching of a batch.
    Loader,
    /// The call that hands a collective to its backend.
    Issue,
    /// A collective that runs on a CPU thread.
    Collective,
    /// Work on an accelerator's stream.
    Gpu(GpuWork),
    /// What a call into the accelerator's runtime waited for.
    GpuSync,
    /// Such a call.
    Call(Call),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GpuWork {
    Kernel,
    /// A copy to or from the host.
    Transfer,
    Collective,
}

/// What a call into an accelerator's runtime may wait for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Call {
    /// Everything launched so far, on one stream or on all.
    Drain,
    /// Everything launched on one stream before an event was recorded.
    Event,
    /// Nothing, but a stream's later kernels wait for an event.
    StreamWait,
    /// Its own copy, unless that is truly asynchronous.
    Copy,
    Launch,
    /// Nothing: it only asks. NCCL does so from a thread that must not seem to be at work.
    Poll,
    Other,
}

const STEP: &str = "ProfilerStep#";

/// What people call an annotation around the fetching of a batch, less case and punctuation.
const LOADER_WORDS: [&str; 9] = [
    "dataload",
    "loaddata",
    "loadbatch",
    "getbatch",
    "nextbatch",
    "fetchbatch",
    "fetchdata",
    "batchgenerator",
    "iteratorgetnext",
];

/// The Python functions in which a thread sleeps until another thread or a timer wakes it.
const BLOCKING_FUNCTIONS: [&str; 8] =
    ["wait", "_wait_for_tstate_lock", "acquire", "sleep", "select", "poll", "accept", "_recv"];

impl Kind {
    pub fn of(category: &str, name: &str) -> Self {
        match category {
            "python_function" => Self::Python,
            "cpu_op" | "user_annotation" | "Operator" => Self::of_pytorch(name),
            "Trace" if name.starts_with("PyTorch Profiler") => Self::Overlay,
            "gpu_user_annotation" | "cuda_profiler_range" | "cuda_event" | "mtia_insight" => {
                Self::Overlay
            }
            "tautline.label" => Self::Overlay,
            "kernel" | "Kernel" | "gpu_memset" | "Memset" | "mtia_ccp_events" => {
                Self::Gpu(GpuWork::of(name))
            }
            "gpu_memcpy" | "Memcpy" if name.contains("DtoD") => Self::Gpu(GpuWork::Kernel),
            "gpu_memcpy" | "Memcpy" => Self::Gpu(GpuWork::Transfer),
            "cuda_sync" => Self::GpuSync,
            "cuda_runtime"
            | "cuda_driver"
            | "Runtime"
            | "mtia_runtime"
            | "xpu_runtime"
            | "xpu_driver"
            | "glow_runtime"
            | "privateuse1_runtime"
            | "privateuse1_driver" => Self::Call(Call::of(name)),
            "worker_idle" | "ray.get" | "ray.wait" | "Waiting" => {
                Self::Plain(ActivityType::Waiting)
            }
            "Spinning" => Self::Plain(ActivityType::Spinning),
            "Serialization" | "task:store_outputs" => Self::Plain(ActivityType::Serialization),
            "Deserialization" | "task:deserialize_arguments" => {
                Self::Plain(ActivityType::Deserialization)
            }
            // An export's slices are named after operators, but say for themselves what they are.
            "Processing" => Self::Plain(ActivityType::Processing),
            _ => Self::of_pytorch(name),
        }
    }

    fn of_pytorch(name: &str) -> Self {
        match name {
            _ if name.starts_with("aten::") => Self::Tensor,
            _ if name.starts_with("autograd::engine::evaluate_function") => Self::Backward,
            _ if name.starts_with("c10d::") => Self::Issue,
            _ if name.starts_with("gloo:") || name.starts_with("mpi:") => Self::Collective,
            _ if step_number(name).is_some() => Self::Step,
            _ => Self::Plain(ActivityType::Processing),
        }
    }

    pub fn is_gpu(self) -> bool {
        matches!(self, Self::Gpu(_))
    }

    /// Whether only PyTorch's profiler writes such slices.
    pub fn is_pytorchs(self) -> bool {
        !matches!(self, Self::Plain(_) | Self::Loader)
    }
}

impl GpuWork {
    pub fn of(kernel: &str) -> Self {
        let name = kernel.strip_prefix("void ").unwrap_or(kernel);
        let is_collective =
            ["nccl", "rccl", "msccl"].iter().any(|library| name.starts_with(library));
        if is_collective { Self::Collective } else { Self::Kernel }
    }
}

impl Call {
    /// The names are those of CUDA, HIP, MTIA, Level Zero and SYCL.
    fn of(name: &str) -> Self {
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        match name {
            "cudaLaunchKernel" => Self::Launch,
            // Freeing memory waits for the kernels that may still use it.
            "cudaFree" | "hipFree" => Self::Event,
            _ if name.ends_with("Query") || name.ends_with("QueryStatus") => Self::Poll,
            _ if has(&["StreamWaitEvent"]) => Self::StreamWait,
            _ if has(&["ynchronize"]) && has(&["Event"]) => Self::Event,
            _ if has(&["urEventWait", "piEventsWait"]) => Self::Event,
            _ if has(&["ynchronize", "QueueFinish"]) => Self::Drain,
            _ if has(&["Memcpy", "MemoryCopy"]) => Self::Copy,
            _ if has(&["Launch"]) && !has(&["HostFunc"]) => Self::Launch,
            _ => Self::Other,
        }
    }
}

pub fn step_number(name: &str) -> Option<u64> {
    name.strip_prefix(STEP)?.parse().ok()
}

/// Whether an annotation of this name surrounds the fetching of a batch.
pub fn names_a_loader(name: &str) -> bool {
    let letters: String =
        name.chars().filter(char::is_ascii_alphabetic).map(|it| it.to_ascii_lowercase()).collect();
    LOADER_WORDS.iter().any(|word| letters.contains(word))
}

/// Whether a Python frame, such as `threading.py(331): wait` or `<built-in function sleep>`, blocks.
pub fn blocks(frame: &str) -> bool {
    let function = match frame.strip_prefix("<built-in ") {
        Some(built_in) => built_in.trim_end_matches('>').split(' ').nth(1),
        None => frame.rsplit(": ").next(),
    };
    function.is_some_and(|function| BLOCKING_FUNCTIONS.contains(&function))
}
