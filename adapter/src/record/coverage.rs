//! Finds the scopes whose timestamp type has no logger.
//!
//! Timely does not say which logger a scope took. But a frontier cannot move, nor data enter a
//! nested scope, without a progress message. A scope that does so in silence is unobserved.

use std::collections::BTreeMap;

use tautline_logformat::fact::Role;
use tautline_logformat::{Problem, ProblemKind};

use super::Round;
use crate::collect::{Shape, What};

/// A scope from which no progress message has been seen yet.
struct Suspect {
    name: String,
    is_root: bool,
    frontier_moved: bool,
    data_moved: bool,
}

#[derive(Default)]
pub struct Coverage {
    suspects: BTreeMap<u64, Suspect>,
    /// Each operator's scope, and whether it has been told its first frontier, which is no move.
    children: BTreeMap<u64, (u64, bool)>,
    /// The suspects with enough against them, should the step end without a progress message.
    accused: Vec<u64>,
    /// Those of dataflows that are gone, which are judged once more.
    leaving: Vec<u64>,
}

impl Coverage {
    pub fn is_watching(&self) -> bool {
        !self.suspects.is_empty()
    }

    pub fn watch(&mut self, shape: &Shape) {
        // A scope comes before what it holds.
        for operator in shape.operators() {
            if let Some(parent) = operator.parent {
                self.children.insert(operator.operator_id, (parent, false));
            }
            if operator.role == Role::Scope {
                let name = match operator.parent.and_then(|parent| self.suspects.get(&parent)) {
                    Some(parent) => format!("{} in {}", operator.name, parent.name),
                    None => operator.name.clone(),
                };
                let is_root = operator.parent.is_none();
                let suspect = Suspect { name, is_root, frontier_moved: false, data_moved: false };
                self.suspects.insert(operator.operator_id, suspect);
            }
        }
    }

    pub fn forget(&mut self, shape: &Shape) {
        if self.is_watching() {
            self.leaving.extend(shape.operators().map(|operator| operator.operator_id));
        }
    }

    #[inline]
    pub fn check(&mut self, round: &Round) -> Vec<Problem> {
        if self.is_watching() { self.examine(round) } else { Vec::new() }
    }

    fn examine(&mut self, round: &Round) -> Vec<Problem> {
        let mut running = None;
        for raw in round.events {
            match raw.what {
                What::Progress { scope, .. } => drop(self.suspects.remove(&scope)),
                What::Start(operator) => running = Some(operator),
                What::Stop(_) => running = None,
                What::NewFrontier(operator) => self.observe(Some(operator), true),
                What::Data { send: false, .. } => self.observe(running, false),
                _ => {}
            }
        }
        if !round.whole {
            return Vec::new();
        }
        let guilty = self.accused.drain(..).filter_map(|scope| self.suspects.remove(&scope));
        let problems = guilty.map(|suspect| suspect.problem()).collect();
        for id in self.leaving.drain(..) {
            self.suspects.remove(&id);
            self.children.remove(&id);
        }
        if self.suspects.is_empty() {
            self.children.clear();
        }
        problems
    }

    fn observe(&mut self, operator: Option<u64>, is_frontier: bool) {
        let Some((scope, told)) = operator.and_then(|id| self.children.get_mut(&id)) else {
            return;
        };
        let Some(suspect) = self.suspects.get_mut(scope) else { return };
        if is_frontier {
            suspect.frontier_moved |= std::mem::replace(told, true);
        } else {
            suspect.data_moved = true;
        }
        if suspect.frontier_moved && (suspect.is_root || suspect.data_moved) {
            self.accused.push(*scope);
        }
    }
}

impl Suspect {
    fn problem(&self) -> Problem {
        let (lost, call) = match self.is_root {
            true => ("progress messages and epochs", "root_timestamp::<T>(|time| *time as u64)"),
            false => ("progress messages", "timestamp::<T>()"),
        };
        let message = format!(
            "The {lost} of {} are missing: its timestamp type is an unusual one, or the program \
             logs that type's progress itself. With that type for T, attach with \
             `tautline_timely::Builder::new().{call}.attach(worker);`",
            self.name
        );
        Problem::new(ProblemKind::Unobserved, 1, message)
    }
}
