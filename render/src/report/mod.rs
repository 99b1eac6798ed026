//! The report: one HTML page that shows a run.
//!
//! A [`Page`] is all that the page shows, as data of bounded size. [`Page::new`] makes one from a
//! [`Profile`], its [`Advice`] and a [`Series`] of its windows, and [`Page::add_timelines`] adds
//! the [`Timeline`]s of some of them. None of that needs a stored trace. [`Page::of`] does it all
//! for one. [`render`] writes the HTML for a [`Source`] of data.
//!
//! The page's code is in `render/web`. `model.js` there describes the same data, and `app.js` has the
//! entry point, which may be given a new `Page` at any time.

mod activations;
mod arrows;
mod batch;
mod code;
mod curves;
mod html;
mod operators;
mod picker;
mod series;
mod slots;
mod spans;
mod stored;
mod timeline;
mod workers;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

pub use batch::Index;
pub(crate) use curves::curves;
pub use html::{Source, is_page, render};
pub(crate) use operators::Part;
use serde::{Serialize, Serializer};
pub(crate) use series::Bounds;
pub use series::Series;
use tautline_analysis::findings::{self, Advice};
use tautline_analysis::profile::Profile;
use tautline_analysis::units;
use tautline_logformat::Problem;
pub use timeline::Timeline;

use crate::json::Quantiles;
use crate::live::Notices;

/// The most bytes of a page's data. Its code takes the rest of 10 MB.
const MOST_BYTES: usize = 9_000_000;

/// An operator's, worker's or epoch's number. It is written as text, since JavaScript would round
/// it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Id(pub u64);

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

/// Everything that the page shows. Times count from the start of the run.
#[derive(Serialize)]
pub struct Page {
    title: String,
    /// How to read the run again, if it is stored.
    pub rerun: Option<Rerun>,
    /// The index of the batch that the page belongs to.
    index: Option<&'static str>,
    engine: String,
    words: Words,
    headline: String,
    complete: bool,
    /// Whether it shows a stretch of a running program.
    pub(crate) live: bool,
    /// Whether the run may go on after the page's end.
    pub(crate) goes_on: bool,
    /// Whether no epoch was closing at the page's end.
    pub(crate) stalled: bool,
    /// The time in which no epoch finished, which has no bar.
    pub(crate) unfinished_ns: u64,
    records: u64,
    start_ns: u64,
    duration_ns: u64,
    /// The length of the windows, if they are fixed.
    window_ns: Option<u64>,
    /// Whether fixed windows stand in because no epoch ever advanced.
    fallback: bool,
    paced: bool,
    windows: u64,
    /// More than `windows` if some epochs closed together.
    epochs: u64,
    /// What the engine calls the epochs that the page can open.
    epoch_names: BTreeMap<Id, String>,
    length: Option<Quantiles>,
    latency: Option<Quantiles>,
    findings: Vec<Finding>,
    problems: Vec<ListedProblem>,
    #[serde(flatten)]
    operators: operators::Operators,
    #[serde(flatten)]
    workers: workers::Workers,
    series: Vec<series::Bar>,
    /// The slowest first.
    slowest: Vec<Bounds>,
    /// A window of about median length.
    typical: Option<Bounds>,
    timelines: Vec<Arc<Timeline>>,
    code: Option<code::Code>,
    /// How much of the page's end the curves and the doubling are about. Only on a live page can
    /// that be less than all.
    pub(crate) replayed_ns: u64,
    pub(crate) curves: Vec<curves::Curve>,
    doubling: Option<Doubling>,
    slots: Option<slots::Slots>,
    /// What happened to the run, if the page was saved from the dashboard.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) notices: Option<Notices>,
}

/// The parts of a command line that reads the same part of the run again, quoted for a shell.
#[derive(Clone, Serialize)]
pub struct Rerun {
    pub inputs: String,
    /// The file name that stands in `inputs` for a pipe, which cannot be read again.
    pub placeholder: Option<&'static str>,
    /// The flags that change the analysis, apart from those that choose a part of the run.
    pub flags: String,
    /// Whether another report of the run must leave the source out too.
    pub no_source: bool,
    pub from: Option<String>,
    pub to: Option<String>,
    pub epoch_range: Option<String>,
}

/// The engine's words, each in the singular and the plural.
#[derive(Clone, Serialize)]
struct Words {
    worker: [String; 2],
    operator: [String; 2],
    /// What a window is called: the engine's word for an epoch, unless windows are fixed.
    window: [String; 2],
    epoch: [String; 2],
}

