//! What the events say about the application, gathered as they are read.

use std::collections::BTreeMap;
use std::time::UNIX_EPOCH;

use foldhash::HashMap;
use tautline_logformat::plan::PlanStep;

use super::events::{self, Event, JobStart, Millis, QueryChange, Reason, StageInfo, TaskChange};
use super::plan::Plans;
use super::task::{AttemptId, Outcome, Task, Usage};

/// The names that shells, notebooks and servers give their applications.
const SHELLS: &[&str] = &[
    "Spark shell",
    "PySparkShell",
    "Databricks Shell",
    "Zeppelin",
    "livy-session",
    "Spark Connect server",
    "Thrift JDBC/ODBC Server",
];
/// What call sites name in place of a file, where the code was typed in.
const PROMPTS: &[&str] = &["<console>", "<stdin>", "<ipython-input", "<python-input", "ipykernel_"];
/// The most characters that are kept of a description or a failure's reason.
const LONGEST_TEXT: usize = 160;

#[derive(Default)]
pub struct Log {
    pub has_start: bool,
    pub has_end: bool,
    pub start: Option<u64>,
    pub end: Option<u64>,
    /// Spark's major version, or 0.
    pub version: u32,
    /// Whether the driver runs whatever a user or a client sends it, and is otherwise idle.
    pub is_shell: bool,
    /// How many CPUs a task takes, by resource profile.
    pub task_cpus: HashMap<u32, f64>,
    pub executors: Vec<Executor>,
    pub queries: BTreeMap<u64, Query>,
    pub jobs: BTreeMap<u32, Job>,
    /// Every stage that a job lists, even if it was skipped.
    pub stages: BTreeMap<u32, Stage>,
    /// Only those with tasks, once the holes are filled.
    pub attempts: BTreeMap<AttemptId, Attempt>,
    /// By attempt and then by launch, once the holes are filled.
    pub tasks: Vec<Task>,
    /// How many tasks failed for each kind of reason, and the first reason of that kind in full.
    pub failures: BTreeMap<String, (u64, String)>,
    pub progress: Vec<Progress>,
    pub reading: Reading,
}

/// What is needed only while the events are read.
#[derive(Default)]
pub struct Reading {
    executors: HashMap<String, usize>,
    tasks: HashMap<u64, usize>,
    plans: Plans,
    running_queries: usize,
}

#[derive(Default)]
pub struct Executor {
    pub name: String,
    pub host: Option<String>,
    pub cores: u64,
    pub added: Option<u64>,
    pub removed: Option<u64>,
}

/// What Spark calls a SQL execution: one action on a DataFrame, or one statement.
#[derive(Default)]
pub struct Query {
    pub description: Option<String>,
    /// The query that this one is a part of.
    pub root: Option<u64>,
    pub start: Option<u64>,
    pub end: Option<u64>,
    pub writes: bool,
}

#[derive(Default)]
pub struct Job {
    pub submitted: Option<u64>,
    pub ended: Option<u64>,
    pub failed: bool,
    /// In the order of their ids.
    pub stages: Vec<u32>,
    pub description: Option<String>,
    pub query: Option<u64>,
    /// Whether it collects a table for the driver to broadcast.
    pub broadcasts: bool,
    /// Its streaming query and batch.
    pub batch: Option<(String, u64)>,
}

#[derive(Default)]
pub struct Stage {
    /// The call that started its job, such as `count at job.py:7`.
    pub call_site: String,
    /// Its last RDD, which stays the same when the stage comes up again under another id.
    pub rdd: Option<i64>,
    pub parents: Option<Vec<u32>>,
    /// Whether it runs PySpark's RDD code.
    pub pickled: bool,
    /// The first job that lists it.
    pub job: Option<u32>,
    pub profile: u32,
    pub steps: Vec<PlanStep>,
}

#[derive(Default)]
pub struct Attempt {
    pub submitted: Option<u64>,
    pub completed: Option<u64>,
    pub failed: bool,
    /// How many tasks it had to run.
    pub partitions: u64,
    /// The last report that it waited for.
    pub closed: Option<u64>,
}

/// A streaming batch's own report.
pub struct Progress {
    pub stream: String,
    pub batch: u64,
    pub start: u64,
    pub phases: BTreeMap<String, Millis>,
}

impl Progress {
    pub fn end(&self) -> u64 {
        self.start.saturating_add(self.phases.get("triggerExecution").map_or(0, |time| time.0))
    }
}

