//! Summing the dataflows that a program builds again and again, as a server does for each query.
//!
//! Timely gives each copy new ids. Apart, no copy amounts to anything, and their names and totals
//! fill the memory. So the records of later copies take the ids of the first.

use std::collections::BTreeMap;
use std::io;

use foldhash::HashMap;
use tautline_logformat::fact::Role;
use tautline_logformat::sample::Reading;
use tautline_logformat::{Event, Fact, Sample};

use crate::facts::Facts;

/// Up to this many copies stay apart, since the same shape may well run different code.
const FEW: u64 = 8;

/// The dataflows that have the same names and channels.
struct Kind {
    /// The id of the first. A dataflow's id is that of its outermost scope, and its lowest.
    first: u64,
    /// How far the ids of its parts reach beyond that.
    span: u64,
    copies: u64,
}

/// Stands between the streams and their [`Facts`], and holds back those of surplus copies.
#[derive(Default)]
pub struct Census {
    kinds: Vec<Kind>,
    /// Positions in `kinds`, by a dataflow's facts with the ids counted from its own.
    by_shape: HashMap<Vec<Fact>, usize>,
    /// The same, by a dataflow's id.
    by_id: BTreeMap<u64, usize>,
    /// The id and the shape of the dataflow whose facts are coming in.
    current: Option<(u64, Vec<Fact>)>,
}

impl Census {
    /// Takes a stream's next fact. The adapter states a dataflow's together, outermost scope first.
    pub fn add(&mut self, fact: Fact, facts: &mut Facts) -> io::Result<()> {
        if let Some((id, shape)) = &mut self.current
            && is_inside(&fact, *id)
        {
            shape.push(renumbered(fact, |part| part - *id));
            return Ok(());
        }
        self.end_dataflow(facts)?;
        match &fact {
            Fact::Operator(scope) if scope.role == Role::Scope && scope.parent.is_none() => {
                let id = scope.operator_id;
                self.current = Some((id, vec![renumbered(fact, |part| part - id)]));
                Ok(())
            }
            _ => facts.add(fact),
        }
    }

    /// Says that the latest dataflow has no more facts.
    pub fn end_dataflow(&mut self, facts: &mut Facts) -> io::Result<()> {
        let Some((id, shape)) = self.current.take() else { return Ok(()) };
        if self.is_known_or_surplus(id, &shape) {
            return Ok(());
        }
        shape.into_iter().try_for_each(|fact| facts.add(renumbered(fact, |part| part + id)))
    }

    fn is_known_or_surplus(&mut self, id: u64, shape: &[Fact]) -> bool {
        let span = shape.iter().filter_map(subject).max().unwrap_or(0);
        let position = self.by_shape.get(shape).copied();
        // Another worker has stated it, or one dataflow was built in the middle of another.
        if let Some((&other, &known)) = self.by_id.range(..=id + span).next_back()
            && id <= other + self.kinds[known].span
        {
            return (other, Some(known)) == (id, position);
        }
        let position = position.unwrap_or_else(|| {
            self.by_shape.insert(shape.to_vec(), self.kinds.len());
            self.kinds.push(Kind { first: id, span, copies: 0 });
            self.kinds.len() - 1
        });
        self.by_id.insert(id, position);
        self.kinds[position].copies += 1;
        self.kinds[position].copies > FEW
    }

    /// Leaves only the first copy of each repeated dataflow in `facts`, under a name that says so.
    pub fn finish(self, facts: &mut Vec<Fact>) -> Repeats {
        let copy = |(&id, &position): (_, &usize)| {
            let Kind { first, span, copies } = self.kinds[position];
            (copies > FEW).then_some(Repeat { id, span, first })
        };
        let repeats = Repeats(self.by_id.iter().filter_map(copy).collect());
        facts.retain_mut(|fact| {
            let Some(repeat) = subject(fact).and_then(|id| repeats.holding(id)) else {
                return true;
            };
            if let Fact::Operator(scope) = fact
                && scope.operator_id == repeat.id
            {
                scope.name += " (repeated)";
                (scope.repeated, scope.anonymous) = (true, false);
            }
            repeat.id == repeat.first
        });
        repeats
    }
}

/// The copies of repeated dataflows, in the order of their ids.
#[derive(Debug, Default)]
pub struct Repeats(Vec<Repeat>);

#[derive(Debug)]
struct Repeat {
    id: u64,
    span: u64,
    first: u64,
}

impl Repeats {
    /// Gives each operator the id that it has in the first copy. Channels keep theirs, since
    /// messages are matched by them.
    pub fn sum(&self, events: &mut [Event], samples: &mut [Sample]) {
        if self.0.is_empty() {
            return;
        }
        let original = |id| self.holding(id).map_or(id, |repeat| id - repeat.id + repeat.first);
        for event in events {
            *event = event.with_operator_id(event.operator_id().map(original));
        }
        for sample in samples {
            match &mut sample.sample {
                Reading::Arrangement(size) => size.operator_id = original(size.operator_id),
                Reading::Frontier(frontier) => {
                    let operators = frontier.holding.iter_mut().chain(&mut frontier.unread);
                    operators.for_each(|id| *id = original(*id));
                }
                _ => {}
            }
        }
    }

    fn holding(&self, id: u64) -> Option<&Repeat> {
        let begun = &self.0[..self.0.partition_point(|repeat| repeat.id <= id)];
        begun.last().filter(|repeat| id - repeat.id <= repeat.span)
    }
}

/// The id of the operator or channel. Timely takes both from one counter.
fn subject(fact: &Fact) -> Option<u64> {
    match fact {
        Fact::Operator(operator) => Some(operator.operator_id),
        Fact::Channel(channel) => Some(channel.channel_id),
        _ => None,
    }
}

fn is_inside(fact: &Fact, dataflow: u64) -> bool {
    let refers_inside = match fact {
        Fact::Operator(inner) => inner.role != Role::Driver && inner.parent >= Some(dataflow),
        Fact::Channel(channel) => channel.from.min(channel.to) >= dataflow,
        _ => false,
    };
    refers_inside && subject(fact) > Some(dataflow)
}

fn renumbered(mut fact: Fact, new: impl Fn(u64) -> u64) -> Fact {
    match &mut fact {
        Fact::Operator(operator) => {
            operator.operator_id = new(operator.operator_id);
            operator.parent = operator.parent.map(new);
        }
        Fact::Channel(channel) => {
            for id in [&mut channel.channel_id, &mut channel.from, &mut channel.to] {
                *id = new(*id);
            }
        }
        _ => {}
    }
    fact
}
