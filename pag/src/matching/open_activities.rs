//! Carrying one worker's open activities from each run to the next.

use std::collections::VecDeque;
use std::rc::Rc;

use tautline_logformat::{ActivityType, ProblemKind};

use super::activities::{Loose, Mark, Pairing, SEARCH_DEPTH, Started};
use crate::graph::Message;
use crate::problems::{Problems, optional};
use crate::{Cut, Run};

/// A run with everything matched.
pub(crate) struct MatchedRun {
    pub run: Rc<Run>,
    pub cut: Cut,
    pub marks: Vec<Mark>,
    /// One for each receipt from another worker, in order.
    pub receipts: Vec<Option<Message>>,
    /// How many of its `Scheduling` Starts are still undecided.
    undecided: usize,
}

/// Completes the pairing of each run, and holds it until its `Scheduling` Starts are decided.
#[derive(Default)]
pub(crate) struct OpenActivities {
    /// Outermost first, each with the index of the cut that ended its run.
    open: Vec<(Started, u64)>,
    held: VecDeque<MatchedRun>,
    last_record: u64,
}

impl OpenActivities {
    pub fn push(
        &mut self,
        (run, cut): (Rc<Run>, Cut),
        pairing: &Pairing,
        receipts: Vec<Option<Message>>,
        horizon: u64,
        problems: &mut Problems,
    ) {
        let mut marks = pairing.marks.clone();
        for &loose in &pairing.loose {
            match loose {
                Loose::Data => self.decide_innermost(),
                Loose::End { index, depth } => {
                    let end = &run.events[index];
                    let mut inner = self.open.iter().rev().take(SEARCH_DEPTH.saturating_sub(depth));
                    let Some(below) = inner.position(|(started, _)| started.is_closed_by(end))
                    else {
                        problems.add(ProblemKind::UnmatchedEnd, end.timestamp, || {
                            let what = describe(end.activity_type, end.operator_id());
                            format!("worker {} ended {what}, which it had not started", run.worker)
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
        self.last_record = run.events.last().map_or(self.last_record, |event| event.timestamp);
        let undecided = pairing.still_open.iter().filter(|started| started.undecided).count();
        let (worker, ended) = (run.worker, run.next_epoch.is_none());
        self.held.push_back(MatchedRun { run, cut, marks, receipts, undecided });
        if ended {
            self.abandon(worker, horizon, problems);
        } else if self.held.front().is_some_and(|run| run.undecided > 0) {
            self.decide_long(cut.through.saturating_sub(horizon));
        }
    }

    /// The next run, if nothing about it is undecided.
    pub fn pop(&mut self) -> Option<MatchedRun> {
        self.held.front().filter(|run| run.undecided == 0)?;
        self.held.pop_front()
    }

    /// The messages that the held runs received.
    pub fn held_messages(&self) -> impl Iterator<Item = &Message> {
        self.held.iter().flat_map(|run| run.receipts.iter().flatten())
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

fn decide(held: &mut VecDeque<MatchedRun>, started: Started, origin: u64, mark: Mark) {
    if started.undecided {
        let index = (origin - held[0].cut.index) as usize;
        held[index].marks[started.index] = mark;
        held[index].undecided -= 1;
    }
}

fn describe(activity: ActivityType, operator: Option<u64>) -> String {
    format!("{activity}{}", optional("of operator", operator))
}
