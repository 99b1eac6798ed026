//! Stands in for the `kernel` module on systems whose threads cannot be sampled.

use std::time::Duration;

use tautline_logformat::recording::Header;

use crate::round::Round;

#[derive(Default)]
pub struct Threads {}

impl Threads {
    pub fn follow(&mut self, _: &Header, round: &mut Round) {
        let sentence = "No stacks were sampled, because that needs Linux on x86-64 or AArch64. \
            Record there to see what runs inside each operator.";
        round.missing.push(sentence.into());
    }

    pub fn pause(&self) -> Option<Duration> {
        None
    }

    pub fn drain(&mut self, _: &mut Round, _is_last: bool) {}
}

#[test]
fn a_worker_that_cannot_be_sampled_gets_one_sentence() {
    let mut round = Round::default();
    Threads::default().follow(&Header::new(0, 1), &mut round);
    assert!(matches!(&round.missing[..], [sentence] if sentence.contains("needs Linux")));
}
