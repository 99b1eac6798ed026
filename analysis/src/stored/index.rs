//! What is known of a trace without reading its records. A cluster's processes pool theirs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use tautline_import::{Stream, Trace, why_different_runs};
use tautline_logformat::recording::Header;
use tautline_logformat::{Fact, Problem, ProblemKind};

use crate::pipeline::{Extent, WorkerIndex};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Index {
    /// The inputs, as the user named them.
    pub name: String,
    /// In the order of their ids.
    pub workers: Vec<WorkerIndex>,
    /// For each of them, the analysis process that reads it.
    pub processes: Vec<usize>,
    /// The run ids in the headers, of which only a recording has any.
    pub run_ids: BTreeSet<String>,
    pub facts: Vec<Fact>,
    pub problems: Vec<Problem>,
    /// See [`Trace::checksums`].
    pub checksums: BTreeMap<u64, u64>,
    /// See [`Trace::left_problems`].
    left_problems: Vec<Problem>,
    /// The header of the first stream, if it has one.
    header: Option<Header>,
}

/// The inputs, as the user named them.
pub fn name(inputs: &[PathBuf]) -> String {
    inputs.iter().map(|input| input.display().to_string()).collect::<Vec<_>>().join(", ")
}

/// Opens `inputs`, and moves their facts and problems from the trace to its index.
pub fn open(inputs: &[PathBuf], options: &tautline_import::Options) -> Result<(Index, Arc<Trace>)> {
    let mut trace = tautline_import::open(inputs, options)?;
    let worker = |stream: &Stream| {
        let extents = stream.extents().map(Extent::from).collect();
        WorkerIndex::new(stream.worker, stream.header.as_ref(), extents)
    };
    let headers = || trace.streams.iter().filter_map(|stream| stream.header.as_ref());
    let index = Index {
        name: name(inputs),
        workers: trace.streams.iter().map(worker).collect(),
        processes: vec![0; trace.streams.len()],
        run_ids: headers().map(|header| header.run.clone()).collect(),
        header: headers().next().cloned(),
        facts: std::mem::take(&mut trace.facts),
        problems: std::mem::take(&mut trace.problems),
        checksums: std::mem::take(&mut trace.checksums),
        left_problems: std::mem::take(&mut trace.left_problems),
    };
    Ok((index, Arc::new(trace)))
}

impl Index {
    /// The workers that were read.
    pub fn workers_read(&self) -> BTreeSet<u64> {
        self.workers.iter().map(|worker| worker.worker).collect()
    }

    /// Pools the indexes of all processes, which are given in their order.
    pub fn pool(indexes: Vec<Self>) -> Result<Self> {
        let (mut pooled, mut workers) = (Self::default(), Vec::new());
        let mut inputs = BTreeSet::new();
        for (process, index) in indexes.into_iter().enumerate() {
            if inputs.insert(index.checksums) {
                pooled.problems.extend(index.left_problems);
            }
            workers.extend(index.workers.into_iter().map(|worker| (worker, process)));
            pooled.run_ids.extend(index.run_ids);
            pooled.facts.extend(index.facts);
            pooled.problems.extend(index.problems);
            if let Some((own, first)) = index.header.as_ref().zip(pooled.header.as_ref())
                && let Some(why) = why_different_runs(own, first)
            {
                bail!(
                    "{} of analysis process {process} is from a different run than {} ({why}): \
                     give one run at a time",
                    index.name,
                    pooled.name
                );
            }
            if pooled.header.is_none() {
                (pooled.header, pooled.name) = (index.header, index.name);
            }
        }
        workers.sort_by_key(|(worker, _)| worker.worker);
        (pooled.workers, pooled.processes) = workers.into_iter().unzip();

        let (read, expected) = (pooled.workers_read(), pooled.header.as_ref());
        let expected = 0..expected.map_or(0, |header| header.workers);
        let missing: Vec<_> = expected.filter(|worker| !read.contains(worker)).collect();
        if let Some(worker) = missing.first() {
            let message = format!(
                "No analysis process has the file of worker {worker}. Give every host's folder to \
                 one of the processes."
            );
            let count = missing.len() as u64;
            pooled.problems.push(Problem::new(ProblemKind::LostWorker, count, message));
        }
        Ok(pooled)
    }
}
