//! What the events say about the application, with the holes of an imperfect log filled in.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::UNIX_EPOCH;

use foldhash::HashMap;
use tautline_logformat::ProblemKind;

use super::events::{Event, Metrics, Millis, Properties, StageInfo, TaskChange};
use crate::tally::Tally;

/// A stage's id and attempt.
pub type AttemptId = (u32, u32);

#[derive(Default)]
pub struct Log {
    start: Option<u64>,
    pub end: Option<u64>,
    /// When each executor was added.
    pub added: HashMap<String, u64>,
    removed: HashMap<String, u64>,
    pub jobs: BTreeMap<u32, Job>,
    /// Every stage that a job lists, even if it was skipped.
    pub stages: BTreeMap<u32, Stage>,
    /// Only those with tasks, once the log is closed.
    pub attempts: BTreeMap<AttemptId, Attempt>,
    pub tasks: BTreeMap<u64, Task>,
    pub progress: Vec<Progress>,
}

#[derive(Default)]
pub struct Job {
    pub submitted: Option<u64>,
    pub ended: Option<u64>,
    /// In the order of their ids.
    pub stages: Vec<u32>,
    pub properties: Properties,
}

#[derive(Default)]
pub struct Stage {
    pub name: String,
    /// Its last RDD, which stays the same when the stage comes up again under another id.
    pub rdd: Option<i64>,
    pub parents: Option<Vec<u32>>,
    /// Whether it runs PySpark's RDD code, whose shuffle records are whole batches of rows.
    pub pickled: bool,
    /// The first job that lists it.
    pub job: Option<u32>,
}

#[derive(Default)]
pub struct Attempt {
    pub submitted: Option<u64>,
    completed: Option<u64>,
    failed: bool,
    /// The finish of the last task that it waited for.
    pub closed: Option<u64>,
}

pub struct Task {
    pub attempt: AttemptId,
    /// Shared by the retries and speculative copies of one task.
    pub index: Option<i64>,
    pub executor: String,
    pub host: Option<String>,
    pub launch: u64,
    /// When the driver learnt of its end.
    pub finish: u64,
    pub metrics: Metrics,
    /// `None` until it ends.
    succeeded: Option<bool>,
    /// Whether its stage waited for it.
    pub awaited: bool,
}

/// A streaming batch's own report.
pub struct Progress {
    pub query: String,
    pub batch: u64,
    pub start: u64,
    pub phases: BTreeMap<String, Millis>,
}

impl Progress {
    pub fn end(&self) -> u64 {
        self.start.saturating_add(self.phases.get("triggerExecution").map_or(0, |time| time.0))
    }
}

impl Task {
    /// When it left its slot. The driver hears of that later, often after the next launch.
    pub fn end(&self) -> u64 {
        let Metrics { deserialize, run, serialize, .. } = self.metrics;
        match deserialize.0.saturating_add(run.0).saturating_add(serialize.0) {
            0 if self.succeeded != Some(true) || !self.has_metrics() => self.finish,
            measured => self.launch.saturating_add(measured).min(self.finish),
        }
    }

    fn has_metrics(&self) -> bool {
        self.metrics.shuffle.is_some() || self.metrics.input.is_some()
    }
}

