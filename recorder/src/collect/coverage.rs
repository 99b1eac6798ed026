//! Finds the scopes whose timestamp type has no logger.
//!
//! Timely does not say which logger a scope took. But a frontier cannot move, nor data enter a
//! nested scope, without a progress message. A scope that does so in silence is unobserved.

use std::collections::BTreeMap;
use std::sync::Arc;

use tautline_logformat::Fact;
use tautline_logformat::fact::Role;

use super::calls::Calls;
use super::type_name::timestamp_in;
use crate::event::{Kind, LogEvent, Round};
use crate::lines::Description;
use crate::shape::Shape;
use crate::system;

/// A scope from which no progress message has been seen yet.
struct Suspect {
    name: String,
    is_root: bool,
    description: Arc<Description>,
    frontier_moved: bool,
    data_moved: bool,
}

pub struct Coverage {
    calls: Calls,
    suspects: BTreeMap<u64, Suspect>,
    /// Each operator's scope, and whether it has been told its first frontier, which is no move.
    children: BTreeMap<u64, (u64, bool)>,
    /// The suspects with enough against them, should the step end without a progress message.
    accused: Vec<u64>,
    /// Whether the previous round ended in the middle of a step.
    is_mid_step: bool,
}

impl Coverage {
    pub fn new(calls: Calls) -> Self {
        let (suspects, children, accused) = Default::default();
        Self { calls, suspects, children, accused, is_mid_step: false }
    }

    #[inline]
    pub fn is_watching(&self) -> bool {
        !self.suspects.is_empty()
    }

    /// Whether a scope ran among the `main` events from which no progress message is known.
    pub fn has_silent_scope<'a>(
        &self,
        mut main: impl Iterator<Item = &'a LogEvent>,
        side: &[LogEvent],
    ) -> bool {
        let spoke = |id| {
            side.iter().any(|it| matches!(it.kind, Kind::Progress { scope, .. } if scope == id))
        };
        let is_silent = |event: &LogEvent| match event.kind {
            Kind::Start(id) => self.suspects.contains_key(&id) && !spoke(id),
            _ => false,
        };
        self.is_watching() && (self.is_mid_step || main.any(is_silent))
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
                let description = Arc::clone(&shape.description);
                let (frontier_moved, data_moved) = (false, false);
                let suspect = Suspect { name, is_root, description, frontier_moved, data_moved };
                self.suspects.insert(operator.operator_id, suspect);
            }
        }
    }

    /// What to tell the user about the scopes that this round has shown to be unobserved.
    #[inline]
    pub fn check(&mut self, round: &Round) -> Vec<String> {
        self.is_mid_step = !round.whole;
        if self.is_watching() { self.examine(round) } else { Vec::new() }
    }

    fn examine(&mut self, round: &Round) -> Vec<String> {
        let mut running = None;
        for event in round.events {
            match event.kind {
                Kind::Progress { scope, .. } => drop(self.suspects.remove(&scope)),
                Kind::Start(operator) => running = Some(operator),
                Kind::Stop(_) => running = None,
                Kind::NewFrontier(operator) => self.observe(Some(operator), true),
                Kind::Data { send: false, .. } => self.observe(running, false),
                _ => {}
            }
        }
        let mut problems = Vec::new();
        for scope in self.accused.extract_if(.., |_| round.whole) {
            problems.extend(self.suspects.remove(&scope).map(|it| it.problem(scope, self.calls)));
        }
        for event in round.events {
            if let Kind::Shutdown(id) = event.kind {
                self.suspects.remove(&id);
                self.children.remove(&id);
            }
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
    fn problem(&self, scope: u64, calls: Calls) -> String {
        let (lost, call) = match self.is_root {
            true => ("progress messages and epochs", calls.root_timestamp),
            false => ("progress messages", calls.timestamp),
        };
        let cure = match self.timestamp(scope) {
            Some(name) => format!("Attach with `{}`", Calls::with_type(call, &name)),
            None if self.is_root => {
                format!("With the type of its times for T, attach with `{call}`")
            }
            None => format!(
                "With `Product<Outer, Counter>` for T, of the enclosing scope's timestamp and the \
                 loop's counter, attach with `{call}`"
            ),
        };
        let name = &self.name;
        format!(
            "The {lost} of {name} are missing, since its timestamp type is an unusual one. {cure}"
        )
    }

    /// The timestamp that most of the scope's channels spell out, as those of differential do.
    fn timestamp(&self, scope: u64) -> Option<String> {
        let (facts, program) = (&self.description.facts, system::program_name());
        let is_child = |id| {
            facts.iter().any(|fact| {
                matches!(fact, Fact::Operator(it) if it.operator_id == id && it.parent == Some(scope) && it.role != Role::Scope)
            })
        };
        let mut votes = BTreeMap::<_, usize>::new();
        for fact in facts.iter() {
            if let Fact::Channel(channel) = fact
                && let Some(name) =
                    channel.data_type.as_ref().and_then(|it| timestamp_in(it, &program))
                && is_child(channel.from)
            {
                *votes.entry(name).or_default() += 1;
            }
        }
        votes.into_iter().max_by_key(|&(_, votes)| votes).map(|(name, _)| name)
    }
}
