//! Counting what an importer skips or repairs, with the first case of each kind as its example.

use tautline_logformat::{Problem, ProblemKind};

use crate::builder::Builder;

/// One problem for each kind. The first message of a kind stands for the later cases.
#[derive(Clone, Default)]
pub struct Tally(Vec<Problem>);

impl Tally {
    /// Counts one case.
    pub fn count(&mut self, kind: ProblemKind, message: impl FnOnce() -> String) {
        self.add(kind, 1, message);
    }

    /// Counts any number of cases, none included.
    pub fn add(&mut self, kind: ProblemKind, cases: u64, message: impl FnOnce() -> String) {
        match self.0.iter_mut().find(|problem| problem.kind == kind) {
            Some(problem) => problem.count = problem.count.saturating_add(cases),
            None if cases > 0 => self.0.push(Problem::new(kind, cases, message())),
            None => {}
        }
    }

    /// Counts the cases of `problem`.
    pub fn add_problem(&mut self, problem: Problem) {
        self.add(problem.kind, problem.count, || problem.message);
    }

    /// The problems, the gravest first.
    pub fn into_problems(mut self) -> Vec<Problem> {
        self.0.sort_by_key(|problem| problem.kind);
        self.0
    }

    pub(crate) fn write(self, builder: &mut Builder) {
        self.into_problems().into_iter().for_each(|problem| builder.problem(problem));
    }
}
