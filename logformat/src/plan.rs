//! The steps of a query's plan that an engine runs together as one operator.

use serde::{Deserialize, Serialize};

/// One step of a plan, such as a scan or a join, with what the engine itself measured of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct PlanStep {
    /// Such as `Scan parquet store_sales`.
    pub name: String,
    /// How many rows it put out.
    pub rows: Option<u64>,
    /// Its time on all workers together. That can include the time of the steps that feed it.
    pub ns: Option<u64>,
}

impl PlanStep {
    /// A step of which nothing was measured.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}
