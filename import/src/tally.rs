//! Counting what an importer skips or repairs, with the first case of each kind as its example.

use tautline_logformat::{Problem, ProblemKind};

use crate::builder::Builder;

#[derive(Default)]
pub struct Tally(Vec<Problem>);

impl Tally {
    pub fn count(&mut self, kind: ProblemKind, message: impl FnOnce() -> String) {
        match self.0.iter_mut().find(|problem| problem.kind == kind) {
            Some(problem) => problem.count += 1,
            None => self.0.push(Problem::new(kind, 1, message())),
        }
    }

    pub fn write(mut self, builder: &mut Builder) {
        self.0.sort_by_key(|problem| problem.kind);
        self.0.into_iter().for_each(|problem| builder.problem(problem));
    }
}
