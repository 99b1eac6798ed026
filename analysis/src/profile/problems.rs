//! What is wrong with a run, as a whole.

use tautline_logformat::Problem;
use tautline_pag::Summary;

use super::is_work;
use crate::catalog::Catalog;
use crate::units;

/// A warning, if several workers were at work and no message joins them.
pub fn no_edges(summary: &Summary, catalog: &Catalog) -> Option<String> {
    let work = summary.usage.iter().filter(|usage| is_work(&usage.charge));
    let workers = work.filter_map(|usage| usage.charge.worker());
    let apart = workers.clone().min() != workers.max()
        && summary.usage.iter().all(|usage| usage.charge.link().is_none());
    apart.then(|| {
        format!(
            "No message joins the {}, so the path stays on the one that finished last and \
             cannot know what that one waited for.",
            units::plural(&catalog.engine.worker)
        )
    })
}

/// Joins the problems of each kind, and keeps the first few messages.
pub fn by_kind(mut problems: Vec<Problem>) -> Vec<Problem> {
    const MESSAGES: usize = 3;
    problems.sort_by_key(|problem| problem.kind);
    let join = |same: &[Problem]| {
        let mut messages: Vec<&str> = Vec::new();
        for problem in same {
            if messages.len() < MESSAGES && !messages.contains(&&*problem.message) {
                messages.push(&problem.message);
            }
        }
        let count = same.iter().fold(0, |sum: u64, problem| sum.saturating_add(problem.count));
        Problem::new(same[0].kind, count, messages.join(" "))
    };
    problems.chunk_by(|a, b| a.kind == b.kind).map(join).collect()
}
