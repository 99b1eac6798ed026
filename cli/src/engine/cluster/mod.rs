//! Analysing on several processes. Process 0 decides what to do and prints the result. The others
//! tell it what they have read, and then run each pass that it sends them.

mod hosts;
mod link;
mod mesh;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use link::{Link, Note};
use mesh::Mesh;
use tautline_import::Trace;

use super::outline::Outline;
use super::pass::{self, Job, Network};
use crate::options::Analysis;
use crate::output;

const OUT_OF_TURN: &str = "an analysis process spoke out of turn";
const PEER_TIMEOUT: Duration = Duration::from_secs(30);

/// This process's connections, before any work.
pub struct Cluster {
    mesh: Mesh,
    /// From process 0 to each other, or from another to process 0.
    links: Vec<Link>,
}

/// Process 0's hold on the others. Dropping it lets them go.
pub struct Peers(Cluster);

impl Cluster {
    /// Connects to the other processes, if the user asked for any.
    pub fn from_options(options: &Analysis) -> Result<Option<Self>> {
        let (Some(count), Some(index), Some(path)) =
            (options.processes, options.process, &options.hostfile)
        else {
            return Ok(None);
        };
        ensure!(index < count, "--process must be below --processes: they count from 0");
        let text = std::fs::read_to_string(path)
            .with_context(|| format!("cannot read {}", path.display()))?;
        let addresses: Vec<_> =
            hosts::addresses(&text).take(count.into()).map(String::from).collect();
        ensure!(
            addresses.len() == usize::from(count),
            "{} has {} of the {count} addresses that --processes needs",
            path.display(),
            addresses.len()
        );
        if count == 1 {
            return Ok(None);
        }
        let timeout = options.peer_timeout.unwrap_or(PEER_TIMEOUT);
        let mesh = Mesh::bind(addresses, index.into(), timeout)?;
        let sockets =
            mesh.connect()?.into_iter().enumerate().filter(|(peer, _)| index == 0 || *peer == 0);
        let links = sockets.filter_map(|(peer, socket)| Some(Link::new(socket?, peer, timeout)));
        Ok(Some(Self { links: links.collect::<Result<_>>()?, mesh }))
    }

    /// Makes `import` read this process's share, and read it as process 0 does.
    pub fn agree(&self, import: &mut tautline_import::Options) -> Result<()> {
        import.share = Some(self.mesh.share());
        if self.leads() {
            let note = Note::EachDataflow(!import.sum_repeated_dataflows);
            return self.links.iter().try_for_each(|link| link.send(&note));
        }
        let Note::EachDataflow(each) = self.links[0].receive()? else { bail!(OUT_OF_TURN) };
        import.sum_repeated_dataflows = !each;
        Ok(())
    }

    fn leads(&self) -> bool {
        self.mesh.share().0 == 0
    }

    /// Pools what each process has opened. Only process 0 comes back from this.
    pub fn join(
        self,
        opened: Result<(Outline, Arc<Trace>), tautline_import::Error>,
    ) -> Result<(Outline, Arc<Trace>, Peers)> {
        let opened = opened.map_err(|error| self.fail(error.into()));
        let (outline, trace) = opened?;
        if !self.leads() {
            self.follow(outline, &trace).map_err(|error| self.fail(error))?;
            output::exit(0);
        }
        let mut outlines = vec![outline];
        for link in &self.links {
            let Note::Outline(outline) = link.receive()? else { bail!(OUT_OF_TURN) };
            outlines.push(*outline);
        }
        let pooled = Outline::pool(outlines).map_err(|error| self.fail(error))?;
        Ok((pooled, trace, Peers(self)))
    }

    fn follow(&self, outline: Outline, trace: &Arc<Trace>) -> Result<()> {
        let leader = &self.links[0];
        leader.send(&Note::Outline(Box::new(outline)))?;
        while let Note::Job(job) = leader.receive()? {
            let network = self.mesh.network(job.threads)?;
            pass::run(trace, *job, Some(network), |_| Ok(()))?;
            leader.send(&Note::Passed)?;
        }
        leader.close();
        Ok(())
    }

    /// Tells the others why this process stops.
    fn fail(&self, error: anyhow::Error) -> anyhow::Error {
        self.links.iter().for_each(|link| drop(link.send(&Note::Failed(format!("{error:#}")))));
        error
    }
}

impl Peers {
    /// Starts `job` on the other processes, and connects the dataflow to theirs.
    pub fn begin(&self, job: &Job) -> Result<Network> {
        let note = Note::Job(Box::new(job.clone()));
        self.0.links.iter().try_for_each(|link| link.send(&note))?;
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
