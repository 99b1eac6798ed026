//! The facts about a run, each kept once however many workers repeat it.

use std::collections::hash_map::Entry;
use std::io;

use foldhash::HashMap;
use tautline_logformat::Fact;

/// The most operators, channels, epochs and workers that one run may name, in all.
const MAX_NAMES: usize = 1 << 24;

/// A run's facts, in the order in which their subjects first came up.
#[derive(Default)]
pub struct Facts {
    list: Vec<Fact>,
    places: HashMap<Subject, usize>,
}

#[derive(PartialEq, Eq, Hash)]
enum Subject {
    Engine,
    Worker(u64),
    Operator(u64),
    Channel(u64),
    Epoch(u64),
    Tasks(u64, usize),
    /// The fact itself, as text: only an equal one replaces it.
    Other(String),
}

impl Subject {
    fn of(fact: &Fact) -> Self {
        match fact {
            Fact::Engine(_) => Subject::Engine,
            Fact::Worker(worker) => Subject::Worker(worker.worker),
            Fact::Operator(operator) => Subject::Operator(operator.operator_id),
            Fact::Channel(channel) => Subject::Channel(channel.channel_id),
            Fact::Epoch(epoch) => Subject::Epoch(epoch.epoch),
            Fact::TaskSet(set) => Subject::Tasks(set.id, set.offset),
            other => Subject::Other(format!("{other:?}")),
        }
    }
}

impl Facts {
    /// Adds `fact`, in place of any earlier one about the same thing.
    pub fn add(&mut self, fact: Fact) -> io::Result<()> {
        match self.places.entry(Subject::of(&fact)) {
            Entry::Occupied(place) => self.list[*place.get()] = fact,
            Entry::Vacant(_) if self.list.len() == MAX_NAMES => {
                let cause = format!("it has more than the limit of {MAX_NAMES} names");
                return Err(io::Error::other(cause));
            }
            Entry::Vacant(place) => {
                place.insert(self.list.len());
                self.list.push(fact);
            }
        }
        Ok(())
    }

    /// The fact about `worker`, if there is one.
    pub fn worker(&self, worker: u64) -> Option<&Fact> {
        self.places.get(&Subject::Worker(worker)).map(|&place| &self.list[place])
    }

    /// Whether adding `fact` would change nothing.
    pub fn contains(&self, fact: &Fact) -> bool {
        self.places.get(&Subject::of(fact)).is_some_and(|&place| self.list[place] == *fact)
    }

    /// The facts so far.
    pub fn as_slice(&self) -> &[Fact] {
        &self.list
    }

    /// The facts.
    pub fn into_vec(self) -> Vec<Fact> {
        self.list
    }
}
