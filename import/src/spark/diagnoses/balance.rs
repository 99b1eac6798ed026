//! Stages whose tasks do not fill the slots evenly, and stages that need more slots.

use tautline_logformat::fact::Diagnosis;

use super::{Evidence, about, counted, duration, gravest, median, percent, total};
use crate::spark::SECOND;
use crate::spark::stages::Group;
use crate::spark::task::{Outcome, Task};

/// How many times the median a task must take, or read, to stand out.
const STANDS_OUT: f64 = 1.5;
/// A stage that reads no data and takes less than this is mostly a JVM that warms up.
const WARM_UP: u64 = 3 * SECOND;

/// The successful tasks of one attempt.
struct Shape<'a> {
    tasks: Vec<&'a Task>,
    longest: &'a Task,
    median: u64,
    /// How much longer the longest task is than it would be with the work shared evenly.
    excess: u64,
}

impl<'a> Shape<'a> {
    /// An attempt with tasks that the log lacks has no known shape.
    fn of(all: &'a [Task], slots: usize) -> Option<Self> {
        if all.iter().any(|task| matches!(task.outcome, Outcome::StandIn | Outcome::Unknown)) {
            return None;
        }
        let tasks: Vec<_> = all.iter().filter(|task| task.succeeded()).collect();
        let longest = tasks.iter().copied().max_by_key(|task| task.length())?;
        let even = total(tasks.iter().copied(), Task::length) / slots.max(1) as u64;
        let median = median(tasks.iter().map(|task| task.length()));
        let usual = if tasks.len() * 2 <= slots { even } else { even.min(median) };
        let excess = longest.length().saturating_sub(usual);
        Some(Self { tasks, longest, median, excess })
    }

    /// The tasks that are nearer to the longest than to the median, if the longest stands out.
    fn stragglers(&self) -> Vec<&'a Task> {
        let longest = self.longest.length();
        let stands_out = longest as f64 > STANDS_OUT * self.median as f64;
        let least = self.median + (longest - self.median) / 2;
        self.tasks.iter().copied().filter(|task| stands_out && task.length() > least).collect()
    }

    fn lengths(&self) -> String {
        let index = self.longest.index.map(|index| format!(", task {index},")).unwrap_or_default();
        let (longest, median) = (duration(self.longest.length()), duration(self.median));
        format!("The longest{index} takes {longest}, and the median task {median}.")
    }
}

/// Skewed data, stragglers and too few tasks. The fix for each is to share the work evenly.
pub fn uneven_stages(evidence: &Evidence<'_>) -> Vec<Diagnosis> {
    let slots = evidence.slots;
    let cases = evidence.groups.iter().filter(|_| slots > 1).filter_map(|group| {
        let shapes: Vec<_> = group.attempts.iter().filter_map(|it| Shape::of(it, slots)).collect();
        let excess = shapes.iter().map(|shape| shape.excess).fold(0, u64::saturating_add);
        // A streaming stage's first batch is slow for reasons of its own, so a usual one speaks.
        let usual = median(shapes.iter().map(|shape| shape.excess));
        let shape = shapes.iter().find(|shape| shape.excess == usual)?;
        let mut diagnosis = (skew(evidence, group, shape))
            .or_else(|| too_few_tasks(group, shape, slots))
            .or_else(|| stragglers(evidence, group, shape))
            .filter(|_| excess >= evidence.run_ns / 50)?;
        diagnosis.assumption = format!("its work were even over the {}", counted(slots, "slot"));
        (diagnosis.spread, diagnosis.workers) = (true, Some(slots));
        Some((excess, diagnosis))
    });
    gravest(cases.collect())
}

fn skew(evidence: &Evidence<'_>, group: &Group<'_>, shape: &Shape<'_>) -> Option<Diagnosis> {
    let stage = &evidence.log.stages[&shape.longest.attempt.0];
    let size = |task: &Task| task.usage.size(stage.pickled);
    let (heavy, all) = (shape.stragglers(), shape.tasks.iter().copied());
    let (their_size, all_size) = (total(heavy.iter().copied(), size), total(all.clone(), size));
    let others = all_size.saturating_sub(their_size) / (shape.tasks.len() - heavy.len()) as u64;
    if heavy.is_empty() || (their_size / heavy.len() as u64) as f64 <= STANDS_OUT * others as f64 {
        return None;
    }
    let shuffled = heavy.iter().any(|task| task.usage.shuffle_bytes > 0);
    let runs = |kind: &str| stage.steps.iter().any(|step| step.name.contains(kind));
    let reads_a_shuffle = shuffled || stage.parents.as_ref().is_some_and(|it| !it.is_empty());
    let mut diagnosis = about("data_skew", group, format!("The data of {} is skewed", group.name));
    diagnosis.evidence = format!(
        "{} of its {} tasks read {} of its {}. {}",
        heavy.len(),
        shape.tasks.len(),
        percent(their_size, all_size),
        if stage.pickled && shuffled { "bytes" } else { "rows" },
        shape.lengths()
    );
    diagnosis.next_step = if !reads_a_shuffle {
        "Its input is split unevenly: a few files or row groups hold most rows. Rewrite it with \
         smaller row groups or files of even size, in a format that can be split, and lower \
         spark.sql.files.maxPartitionBytes."
    } else if runs("Join") {
        "A few join keys hold most rows. Broadcast the small side, salt the hot key, or let \
         spark.sql.adaptive.skewJoin.enabled split it: it acts only on partitions above \
         spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes."
    } else if runs("Window") {
        "A few keys of the window's PARTITION BY hold most rows. Partition by more columns, or \
         handle the hot key apart."
    } else {
        "A few keys hold most rows. Salt the hot key, or aggregate before the shuffle, as \
         reduceByKey does and groupByKey does not."
    }
    .into();
    Some(diagnosis)
}

