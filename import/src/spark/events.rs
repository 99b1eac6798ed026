//! The listener events that matter here, under Spark's own field names.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Value, from_slice};

/// Events that say nothing about where the time went, from Spark and from its vendors.
const IGNORED: &[&str] = &[
    "SparkListenerBlock",
    "SparkListenerExecutorMetricsUpdate",
    "SparkListenerStageExecutorMetrics",
    "SparkListenerTaskGettingResult",
    "SparkListenerUnpersistRDD",
    "org.apache.spark.",
    "DBCEventLoggingListenerMetadata",
    "com.amazonaws.",
    "com.databricks.",
    "com.nvidia.spark.",
];

pub enum Event {
    LogStart(LogStart),
    Environment(Environment),
    ResourceProfile(ResourceProfile),
    ApplicationStart(Application),
    ApplicationEnd(Application),
    ExecutorAdded(ExecutorChange),
    ExecutorRemoved(ExecutorChange),
    JobStart(JobStart),
    JobEnd(JobEnd),
    Stage(StageChange),
    TaskStart(Box<TaskChange>),
    TaskEnd(Box<TaskChange>),
    QueryStart(QueryChange),
    QueryReplanned(QueryChange),
    QueryEnd(QueryChange),
    Progress(QueryProgress),
    Ignored,
    Unknown(String),
}

pub fn parse(line: &[u8]) -> serde_json::Result<Event> {
    if line.trim_ascii().is_empty() {
        return Ok(Event::Ignored);
    }
    let name = name_of(line)?;
    Ok(match name.strip_prefix("org.apache.spark.sql.execution.ui.").unwrap_or(&name) {
        "SparkListenerLogStart" => Event::LogStart(from_slice(line)?),
        "SparkListenerEnvironmentUpdate" => Event::Environment(from_slice(line)?),
        "SparkListenerResourceProfileAdded" => Event::ResourceProfile(from_slice(line)?),
        "SparkListenerApplicationStart" => Event::ApplicationStart(from_slice(line)?),
        "SparkListenerApplicationEnd" => Event::ApplicationEnd(from_slice(line)?),
        "SparkListenerExecutorAdded" => Event::ExecutorAdded(from_slice(line)?),
        "SparkListenerExecutorRemoved" => Event::ExecutorRemoved(from_slice(line)?),
        "SparkListenerJobStart" => Event::JobStart(from_slice(line)?),
        "SparkListenerJobEnd" => Event::JobEnd(from_slice(line)?),
        "SparkListenerStageSubmitted" | "SparkListenerStageCompleted" => {
            Event::Stage(from_slice(line)?)
        }
        "SparkListenerTaskStart" => Event::TaskStart(from_slice(line)?),
        "SparkListenerTaskEnd" => Event::TaskEnd(from_slice(line)?),
        "SparkListenerSQLExecutionStart" => Event::QueryStart(from_slice(line)?),
        "SparkListenerSQLAdaptiveExecutionUpdate" => Event::QueryReplanned(from_slice(line)?),
        "SparkListenerSQLExecutionEnd" => Event::QueryEnd(from_slice(line)?),
        _ if name.ends_with("$QueryProgressEvent") => Event::Progress(from_slice(line)?),
        _ => {
            // A damaged line could have swallowed an event that matters.
            from_slice::<IgnoredAny>(line)?;
            match IGNORED.iter().any(|known| name.starts_with(known)) {
                true => Event::Ignored,
                false => Event::Unknown(name.chars().take(200).collect()),
            }
        }
    })
}

/// Spark writes an event's name first, which saves reading most lines twice.
fn name_of(line: &[u8]) -> serde_json::Result<Cow<'_, str>> {
    #[derive(Deserialize)]
    struct Named<'a> {
        #[serde(rename = "Event", borrow)]
        name: Cow<'a, str>,
    }
    let leading = line.strip_prefix(b"{\"Event\":\"").and_then(|rest| {
        let end = memchr::memchr2(b'"', b'\\', rest).filter(|&end| rest[end] == b'"')?;
        str::from_utf8(&rest[..end]).ok()
    });
    match leading {
        Some(name) => Ok(name.into()),
        None => from_slice::<Named<'_>>(line).map(|named| named.name),
    }
}

/// A whole number, which Spark may write as text. It writes 0 or -1 for "none".
fn whole(value: &Value) -> Option<u64> {
    let number = match value {
        Value::Null => Some(0),
        Value::String(text) => text.parse().ok(),
        _ => value.as_f64().filter(|number| number.fract() == 0.0).map(|number| number as i64),
    };
    number.map(|number: i64| number.max(0) as u64)
}

/// A number of records, bytes or tasks.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "Value")]
pub struct Count(pub u64);

impl TryFrom<Value> for Count {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        whole(&value).map(Self).ok_or("a count is not a whole number")
    }
}

/// Milliseconds in the log, nanoseconds here.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "Value")]
pub struct Millis(pub u64);

impl TryFrom<Value> for Millis {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let millis = whole(&value).ok_or("a time is not a whole number of milliseconds")?;
        // Half the range leaves room for sums.
        let nanos = millis.checked_mul(1_000_000).filter(|&nanos| nanos <= u64::MAX / 2);
        nanos.map(Self).ok_or("a time is too large to be in milliseconds")
    }
}

