//! The index of several runs' reports.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Serialize;
use tautline_analysis::profile::Profile;

use super::operators::Part;
use super::{Page, Words};
use crate::json::Quantiles;

/// The most parts of a run's path that the index names.
const MOST_PARTS: usize = 24;

/// The runs of a batch, in the order in which they were given.
#[derive(Default, Serialize)]
pub struct Index {
    runs: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    name: String,
    run: Option<Run>,
    error: Option<String>,
}

#[derive(Serialize)]
struct Run {
    file: String,
    words: Words,
    headline: String,
    finding: Option<String>,
    complete: bool,
    problems: usize,
    workers: usize,
    duration_ns: u64,
    /// Of the latencies, or else of the windows' lengths.
    slowness: Option<Quantiles>,
    /// Operators go by their scope and name here, since their ids differ between runs.
    operators: Vec<(String, u64)>,
    rest: Vec<(Part, u64)>,
}

impl Index {
    /// The name of the index in the batch's folder.
    pub const FILE: &str = "index.html";

    /// A name for each input's report that is safe in a link, and differs in more than letter case.
    pub fn file_names(inputs: &[PathBuf]) -> Vec<String> {
        let mut taken = BTreeSet::from([Self::FILE.to_owned()]);
        let name = |input: &PathBuf| {
            let own = if input.is_dir() { input.file_name() } else { input.file_stem() };
            let safe = |c: char| if c.is_alphanumeric() || "._".contains(c) { c } else { '-' };
            let stem: String =
                own.unwrap_or_default().to_string_lossy().chars().take(60).map(safe).collect();
            let stem =
                Some(stem.trim_matches(['.', '-'])).filter(|s| !s.is_empty()).unwrap_or("run");
            let (mut name, mut number) = (format!("{stem}.html"), 1);
            while !taken.insert(name.to_lowercase()) {
                number += 1;
                name = format!("{stem}-{number}.html");
            }
            name
        };
        inputs.iter().map(name).collect()
    }

    /// Gives `page` a link back to the index.
    pub fn adopt(page: &mut Page) {
        page.index = Some(Self::FILE);
    }

    /// Lists a run whose report is in `file`.
    pub fn add(&mut self, file: &str, page: &Page, profile: &Profile) {
        let (mut operators, mut rest) = (BTreeMap::<_, u64>::new(), BTreeMap::new());
        for usage in profile.summary.usage.iter().filter(|usage| usage.path_ns > 0) {
            *match Part::of(&usage.charge) {
                Part::Operator(id) => operators.entry(profile.catalog.title(id.0)).or_default(),
                part => rest.entry(part).or_default(),
            } += usage.path_ns;
        }
        let mut operators: Vec<_> = operators.into_iter().collect();
        operators.sort_by_key(|operator| Reverse(operator.1));
        operators.truncate(MOST_PARTS);
        let run = Run {
            file: file.into(),
            words: page.words.clone(),
            headline: page.headline.clone(),
            finding: page.findings.first().map(|finding| finding.title.clone()),
            complete: page.complete,
            problems: page.problems.len(),
            workers: profile.workers.len(),
            duration_ns: page.duration_ns,
            slowness: page.latency.or(page.length),
            operators,
            rest: rest.into_iter().collect(),
        };
        self.runs.push(Entry { name: page.title.clone(), run: Some(run), error: None });
    }

    /// Lists a run that gave no result.
    pub fn add_failure(&mut self, name: String, error: String) {
        self.runs.push(Entry { name, run: None, error: Some(error) });
    }

    /// How many of the runs have a report.
    pub fn reports(&self) -> usize {
        self.runs.iter().filter(|entry| entry.run.is_some()).count()
    }
}