impl Log {
    pub fn add(&mut self, event: Event) -> Result<(), &'static str> {
        match event {
            Event::ApplicationStart(start) => {
                if self.start.replace(start.time.0).is_some() {
                    return Err("a second application starts here: give one log at a time");
                }
            }
            Event::ApplicationEnd(end) => self.end = Some(end.time.0),
            Event::ExecutorAdded(added) => drop(self.added.insert(added.executor, added.time.0)),
            Event::ExecutorRemoved(gone) => drop(self.removed.insert(gone.executor, gone.time.0)),
            Event::JobStart(start) => {
                let mut stages = start.stage_ids;
                stages.extend(start.stages.iter().map(|info| info.stage));
                stages.sort_unstable();
                stages.dedup();
                start.stages.into_iter().for_each(|info| self.describe(info));
                for &stage in &stages {
                    self.stages.entry(stage).or_default().job.get_or_insert(start.job);
                }
                let job = self.jobs.entry(start.job).or_default();
                (job.submitted, job.stages) = (start.time.stated(), stages);
                job.properties = start.properties.unwrap_or_default();
            }
            Event::JobEnd(end) => self.jobs.entry(end.job).or_default().ended = end.time.stated(),
            Event::Stage(change) => {
                let info = change.info;
                let attempt = self.attempts.entry((info.stage, info.attempt)).or_default();
                attempt.submitted = info.submitted.stated().or(attempt.submitted);
                attempt.completed = info.completed.stated().or(attempt.completed);
                attempt.failed |= info.failure.is_some();
                self.describe(info);
            }
            Event::TaskStart(change) => self.task(change, None),
            Event::TaskEnd(change) => match change.reason.as_ref().map(|reason| &*reason.name) {
                // This repeats a task whose output was lost. Its rerun has events of its own.
                Some("Resubmitted") => {}
                reason => {
                    let succeeded = reason.is_none_or(|reason| reason == "Success");
                    self.task(change, Some(succeeded));
                }
            },
            // A query that found no data reports that too, under the next batch's id.
            Event::Progress(event) if event.progress.phases.contains_key("addBatch") => {
                let super::events::Progress { query, batch, start, phases } = event.progress;
                let start = (humantime::parse_rfc3339(&start).ok())
                    .and_then(|time| time.duration_since(UNIX_EPOCH).ok())
                    .and_then(|time| u64::try_from(time.as_nanos()).ok())
                    .ok_or("the batch's timestamp is not a time in UTC")?;
                self.progress.push(Progress { query, batch, start, phases });
            }
            Event::Progress(_) | Event::Ignored | Event::Unknown(_) => {}
        }
        Ok(())
    }

    fn describe(&mut self, info: StageInfo) {
        let stage = self.stages.entry(info.stage).or_default();
        (stage.name, stage.parents) = (info.name, info.parents);
        stage.pickled = info.rdds.iter().any(|rdd| rdd.name.as_deref() == Some("PythonRDD"));
        stage.rdd = info.rdds.first().map(|rdd| rdd.id);
    }

    fn task(&mut self, change: TaskChange, succeeded: Option<bool>) {
        let TaskChange { stage, attempt, info, metrics, .. } = change;
        if self.tasks.get(&info.id).is_some_and(|known| known.succeeded.is_some()) {
            return;
        }
        self.stages.entry(stage).or_default();
        let task = Task {
            attempt: (stage, u32::try_from(attempt).unwrap_or(0)),
            index: info.index.filter(|index| *index >= 0),
            executor: info.executor,
            host: info.host,
            launch: info.launch.0,
            finish: info.finish.0.max(info.launch.0),
            metrics: metrics.unwrap_or_default(),
            succeeded,
            awaited: false,
        };
        self.tasks.insert(info.id, task);
    }

    /// Fills in what the events left out, and returns the application's span. Every time of a
    /// task, an attempt or a job then lies within it.
    pub fn close(&mut self, tally: &mut Tally) -> Option<Range<u64>> {
        let run = self.span()?;
        let within = |time: u64| time.clamp(run.start, run.end);
        let mut attempts = BTreeMap::new();
        for (id, task) in &mut self.tasks {
            let attempt: &mut Attempt = (attempts.entry(task.attempt))
                .or_insert_with(|| self.attempts.remove(&task.attempt).unwrap_or_default());
            if task.succeeded.is_none() {
                let limits = [attempt.completed, self.removed.get(&task.executor).copied()];
                let limits = limits.into_iter().flatten().filter(|limit| *limit >= task.launch);
                task.finish = limits.min().unwrap_or(run.end);
                tally.count(ProblemKind::UnmatchedStart, || {
                    format!(
                        "Task {id} of stage {} has no end in the log. It counts until its stage, \
                         its executor or the log ends.",
                        task.attempt.0
                    )
                });
            }
            task.awaited = task.succeeded.is_some_and(|succeeded| succeeded || attempt.failed)
                && task.finish <= attempt.completed.unwrap_or(run.end);
            (task.launch, task.finish) = (within(task.launch), within(task.finish));
            attempt.submitted = Some(within(attempt.submitted.unwrap_or(run.end)).min(task.launch));
            attempt.closed = attempt.closed.max(task.awaited.then_some(task.finish));
        }
        self.attempts = attempts;
        for job in self.jobs.values_mut() {
            let attempts =
                || job.stages.iter().flat_map(|&id| self.attempts.range((id, 0)..=(id, u32::MAX)));
            // Spark 1.2 gives jobs no times.
            if job.submitted.is_none() && job.ended.is_none() {
                job.submitted = attempts().filter_map(|(_, attempt)| attempt.submitted).min();
                job.ended = attempts().filter_map(|(_, attempt)| attempt.completed).max();
            }
            (job.submitted, job.ended) = (job.submitted.map(within), job.ended.map(within));
        }
        Some(run)
    }

    fn span(&self) -> Option<Range<u64>> {
        let times = || {
            let tasks = self.tasks.values().flat_map(|task| [task.launch, task.finish]);
            let jobs = self.jobs.values().flat_map(|job| [job.submitted, job.ended]);
            let stages =
                self.attempts.values().flat_map(|stage| [stage.submitted, stage.completed]);
            let batches = self.progress.iter().flat_map(|batch| [batch.start, batch.end()]);
            let executors = self.added.values().chain(self.removed.values()).copied();
            let optional = jobs.chain(stages).chain([self.start, self.end]).flatten();
            tasks.chain(batches).chain(executors).chain(optional).filter(|time| *time > 0)
        };
        let start = self.start.or_else(|| times().min())?;
        Some(start..self.end.or_else(|| times().max()).unwrap_or(start).max(start))
    }
}
