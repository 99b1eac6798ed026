//! The page's flame graph, and the source beside it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tautline_analysis::catalog::{printable, shorten};
use tautline_analysis::code::{self, Amount, Measure, Sampled, short_name, total};
use tautline_analysis::profile::Profile;
use tautline_analysis::units::share;
use tautline_logformat::code::Location;

use super::Id;

/// The most boxes of the flame graph. The narrowest are left as part of their callers.
const MOST_CALLS: usize = 4000;
/// The most lines that have a figure.
const MOST_LINES: usize = 400;
/// The most hot lines, and the most operators, whose source is shown.
const MOST_PLACES: usize = 24;
/// The share of either measure from which a place's source is shown.
const LEAST_SHARE: f64 = 0.005;
/// How many lines are shown on each side of a place.
const CONTEXT: u32 = 3;
const LONGEST_TEXT: usize = 240;

/// Nanoseconds and samples on the path, and then the same of all busy time.
type Weights = [u64; 4];

#[derive(Serialize)]
pub struct Code {
    /// What is missing, and how to get it.
    notes: Vec<String>,
    frames: Vec<Frame>,
    /// The tree of calls, each after its caller. The roots are operators.
    calls: Vec<Call>,
    /// The samples whose innermost line of the user's code is this one, for each operator.
    lines: Vec<(Option<Id>, String, u32, Weights)>,
    /// The lines that built the leading operators.
    built: Vec<(Id, String, u32)>,
    /// Each file's quoted lines, with their numbers.
    pub sources: Vec<(String, Vec<(u32, String)>)>,
}

#[derive(Serialize)]
struct Frame {
    name: String,
    short: String,
    own: bool,
    place: Option<(String, u32)>,
}

/// Its caller's position, its frame's position, its operator, and its weights with all that it calls.
type Call = (Option<usize>, Option<usize>, Option<Id>, Weights);

/// What tells the boxes under one caller apart.
type FrameKey<'a> = (&'a str, bool, Option<&'a Location>);

/// A call before the narrow ones are left out.
struct Node<'a> {
    caller: Option<usize>,
    frame: Option<FrameKey<'a>>,
    operator: Option<u64>,
    amounts: [Amount; 2],
}

impl Code {
    /// `None` if there is neither a sample, a line of source nor a note to show.
    pub fn new(profile: &Profile) -> Option<Self> {
        let code = code::Code::new(profile);
        let totals = [Measure::Path, Measure::Busy].map(|measure| total(&code.stacks, measure));
        let size = |amounts: &[Amount; 2]| {
            share(amounts[0].ns, totals[0].ns).max(share(amounts[1].ns, totals[1].ns))
        };
        let (frames, calls) = widest(tree(&code.stacks), size);

        let mut lines = lines(&code.stacks);
        lines.sort_by(|a, b| size(&b.1).total_cmp(&size(&a.1)));
        lines.truncate(MOST_LINES);
        let hot = lines.iter().take(MOST_PLACES).filter(|line| size(&line.1) >= LEAST_SHARE);
        let built = built(profile);
        let places = hot.map(|((_, place), _)| *place).chain(built.iter().map(|(_, place)| *place));
        let code = Self {
            notes: code.notes(),
            frames,
            calls,
            sources: sources(profile, places),
            built: built.into_iter().map(|(id, at)| (Id(id), text(&at.file), at.line)).collect(),
            lines: (lines.into_iter())
                .map(|((id, at), amounts)| (id.map(Id), text(&at.file), at.line, weights(amounts)))
                .collect(),
        };
        (!code.calls.is_empty() || !code.notes.is_empty() || !code.sources.is_empty())
            .then_some(code)
    }
}

fn add(amounts: &mut [Amount; 2], stack: &Sampled<'_>) {
    amounts[0].add(stack.path);
    amounts[1].add(stack.busy);
}

fn weights([path, busy]: [Amount; 2]) -> Weights {
    [path.ns, path.samples, busy.ns, busy.samples]
}

fn text(text: &str) -> String {
    shorten(&printable(text), LONGEST_TEXT)
}

