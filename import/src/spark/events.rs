//! The listener events that matter here, under Spark's own field names.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, from_slice};

/// Events that say nothing about where the time went.
const IGNORED: &[&str] = &[
    "SparkListenerBlock",
    "SparkListenerEnvironmentUpdate",
    "SparkListenerExecutorMetricsUpdate",
    "SparkListenerLogStart",
    "SparkListenerResourceProfileAdded",
    "SparkListenerStageExecutorMetrics",
    "SparkListenerTaskGettingResult",
    "SparkListenerUnpersistRDD",
    "org.apache.spark.",
];

pub enum Event {
    ApplicationStart(Timed),
    ApplicationEnd(Timed),
    ExecutorAdded(ExecutorChange),
    ExecutorRemoved(ExecutorChange),
    JobStart(JobStart),
    JobEnd(JobEnd),
    Stage(StageChange),
    TaskStart(TaskChange),
    TaskEnd(TaskChange),
    Progress(QueryProgress),
    Ignored,
    Unknown(String),
}

pub fn parse(line: &[u8]) -> serde_json::Result<Event> {
    #[derive(Deserialize)]
    struct Kind<'a> {
        #[serde(rename = "Event", borrow)]
        name: Cow<'a, str>,
    }
    if line.trim_ascii().is_empty() {
        return Ok(Event::Ignored);
    }
    Ok(match &*from_slice::<Kind<'_>>(line)?.name {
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
        name if name.ends_with("$QueryProgressEvent") => Event::Progress(from_slice(line)?),
        name if IGNORED.iter().any(|known| name.starts_with(known)) => Event::Ignored,
        name => Event::Unknown(name.chars().take(200).collect()),
    })
}

/// Milliseconds in the log, nanoseconds here. Spark writes 0 or -1 for "none".
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "Value")]
pub struct Millis(pub u64);

impl TryFrom<Value> for Millis {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let millis = match &value {
            Value::Null => Some(0),
            Value::String(text) => text.parse().ok(),
            _ => value.as_f64().filter(|millis| millis.fract() == 0.0).map(|millis| millis as i64),
        };
        let millis = millis.ok_or("a time is not a whole number of milliseconds")?;
        // Half the range leaves room for sums.
        let nanos = millis.max(0).checked_mul(1_000_000);
        nanos.map(|nanos| Self(nanos as u64)).ok_or("a time is too large to be in milliseconds")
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
    Timed {
        "Timestamp" => time: Millis,
    }
    ExecutorChange {
        "Timestamp" default => time: Millis,
        "Executor ID" => executor: String,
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
        "spark.sql.execution.id" => execution: Option<String>,
        "sql.streaming.queryId" => query: Option<String>,
        "streaming.sql.batchId" => batch: Option<String>,
    }
    JobEnd {
        "Job ID" => job: u32,
        "Completion Time" default => time: Millis,
    }
    StageChange {
        "Stage Info" => info: StageInfo,
    }
    StageInfo {
        "Stage ID" => stage: u32,
        "Stage Attempt ID" default => attempt: u32,
        "Stage Name" default => name: String,
        "RDD Info" default => rdds: Vec<Rdd>,
        "Parent IDs" => parents: Option<Vec<u32>>,
        "Submission Time" default => submitted: Millis,
        "Completion Time" default => completed: Millis,
        "Failure Reason" => failure: Option<String>,
    }
    Rdd {
        "RDD ID" => id: i64,
        "Name" => name: Option<String>,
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
        "Shuffle Read Metrics" => shuffle: Option<Reading>,
        "Input Metrics" => input: Option<Reading>,
    }
    Reading {
        "Fetch Wait Time" default => wait: Millis,
        "Total Records Read" default => shuffled: i64,
        "Records Read" default => read: i64,
        "Local Bytes Read" default => local_bytes: i64,
        "Remote Bytes Read" default => remote_bytes: i64,
    }
    QueryProgress {
        "progress" => progress: Progress,
    }
    Progress {
        "id" default => query: String,
        "batchId" => batch: u64,
        "timestamp" => start: String,
        "durationMs" default => phases: BTreeMap<String, Millis>,
    }
}

impl Metrics {
    /// How long the task waited for shuffle blocks.
    pub fn shuffle_wait(&self) -> u64 {
        self.shuffle.as_ref().map_or(0, |read| read.wait.0)
    }
}
