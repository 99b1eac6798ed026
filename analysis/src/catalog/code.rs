//! What the sampler found out about the program's code: the stacks that samples refer to, and the
//! source around them.

use std::collections::BTreeMap;
use std::sync::Arc;

use tautline_logformat::code::{Code, Frame};

/// The tables are shared, because a live analysis copies its catalog whenever a fact arrives.
#[derive(Clone, Debug, Default)]
pub struct CodeFacts {
    frames: Arc<BTreeMap<u64, Frame>>,
    stacks: Arc<BTreeMap<u64, Arc<[u64]>>>,
    /// For each file, the text of some of its lines.
    pub sources: Arc<BTreeMap<String, BTreeMap<u32, String>>>,
    lost: BTreeMap<u64, u64>,
    /// Sentences that say what could not be found out, and which setting would supply it.
    pub missing: Vec<String>,
}

/// The most sentences that are kept about what is missing.
const MOST_MISSING: usize = 8;

impl CodeFacts {
    pub fn add(&mut self, fact: Code) {
        match fact {
            Code::Frame(frame) => {
                Arc::make_mut(&mut self.frames).insert(frame.frame_id, frame);
            }
            Code::Stack(stack) => {
                Arc::make_mut(&mut self.stacks).insert(stack.stack_id, stack.frames.into());
            }
            Code::Source(source) => {
                let lines = Arc::make_mut(&mut self.sources).entry(source.file).or_default();
                lines.insert(source.line, source.text);
            }
            Code::Lost(lost) => {
                let known = self.lost.entry(lost.worker).or_default();
                *known = lost.samples.max(*known);
            }
            Code::Missing(sentence)
                if self.missing.len() < MOST_MISSING && !self.missing.contains(&sentence) =>
            {
                self.missing.push(sentence);
            }
            _ => {}
        }
    }

    /// A stack's frames, outermost first, if the stack and all of its frames were stated.
    pub fn stack(&self, stack_id: u64) -> Option<Vec<&Frame>> {
        self.stacks.get(&stack_id)?.iter().map(|frame| self.frames.get(frame)).collect()
    }

    /// How many samples were taken and could not be kept.
    pub fn lost_samples(&self) -> u64 {
        self.lost.values().copied().fold(0, u64::saturating_add)
    }
}
