//! One lane of a timeline: its edges, joined into spans that are long enough to see.

use foldhash::HashMap;
use serde::{Serialize, Serializer};

use super::Id;

/// What a worker was doing, as far as the page tells things apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind {
    pub activity: u8,
    pub operator: Option<u64>,
    pub flags: u8,
}

#[derive(Clone, Copy)]
pub struct Span {
    pub kind: Kind,
    pub ns: u64,
    pub records: u64,
    /// The least of its edges'.
    pub slack_ns: Option<u64>,
    /// How many were merged into it.
    pub activities: u64,
}

impl Span {
    fn absorb(&mut self, next: &Self) {
        self.ns += next.ns;
        self.records += next.records;
        self.slack_ns = self.slack_ns.into_iter().chain(next.slack_ns).min();
    }
}

/// A page has many, so each is a bare list, in the order that `model.js` gives.
impl Serialize for Span {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { kind: Kind { activity, operator, flags }, ns, records, slack_ns, activities } =
            *self;
        (ns, activity, operator.map(Id), flags, records, slack_ns, activities).serialize(serializer)
    }
}

/// Joins one lane's edges: those of one activity always, and short ones until they are long enough.
#[derive(Default)]
pub struct Merger {
    resolution: u64,
    spans: Vec<Span>,
    /// The activity that is still growing.
    open: Option<Span>,
    /// Short spans that wait to be merged, and the time of each kind among them.
    short: Option<Span>,
    kinds: HashMap<Kind, u64>,
}

impl Merger {
    pub fn new(resolution: u64) -> Self {
        Self { resolution, ..Self::default() }
    }

    pub fn add(&mut self, span: Span) {
        match &mut self.open {
            Some(open) if open.kind == span.kind => open.absorb(&span),
            open => open.replace(span).into_iter().for_each(|done| self.close(done)),
        }
    }

    pub fn finish(mut self) -> Vec<Span> {
        self.open.take().into_iter().for_each(|last| self.close(last));
        self.flush();
        self.spans
    }

    fn close(&mut self, span: Span) {
        if span.ns >= self.resolution {
            self.flush();
            return self.spans.push(span);
        }
        *self.kinds.entry(span.kind).or_default() += span.ns;
        let short = self.short.get_or_insert(Span { ns: 0, records: 0, activities: 0, ..span });
        short.absorb(&span);
        short.activities += 1;
        if short.ns >= self.resolution {
            self.flush();
        }
    }

    /// The merged span is of the kind that took most of it.
    fn flush(&mut self) {
        let most = self.kinds.drain().max_by_key(|&(kind, ns)| (ns, kind));
        if let Some((short, (kind, _))) = self.short.take().zip(most) {
            self.spans.push(Span { kind, ..short });
        }
    }
}