/// Every call, after its caller.
fn tree<'a>(stacks: &[Sampled<'a>]) -> Vec<Node<'a>> {
    let (mut nodes, mut positions) = (Vec::new(), BTreeMap::new());
    for stack in stacks {
        let frames = stack.frames.iter().map(|it| (&*it.function, it.own, it.location.as_ref()));
        let (mut caller, operator) = (None, stack.operator);
        for frame in [None].into_iter().chain(frames.map(Some)) {
            let position = *positions.entry((caller, operator, frame)).or_insert_with(|| {
                nodes.push(Node { caller, frame, operator, amounts: Default::default() });
                nodes.len() - 1
            });
            add(&mut nodes[position].amounts, stack);
            caller = Some(position);
        }
    }
    nodes
}

/// The widest of `nodes`, and the frames that they refer to.
fn widest(nodes: Vec<Node<'_>>, size: impl Fn(&[Amount; 2]) -> f64) -> (Vec<Frame>, Vec<Call>) {
    // A caller is at least as wide as what it calls, so the stable sort keeps it in front.
    let mut order: Vec<_> = (0..nodes.len()).collect();
    order.sort_by(|&a, &b| size(&nodes[b].amounts).total_cmp(&size(&nodes[a].amounts)));
    order.truncate(MOST_CALLS);
    let kept: BTreeMap<_, _> = order.iter().copied().zip(0..).collect();
    let (mut frames, mut positions) = (Vec::new(), BTreeMap::new());
    let call = |&position: &usize| {
        let Node { caller, frame, operator, amounts } = nodes[position];
        let frame = frame.map(|key @ (name, own, place)| {
            *positions.entry(key).or_insert_with(|| {
                let place = place.map(|at| (text(&at.file), at.line));
                frames.push(Frame { name: text(name), short: short_name(name), own, place });
                frames.len() - 1
            })
        });
        (caller.map(|caller| kept[&caller]), frame, operator.map(Id), weights(amounts))
    };
    let calls = order.iter().map(call).collect();
    (frames, calls)
}

/// An operator, and a line of the user's code that ran in it.
type LineKey<'a> = (Option<u64>, &'a Location);

fn lines<'a>(stacks: &[Sampled<'a>]) -> Vec<(LineKey<'a>, [Amount; 2])> {
    let mut lines = BTreeMap::new();
    for stack in stacks {
        if let Some(place) = stack.line() {
            add(lines.entry((stack.operator, place)).or_default(), stack);
        }
    }
    lines.into_iter().collect()
}

/// The operators with the most time, and the lines that built them.
fn built(profile: &Profile) -> Vec<(u64, &Location)> {
    let mut ranked = profile.ranked_operators();
    let busy_ns = profile.busy_ns();
    ranked.retain(|(_, facts)| {
        profile.share(facts.total.path_ns).max(share(facts.busy_ns(), busy_ns)) >= LEAST_SHARE
    });
    ranked.sort_by_key(|(_, facts)| Reverse(facts.total.path_ns));
    let place = |id| Some((id, profile.catalog.operators.get(&id)?.location.as_ref()?));
    ranked.into_iter().filter_map(|(id, _)| place(id)).take(MOST_PLACES).collect()
}

fn sources<'a>(
    profile: &Profile,
    places: impl Iterator<Item = &'a Location>,
) -> Vec<(String, Vec<(u32, String)>)> {
    let mut wanted = BTreeMap::<&str, BTreeSet<u32>>::new();
    for place in places {
        let near = place.line.saturating_sub(CONTEXT)..=place.line.saturating_add(CONTEXT);
        wanted.entry(&place.file).or_default().extend(near);
    }
    let quote = |(file, numbers): (&str, BTreeSet<u32>)| {
        let known = profile.catalog.code.sources.get(file)?;
        let line = |number| Some((number, text(&known.get(&number)?.replace('\t', "    "))));
        Some((text(file), numbers.into_iter().filter_map(line).collect()))
    };
    wanted.into_iter().filter_map(quote).collect()
}