impl Millis {
    pub fn stated(self) -> Option<u64> {
        (self.0 > 0).then_some(self.0)
    }
}

/// Declares structs whose fields have Spark's names, and may be absent unless they say otherwise.
macro_rules! spark_structs {
    ($($name:ident { $($key:literal $($default:ident)? => $field:ident: $type:ty,)* })*) => {$(
        #[derive(Clone, Default, Deserialize)]
        pub struct $name {
            $(#[serde(rename = $key $(, $default)?)] pub $field: $type,)*
        }
    )*};
}

spark_structs! {
    LogStart {
        "Spark Version" default => version: String,
    }
    Environment {
        "Spark Properties" default => settings: Settings,
    }
    Settings {
        "spark.task.cpus" => task_cpus: Option<String>,
        "spark.repl.class.outputDir" => shell_folder: Option<String>,
    }
    ResourceProfile {
        "Resource Profile Id" => id: u32,
        "Task Resource Requests" default => task: Requests,
    }
    Requests {
        "cpus" => cpus: Option<Request>,
    }
    Request {
        "Amount" => amount: f64,
    }
    Application {
        "Timestamp" => time: Millis,
        "App Name" => name: Option<String>,
    }
    ExecutorChange {
        "Timestamp" default => time: Millis,
        "Executor ID" => executor: String,
        "Executor Info" default => info: ExecutorInfo,
    }
    ExecutorInfo {
        "Total Cores" default => cores: Count,
    }
    JobStart {
        "Job ID" => job: u32,
        "Submission Time" default => time: Millis,
        "Stage IDs" default => stage_ids: Vec<u32>,
        "Stage Infos" default => stages: Vec<StageInfo>,
        "Properties" => properties: Option<Properties>,
    }
    Properties {
        "spark.job.description" => description: Option<String>,
        "spark.job.tags" => tags: Option<String>,
        "spark.rdd.scope" => scope: Option<String>,
        "spark.sql.execution.id" => query: Option<String>,
        "sql.streaming.queryId" => stream: Option<String>,
        "streaming.sql.batchId" => batch: Option<String>,
    }
    JobEnd {
        "Job ID" => job: u32,
        "Completion Time" default => time: Millis,
        "Job Result" => result: Option<JobResult>,
    }
    JobResult {
        "Result" default => name: String,
    }
    StageChange {
        "Stage Info" => info: StageInfo,
    }
    StageInfo {
        "Stage ID" => stage: u32,
        "Stage Attempt ID" default => attempt: u32,
        "Stage Name" default => name: String,
        "Number of Tasks" default => tasks: Count,
        "RDD Info" default => rdds: Vec<Rdd>,
        "Parent IDs" => parents: Option<Vec<u32>>,
        "Submission Time" default => submitted: Millis,
        "Completion Time" default => completed: Millis,
        "Failure Reason" => failure: Option<String>,
        "Accumulables" default => accumulables: Vec<Accumulable>,
        "Resource Profile Id" default => profile: u32,
    }
    Rdd {
        "RDD ID" => id: i64,
        "Name" => name: Option<String>,
        "Scope" => scope: Option<String>,
    }
    Accumulable {
        "ID" default => id: i64,
        "Value" default => value: Value,
    }
    TaskChange {
        "Stage ID" => stage: u32,
        "Stage Attempt ID" default => attempt: i64,
        "Task End Reason" => reason: Option<Reason>,
        "Task Info" => info: TaskInfo,
        "Task Metrics" => metrics: Option<Metrics>,
    }
    Reason {
        "Reason" => name: String,
        "Class Name" => class: Option<String>,
        "Description" => description: Option<String>,
        "Loss Reason" => loss: Option<String>,
    }
    TaskInfo {
        "Task ID" => id: u64,
        "Index" => index: Option<i64>,
        "Launch Time" => launch: Millis,
        "Finish Time" default => finish: Millis,
        "Executor ID" => executor: String,
        "Host" => host: Option<String>,
    }
    Metrics {
        "Executor Deserialize Time" default => deserialize: Millis,
        "Executor Run Time" default => run: Millis,
        "Result Serialization Time" default => serialize: Millis,
        "JVM GC Time" default => gc: Millis,
        "Memory Bytes Spilled" default => spilled: Count,
        "Disk Bytes Spilled" default => spilled_to_disk: Count,
        "Shuffle Read Metrics" => shuffle: Option<Reading>,
        "Input Metrics" => input: Option<Reading>,
    }
    Reading {
        "Fetch Wait Time" default => wait: Millis,
        "Total Records Read" default => shuffled: Count,
        "Records Read" default => read: Count,
        "Local Bytes Read" default => local_bytes: Count,
        "Remote Bytes Read" default => remote_bytes: Count,
    }
    QueryChange {
        "executionId" => id: u64,
        "rootExecutionId" => root: Option<i64>,
        "description" => description: Option<String>,
        "time" default => time: Millis,
        "sparkPlanInfo" => plan: Option<Box<RawValue>>,
    }
    QueryProgress {
        "progress" => progress: Progress,
    }
    Progress {
        "id" default => stream: String,
        "batchId" => batch: u64,
        "timestamp" => start: String,
        "durationMs" default => phases: BTreeMap<String, Millis>,
    }
}

impl Accumulable {
    /// Its total, if it counts something.
    pub fn total(&self) -> Option<u64> {
        whole(&self.value)
    }
}
