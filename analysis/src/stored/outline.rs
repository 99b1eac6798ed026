//! What is known of a trace without reading its records. A cluster's processes pool theirs.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use tautline_import::{Trace, why_different_runs};
use tautline_logformat::recording::Header;
use tautline_logformat::{Fact, Problem, ProblemKind};

const SHARES: &str = "Process I of N reads the workers whose number leaves I when divided by N, so \
                      give each at least those.";

/// What one block of records covers.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Block {
    pub times: (u64, u64),
    pub epochs: (u64, u64),
    pub records: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stream {
    pub worker: u64,
    /// The analysis process that reads it.
    pub process: usize,
    /// The id of its run, if it was recorded.
    pub run: Option<String>,
    pub blocks: Vec<Block>,
}

impl Stream {
    /// The time from its first record to its last.
    pub fn length(&self) -> Option<u64> {
        Some(self.blocks.last()?.times.1 - self.blocks.first()?.times.0)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    /// The inputs, as the user named them.
    name: String,
    /// In the order of their workers.
    pub streams: Vec<Stream>,
    pub facts: Vec<Fact>,
    pub problems: Vec<Problem>,
    /// That of the first stream, if it was recorded.
    header: Option<Header>,
}

/// The inputs, as the user named them.
pub fn name(inputs: &[PathBuf]) -> String {
    inputs.iter().map(|input| input.display().to_string()).collect::<Vec<_>>().join(", ")
}

pub fn open(
    inputs: &[PathBuf],
    options: &tautline_import::Options,
) -> Result<(Outline, Arc<Trace>)> {
    let mut trace = tautline_import::open(inputs, options)?;
    Ok((Outline::take(&mut trace, &name(inputs)), Arc::new(trace)))
}

impl Outline {
    /// Moves the facts and problems out of `trace`.
    pub fn take(trace: &mut Trace, name: &str) -> Self {
        let stream = |stream: &tautline_import::Stream| Stream {
            worker: stream.worker,
            process: 0,
            run: stream.header.as_ref().map(|header| header.run.clone()),
            blocks: (stream.extents())
                .map(|e| Block {
                    times: (e.first_time, e.last_time),
                    epochs: (e.min_epoch, e.max_epoch),
                    records: e.records,
                })
                .collect(),
        };
        Self {
            name: name.into(),
            streams: trace.streams.iter().map(stream).collect(),
            header: trace.streams.first().and_then(|stream| stream.header.clone()),
            facts: std::mem::take(&mut trace.facts),
            problems: std::mem::take(&mut trace.problems),
        }
    }

    /// Pools the outlines of all processes, in their order.
    pub fn pool(outlines: Vec<Self>) -> Result<Self> {
        let mut pooled = Self::default();
        for (process, outline) in outlines.into_iter().enumerate() {
            pooled
                .streams
                .extend(outline.streams.into_iter().map(|stream| Stream { process, ..stream }));
            pooled.facts.extend(outline.facts);
            pooled.problems.extend(outline.problems);
            if let Some((own, first)) = outline.header.as_ref().zip(pooled.header.as_ref())
                && let Some(why) = why_different_runs(own, first)
            {
                bail!(
                    "{} of analysis process {process} is from a different run than {} ({why}): \
                     give one run at a time",
                    outline.name,
                    pooled.name
                );
            }
            if pooled.header.is_none() {
                (pooled.header, pooled.name) = (outline.header, outline.name);
            }
        }
        ensure!(
            !pooled.streams.is_empty(),
            "no analysis process has a worker of its own. {SHARES}"
        );
        pooled.streams.sort_by_key(|stream| stream.worker);
        let is_missing = |worker: &u64| {
            pooled.streams.binary_search_by_key(worker, |stream| stream.worker).is_err()
        };
        let workers = pooled.header.as_ref().map_or(0, |header| header.workers);
        let missing: Vec<_> = (0..workers).filter(is_missing).collect();
        if let Some(worker) = missing.first() {
            let message = format!("No analysis process has the file of worker {worker}. {SHARES}");
            pooled.problems.push(Problem::new(
                ProblemKind::LostWorker,
                missing.len() as u64,
                message,
            ));
        }
        Ok(pooled)
    }
}
