//! An alert as its subscribers get it: a line for people, and JSON with its evidence.

use std::fmt;

use serde::Serialize;
use tautline_pag::Window;

use super::measure::{Reading, Subject};
use super::rule::{Measure, Rule, Unit};
use crate::catalog::{Catalog, printable, short};
use crate::units::{capitalized, duration};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Fired,
    Resolved,
}

/// A rule has fired or resolved. It displays as one line that is safe for a terminal.
#[derive(Clone, Serialize)]
pub struct Alert {
    /// Counts the firings. An alert that resolves has the id with which it fired.
    pub id: u64,
    pub state: State,
    pub rule: String,
    measure: Measure,
    /// From the start of the run.
    pub at_ns: u64,
    /// What happened, in a sentence that is safe for a terminal.
    pub message: String,
    #[serde(flatten)]
    place: Place,
    value: f64,
    level: f64,
    unit: Unit,
    /// The window that decided it, with its path. A stall has the last one that closed, if any.
    #[serde(skip)]
    pub window: Option<Window>,
}

#[derive(Clone, Default, Serialize)]
struct Place {
    operator: Option<u64>,
    name: Option<String>,
    worker: Option<u64>,
    from: Option<u64>,
    to: Option<u64>,
}

/// A rule's change of state for one subject.
#[derive(Clone, Copy)]
pub struct Change {
    pub id: u64,
    pub state: State,
    pub subject: Subject,
    pub reading: Reading,
    /// The bottleneck before it moved.
    pub before: Option<Subject>,
}

impl Alert {
    pub(super) fn new(
        rule: &Rule,
        change: Change,
        at_ns: u64,
        window: Option<&Window>,
        catalog: &Catalog,
    ) -> Self {
        let culprit = change.reading.culprit;
        let mut operator = culprit.and_then(|charge| charge.operator());
        let mut worker = culprit.and_then(|charge| charge.worker());
        let mut link = culprit.and_then(|charge| charge.link());
        match change.subject {
            Subject::Operator(id) => operator = Some(id),
            Subject::Worker(id) => worker = Some(id),
            Subject::Link(from, to) => link = Some((from, to)),
            Subject::Total => operator = operator.filter(|_| rule.measure != Measure::Skew),
        }
        let (name, (from, to)) = (operator.map(|id| catalog.name(id)), link.unzip());
        Self {
            id: change.id,
            state: change.state,
            rule: rule.name.clone(),
            measure: rule.measure,
            at_ns,
            message: message(rule, &change, window.and_then(|window| window.epoch), catalog),
            place: Place { operator, name, worker, from, to },
            value: change.reading.value,
            level: rule.level,
            unit: rule.measure.unit(),
            window: window.cloned(),
        }
    }

    pub(super) fn explain(&mut self, cause: &str) {
        self.message = format!("{} {}", self.message, printable(cause));
    }
}

impl fmt::Display for Alert {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let state = if self.state == State::Fired { "fired" } else { "resolved" };
        write!(
            out,
            "{state:<8} at {:>7}  {}: {}",
            duration(self.at_ns),
            short(&self.rule),
            self.message
        )
    }
}

fn message(rule: &Rule, change: &Change, epoch: Option<u64>, catalog: &Catalog) -> String {
    let title = |subject| match subject {
        Subject::Operator(id) => catalog.title(id),
        Subject::Worker(id) => catalog.worker(id),
        Subject::Link(from, to) => {
            format!("the link from {} to {}", catalog.worker(from), catalog.worker(to))
        }
        Subject::Total => "the selection".into(),
    };
    let (subject, culprit) = (title(change.subject), change.reading.culprit);
    let place = culprit.map_or(subject.clone(), |charge| catalog.describe(&charge));
    let [value, level] = [change.reading.value, rule.level].map(|it| rule.measure.unit().show(it));
    let (word, fired) = (&catalog.engine.epoch, change.state == State::Fired);
    let window = epoch.map_or("this window".into(), |epoch| catalog.epoch(epoch));
    let fact = match rule.measure {
        Measure::BottleneckMoves if !fired => return format!("The move to {subject} is over."),
        Measure::BottleneckMoves => {
            let before = change.before.map(title).unwrap_or_default();
            return format!(
                "The bottleneck moved from {before} to {subject}, which is {value} of the path \
                 of {window}."
            );
        }
        Measure::FallingBehind if !fired => return format!("The run caught up by {window}."),
        Measure::FallingBehind => {
            let since = change.reading.since_epoch.map_or(window.clone(), |it| catalog.epoch(it));
            return format!(
                "Input has come faster than it is served since {since}, and {window} took {value}."
            );
        }
        Measure::NoProgress if fired => format!("No {word} closed for {value}"),
        Measure::NoProgress => return format!("{} closed after {value}.", capitalized(&window)),
        Measure::EpochLatency => format!("{} took {value}", capitalized(&window)),
        Measure::PathShare => format!("In {window}, {subject} is {value} of the path"),
        _ if culprit.is_none() => format!("In {window}, {subject} has too little to measure"),
        Measure::Activation => format!("In {window}, {place} ran for {value} at a stretch"),
        Measure::Flight => format!("In {window}, {place} took {value}"),
        Measure::Skew => {
            let busiest = culprit.and_then(|charge| charge.worker()).map(|id| catalog.worker(id));
            format!(
                "In {window}, {subject} takes {value} times its mean on {}",
                busiest.unwrap_or_default()
            )
        }
    };
    format!("{fact}; the limit is {level}.")
}
