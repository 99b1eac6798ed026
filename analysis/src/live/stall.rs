//! Noticing that no epoch closes, and saying who holds it up.

use std::time::Duration;

use serde::Serialize;

use super::intake::{Health, Presence, WorkerHealth};
use crate::catalog::{Catalog, short};
use crate::units::{capitalized, duration, nanos};

/// The shortest stall. By then the workers have said who holds the frontier.
const SHORTEST: Duration = Duration::from_millis(1500);
/// A program whose epochs are always long has stalled only after this many of them.
const USUAL_EPOCHS: u32 = 3;
/// The most causes that a sentence lists.
const LISTED: usize = 3;

#[derive(Clone, Serialize)]
pub struct Stall {
    /// The epoch that does not close.
    held_epoch: u64,
    stalled_ns: u64,
    /// What has happened and why, in sentences that are safe for a terminal.
    pub message: String,
    #[serde(flatten)]
    pub cause: Cause,
}

#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Cause {
    /// The workers that are waited for.
    silent: Vec<u64>,
    /// Who holds a capability for the epoch.
    holding: Vec<Holder>,
    /// The operators with messages of the epoch still to read.
    unread: Vec<u64>,
}

#[derive(Clone, PartialEq, Serialize)]
struct Holder {
    operator: u64,
    name: String,
    worker: u64,
}

/// Times the least epoch that any expected worker is in.
#[derive(Default)]
pub struct Progress {
    epoch: Option<u64>,
    pub held: Duration,
    /// How long the two epochs before it were held.
    usual: [Duration; 2],
}

impl Progress {
    pub fn tick(&mut self, health: &Health, elapsed: Duration) {
        let epoch = expected(health).map(|(_, worker)| worker.epoch).min();
        if epoch.is_some() && epoch == self.epoch {
            self.held += elapsed;
        } else {
            (self.epoch, self.usual) = (epoch, [self.usual[1], std::mem::take(&mut self.held)]);
        }
    }

    pub fn is_overdue(&self) -> bool {
        self.held >= SHORTEST.max(self.usual[0].min(self.usual[1]) * USUAL_EPOCHS)
    }

    /// The present epoch, seen as a stall.
    pub fn stall(&self, health: &Health, catalog: &Catalog) -> Stall {
        let (held_epoch, stalled_ns) = (self.epoch.unwrap_or(0), nanos(self.held));
        let cause = self.cause(health, catalog);
        let message = format!(
            "{} has been open for {}. {}",
            capitalized(&catalog.epoch(held_epoch)),
            duration(stalled_ns),
            cause.explain(health, catalog).unwrap_or_default()
        );
        Stall { held_epoch, stalled_ns, message: message.trim_end().into(), cause }
    }

    pub fn cause(&self, health: &Health, catalog: &Catalog) -> Cause {
        let mut cause = Cause::default();
        for (worker, state) in expected(health) {
            cause.silent.extend(state.silent.then_some(worker));
            let Some(frontier) = state.frontier.as_ref().filter(|it| Some(it.epoch) == self.epoch)
            else {
                continue;
            };
            let holder = |&operator| Holder { operator, name: catalog.name(operator), worker };
            cause.holding.extend(frontier.holding.iter().map(holder));
            cause.unread.extend(&frontier.unread);
        }
        cause.unread.sort_unstable();
        cause.unread.dedup();
        cause
    }
}

impl Cause {
    pub fn has_silent(&self) -> bool {
        !self.silent.is_empty()
    }

    /// A sentence, if anything is known. A silent worker's own report is stale, so silence leads.
    pub fn explain(&self, health: &Health, catalog: &Catalog) -> Option<String> {
        let silent = self.silent.iter().map(|&worker| {
            let state = &health.workers[worker as usize];
            let why = match state.presence {
                Presence::Awaited => "has not connected",
                _ if state.answers => "is silent in one long step",
                _ => "is silent",
            };
            format!("{}, which {why}", catalog.worker(worker))
        });
        let holding = self.holding.iter().map(|&Holder { operator, worker, .. }| {
            // Timely calls every input `Input`, so what it feeds tells them apart.
            let reader = catalog.outputs(operator).next().map(|channel| catalog.name(channel.to));
            let feeds = reader.map(|name| format!(" (which feeds {})", short(&name)));
            let (title, worker) = (catalog.title(operator), catalog.worker(worker));
            format!("{title}{} on {worker}", feeds.unwrap_or_default())
        });
        let unread = self.unread.iter().map(|&operator| catalog.title(operator));
        list("Waiting for", silent)
            .or_else(|| list("It is held by", holding))
            .or_else(|| list("Its messages are still unread by", unread))
    }
}

fn list(lead: &str, items: impl ExactSizeIterator<Item = String>) -> Option<String> {
    let more = items.len().saturating_sub(LISTED);
    let items: Vec<_> =
        items.take(LISTED).chain((more > 0).then(|| format!("{more} more"))).collect();
    (!items.is_empty()).then(|| format!("{lead} {}.", items.join(" and ")))
}

fn expected(health: &Health) -> impl Iterator<Item = (u64, &WorkerHealth)> {
    let workers = (0..).zip(&health.workers);
    workers.filter(|(_, it)| matches!(it.presence, Presence::Awaited | Presence::Connected(_)))
}
