//! Giving each different frame and stack an id, and stating it once as a fact.

use foldhash::HashMap;
use tautline_logformat::code::{CallStack, Code, Frame};

/// How many different stacks are kept whole. Later ones keep only the frames that matter most.
const MOST_STACKS: usize = 50_000;

pub struct Stacks {
    first_id: u64,
    frames: Vec<Known>,
    positions: HashMap<Frame, usize>,
    stacks: HashMap<Vec<usize>, u64>,
}

struct Known {
    frame: Frame,
    calls_operators: bool,
    is_stated: bool,
}

impl Stacks {
    /// Each machine of a run has its own sampler. A `worker` that only this one samples keeps its
    /// ids apart from theirs.
    pub fn new(worker: u64) -> Self {
        let (frames, positions, stacks) = Default::default();
        Self { first_id: worker << 32, frames, positions, stacks }
    }

    /// The position by which [`Self::stack`] knows `frame`.
    pub fn frame(&mut self, frame: Frame) -> usize {
        *self.positions.entry(frame).or_insert_with_key(|frame| {
            let mut frame = frame.clone();
            frame.frame_id = self.first_id + self.frames.len() as u64;
            let calls_operators = calls_operators(&frame.function);
            self.frames.push(Known { frame, calls_operators, is_stated: false });
            self.frames.len() - 1
        })
    }

    /// The id of the stack of `frames`, which are innermost first. What is new goes in `facts`.
    pub fn stack(&mut self, mut frames: Vec<usize>, facts: &mut Vec<Code>) -> u64 {
        let is_own = |&position: &usize| self.frames[position].frame.own;
        let engine = frames.iter().position(|&position| self.frames[position].calls_operators);
        if let Some(outermost) = engine.or_else(|| frames.iter().rposition(is_own)) {
            frames.truncate(outermost + 1);
        }
        // Recursion would make a new stack of every depth.
        frames.dedup();
        if self.stacks.len() >= MOST_STACKS && !self.stacks.contains_key(&frames) {
            let mut index = 0..;
            frames.retain(|position| index.next() == Some(0) || is_own(position));
            frames.truncate(3);
        }
        let next_id = self.first_id + self.stacks.len() as u64;
        *self.stacks.entry(frames).or_insert_with_key(|frames| {
            let ids = frames.iter().rev().map(|&position| {
                let known = &mut self.frames[position];
                if !std::mem::replace(&mut known.is_stated, true) {
                    facts.push(Code::Frame(known.frame.clone()));
                }
                known.frame.frame_id
            });
            let stack = CallStack::new(next_id, ids.collect());
            facts.push(Code::Stack(stack));
            next_id
        })
    }
}

/// Whether `function` is one through which timely runs operators. What called it is not their work.
fn calls_operators(function: &str) -> bool {
    let ends = ["::schedule", "::step_or_park"];
    function.contains("timely") && ends.iter().any(|end| function.ends_with(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The functions that are kept of a stack, outermost first. Those in `shop` are the user's.
    fn kept(stacks: &mut Stacks, functions: &[&str]) -> Vec<String> {
        let frames = functions.iter().rev().map(|&function| {
            let mut frame = Frame::new(0, function);
            frame.own = function.starts_with("shop");
            stacks.frame(frame)
        });
        let (frames, mut facts) = (frames.collect(), Vec::new());
        stacks.stack(frames, &mut facts);
        let Some(Code::Stack(stack)) = facts.last() else { return Vec::new() };
        stack.frames.iter().map(|&id| stacks.frames[id as usize].frame.function.clone()).collect()
    }

    #[test]
    fn a_stack_begins_at_the_operator_or_else_at_the_users_code() {
        let (stacks, schedule) = (&mut Stacks::new(0), "<a::B as timely::Schedule>::schedule");
        let in_operator = ["start", "shop::main", schedule, schedule, "shop::sum", "clone"];
        assert_eq!(kept(stacks, &in_operator), [schedule, "shop::sum", "clone"]);
        let in_driver = ["start", "shop::main", "shop::walk", "shop::walk", "read"];
        assert_eq!(kept(stacks, &in_driver), ["shop::main", "shop::walk", "read"]);
        assert!(kept(stacks, &in_driver).is_empty(), "a stack is stated once");
    }

    #[test]
    fn past_the_limit_a_new_stack_keeps_its_leaf_and_the_users_frames() {
        let stacks = &mut Stacks::new(0);
        (0..MOST_STACKS).for_each(|index| drop(kept(stacks, &[&index.to_string()])));
        assert_eq!(kept(stacks, &["shop::sum", "fold", "next", "clone"]), ["shop::sum", "clone"]);
    }
}
