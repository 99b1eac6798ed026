//! Counting a trace's imperfections, and keeping the earliest of each kind as its example.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tautline_logformat::{Problem, ProblemKind};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Problems(BTreeMap<ProblemKind, Tally>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Tally {
    count: u64,
    /// The least time and text, so that every thread count picks the same.
    example: (u64, String),
}

impl Problems {
    #[cold]
    pub fn add(&mut self, kind: ProblemKind, time: u64, describe: impl FnOnce() -> String) {
        match self.0.get_mut(&kind) {
            Some(tally) if tally.example.0 < time => tally.count += 1,
            _ => self.add_tally(kind, Tally { count: 1, example: (time, describe()) }),
        }
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(kind, tally)| self.add_tally(kind, tally));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn list(&self) -> Vec<Problem> {
        let problem = |(&kind, Tally { count, example: (time, text) }): (_, &Tally)| {
            let time = Duration::from_nanos(*time);
            Problem::new(kind, *count, format!("At {time:?}, {text}. {}", advice(kind)))
        };
        self.0.iter().map(problem).collect()
    }

    fn add_tally(&mut self, kind: ProblemKind, tally: Tally) {
        let sum = self.0.entry(kind).or_insert(Tally { count: 0, example: tally.example.clone() });
        sum.count += tally.count;
        if tally.example < sum.example {
            sum.example = tally.example;
        }
    }
}

fn advice(kind: ProblemKind) -> &'static str {
    match kind {
        ProblemKind::UnmatchedSend | ProblemKind::UnmatchedReceive => {
            "It is no edge of the graph. Both ends must agree on the activity type, the workers, \
             the channel and the correlator, and lie within the horizon of each other."
        }
        ProblemKind::UnmatchedStart => {
            "It runs to the worker's last record. Log an End with the same type and operator."
        }
        ProblemKind::UnmatchedEnd => {
            "That End is ignored. It needs a Start with the same type and operator among the \
             4,096 innermost open activities."
        }
        ProblemKind::LateRecord => "It is left out of the profile of the code.",
        ProblemKind::Cycle => "The cycle is broken at that message. Log finer timestamps.",
        _ => "It counts as taking no time. Synchronise the clocks, or record a shorter run.",
    }
}

/// ` on channel 3` for `Some(3)`, and nothing for `None`.
pub(crate) fn optional(words: &str, id: Option<u64>) -> String {
    id.map(|id| format!(" {words} {id}")).unwrap_or_default()
}