impl Log {
    /// Adds an event. An error says what was wrong with it, and what was done about that.
    pub fn add(&mut self, event: Event) -> Result<(), &'static str> {
        const NO_TIME: &str = "has no time, so that of the nearest event stands in";
        match event {
            Event::LogStart(start) => {
                self.version =
                    start.version.split('.').next().and_then(|it| it.parse().ok()).unwrap_or(0);
            }
            Event::Environment(environment) => {
                let settings = environment.settings;
                self.is_shell |= settings.shell_folder.is_some();
                self.task_cpus
                    .extend(settings.task_cpus.and_then(|it| Some((0, it.parse().ok()?))));
            }
            Event::ResourceProfile(profile) => {
                self.task_cpus.extend(profile.task.cpus.map(|cpus| (profile.id, cpus.amount)));
            }
            Event::ApplicationStart(start) => {
                let name = start.name.unwrap_or_default();
                self.is_shell |= SHELLS.iter().any(|shell| name.starts_with(shell));
                (self.has_start, self.start) = (true, start.time.stated());
                self.start.ok_or(NO_TIME)?;
            }
            Event::ApplicationEnd(end) => {
                (self.has_end, self.end) = (true, end.time.stated());
                self.end.ok_or(NO_TIME)?;
            }
            Event::ExecutorAdded(added) => {
                let place = self.executor(added.executor);
                let executor = &mut self.executors[place];
                (executor.added, executor.cores) = (added.time.stated(), added.info.cores.0);
            }
            Event::ExecutorRemoved(gone) => {
                let place = self.executor(gone.executor);
                self.executors[place].removed = gone.time.stated();
            }
            Event::JobStart(start) => self.start_job(start),
            Event::JobEnd(end) => {
                let job = self.jobs.entry(end.job).or_default();
                job.ended = end.time.stated();
                job.failed = end.result.is_some_and(|result| result.name == "JobFailed");
            }
            Event::Stage(change) => self.change_stage(change.info),
            Event::TaskStart(change) => self.change_task(*change, Outcome::Unknown)?,
            Event::TaskEnd(change) => {
                let outcome = match change.reason.as_ref().map(|reason| &*reason.name) {
                    // This repeats a task whose output was lost. Its rerun has events of its own.
                    Some("Resubmitted") => return Ok(()),
                    None | Some("Success") => Outcome::Succeeded,
                    Some("TaskKilled" | "TaskCommitDenied") => Outcome::Killed,
                    Some(_) => Outcome::Failed,
                };
                self.change_task(*change, outcome)?;
            }
            Event::QueryStart(start) => {
                self.reading.running_queries += 1;
                let query = self.plan(&start);
                query.start = start.time.stated();
                query.description = start.description.as_deref().and_then(first_line);
                query.root = start.root.and_then(|root| u64::try_from(root).ok());
            }
            Event::QueryReplanned(change) => _ = self.plan(&change),
            Event::QueryEnd(end) => {
                self.queries.entry(end.id).or_default().end = end.time.stated();
                self.reading.running_queries = self.reading.running_queries.saturating_sub(1);
                if self.reading.running_queries == 0 {
                    self.reading.plans.clear();
                }
            }
            // A query that found no data reports that too, under the next batch's id.
            Event::Progress(event) if event.progress.phases.contains_key("addBatch") => {
                let events::Progress { stream, batch, start, phases } = event.progress;
                let start = (humantime::parse_rfc3339(&start).ok())
                    .and_then(|time| time.duration_since(UNIX_EPOCH).ok())
                    .and_then(|time| u64::try_from(time.as_nanos()).ok())
                    .ok_or("was skipped: the batch's timestamp is not a time in UTC")?;
                self.progress.push(Progress { stream, batch, start, phases });
            }
            Event::Progress(_) | Event::Ignored | Event::Unknown(_) => {}
        }
        Ok(())
    }

    /// The job that first listed a stage.
    pub fn job_of(&self, stage: u32) -> Option<&Job> {
        self.jobs.get(&self.stages.get(&stage)?.job?)
    }

    /// The tasks of each attempt, once the holes are filled.
    pub fn by_attempt(&self) -> impl Iterator<Item = &[Task]> {
        self.tasks.chunk_by(|a, b| a.attempt == b.attempt)
    }

    /// The place in `executors` of the one with this name, which is added if it is new.
    pub fn executor(&mut self, name: String) -> usize {
        *self.reading.executors.entry(name).or_insert_with_key(|name| {
            self.executors.push(Executor { name: name.clone(), ..Executor::default() });
            self.executors.len() - 1
        })
    }

    fn plan(&mut self, change: &QueryChange) -> &mut Query {
        let query = self.queries.entry(change.id).or_default();
        query.writes |= change.plan.as_ref().is_some_and(|plan| self.reading.plans.add(plan));
        query
    }

    fn start_job(&mut self, start: JobStart) {
        let mut stages = start.stage_ids;
        stages.extend(start.stages.iter().map(|info| info.stage));
        stages.sort_unstable();
        stages.dedup();
        start.stages.into_iter().for_each(|info| self.describe(info));
        for &stage in &stages {
            self.stages.entry(stage).or_default().job.get_or_insert(start.job);
        }
        let (job, properties) = (self.jobs.entry(start.job).or_default(), start.properties);
        (job.submitted, job.stages) = (start.time.stated(), stages);
        let Some(properties) = properties else { return };
        let marks = [&properties.description, &properties.tags, &properties.scope];
        job.broadcasts = marks
            .into_iter()
            .flatten()
            .any(|mark| mark.contains("roadcast exchange") || mark.contains("BroadcastExchange"));
        job.description = properties.description.as_deref().and_then(first_line);
        job.query = properties.query.and_then(|id| id.parse().ok());
        let batch = properties.batch.and_then(|id| id.parse().ok());
        job.batch = batch.map(|batch| (properties.stream.unwrap_or_default(), batch));
    }

    fn change_stage(&mut self, info: StageInfo) {
        let attempt = self.attempts.entry((info.stage, info.attempt)).or_default();
        attempt.submitted = info.submitted.stated().or(attempt.submitted);
        attempt.completed = info.completed.stated().or(attempt.completed);
        attempt.failed |= info.failure.is_some();
        attempt.partitions = info.tasks.0;
        if self.job_of(info.stage).is_some_and(|job| job.query.is_some()) {
            self.stages.entry(info.stage).or_default().steps = self.reading.plans.steps_of(&info);
        }
        self.describe(info);
    }

    fn describe(&mut self, info: StageInfo) {
        self.is_shell |= PROMPTS.iter().any(|prompt| info.name.contains(prompt));
        let stage = self.stages.entry(info.stage).or_default();
        (stage.call_site, stage.parents, stage.profile) = (info.name, info.parents, info.profile);
        stage.pickled = info.rdds.iter().any(|rdd| rdd.name.as_deref() == Some("PythonRDD"));
        stage.rdd = info.rdds.first().map(|rdd| rdd.id);
    }

    fn change_task(&mut self, change: TaskChange, outcome: Outcome) -> Result<(), &'static str> {
        let TaskChange { stage, attempt, info, metrics, reason } = change;
        let known = self.reading.tasks.get(&info.id).copied();
        if known.is_some_and(|known| self.tasks[known].outcome != Outcome::Unknown) {
            return Ok(());
        }
        let usage = metrics.map(Usage::from).unwrap_or_default();
        let launch = (info.launch.stated().or(known.map(|known| self.tasks[known].launch)))
            .or(info.finish.0.checked_sub(usage.measured()).filter(|&launch| launch > 0))
            .ok_or("was skipped: its task has no times")?;
        let has_finish = info.finish.0 >= launch;
        let executor = self.executor(info.executor);
        self.executors[executor].host = info.host;
        self.stages.entry(stage).or_default();
        let task = Task {
            id: info.id,
            attempt: (stage, u32::try_from(attempt).unwrap_or(0)),
            index: info.index.and_then(|index| u32::try_from(index).ok()),
            executor,
            launch,
            finish: if has_finish {
                info.finish.0
            } else {
                launch.saturating_add(usage.measured())
            },
            reported: None,
            outcome,
            usage,
        };
        match known {
            Some(known) => self.tasks[known] = task,
            None => {
                self.reading.tasks.insert(info.id, self.tasks.len());
                self.tasks.push(task);
            }
        }
        if let Some(reason) = reason.filter(|_| outcome == Outcome::Failed) {
            self.count_failure(reason);
        }
        if info.launch.0 == 0 || (outcome != Outcome::Unknown && !has_finish) {
            return Err("has an impossible time for its task, which the task's metrics replace");
        }
        Ok(())
    }

    fn count_failure(&mut self, reason: Reason) {
        let class = reason.class.as_deref().and_then(|class| class.rsplit('.').next());
        let kind = class.unwrap_or(&reason.name);
        let (count, _) = self.failures.entry(kind.to_owned()).or_insert_with(|| {
            let text = reason.description.as_deref().or(reason.loss.as_deref()).unwrap_or("");
            // Python puts the error at the end of its traceback.
            let last = text.trim_end().lines().next_back().filter(|_| text.contains("Traceback"));
            (0, first_line(last.unwrap_or(text)).unwrap_or_default())
        });
        *count += 1;
    }
}

/// The first line of `text`. If that is too long, as many of its words as fit.
fn first_line(text: &str) -> Option<String> {
    let line = text.trim().lines().next()?;
    let Some((limit, _)) = line.char_indices().nth(LONGEST_TEXT) else { return Some(line.into()) };
    Some(format!("{} …", &line[..line[..limit].rfind(' ').unwrap_or(limit)]))
}
