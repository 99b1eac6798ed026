//! A question about changes to a run, in the names that its user knows.

use anyhow::{Context, Result, ensure};
use tautline_pag::{Change, Target};

use crate::catalog::printable;
use crate::code::{Code, Part};
use crate::findings::possible_workers;
use crate::profile::Profile;
use crate::replay::Replay;
use crate::select;
use crate::stored::Session;
use crate::units::counted;

/// Changes that are made together. Each speedup is a name and how many times as fast it becomes.
///
/// An operator is named by its id, its name, its name with its scopes such as `Iterate/Join`, or
/// the line that built it such as `main.rs:57`. Naming a scope covers everything in it. A speedup
/// of a line that built no operator covers the samples that were taken under that line.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WhatIf {
    /// Operators that become faster.
    pub speedups: Vec<(String, f64)>,
    /// Sampled functions that become faster, with all that they call.
    pub function_speedups: Vec<(String, f64)>,
    /// Workers that become faster, by id or name.
    pub worker_speedups: Vec<(String, f64)>,
    /// Links that become faster, each written as `FROM:TO`.
    pub link_speedups: Vec<(String, f64)>,
    /// Operators whose work is shared evenly among the workers.
    pub spreads: Vec<String>,
    /// Another number of workers, or for Spark of slots.
    pub workers: Option<u32>,
    /// Whether input comes on a schedule that faster work does not move. The default detects it.
    pub paced: Option<bool>,
}

impl WhatIf {
    /// Asks only what happens if `operator` is `factor` times as fast.
    pub fn speedup(operator: impl Into<String>, factor: f64) -> Self {
        Self { speedups: vec![(operator.into(), factor)], ..Self::default() }
    }

    /// Replays the run of `session`, whose profile is `profile`, with these changes.
    #[doc(hidden)]
    pub fn replay(&self, session: &Session, profile: &Profile) -> Result<Replay> {
        let speedups =
            [&self.speedups, &self.function_speedups, &self.worker_speedups, &self.link_speedups];
        for (name, factor) in speedups.into_iter().flatten() {
            ensure!(*factor > 0.0, "the factor for {} must be above zero", printable(name));
        }
        ensure!(self.workers != Some(0), "a run needs at least one worker");
        Replay::new(session, profile, self.changes(profile)?, self.paced)
    }

    /// The changes to the graph, each group with its description.
    fn changes(&self, profile: &Profile) -> Result<Vec<(Vec<Change>, String)>> {
        let (catalog, mut changes) = (&profile.catalog, Vec::new());
        let mut speed_up = |target, what: String, factor: f64| {
            changes.push((vec![Change::Speedup(target, factor)], faster(&what, factor)));
        };
        let (code, mut parts) = (Code::new(profile), Vec::new());
        for (name, factor) in &self.speedups {
            if let Some(line) = select::sampled_line(profile, &code, name)? {
                parts.push((name, line, *factor));
            } else {
                let operators = select::operators(profile, name)?;
                speed_up(Target::Operators(operators), describe(profile, name), *factor);
            }
        }
        for (name, factor) in &self.function_speedups {
            parts.push((name, Part::Functions(select::functions(profile, &code, name)?), *factor));
        }
        for (name, factor) in &self.worker_speedups {
            let worker = select::worker(profile, name)?;
            speed_up(Target::Worker(worker), catalog.worker(worker), *factor);
        }
        for (link, factor) in &self.link_speedups {
            let (from, to) =
                link.split_once(':').context("write a link as FROM:TO=FACTOR, such as 0:1=2")?;
            let (from, to) = (select::worker(profile, from)?, select::worker(profile, to)?);
            let what = format!("the link from {} to {}", catalog.worker(from), catalog.worker(to));
            speed_up(Target::Link(from, to), what, *factor);
        }
        for name in &self.spreads {
            let operators = select::operators(profile, name)?;
            let workers =
                operators.iter().map(|&id| possible_workers(profile, id)).fold(1, usize::max);
            let over = counted(workers as u64, &catalog.engine.worker);
            let words = format!("{} even over {over}", describe(profile, name));
            changes.push((vec![Change::Spread(operators, workers)], words));
        }
        if let Some(workers) = self.workers {
            let words = counted(workers.into(), &catalog.engine.worker);
            changes.push((vec![Change::Workers(workers as usize)], words));
        }
        changes.extend(code_changes(&code, parts));
        Ok(changes)
    }
}

/// The named parts change together, since one may call another or share its operator.
fn code_changes(
    code: &Code<'_>,
    parts: Vec<(&String, Part<'_>, f64)>,
) -> Option<(Vec<Change>, String)> {
    let (mut factors, mut words) = (Vec::new(), Vec::new());
    for (name, part, factor) in parts {
        words.push(faster(&code.describe(name, &part), factor));
        factors.push((part, factor));
    }
    (!words.is_empty()).then(|| (code.speed_up_parts(&factors), words.join(" and ")))
}

fn faster(what: &str, factor: f64) -> String {
    let times = if factor == 2.0 { "twice".into() } else { format!("{factor} times") };
    format!("{what} {times} as fast")
}

fn describe(profile: &Profile, name: &str) -> String {
    name.trim_start_matches('#')
        .parse()
        .map_or_else(|_| printable(name), |id| profile.catalog.title(id))
}