#[derive(Serialize)]
struct Finding {
    title: String,
    evidence: String,
    assumption: String,
    next_step: String,
    operator: Option<Id>,
    gain_ns: Option<u64>,
}

/// A problem of the trace.
#[derive(Serialize)]
pub(crate) struct ListedProblem {
    #[serde(flatten)]
    problem: Problem,
    makes_incomplete: bool,
}

impl ListedProblem {
    pub fn all(problems: &[Problem]) -> Vec<Self> {
        let listed = |it: &Problem| Self {
            makes_incomplete: it.kind.makes_incomplete(),
            problem: it.clone(),
        };
        problems.iter().map(listed).collect()
    }
}

/// The run's length with its top operator twice as fast.
#[derive(Serialize)]
struct Doubling {
    operator: Id,
    predicted_ns: u64,
}

impl Page {
    /// A page with no timelines and no what-if curves.
    pub fn new(title: &str, profile: &Profile, advice: &Advice, series: &Series) -> Self {
        let (catalog, engine, epochs) =
            (&profile.catalog, &profile.catalog.engine, &profile.epochs);
        let word = |word: &str| [word.into(), units::plural(word)];
        let finding = |finding: &findings::Finding| Finding {
            title: finding.title.clone(),
            evidence: finding.evidence.clone(),
            assumption: finding.assumption.clone(),
            next_step: finding.next_step.clone(),
            operator: finding.operator.map(Id),
            gain_ns: finding.gain_ns,
        };
        let slowest: Vec<_> = epochs.slowest.iter().map(Bounds::of).collect();
        let typical = epochs.typical().map(Bounds::of);
        let opened = series.slowest().chain(typical).chain(slowest.iter().copied());
        let named = (opened.filter_map(|window| window.epoch).chain(profile.only_epoch.map(Id)))
            .filter(|epoch| catalog.epochs.contains_key(&epoch.0));
        Self {
            title: title.into(),
            rerun: None,
            index: None,
            engine: tautline_analysis::catalog::short(&engine.name),
            words: Words {
                worker: word(&engine.worker),
                operator: word(&engine.operator),
                window: word(if profile.window_ns.is_some() { "window" } else { &engine.epoch }),
                epoch: word(&engine.epoch),
            },
            headline: tautline_analysis::headline::headline(profile),
            complete: profile.is_complete(),
            live: false,
            goes_on: false,
            stalled: false,
            unfinished_ns: 0,
            records: profile.summary.records,
            start_ns: profile.summary.start_ns,
            duration_ns: profile.duration_ns(),
            window_ns: profile.window_ns,
            fallback: profile.only_epoch.is_some(),
            paced: profile.paced,
            windows: epochs.length.count(),
            epochs: epochs.length.count(),
            epoch_names: named.map(|epoch| (epoch, catalog.epoch(epoch.0))).collect(),
            length: Quantiles::new(&epochs.length),
            latency: Quantiles::new(&epochs.latency),
            findings: advice.findings.iter().map(finding).collect(),
            problems: ListedProblem::all(&profile.problems),
            operators: operators::Operators::new(profile),
            workers: workers::Workers::new(profile),
            series: series.bars(),
            slowest,
            typical,
            timelines: Vec::new(),
            replayed_ns: profile.duration_ns(),
            curves: Vec::new(),
            slots: slots::Slots::of(profile),
            code: code::Code::new(profile),
            doubling: (advice.doubling)
                .map(|it| Doubling { operator: Id(it.operator), predicted_ns: it.predicted_ns }),
            notices: None,
        }
    }

    /// Takes out the text of the user's source. The lines' numbers and shares stay.
    pub fn leave_out_source(&mut self) {
        self.code.iter_mut().for_each(|code| code.sources.clear());
    }

    /// Adds as many of `timelines` as fit in the page's size. Give the most wanted first.
    pub fn add_timelines(&mut self, timelines: impl IntoIterator<Item = Arc<Timeline>>) {
        let mut total = bytes(self);
        for timeline in timelines {
            let more = bytes(&timeline) + 1;
            if total + more <= MOST_BYTES {
                total += more;
                self.timelines.push(timeline);
            }
        }
    }
}

/// How long `value` is in the page.
fn bytes(value: &impl Serialize) -> usize {
    struct Counter(usize);
    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    html::write_json(&mut counter, value).map_or(MOST_BYTES, |()| counter.0)
}
