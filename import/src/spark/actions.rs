//! What the driver did or heard, in order, and what each of those things had to wait for.
//!
//! Where the log gives no cause for an action, the one just before it is taken to be the cause.

use std::ops::Range;

use foldhash::HashMap;

use super::SECOND;
use super::log::Log;
use super::slots::Placement;
use super::task::AttemptId;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The application or a streaming batch starts or ends.
    Border,
    Submit(u32),
    /// The driver hands out the first tasks of an attempt.
    Release(AttemptId),
    /// The last task that the attempt waited for has reported.
    Close(AttemptId),
    End(u32),
}

pub struct Action {
    pub kind: Kind,
    pub time: u64,
    /// The places in the list of the earlier actions that it waited for.
    pub after: Vec<usize>,
    /// When the driver began to work towards it.
    pub begun: u64,
}

pub fn list(
    log: &Log,
    run: &Range<u64>,
    placement: &Placement,
    batches: &[Range<u64>],
) -> Vec<Action> {
    let mut history = History::default();
    for (time, kind) in in_order(log, run, placement, batches) {
        history.add(log, kind, time);
    }
    history.actions
}

/// Within one millisecond, jobs go by their ids, and each job's actions by what must come first.
fn in_order(
    log: &Log,
    run: &Range<u64>,
    placement: &Placement,
    batches: &[Range<u64>],
) -> impl Iterator<Item = (u64, Kind)> + use<> {
    let mut all = vec![(run.start, (0, 0, (0, 0)), Kind::Border)];
    for (&id, job) in &log.jobs {
        all.extend(job.submitted.map(|time| (time, (id, 0, (0, 0)), Kind::Submit(id))));
        all.extend(job.ended.map(|time| (time, (id, 2, (0, 0)), Kind::End(id))));
    }
    for (&id, release) in &placement.releases {
        let order = (log.stages[&id.0].job.unwrap_or(0), 1, id);
        let closed = log.attempts[&id].closed.unwrap_or(0).max(release.time);
        all.extend([(release.time, order, Kind::Release(id)), (closed, order, Kind::Close(id))]);
    }
    let borders = batches.iter().flat_map(|batch| [batch.start, batch.end]).chain([run.end]);
    all.extend(borders.map(|time| (time, (u32::MAX, 3, (0, 0)), Kind::Border)));
    all.sort_by_key(|&(time, order, _)| (time, order));
    all.into_iter().map(|(time, _, kind)| (time, kind))
}

/// The actions so far, and the places of those that later ones can wait for.
#[derive(Default)]
struct History {
    actions: Vec<Action>,
    submissions: HashMap<u32, usize>,
    /// The attempts that are released and not yet closed.
    running: HashMap<AttemptId, usize>,
    /// The latest close of an attempt that computed each RDD or, without one, each stage.
    closes: HashMap<Result<i64, u32>, usize>,
    /// The latest end of a job of each query.
    query_ends: HashMap<u64, usize>,
    /// The latest action of the program's own, and the jobs that have ended since.
    seen_by_program: Vec<usize>,
}

impl History {
    fn add(&mut self, log: &Log, kind: Kind, time: u64) {
        let (place, mut after) = (self.actions.len(), Vec::new());
        let previous = place.checked_sub(1);
        // `None` stands for an action that cost the driver no time.
        let cause = match kind {
            Kind::Border => previous,
            Kind::Submit(id) => {
                self.submissions.insert(id, place);
                let job = &log.jobs[&id];
                after = self.closes_of(log, &job.stages);
                // Earlier jobs of one query feed it by broadcast, which no stage lists as a parent.
                after.extend(job.query.and_then(|query| self.query_ends.get(&query)));
                let is_fresh = |input: &usize| {
                    self.seen_by_program.first().is_none_or(|first| first < input)
                        && time - self.actions[*input].time <= SECOND
                };
                after.iter().copied().max().filter(is_fresh).or(previous)
            }
            Kind::Release(id) => {
                self.running.insert(id, place);
                let stage = &log.stages[&id.0];
                let job = stage.job.and_then(|job| self.submissions.get(&job).copied());
                after = self.closes_of(log, stage.parents.as_deref().unwrap_or_default());
                after.extend(job);
                let is_known = stage.parents.is_some() && job.is_some() && id.1 == 0;
                after.iter().copied().max().filter(|_| is_known).or(previous)
            }
            Kind::Close(id) => {
                after.extend(self.running.remove(&id));
                self.closes.insert(log.stages[&id.0].rdd.ok_or(id.0), place);
                None
            }
            Kind::End(id) => {
                let job = &log.jobs[&id];
                self.query_ends.extend(job.query.map(|query| (query, place)));
                self.seen_by_program.push(place);
                after = self.closes_of(log, &job.stages);
                after.extend(self.submissions.get(&id));
                let own = after.iter().copied().max();
                match own.filter(|&own| time - self.actions[own].time <= SECOND || !job.failed) {
                    // The job was cancelled while others kept the slots busy.
                    None if !self.running.is_empty() => None,
                    own => own.or(previous),
                }
            }
        };
        // The program may have used the result of any job that has ended.
        if matches!(kind, Kind::Border | Kind::Submit(_)) {
            after.extend(std::mem::replace(&mut self.seen_by_program, vec![place]));
        }
        after.extend(cause);
        after.sort_unstable();
        after.dedup();
        let begun = cause.map_or(time, |cause| self.actions[cause].time);
        self.actions.push(Action { kind, time, after, begun });
    }

    /// The latest close of each of `stages`, under whichever id it ran.
    fn closes_of(&self, log: &Log, stages: &[u32]) -> Vec<usize> {
        let rdd = |id: u32| log.stages.get(&id).and_then(|stage| stage.rdd).ok_or(id);
        stages.iter().filter_map(|&id| self.closes.get(&rdd(id)).copied()).collect()
    }
}
