//! The index of several runs' reports.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;
use tautline_analysis::profile::Profile;

use super::operators::Part;
use super::{Page, Words};
use crate::json::Quantiles;

/// The most parts of a run's path that the index names.
const MOST_PARTS: usize = 24;

/// The runs of a batch, in the order in which they were given.
#[derive(Serialize)]
pub struct Index {
    runs: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    /// The input as the user named it.
    name: String,
    /// As much of the end of that name as tells it from the others.
    label: String,
    #[serde(skip)]
    file: String,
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
    length: Option<Quantiles>,
    latency: Option<Quantiles>,
    /// Operators go by their scope and name here, since their ids differ between runs.
    operators: Vec<(String, u64)>,
    rest: Vec<(Part, u64)>,
}

impl Index {
    /// The name of the index in the batch's folder.
    pub const FILE: &str = "index.html";

    /// An index in which no input has a result yet.
    pub fn new(inputs: &[PathBuf]) -> Self {
        let mut taken = BTreeSet::from([Self::FILE.to_owned()]);
        let entry = |input: &PathBuf| {
            let label = label(input, inputs);
            let stem = if input.is_dir() { label.clone() } else { label.with_extension("") };
            Entry {
                name: input.display().to_string(),
                label: label.display().to_string(),
                file: file_name(&stem, &mut taken),
                run: None,
                error: None,
            }
        };
        Self { runs: inputs.iter().map(entry).collect() }
    }

    /// The name of each input's report.
    pub fn file_names(&self) -> Vec<String> {
        self.runs.iter().map(|entry| entry.file.clone()).collect()
    }

    /// Lists the result of input number `at`, and gives its page a link back to the index.
    pub fn add(&mut self, at: usize, page: &mut Page, profile: &Profile) {
        page.index = Some(Self::FILE);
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
            file: self.runs[at].file.clone(),
            words: page.words.clone(),
            headline: page.headline.clone(),
            finding: page.findings.first().map(|finding| finding.title.clone()),
            complete: page.complete,
            problems: page.problems.len(),
            workers: profile.workers.len(),
            duration_ns: page.duration_ns,
            length: page.length,
            latency: page.latency,
            operators,
            rest: rest.into_iter().collect(),
        };
        self.runs[at].run = Some(run);
    }

    /// Says why input number `at` gave no result.
    pub fn add_failure(&mut self, at: usize, error: String) {
        self.runs[at].error = Some(error);
    }

    /// How many of the runs have a report.
    pub fn reports(&self) -> usize {
        self.runs.iter().filter(|entry| entry.run.is_some()).count()
    }
}

/// The last components of `input`, as many as it takes to tell it from the other `inputs`.
fn label(input: &Path, inputs: &[PathBuf]) -> PathBuf {
    let shared = |other: &PathBuf| {
        input.iter().rev().zip(other.iter().rev()).take_while(|(own, other)| own == other).count()
    };
    let shared = inputs.iter().filter(|other| *other != input).map(shared).max().unwrap_or(0);
    input.iter().skip(input.iter().count().saturating_sub(shared + 1)).collect()
}

/// A name that is safe in a link, and differs from those that are `taken` in more than letter case.
fn file_name(stem: &Path, taken: &mut BTreeSet<String>) -> String {
    let safe = |c: char| if c.is_alphanumeric() || "._".contains(c) { c } else { '-' };
    let stem: String = stem.to_string_lossy().chars().take(60).map(safe).collect();
    let stem = Some(stem.trim_matches(['.', '-'])).filter(|s| !s.is_empty()).unwrap_or("run");
    let (mut name, mut number) = (format!("{stem}.html"), 1);
    while !taken.insert(name.to_lowercase()) {
        number += 1;
        name = format!("{stem}-{number}.html");
    }
    name
}
