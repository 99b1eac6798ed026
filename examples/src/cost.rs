//! Planted costs. They are a fixed amount of arithmetic, so they slow down on a busy machine as
//! real work does.

use std::hint::black_box;

use timely::dataflow::StreamVec;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::Operator;

/// Each round depends on the one before and takes five cycles, so this is about right at 3 GHz.
const ROUNDS_PER_MICROSECOND: f64 = 600.0;

/// The work that an operator does for each record.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// The operator's name.
    pub name: &'static str,
    microseconds: f64,
}

impl Cost {
    pub(crate) fn new(name: &'static str, microseconds: f64) -> Self {
        Self { name, microseconds }
    }

    /// The same work, `factor` times over.
    #[must_use]
    pub fn times(self, factor: f64) -> Self {
        Self { microseconds: self.microseconds * factor, ..self }
    }

    /// Does the work for `records` records.
    pub fn spend(self, records: usize) {
        let mut rounds = (self.microseconds * records as f64 * ROUNDS_PER_MICROSECOND) as u64;
        let mut state = black_box(1u64);
        while rounds > 0 {
            state = (state ^ state >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            rounds -= 1;
        }
        black_box(state);
    }
}

/// Plants a cost in a stream.
pub trait Plant {
    /// Passes the records on through an operator that has the cost and its name.
    #[must_use]
    fn plant(self, cost: Cost) -> Self;
}

impl Plant for StreamVec<'_, u64, u64> {
    fn plant(self, cost: Cost) -> Self {
        self.unary(Pipeline, cost.name, |_, _| {
            move |input, output| {
                input.for_each(|time, records| {
                    cost.spend(records.len());
                    output.session(&time).give_container(records);
                });
            }
        })
    }
}
