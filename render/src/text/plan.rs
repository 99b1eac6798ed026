//! The steps of a query's plan that the leading operator ran, with the engine's own metrics.

use std::io::{Result, Write};

use tautline_analysis::catalog::short;
use tautline_analysis::profile::Profile;
use tautline_analysis::units::{count, duration};

use super::style::or_dash;
use super::table::table;

const MOST_STEPS: usize = 5;
/// The least share of the path for which an operator's plan is worth its lines.
const LEAST_SHARE: f64 = 0.05;

pub fn leading_plan(out: &mut dyn Write, profile: &Profile) -> Result<()> {
    let catalog = &profile.catalog;
    let leaders = profile.ranked_operators().into_iter();
    let mut leaders = leaders.take_while(|it| profile.share(it.1.total.path_ns) >= LEAST_SHARE);
    let Some(operator) =
        leaders.find_map(|(id, _)| catalog.operators.get(&id).filter(|it| !it.plan.is_empty()))
    else {
        return Ok(());
    };
    let measured = operator.plan.iter().filter(|step| step.rows.or(step.ns).is_some());
    let rows: Vec<_> = (measured.take(MOST_STEPS))
        .map(|step| vec![short(&step.name), or_dash(step.rows, count), or_dash(step.ns, duration)])
        .collect();
    if rows.is_empty() {
        return Ok(());
    }
    let title = format!("Plan of {} {}", catalog.engine.operator, operator.operator_id);
    writeln!(out)?;
    table(out, 1, &[&title, "Rows out", "Time"], rows)
}
