//! Carrying one worker's open activities from each batch to the next.
//!
//! A `Scheduling` Start becomes `Processing` if the operator handles data, and `Spinning` if it
//! does not. When its End lies in a later batch, the Start's batch is held until that is known.

use std::collections::VecDeque;
use std::rc::Rc;

use tautline_logformat::{ActivityType, ProblemKind};

use super::activities::{Mark, Pairing, SEARCH_DEPTH, Started, Unpaired};
use crate::graph::Message;
use crate::problems::{Problems, optional};
use crate::{Batch, Cut};

/// A batch with everything matched.
pub(crate) struct MatchedBatch {
    pub batch: Rc<Batch>,
    pub cut: Cut,
    pub marks: Vec<Mark>,
    /// One for each receipt from another worker, in order.
    pub receipts: Vec<Option<Message>>,
    /// How many of its `Scheduling` Starts are still undecided.
    undecided: usize,
}

/// Completes the pairing of each batch, and holds it until its `Scheduling` Starts are decided.
#[derive(Default)]
pub(crate) struct OpenActivities {
    /// Outermost first, each with the index of the cut that ended its batch.
    open: Vec<(Started, u64)>,
    held: VecDeque<MatchedBatch>,
    last_record: u64,
}

impl OpenActivities {
    pub fn push(
        &mut self,
        (batch, cut): (Rc<Batch>, Cut),
        pairing: &Pairing,
        receipts: Vec<Option<Message>>,
        horizon: u64,
        problems: &mut Problems,
    ) {
        let mut marks = pairing.marks.clone();
        for &unpaired in &pairing.unpaired {
            match unpaired {
                Unpaired::Data => self.decide_innermost(),
                Unpaired::End { index, depth } => {
                    let end = &batch.events[index];
                    let mut inner = self.open.iter().rev().take(SEARCH_DEPTH.saturating_sub(depth));
                    let Some(below) = inner.position(|(started, _)| started.is_closed_by(end))
                    else {
                        problems.add(ProblemKind::UnmatchedEnd, end.timestamp, || {
                            let what = describe(end.activity_type, end.operator_id());
                            format!(
                                "worker {} ended {what}, which it had not started",
                                batch.worker
                            )
                        });
                        continue;
                    };
                    marks[index] = Mark::Closes((depth + below) as u16);
                    let (started, origin) = self.open.remove(self.open.len() - 1 - below);
                    let mark = started.decide(end.timestamp, end.length().unwrap_or(0), horizon);
                    decide(&mut self.held, started, origin, mark);
                }
            }
        }
        self.open.extend(pairing.still_open.iter().map(|&started| (started, cut.index)));
        self.last_record = batch.events.last().map_or(self.last_record, |event| event.timestamp);
        let undecided = pairing.still_open.iter().filter(|started| started.undecided).count();
        let (worker, ended) = (batch.worker, batch.next_epoch.is_none());
        self.held.push_back(MatchedBatch { batch, cut, marks, receipts, undecided });
        if ended {
            self.abandon(worker, horizon, problems);
        } else if self.held.front().is_some_and(|batch| batch.undecided > 0) {
            self.decide_long(cut.through.saturating_sub(horizon));
        }
    }

    /// The next batch, if nothing about it is undecided.
    pub fn pop(&mut self) -> Option<MatchedBatch> {
        self.held.front().filter(|batch| batch.undecided == 0)?;
        self.held.pop_front()
    }

    /// The messages that the held batches received.
    pub fn held_messages(&self) -> impl Iterator<Item = &Message> {
        self.held.iter().flat_map(|batch| batch.receipts.iter().flatten())
    }

    fn decide_innermost(&mut self) {
        if let Some((started, origin)) = self.open.last_mut() {
            decide(&mut self.held, *started, *origin, Mark::Resolved(ActivityType::Processing));
            started.undecided = false;
        }
    }

    /// An activity that outlasts the horizon is work, however it ends.
    fn decide_long(&mut self, started_before: u64) {
        for (started, origin) in self.open.iter_mut().take_while(|(s, _)| s.time < started_before) {
            decide(&mut self.held, *started, *origin, Mark::Resolved(ActivityType::Processing));
            started.undecided = false;
        }
    }

    fn abandon(&mut self, worker: u64, horizon: u64, problems: &mut Problems) {
        for (started, origin) in self.open.drain(..) {
            decide(&mut self.held, started, origin, started.decide(self.last_record, 0, horizon));
            problems.add(ProblemKind::UnmatchedStart, started.time, || {
                let what = describe(started.activity, started.operator);
                format!("worker {worker} started {what}, which never ended")
            });
        }
    }
}

fn decide(held: &mut VecDeque<MatchedBatch>, started: Started, origin: u64, mark: Mark) {
    if started.undecided {
        let index = (origin - held[0].cut.index) as usize;
        held[index].marks[started.index] = mark;
        held[index].undecided -= 1;
    }
}

fn describe(activity: ActivityType, operator: Option<u64>) -> String {
    format!("{activity}{}", optional("of operator", operator))
}