fn too_few_tasks(group: &Group<'_>, shape: &Shape<'_>, slots: usize) -> Option<Diagnosis> {
    let (tasks, usage) = (shape.tasks.len(), &shape.longest.usage);
    let least = if usage.records > tasks as u64 { SECOND / 2 } else { WARM_UP };
    if tasks * 2 > slots || usage.run < least {
        return None;
    }
    let mut diagnosis = match tasks {
        1 => about("serial_stage", group, format!("{} runs as a single task", group.name)),
        _ => about("too_few_tasks", group, format!("{} has too few tasks", group.name)),
    };
    diagnosis.evidence = format!(
        "It has {} for {slots} slots, and takes {}.",
        counted(tasks, "task"),
        duration(shape.longest.length())
    );
    diagnosis.next_step = if usage.shuffle_bytes > 0 {
        "Repartition its input into more partitions. In SQL, raise spark.sql.shuffle.partitions or \
         lower spark.sql.adaptive.coalescePartitions.minPartitionSize, and avoid coalesce(1) and \
         windows without PARTITION BY."
    } else {
        "Repartition its input, or read it in more parts: lower spark.sql.files.maxPartitionBytes, \
         avoid gzip, which cannot be split, and give a JDBC source numPartitions."
    }
    .into();
    Some(diagnosis)
}

/// Tasks that are slow with no more data than the others.
fn stragglers(evidence: &Evidence<'_>, group: &Group<'_>, shape: &Shape<'_>) -> Option<Diagnosis> {
    let slow = shape.stragglers();
    // The first task on each slot also loads classes and starts Python.
    let last_start = slow.iter().map(|task| task.launch).max()?;
    let first_end = shape.tasks.iter().map(|task| task.end()).min()?;
    let least =
        if last_start < first_end && shape.tasks.len() > evidence.slots { WARM_UP } else { 0 };
    if shape.longest.length() - shape.median < least.max(shape.median) {
        return None;
    }
    let executor = shape.longest.executor;
    let there = shape.tasks.iter().filter(|task| task.executor == executor).count();
    let all_there = slow.iter().all(|task| task.executor == executor);
    let blames_executor = all_there && slow.len() > 1 && slow.len() * 2 > there;
    let name = &evidence.log.executors[executor].name;
    let mut diagnosis = match blames_executor && there < shape.tasks.len() {
        true => about("slow_worker", group, format!("Executor {name} is slow in {}", group.name)),
        false => about("uneven_work", group, format!("A few tasks hold up {}", group.name)),
    };
    diagnosis.evidence = format!(
        "{} of its {} tasks took far longer than the rest, without reading more. {}",
        slow.len(),
        shape.tasks.len(),
        shape.lengths()
    );
    diagnosis.next_step = "If some rows cost more than others, as in a UDF or a join that \
                           multiplies them, repartition into more tasks. If a machine is slow, \
                           turn on spark.speculation."
        .into();
    Some(diagnosis)
}

/// The stage whose long tasks spent most time in the queue for a slot.
pub fn too_few_slots(evidence: &Evidence<'_>) -> Option<Diagnosis> {
    let slots = evidence.slots;
    let queues = |tasks: &&[Task]| {
        tasks.len() >= 2 * slots
            && tasks.iter().all(|task| task.outcome != Outcome::Failed)
            && median(tasks.iter().map(Task::length)) >= SECOND / 2
    };
    let cases = evidence.groups.iter().filter_map(|group| {
        let mut queued = group.attempts.iter().copied().filter(queues).peekable();
        let example = *queued.peek()?;
        Some((total(queued.flatten(), Task::length) / slots as u64, group, example))
    });
    let (ns, group, tasks) = cases.max_by_key(|case| case.0)?;
    let title = format!("The tasks of {} queue for slots", group.name);
    let mut diagnosis = about("too_few_slots", group, title);
    diagnosis.evidence = format!(
        "It runs {} tasks of about {} on {}, which takes {} of the run.",
        tasks.len(),
        duration(median(tasks.iter().map(Task::length))),
        counted(slots, "slot"),
        percent(ns, evidence.run_ns)
    );
    diagnosis.assumption = format!("there were {} slots", 2 * slots);
    diagnosis.next_step = "Add executors or cores, with spark.executor.instances or \
                           spark.dynamicAllocation.maxExecutors. what-if --workers N predicts any \
                           other number."
        .into();
    diagnosis.workers = Some(2 * slots);
    (ns >= evidence.run_ns / 4).then_some(diagnosis)
}
