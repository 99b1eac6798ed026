//! Finding the steps of a SQL plan that a stage ran.
//!
//! No event says so directly. But a plan lists the accumulators of each step's metrics, and a stage
//! lists the accumulators that its tasks updated.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Deserializer, from_str};
use tautline_logformat::plan::PlanStep;

use super::events::StageInfo;

/// Words in the names of steps, from those that usually cost most to those that cost least.
const BY_COST: &[&[&str]] = &[
    &["Python", "Pandas", "InArrow"],
    &["SortMergeJoin", "ShuffledHashJoin", "NestedLoopJoin", "Cartesian"],
    &["Window"],
    &["Scan", "Range"],
    WRITES,
    &["Join"],
    &["Aggregate", "StateStore"],
    &["Generate", "Expand"],
    &["Sort", "TakeOrdered"],
];
const WRITES: &[&str] =
    &["Insert", "Write", "Append", "Overwrite", "SaveInto", "AsSelect", "MergeInto"];
/// Steps that only wrap others, or pass their rows on.
const PLUMBING: &[&str] = &[
    "WholeStageCodegen",
    "InputAdapter",
    "AdaptiveSparkPlan",
    "QueryStage",
    "ShuffleRead",
    "ColumnarToRow",
    "RowToColumnar",
    "CoalesceBatches",
    "Project",
    "Subquery",
];
const MOST_STEPS: usize = 12;

/// The metrics of the queries that are running, by the ids of their accumulators.
#[derive(Default)]
pub struct Plans(HashMap<i64, Metric>);

struct Metric {
    /// The first accumulator of its step, which tells apart steps of one name.
    step: i64,
    name: Rc<str>,
    unit: Unit,
}

#[derive(Clone, Copy)]
enum Unit {
    Rows,
    Nanoseconds(u64),
    Other,
}

#[derive(Default)]
struct Node {
    name: String,
    metadata: Metadata,
    metrics: Vec<MetricInfo>,
}

#[derive(Default, Deserialize)]
struct Metadata {
    #[serde(rename = "Location")]
    location: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MetricInfo {
    name: String,
    accumulator_id: i64,
    #[serde(default)]
    metric_type: String,
}

impl Plans {
    /// Adds a plan's metrics, and returns whether it writes its result to storage.
    pub fn add(&mut self, plan: &RawValue) -> bool {
        let mut writes = false;
        visit(plan.get(), |node| {
            let name: Rc<str> = step_name(&node.name, node.metadata.location.as_deref()).into();
            writes |= is_one_of(&name, WRITES);
            for info in node.metrics.iter().filter(|_| !is_one_of(&name, PLUMBING)) {
                let unit = match &*info.metric_type {
                    "timing" => Unit::Nanoseconds(1_000_000),
                    "nsTiming" => Unit::Nanoseconds(1),
                    _ if info.name.ends_with("output rows") => Unit::Rows,
                    _ => Unit::Other,
                };
                let step = node.metrics[0].accumulator_id;
                self.0.insert(info.accumulator_id, Metric { step, name: name.clone(), unit });
            }
        });
        writes
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The steps that a stage ran, with the most telling first.
    pub fn steps_of(&self, stage: &StageInfo) -> Vec<PlanStep> {
        let mut measured = BTreeMap::new();
        for accumulable in &stage.accumulables {
            let Some(metric) = self.0.get(&accumulable.id) else { continue };
            let step = measured.entry(metric.step).or_insert_with(|| PlanStep::new(&*metric.name));
            match metric.unit {
                Unit::Rows => step.rows = step.rows.max(accumulable.total()),
                // One step's timers overlap, so the longest stands for them all.
                Unit::Nanoseconds(each) => {
                    step.ns = step.ns.max(accumulable.total().map(|it| it.saturating_mul(each)));
                }
                Unit::Other => {}
            }
        }
        let mut steps: Vec<_> = measured.into_values().collect();
        if steps.is_empty() {
            steps = scopes(stage).map(PlanStep::new).collect();
        }
        steps.sort_by_key(|step| (rank(&step.name), Reverse(step.rows)));
        steps.truncate(MOST_STEPS);
        steps
    }
}

/// A stage that never completed has no metrics, but its RDDs name the steps that made them.
fn scopes(stage: &StageInfo) -> impl Iterator<Item = String> {
    #[derive(Deserialize)]
    struct Scope {
        name: String,
    }
    let scopes = stage.rdds.iter().filter_map(|rdd| from_str::<Scope>(rdd.scope.as_ref()?).ok());
    let mut names: Vec<_> = scopes.map(|scope| step_name(&scope.name, None)).collect();
    names.retain(|name| name.starts_with(char::is_uppercase) && !is_one_of(name, PLUMBING));
    names.sort_unstable();
    names.dedup();
    names.into_iter()
}

/// Whether a step does enough of a stage's work to be part of its name.
pub fn is_telling(step: &PlanStep) -> bool {
    rank(&step.name) < BY_COST.len()
}

fn rank(name: &str) -> usize {
    BY_COST.iter().position(|words| is_one_of(name, words)).unwrap_or(BY_COST.len())
}

/// Only a name's first word is the step's kind. The rest can be a table's name.
fn is_one_of(name: &str, words: &[&str]) -> bool {
    let kind = name.split(' ').next().unwrap_or(name);
    words.iter().any(|word| kind.contains(word))
}

/// `Scan parquet sales`, for a scan of the table `catalog.shop.sales` or of the folder `/data/sales`.
fn step_name(node: &str, location: Option<&str>) -> String {
    let words = node.trim_start_matches("Execute ").split_whitespace().take(3);
    let mut words: Vec<_> =
        words.map(|word| word.rsplit('.').next().unwrap_or(word).trim_matches('`')).collect();
    let path = location.and_then(|location| location.split(['[', ',', ']']).nth(1));
    // Spark ends a path that it has shortened with dots.
    if let Some(path) = path.filter(|path| words.len() == 2 && !path.ends_with("...")) {
        words.extend(path.rsplit('/').find(|part| !part.is_empty() && !part.contains('=')));
    }
    words.join(" ")
}

/// Calls `each` with every node of a plan. Real plans nest deeper than a parser may recurse.
fn visit(mut rest: &str, mut each: impl FnMut(Node)) -> Option<()> {
    fn value<'a>(rest: &mut &'a str) -> Option<&'a str> {
        let text: &'a str = rest;
        let mut values = Deserializer::from_str(text).into_iter::<&RawValue>();
        let value = values.next()?.ok()?.get();
        *rest = text[values.byte_offset()..].trim_start_matches([':', ' ', '\t']);
        Some(value)
    }
    let mut open = Vec::new();
    loop {
        rest = rest.trim_start_matches([',', '[', ']', ' ', '\t']);
        if let Some(inside) = rest.strip_prefix('{') {
            open.push(Node::default());
            rest = inside;
        } else if let Some(after) = rest.strip_prefix('}') {
            each(open.pop()?);
            rest = after;
        } else {
            let (key, node) = (value(&mut rest)?, open.last_mut()?);
            match key.trim_matches('"') {
                "children" if rest.starts_with('[') => {}
                "nodeName" => node.name = from_str(value(&mut rest)?).unwrap_or_default(),
                "metadata" => node.metadata = from_str(value(&mut rest)?).unwrap_or_default(),
                "metrics" => node.metrics = from_str(value(&mut rest)?).unwrap_or_default(),
                _ => _ = value(&mut rest)?,
            }
        }
    }
}
