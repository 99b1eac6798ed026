//! Summing the dataflows that a program builds again and again, as a server does for each query.
//!
//! Timely gives each copy new ids. Kept apart, no copy amounts to anything, and their names and
//! totals fill the memory. So the records of later copies take the ids of the first.

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashMap;
use tautline_logformat::fact::Role;
use tautline_logformat::sample::Reading;
use tautline_logformat::{Event, Fact, Sample};

/// Up to this many copies stay apart, since the same shape may well run different code.
const FEW: u64 = 8;
/// How many closed copies are remembered, for the records that follow a close.
const REMEMBERED_CLOSES: usize = 1024;

/// Groups one stream's facts: those of a dataflow together, and any other alone.
///
/// A recorder states a dataflow's facts one after another, with its outermost scope first.
#[derive(Default)]
pub struct FactGroups(Vec<Fact>);

impl FactGroups {
    /// Takes the stream's next fact, and returns the group before it if that is now complete.
    pub fn push(&mut self, fact: Fact) -> Option<Vec<Fact>> {
        let continues = dataflow_of(&self.0).is_some_and(|dataflow| is_inside(&fact, dataflow));
        let complete = if continues { None } else { self.take() };
        self.0.push(fact);
        complete
    }

    /// The latest group, once the caller knows that no more of it will come.
    pub fn take(&mut self) -> Option<Vec<Fact>> {
        Some(std::mem::take(&mut self.0)).filter(|group| !group.is_empty())
    }
}

/// What a group of facts adds to a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Novelty {
    /// The run needs these facts.
    New,
    /// They are of a dataflow that was stated before, as by another worker.
    Restated,
    /// They are of a further copy of the dataflow with this id, whose facts stand for them.
    CopyOf(u64),
}

/// Counts the copies of each dataflow, and gives the later ones the ids of the first.
#[derive(Debug, Default)]
pub struct Repeats {
    shapes: Vec<Shape>,
    /// Positions in `shapes`, by a dataflow's facts with the ids counted from its own.
    by_facts: HashMap<Vec<Fact>, usize>,
    /// By the id of a dataflow, which is that of its outermost scope, and its lowest.
    dataflows: BTreeMap<u64, Dataflow>,
    /// The latest copies that every worker has closed, the oldest first.
    closed: VecDeque<u64>,
    any_repeated: bool,
}

/// The dataflows that have the same names and channels, and were built by the same code.
#[derive(Debug)]
struct Shape {
    /// The id of the first.
    first: u64,
    /// How far the ids of a copy's operators and channels reach beyond the copy's own.
    span: u64,
    copies: u64,
}

#[derive(Debug)]
struct Dataflow {
    shape: usize,
    /// Whether its facts were left out, because it came after the first few copies.
    is_surplus: bool,
    /// Whether its operators' lines have been stated, which a recorder may do only later.
    has_lines: bool,
    closed_by: u32,
}

/// The ids of one copy of a repeated dataflow, and the id of the first copy.
#[derive(Clone, Copy)]
struct CopyIds {
    id: u64,
    span: u64,
    first: u64,
}

impl Repeats {
    /// Counts one of [`FactGroups`]' groups.
    pub fn count(&mut self, group: &[Fact]) -> Novelty {
        let Some(id) = dataflow_of(group) else { return Novelty::New };
        let mut facts: Vec<_> = group.iter().map(|fact| counted_from(id, fact.clone())).collect();
        facts.sort_by_key(subject);
        let span = facts.last().and_then(subject).unwrap_or(0);
        let known = self.by_facts.get(&facts).copied();
        let has_lines =
            group.iter().any(|it| matches!(it, Fact::Operator(it) if it.location.is_some()));
        // Ids overlap where another worker has stated the dataflow, or where one dataflow was built
        // in the middle of another. The inner one is then not summed.
        if let Some((&other, dataflow)) = self.dataflows.range_mut(..=id + span).next_back()
            && id <= other + self.shapes[dataflow.shape].span
        {
            let is_same = (other, Some(dataflow.shape)) == (id, known);
            let adds_lines = is_same && has_lines && !dataflow.is_surplus && !dataflow.has_lines;
            dataflow.has_lines |= adds_lines;
            return if is_same && !adds_lines { Novelty::Restated } else { Novelty::New };
        }
        let position = known.unwrap_or_else(|| {
            self.by_facts.insert(facts, self.shapes.len());
            self.shapes.push(Shape { first: id, span, copies: 0 });
            self.shapes.len() - 1
        });
        let shape = &mut self.shapes[position];
        shape.copies += 1;
        let is_surplus = shape.copies > FEW;
        self.any_repeated |= is_surplus;
        self.dataflows
            .insert(id, Dataflow { shape: position, is_surplus, has_lines, closed_by: 0 });
        if is_surplus { Novelty::CopyOf(shape.first) } else { Novelty::New }
    }

