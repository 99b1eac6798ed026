//! The profile of the code, by line and by function.

use serde::Serialize;
use tautline_analysis::code::{self, Measure, Sampled, by_function, by_line, total};

/// A function is left out of a list if it has less than one part in this many of the list's time.
const PARTS: u64 = 500;

/// The run's samples: those on the path, all the busy ones, and what is missing.
#[derive(Serialize)]
pub struct RunCode<'a> {
    #[serde(flatten)]
    path: Code<'a>,
    busy: Code<'a>,
    lost_samples: u64,
    missing: Vec<String>,
}

#[derive(Serialize)]
pub struct Code<'a> {
    samples: u64,
    ns: u64,
    by_line: Vec<Line<'a>>,
    by_function: Vec<Function<'a>>,
}

#[derive(Serialize)]
struct Line<'a> {
    file: &'a str,
    line: u32,
    ns: u64,
    samples: u64,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    self_ns: u64,
    total_ns: u64,
    samples: u64,
}

impl<'a> RunCode<'a> {
    /// `None` for a run that nobody tried to sample.
    pub fn new(code: &code::Code<'a>) -> Option<Self> {
        let missing = code.notes();
        (!code.stacks.is_empty() || !missing.is_empty()).then(|| Self {
            path: Code::new(&code.stacks, Measure::Path),
            busy: Code::new(&code.stacks, Measure::Busy),
            lost_samples: code.lost_samples(),
            missing,
        })
    }
}

impl<'a> Code<'a> {
    pub fn new(stacks: &[Sampled<'a>], measure: Measure) -> Self {
        let all = total(stacks, measure);
        let lines = by_line(stacks, measure).into_iter().map(|it| Line {
            file: it.file,
            line: it.line,
            ns: it.amount.ns,
            samples: it.amount.samples,
        });
        let functions = by_function(stacks, measure).into_iter().map(|it| Function {
            name: it.name,
            self_ns: it.own.ns,
            total_ns: it.total.ns,
            samples: it.total.samples,
        });
        Self {
            samples: all.samples,
            ns: all.ns,
            by_line: lines.collect(),
            by_function: functions.filter(|it| it.total_ns >= all.ns / PARTS).collect(),
        }
    }
}
