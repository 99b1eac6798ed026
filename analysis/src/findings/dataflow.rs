//! What the channels say about a differential dataflow: which operators arrange, join and reduce,
//! and what feeds them.

use tautline_logformat::fact::{Channel, Role};

use crate::profile::Profile;

/// How many operators in a row are followed, which also ends a cycle.
pub const MOST_STEPS: usize = 32;

#[derive(Clone, Copy)]
pub struct Dataflow<'a>(pub &'a Profile);

impl<'a> Dataflow<'a> {
    /// The channel that an operator reads, if it reads just one. A scope reads none itself.
    pub fn only_input(self, operator: u64) -> Option<&'a Channel> {
        only(self.0.catalog.inputs(operator)).filter(|_| self.is_operator(operator))
    }

    pub fn only_output(self, operator: u64) -> Option<&'a Channel> {
        only(self.0.catalog.outputs(operator)).filter(|_| self.is_operator(operator))
    }

    pub fn is_operator(self, operator: u64) -> bool {
        self.0.catalog.role(operator) == Role::Operator
    }

    /// Whether it turns a collection into an arrangement.
    pub fn arranges(self, operator: u64) -> bool {
        self.only_input(operator).is_some_and(|input| !input.arranged) && self.keeps(operator)
    }

    pub fn joins(self, operator: u64) -> bool {
        self.is_operator(operator) && self.0.catalog.arranged_inputs(operator).count() == 2
    }

    /// Whether it reads one arrangement and keeps another, which only the samples can tell.
    pub fn reduces(self, operator: u64) -> bool {
        self.only_input(operator).is_some_and(|input| input.arranged)
            && self.0.arrangements.contains_key(&operator)
    }

    /// Whether it reads one collection and writes another, as a map or a filter does.
    pub fn is_linear(self, operator: u64) -> bool {
        self.only_input(operator).is_some_and(|input| !input.arranged) && !self.keeps(operator)
    }

    fn keeps(self, operator: u64) -> bool {
        self.0.catalog.outputs(operator).any(|output| output.arranged)
            || self.0.arrangements.contains_key(&operator)
    }

    /// Whether the program built it by calling `function`. Where the call is not known, the name
    /// that the library gives such an operator tells.
    pub fn is_call(self, operator: u64, function: &str) -> bool {
        self.0.catalog.operators.get(&operator).is_some_and(|operator| {
            operator.call.as_deref() == Some(function)
                || operator.name.eq_ignore_ascii_case(function)
        })
    }

    /// The linear operators that lead to `operator`, nearest first.
    pub fn linear_before(self, operator: u64) -> impl Iterator<Item = u64> + 'a {
        let before =
            move |id: &u64| Some(self.only_input(*id)?.from).filter(|&it| self.is_linear(it));
        std::iter::successors(before(&operator), before).take(MOST_STEPS)
    }

    /// Those of them that feed nothing else.
    pub fn sole_feeders(self, operator: u64) -> impl Iterator<Item = u64> + 'a {
        self.linear_before(operator).take_while(move |&id| self.only_output(id).is_some())
    }

    /// The operators that read an arrangement, also inside the scopes that it enters. One that
    /// reads it twice comes twice.
    pub fn readers(self, arrangement: u64) -> Vec<u64> {
        let outputs = |id| self.0.catalog.outputs(id).filter(|channel| channel.arranged);
        let (mut channels, mut readers): (Vec<_>, _) = (outputs(arrangement).collect(), Vec::new());
        for _ in 0..MOST_STEPS {
            for channel in std::mem::take(&mut channels) {
                if !self.is_operator(channel.to) {
                    // Channels have no ports, but the one inside is made right after the one outside.
                    let inside = outputs(channel.to).filter(|inner| {
                        inner.channel_id > channel.channel_id
                            && inner.data_type == channel.data_type
                    });
                    channels.extend(inside.min_by_key(|inner| inner.channel_id));
                } else if self.only_input(channel.to).is_some()
                    && !self.reduces(channel.to)
                    && self.keeps(channel.to)
                {
                    channels.extend(outputs(channel.to));
                } else {
                    readers.push(channel.to);
                }
            }
        }
        readers
    }

    pub fn records_in(self, operator: u64) -> u64 {
        self.0.operators.get(&operator).map_or(0, |facts| facts.total.records_in)
    }

    /// The records that it wrote. Each of its readers gets all of them.
    pub fn records_out(self, operator: u64) -> u64 {
        let sent = self.0.operators.get(&operator).map_or(0, |facts| facts.total.records_out);
        sent / self.0.catalog.outputs(operator).count().max(1) as u64
    }

    pub fn busy_ns(self, operator: u64) -> u64 {
        self.0.operators.get(&operator).map_or(0, |facts| facts.busy_ns())
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
