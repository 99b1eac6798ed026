//! One epoch's path as a short chain of who waited for whom.

use anyhow::{Context, Result, ensure};
use tautline_pag::{Charge, Output, Window};

use super::{Profile, leader};
use crate::stored::Session;

/// The most steps in a chain. The shortest join their neighbours until it fits.
const MOST_STEPS: usize = 12;

pub struct Chain {
    pub epoch: u64,
    pub start_ns: u64,
    pub end_ns: u64,
    pub steps: Vec<Step>,
    /// The epoch's window, for the size of its input and its loops' iterations.
    pub window: Window,
}

/// A stretch of the path, mostly on one worker or one link.
pub struct Step {
    pub start_ns: u64,
    pub end_ns: u64,
    /// What took most of it, and how long.
    pub charge: Charge,
    pub ns: u64,
    /// How long that took in all of a typical epoch's path.
    pub typical_ns: u64,
}

/// What an operator on a worker, a link or an idle worker has in common over its activities.
fn subject(charge: Charge) -> Option<Charge> {
    leader(std::iter::once((charge, 1))).map(|leader| leader.0)
}

impl Chain {
    pub fn new(session: &Session, profile: &Profile, epoch: u64) -> Result<Self> {
        let name = session.catalog.epoch(epoch);
        ensure!(
            session.only_epoch.is_none(),
            "the run never advanced, so the whole of it is {name}: leave out --epoch"
        );
        let mut config = session.config.clone();
        (config.epochs, config.keep_graph, config.explain) = (epoch..=epoch, true, false);
        let (mut found, mut window) = (None, None);
        session.pass(&config, |output| {
            match output {
                Output::Graph(graph) => {
                    let first = graph.windows().next();
                    found = first.map(|(_, start, end)| (start, end, graph.path(0)));
                }
                Output::Window(own) => window = Some(own),
                _ => {}
            }
            Ok(())
        })?;
        let ((start_ns, end_ns, edges), window) = found.zip(window).with_context(|| {
            format!(
                "{name} has no window of its own: it is not in the run, or closed no later than \
                 an earlier one"
            )
        })?;

        let mut parts: Vec<_> = edges
            .iter()
            .map(|edge| (edge.charge, edge.end_ns - edge.start_ns.max(start_ns)))
            .collect();
        parts.push((Charge::Skipped, end_ns - edges.last().map_or(start_ns, |edge| edge.end_ns)));
        parts.retain(|part| part.1 > 0);
        let typical = profile.epochs.typical().map_or(&[][..], |window| &window.usage);
        let (mut steps, mut time) = (Vec::new(), start_ns);
        for stretch in stretches(&parts, end_ns - start_ns) {
            let Some((charge, ns)) = leader(stretch.iter().copied()) else { continue };
            let same = typical.iter().filter(|usage| subject(usage.charge) == Some(charge));
            let end_ns = time + stretch.iter().map(|part| part.1).sum::<u64>();
            steps.push(Step {
                start_ns: time,
                end_ns,
                charge,
                ns,
                typical_ns: same.map(|usage| usage.path_ns).sum(),
            });
            time = end_ns;
        }
        Ok(Self { epoch, start_ns, end_ns, steps, window })
    }
}

/// Splits a path where its subject changes, but not for stretches too short to matter.
fn stretches(parts: &[(Charge, u64)], length: u64) -> Vec<&[(Charge, u64)]> {
    let runs: Vec<_> = parts.chunk_by(|a, b| subject(a.0) == subject(b.0)).collect();
    let time = |run: &[(Charge, u64)]| run.iter().map(|part| part.1).sum::<u64>();
    let mut longest: Vec<_> = (0..runs.len()).collect();
    longest.sort_by_key(|&run| std::cmp::Reverse(time(runs[run])));
    // A run of under a hundredth of the epoch joins the step before it.
    longest.truncate(
        longest
            .iter()
            .take(MOST_STEPS)
            .filter(|&&run| time(runs[run]) >= length / 100)
            .count()
            .max(1),
    );
    let (mut stretches, mut first, mut next, mut anchor) = (Vec::new(), 0, 0, None);
    for (index, run) in runs.iter().enumerate() {
        if longest.contains(&index) {
            if anchor.is_some_and(|anchor| anchor != subject(run[0].0)) {
                stretches.push(&parts[first..next]);
                first = next;
            }
            anchor = Some(subject(run[0].0));
        }
        next += run.len();
    }
    stretches.push(&parts[first..]);
    stretches
}
