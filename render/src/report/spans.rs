//! One lane of a timeline: its edges, joined into spans that are long enough to see.

use foldhash::HashMap;
use serde::Serialize;
use tautline_logformat::ActivityType;
use tautline_pag::Edge;

use super::Id;
use super::activations::{Extent, Key};

/// The same values as in `run.js`.
pub mod flag {
    pub const ON_PATH: u8 = 1;
    pub const WORK: u8 = 2;
    pub const BLOCKED: u8 = 4;
    pub const WAKES: u8 = 8;
    pub const QUEUED: u8 = 16;
}

pub fn flags(edge: &Edge, on_path: bool) -> u8 {
    let set = |is: bool, flag: u8| if is { flag } else { 0 };
    set(on_path, flag::ON_PATH)
        | set(edge.work, flag::WORK)
        | set(edge.blocked, flag::BLOCKED)
        | set(edge.wakes, flag::WAKES)
        | set(edge.queued, flag::QUEUED)
}

/// What a worker was doing, as far as the page tells things apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Kind {
    activity: u8,
    operator: Option<u64>,
    flags: u8,
}

#[derive(Clone, Copy)]
pub struct Span {
    kind: Kind,
    pub ns: u64,
    /// The part of `ns` that is of this kind. It is less only in a merged span.
    kind_ns: u64,
    records: u64,
    /// The least slack of its edges.
    slack_ns: Option<u64>,
    /// How many short spans were merged into it. Idle time of which nothing is known has none.
    pieces: u64,
    /// When its activation or wait began.
    began_ns: u64,
    /// What is known of that activation or wait.
    pub whole: Extent,
    /// Whether `whole` counts the records from the activation's first piece on.
    pub is_counted_from_start: bool,
}

/// A span as the page gets it. There are many, so each is a bare list, in the order of `model.js`.
#[derive(Serialize)]
pub struct Mark(
    u64,
    u8,
    Option<Id>,
    u8,
    u64,
    Option<u64>,
    u64,
    #[serde(skip_serializing_if = "Option::is_none")] Option<Box<Whole>>,
);

/// When an activation began, from the timeline's start; its length, own time and records.
#[derive(Serialize)]
struct Whole(i64, u64, u64, Option<u64>);

impl Span {
    /// The `ns` of `edge` that lie in the timeline.
    pub fn new(edge: &Edge, ns: u64, on_path: bool, slack_ns: Option<u64>) -> Self {
        let (activity, operator) = (edge.charge.activity() as u8, edge.charge.operator());
        Self {
            kind: Kind { activity, operator, flags: flags(edge, on_path) },
            records: edge.records,
            slack_ns,
            pieces: 1,
            began_ns: edge.began_ns,
            whole: Extent::of(edge),
            ..Self::idle(ns)
        }
    }

    /// Idle time whose edges belong to a later window.
    pub fn idle(ns: u64) -> Self {
        Self {
            kind: Kind { activity: ActivityType::Waiting as u8, operator: None, flags: 0 },
            ns,
            kind_ns: ns,
            records: 0,
            slack_ns: None,
            pieces: 0,
            began_ns: 0,
            whole: Extent::default(),
            is_counted_from_start: false,
        }
    }

    /// The activation that it is a piece of, unless it is idle or merged.
    pub fn key(&self, worker: u64) -> Option<Key> {
        let is_piece = self.pieces == 1 && self.kind.flags & flag::WORK != 0;
        is_piece.then_some((worker, self.kind.operator, self.began_ns))
    }

    /// The span starts at `start_ns`, in a timeline that starts at `origin`. `later` is the part of
    /// its activation that lies after the window in which that began.
    pub fn mark(&self, start_ns: u64, origin: u64, later: Option<Extent>) -> Mark {
        let (Kind { activity, operator, flags }, mut whole) = (self.kind, self.whole);
        later.inspect(|&later| whole.add(later));
        let is_cut = (self.began_ns, whole.end_ns) != (start_ns, start_ns + self.ns);
        let whole = (self.pieces == 1 && is_cut).then(|| {
            let began = self.began_ns.wrapping_sub(origin) as i64;
            let records = self.is_counted_from_start.then_some(whole.records);
            Box::new(Whole(began, whole.end_ns - self.began_ns, whole.own_ns, records))
        });
        let Self { ns, records, slack_ns, pieces, .. } = *self;
        Mark(ns, activity, operator.map(Id), flags, records, slack_ns, pieces, whole)
    }

    fn continues(&self, next: &Self) -> bool {
        (self.pieces, next.pieces) == (1, 1)
            && (self.kind, self.began_ns) == (next.kind, next.began_ns)
    }

    fn absorb(&mut self, next: &Self) {
        self.ns += next.ns;
        self.kind_ns += next.kind_ns;
        self.records += next.records;
        self.slack_ns = self.slack_ns.into_iter().chain(next.slack_ns).min();
    }
}

/// Joins one lane's spans, which may come in either order: the neighbouring pieces of one
/// activation always, and short spans until they are long enough.
#[derive(Default)]
pub struct Merger {
    resolution: u64,
    spans: Vec<Span>,
    /// The piece of an activation that is still growing.
    open: Option<Span>,
    /// Short spans that wait to be merged, and the time of each kind among them.
    short: Option<Span>,
    kinds: HashMap<Kind, u64>,
}

impl Merger {
    pub fn new(resolution: u64) -> Self {
        Self { resolution, ..Self::default() }
    }

    pub fn merge(spans: &[Span], resolution: u64) -> Vec<Span> {
        let mut merger = Self::new(resolution);
        spans.iter().for_each(|&span| merger.add(span));
        merger.finish()
    }

    pub fn add(&mut self, span: Span) {
        match &mut self.open {
            Some(open) if open.continues(&span) => {
                open.absorb(&span);
                let (end_ns, own_ns) = (open.whole.end_ns, open.whole.own_ns);
                if span.is_counted_from_start {
                    (open.whole, open.is_counted_from_start) = (span.whole, true);
                }
                open.whole.add(Extent { end_ns, own_ns, records: 0 });
            }
            open => open.replace(span).into_iter().for_each(|done| self.close(done)),
        }
    }

    /// How many spans are finished.
    pub fn count(&self) -> usize {
        self.spans.len()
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
        *self.kinds.entry(span.kind).or_default() += span.kind_ns;
        let short = self.short.get_or_insert(Span { ns: 0, records: 0, pieces: 0, ..span });
        short.absorb(&span);
        short.pieces += span.pieces;
        if short.ns >= self.resolution {
            self.flush();
        }
    }

    /// The merged span is of the kind that took most of it.
    fn flush(&mut self) {
        let most = self.kinds.drain().max_by_key(|&(kind, ns)| (ns, kind));
        if let Some((short, (kind, kind_ns))) = self.short.take().zip(most) {
            self.spans.push(Span { kind, kind_ns, ..short });
        }
    }
}
