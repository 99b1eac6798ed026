//! Analysing on several processes. Process 0 decides what to do and prints the result. The others
//! tell it what they have read, and then run each pass that it sends them.

pub mod hosts;
mod link;
mod mesh;
mod shares;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use link::{Abort, Link, Message};
use mesh::Mesh;
use tautline_import::Trace;

use super::index::{self, Index};
use super::pass::Job;
use crate::pipeline::Network;

const OUT_OF_TURN: &str = "an analysis process spoke out of turn";
const PEER_TIMEOUT: Duration = Duration::from_secs(30);

/// This process's connections, before any work.
pub struct Cluster {
    mesh: Mesh,
    /// From process 0 to each other, or from another to process 0.
    links: Vec<Link>,
}

/// Process 0's connections to the others, which exit when this is dropped.
pub struct Peers(Cluster);

impl Cluster {
    /// Connects process `index` of `count` to the others, if there are any. If one of them dies,
    /// another thread calls `abort`, since this one may be waiting for it inside the dataflow.
    pub fn connect(
        path: &Path,
        (index, count): (usize, usize),
        timeout: Option<Duration>,
        abort: Abort,
    ) -> Result<Option<Self>> {
        ensure!(index < count, "--process must be below --processes: they count from 0");
        let text = std::fs::read_to_string(path)
            .with_context(|| format!("cannot read {}", path.display()))?;
        let addresses: Vec<_> = hosts::addresses(&text).take(count).map(String::from).collect();
        ensure!(
            addresses.len() == count,
            "{} has {} of the {count} addresses that --processes needs",
            path.display(),
            addresses.len()
        );
        if count == 1 {
            return Ok(None);
        }
        let timeout = timeout.unwrap_or(PEER_TIMEOUT);
        let mesh = Mesh::bind(addresses, index, timeout)?;
        let sockets =
            mesh.connect()?.into_iter().enumerate().filter(|(peer, _)| index == 0 || *peer == 0);
        let links =
            sockets.filter_map(|(peer, socket)| Some(Link::new(socket?, peer, timeout, abort)));
        Ok(Some(Self { links: links.collect::<Result<_>>()?, mesh }))
    }

    pub fn leads(&self) -> bool {
        self.mesh.share().0 == 0
    }

    /// Opens process 0's share of `inputs`, and pools it with what the others have opened.
    pub(super) fn lead(
        self,
        inputs: &[PathBuf],
        mut import: tautline_import::Options,
    ) -> Result<(Index, Arc<Trace>, Peers)> {
        import.share = Some(self.mesh.share());
        let message = Message::SumRepeats(import.sum_repeated_dataflows);
        self.links.iter().try_for_each(|link| link.send(&message))?;
        let open = |import: &_| index::open(inputs, import).map_err(|error| self.fail(error));
        let (own, mut trace) = open(&import)?;
        let others = self.links.iter().map(receive_index);
        let mut indexes = std::iter::once(Ok(own)).chain(others).collect::<Result<Vec<_>>>()?;

        let mut shares = shares::corrected(&indexes).map_err(|error| self.fail(error))?.into_iter();
        import.workers = shares.next().flatten();
        let mut reopening = Vec::new();
        for (other, workers) in shares.enumerate().filter_map(|(at, share)| Some((at, share?))) {
            self.links[other].send(&Message::Read(workers))?;
            reopening.push(other);
        }
        if import.workers.is_some() {
            (indexes[0], trace) = open(&import)?;
        }
        for other in reopening {
            indexes[other + 1] = receive_index(&self.links[other])?;
        }
        let pooled = Index::pool(indexes).map_err(|error| self.fail(error))?;
        Ok((pooled, trace, Peers(self)))
    }

    /// Works for process 0 on this process's share of `inputs`, until that has its answer.
    pub fn follow(&self, inputs: &[PathBuf]) -> Result<()> {
        self.serve(inputs).map_err(|error| self.fail(error))
    }

    fn serve(&self, inputs: &[PathBuf]) -> Result<()> {
        let (leader, mut import) = (&self.links[0], tautline_import::Options::default());
        let Message::SumRepeats(sum) = leader.receive()? else { bail!(OUT_OF_TURN) };
        (import.share, import.sum_repeated_dataflows) = (Some(self.mesh.share()), sum);
        let open = |import: &_| {
            let (index, trace) = index::open(inputs, import)?;
            leader.send(&Message::Index(Box::new(index))).map(|()| trace)
        };
        let mut trace = open(&import)?;
        loop {
            match leader.receive()? {
                Message::Read(workers) => {
                    import.workers = Some(workers);
                    trace = open(&import)?;
                }
                Message::Job(job) => {
                    let network = self.mesh.network(job.threads)?;
                    job.run(&trace, Some(network), |_| Ok(()))?;
                    leader.send(&Message::Passed)?;
                }
                _ => break,
            }
        }
        leader.close();
        Ok(())
    }

    /// Tells the others why this process stops.
    fn fail(&self, error: anyhow::Error) -> anyhow::Error {
        self.links.iter().for_each(|link| drop(link.send(&Message::Failed(format!("{error:#}")))));
        error
    }
}

fn receive_index(link: &Link) -> Result<Index> {
    let Message::Index(index) = link.receive()? else { bail!(OUT_OF_TURN) };
    Ok(*index)
}

impl Peers {
    /// Starts `job` on the other processes, and connects the dataflow to theirs.
    pub fn begin(&self, job: &Job) -> Result<Network> {
        let message = Message::Job(Box::new(job.clone()));
        self.0.links.iter().try_for_each(|link| link.send(&message))?;
        self.0.mesh.network(job.threads)
    }

    /// Waits until every process has said that it read all its records.
    pub fn end(&self) -> Result<()> {
        self.0.links.iter().try_for_each(|link| link.receive().map(drop))
    }
}

impl Drop for Peers {
    fn drop(&mut self) {
        self.0.links.iter().for_each(Link::close);
    }
}
