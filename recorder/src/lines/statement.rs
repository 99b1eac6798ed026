//! States dataflows to one stream: with their lines if those are known, and again once they are.

use std::collections::HashMap;
use std::sync::Arc;

use tautline_logformat::Fact;
use tautline_logformat::code::{Code, NO_LINES, STRIPPED};

use super::description::Description;
use super::symbols::wait_for_symbols;

/// Later copies of a dataflow are summed with the first, so their lines would only fill the disk.
const COPIES_WITH_LINES: u32 = 64;
const MOST_SITES: usize = 65_536;

const TOO_SLOW: &str = "The program ended before its debug information had been read, so some \
                        operators have no line. Record a longer run.";

#[derive(Default)]
pub struct Statements {
    /// How many dataflows each site has built.
    copies: HashMap<u64, u32>,
    /// Those that were stated without their lines.
    waiting: Vec<Arc<Description>>,
    /// Whether the stream has a line of the user's code, or has been told why not.
    is_explained: bool,
}

impl Statements {
    /// What can be said about `dataflow` now.
    pub fn state(&mut self, dataflow: &Arc<Description>) -> Arc<[Fact]> {
        if self.copies.len() == MOST_SITES {
            self.copies.clear();
        }
        let copies = self.copies.entry(dataflow.site).or_default();
        if *copies < COPIES_WITH_LINES {
            *copies += 1;
            if let Some(located) = self.located(dataflow) {
                return located;
            }
            dataflow.stacks().filter(|it| it.frames().is_none()).for_each(|it| it.request());
            self.waiting.push(Arc::clone(dataflow));
        }
        Arc::clone(&dataflow.facts)
    }

    /// The facts of the dataflows whose lines have been found since they were stated.
    pub fn restate(&mut self) -> Vec<Arc<[Fact]>> {
        let (mut facts, mut waiting) = (Vec::new(), std::mem::take(&mut self.waiting));
        waiting.retain(|dataflow| self.located(dataflow).map(|found| facts.push(found)).is_none());
        self.waiting = waiting;
        facts
    }

    /// The same at the end of the stream, where it waits for the lines.
    pub fn finish(&mut self) -> Vec<Arc<[Fact]>> {
        if !self.waiting.is_empty() {
            wait_for_symbols();
        }
        let mut facts = self.restate();
        facts.extend((!self.waiting.is_empty()).then(|| [missing(TOO_SLOW)].into()));
        facts
    }

    fn located(&mut self, dataflow: &Description) -> Option<Arc<[Fact]>> {
        let facts = dataflow.located()?;
        let frames = || dataflow.stacks().flat_map(|stack| stack.frames().unwrap_or_default());
        if dataflow.stacks().next().is_none()
            || std::mem::replace(&mut self.is_explained, true)
            || frames().any(|frame| frame.location.is_some())
        {
            return Some(facts);
        }
        // This function of the recorder's is on every stack, and is never inlined.
        let has_symbols = frames().any(|frame| frame.function == "return_addresses");
        let why = missing(if has_symbols { NO_LINES } else { STRIPPED });
        Some(facts.iter().cloned().chain([why]).collect())
    }
}

fn missing(sentence: &str) -> Fact {
    Fact::Code(Code::Missing(sentence.into()))
}