    /// Whether any dataflow has so many copies that they are summed.
    pub fn any(&self) -> bool {
        self.any_repeated
    }

    /// `fact` as the summed run states it. The first copy's scope says that it is repeated, and
    /// facts about the other copies are left out.
    pub fn summed_fact(&self, mut fact: Fact) -> Option<Fact> {
        let Some(copy) = subject(&fact).and_then(|id| self.copy_with(id)) else {
            return Some(fact);
        };
        if let Fact::Operator(scope) = &mut fact
            && scope.operator_id == copy.id
        {
            scope.name += " (repeated)";
            (scope.repeated, scope.anonymous) = (true, false);
        }
        (copy.id == copy.first).then_some(fact)
    }

    /// The id that `operator` has in the first copy of its dataflow.
    pub fn original(&self, operator: u64) -> u64 {
        self.copy_with(operator).map_or(operator, |copy| copy.original(operator))
    }

    /// Gives each operator the id that it has in the first copy. Channels keep theirs, since
    /// messages are matched by them.
    pub fn sum(&self, events: &mut [Event], samples: &mut [Sample]) {
        if !self.any_repeated {
            return;
        }
        // Neighbouring records are mostly of one dataflow, which then needs no search.
        let mut latest: Option<CopyIds> = None;
        let mut original = |id| {
            latest = latest.filter(|copy| copy.holds(id)).or_else(|| self.copy_with(id));
            latest.map_or(id, |copy| copy.original(id))
        };
        for event in events {
            *event = event.with_operator_id(event.operator_id().map(&mut original));
        }
        for sample in samples {
            match &mut sample.sample {
                Reading::Arrangement(size) => size.operator_id = original(size.operator_id),
                Reading::Iterations(scope, _) => *scope = original(*scope),
                Reading::Frontier(frontier) => {
                    let operators = frontier.holding.iter_mut().chain(&mut frontier.unread);
                    operators.for_each(|id| *id = original(*id));
                }
                _ => {}
            }
        }
    }

    /// Forgets the copies that `samples` show to be closed on as many as `workers` workers, so that
    /// an endless stream of copies fills no memory.
    pub fn forget_closed(&mut self, samples: &[Sample], workers: usize) {
        for sample in samples {
            if let Reading::ChannelsClosed(id, _) = sample.sample
                && let Some(dataflow) = self.dataflows.get_mut(&id).filter(|it| it.is_surplus)
            {
                dataflow.closed_by = dataflow.closed_by.saturating_add(1);
                self.closed.extend((dataflow.closed_by as usize >= workers).then_some(id));
            }
        }
        for id in self.closed.drain(..self.closed.len().saturating_sub(REMEMBERED_CLOSES)) {
            self.dataflows.remove(&id);
        }
    }

    /// The copy of a repeated dataflow that has the operator or channel `id`.
    fn copy_with(&self, id: u64) -> Option<CopyIds> {
        let (&own, dataflow) = self.dataflows.range(..=id).next_back()?;
        let Shape { first, span, copies } = self.shapes[dataflow.shape];
        Some(CopyIds { id: own, span, first }).filter(|copy| copies > FEW && copy.holds(id))
    }
}

impl CopyIds {
    fn holds(self, id: u64) -> bool {
        id.checked_sub(self.id).is_some_and(|offset| offset <= self.span)
    }

    fn original(self, id: u64) -> u64 {
        id - self.id + self.first
    }
}

/// The id of the dataflow, if `group` holds the facts of one.
fn dataflow_of(group: &[Fact]) -> Option<u64> {
    match group.first()? {
        Fact::Operator(scope) if scope.role == Role::Scope && scope.parent.is_none() => {
            Some(scope.operator_id)
        }
        _ => None,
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

/// `fact` with its ids counted from that of its `dataflow`, so that copies compare as equal.
fn counted_from(dataflow: u64, mut fact: Fact) -> Fact {
    match &mut fact {
        Fact::Operator(operator) => {
            operator.operator_id -= dataflow;
            operator.parent = operator.parent.map(|parent| parent - dataflow);
            // The dataflow's site stands for its lines, which later copies do not state.
            (operator.location, operator.callers, operator.call) = Default::default();
        }
        Fact::Channel(channel) => {
            for id in [&mut channel.channel_id, &mut channel.from, &mut channel.to] {
                *id -= dataflow;
            }
        }
        _ => {}
    }
    fact
}
