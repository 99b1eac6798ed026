//! The released interface of `tautline-pag`.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::hash::Hash;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use tautline_logformat::{ActivityType, Event, LogRecord, Pair, Problem, Sample};
use tautline_pag::{
    Change, Charge, Config, Cut, Edge, Graph, Hindsight, Output, Place, Placement, Prediction, Run,
    Scenario, Slice, Slicer, Summary, Target, Time, Usage, Verdicts, Wait, Window, Windows,
};
use timely::dataflow::StreamVec;

use crate::{Plain, Stored, has};

type Stream<'scope, D> = StreamVec<'scope, Time, D>;
type Path = Vec<(Charge, u64)>;

const _: Option<Time> = None::<Pair<u64, Duration>>;
const _: for<'s> fn(Stream<'s, LogRecord>, &Config) -> Stream<'s, Output> = tautline_pag::analyze;
const _: for<'s> fn(Stream<'s, Slice>, &Config, &Placement) -> Stream<'s, Output> =
    tautline_pag::analyze_slices;
const _: [fn(u64, u64) -> Cut; 2] = [Cut::new, Cut::last];
const _: fn(u64, Vec<Event>, Vec<Sample>, Option<u64>) -> Run = Run::new;
const _: fn(usize, Cut, Vec<Run>) -> Slice = Slice::new;
const _: fn(&Config, usize) -> Placement = Placement::in_turn;
const _: fn(&Config, &Placement) -> Slicer = Slicer::new;
const _: fn(&mut Slicer, u64, &[Event]) = Slicer::extend;
const _: fn(&mut Slicer, Sample) = Slicer::sample;
const _: fn(&mut Slicer, u64, u64) = Slicer::advance_epoch;
const _: fn(&mut Slicer, u64) = Slicer::end;
const _: fn(&Slicer) -> Option<u64> = Slicer::start;
const _: fn(&mut Slicer, u64) -> Vec<Slice> = Slicer::cut;
const _: fn(&mut Slicer) -> Vec<Slice> = Slicer::finish;
const _: fn(&Slicer) -> Vec<Problem> = Slicer::problems;
const _: fn(&Config) -> &[u64] = Config::workers;
const _: fn(&Charge) -> ActivityType = Charge::activity;
const _: [fn(&Charge) -> Option<u64>; 2] = [Charge::worker, Charge::operator];
const _: fn(&Charge) -> Option<(u64, u64)> = Charge::link;
const _: fn(Charge) -> Usage = Usage::new;
const _: fn(&mut Usage, &Usage, f64) = Usage::add;
const _: fn(&Window) -> u64 = Window::length_ns;
const _: fn(&Summary) -> u64 = Summary::duration_ns;
const _: [fn(&Graph) -> u64; 2] = [Graph::start_ns, Graph::end_ns];
const _: fn(&Graph, usize) -> Vec<Edge> = Graph::path;
const _: fn(&mut Hindsight, &Graph) -> Verdicts = Hindsight::look_back;
const _: fn(&Verdicts, Place) -> Option<u64> = Verdicts::slack_ns;
const _: fn(&Verdicts, Place) -> bool = Verdicts::on_path;

fn slices(it: (Slice, Run, Verdicts), cut: Cut) -> (impl Stored, impl Stored + Copy + Eq) {
    (it, cut)
}

fn stateful(slicer: Slicer) -> (impl Send + Sync, impl Send + Sync + Debug) {
    (slicer, Hindsight::default())
}

fn placement(threads: impl IntoIterator<Item = usize>) -> impl Plain + Eq {
    let it = Placement::new(threads);
    has::<Option<usize>>(it.lanes(0_usize).next());
    it
}

fn config(workers: impl IntoIterator<Item = u64>) -> impl Stored {
    let it = Config::new(workers);
    has::<(Duration, Windows, &Vec<Scenario>)>((it.horizon, it.windows, &it.scenarios));
    has::<[&RangeInclusive<u64>; 2]>([&it.times, &it.epochs]);
    has::<[bool; 3]>([it.explain, it.keep_graph, it.measure_clocks]);
    it
}

fn windows(it: Duration) -> impl Stored + Copy + Eq {
    use Windows::{Epochs, EpochsInPieces, EpochsUnlessStalled, Fixed};
    [Epochs, EpochsInPieces(it), EpochsUnlessStalled(it), Fixed(it)]
}

fn targets(id: u64, ids: fn() -> BTreeSet<u64>, activity: ActivityType) -> impl Stored + Eq {
    use Target::{Idleness, Input, Link, Messages, OperatorOnWorker, Operators, Worker};
    let of_workers = [OperatorOnWorker(id, id), Worker(id), Link(id, id)];
    (of_workers, [Operators(ids()), Idleness(ids()), Messages(activity), Input])
}

fn changes(target: Target, ids: BTreeSet<u64>) -> impl Stored + PartialEq {
    [Change::Speedup(target, 2_f64), Change::Spread(ids, 2_usize)]
}

fn scenario(changes: impl IntoIterator<Item = Change>) -> impl Stored + Default + PartialEq {
    let it = Scenario::new(changes);
    has::<(&Vec<Change>, bool, bool)>((&it.changes, it.paced, it.find_path));
    it
}

fn charge(it: Charge) -> impl Stored + Copy + Ord + Hash {
    match it {
        Charge::Local { worker, activity, operator } => {
            has::<(u64, ActivityType, Option<u64>)>((worker, activity, operator))
        }
        Charge::Message { activity, from, to } => {
            has::<(ActivityType, u64, u64)>((activity, from, to))
        }
        Charge::Skipped => {}
    }
    it
}

fn usage(it: Usage) -> impl Stored + Copy + PartialEq {
    has::<(Charge, f64, u64, u64)>((it.charge, it.participation, it.path_ns, it.total_ns));
    has::<[u64; 4]>([it.count, it.longest_ns, it.records_in, it.records_out]);
    it
}

fn window(it: Window) -> impl Stored + PartialEq {
    has::<([Option<u64>; 2], [u64; 2])>(([it.epoch, it.latency_ns], [it.start_ns, it.end_ns]));
    has::<(&Vec<Usage>, &Vec<Sample>, &Vec<u64>)>((&it.usage, &it.samples, &it.predicted_ns));
    it
}

fn wait(it: Wait) -> impl Plain + Copy + Eq {
    has::<(u64, Option<u64>, u64)>((it.waiter, it.cause, it.ns));
    it
}

fn prediction(it: Prediction) -> impl Plain + Eq {
    has::<(u64, &Path)>((it.duration_ns, &it.path));
    it
}

fn summary(it: Summary) -> impl Plain + Default + PartialEq {
    has::<[u64; 3]>([it.records, it.start_ns, it.end_ns]);
    has::<(&Vec<Usage>, &Vec<Wait>, &Path)>((&it.usage, &it.waits, &it.caused_waiting));
    has::<(&Vec<Prediction>, &Vec<Problem>)>((&it.predictions, &it.problems));
    has::<&Vec<(u64, u64, i64)>>(&it.least_flights);
    it
}

fn output(it: Output) -> impl Plain {
    match it.clone() {
        Output::Graph(graph) => has::<Arc<Graph>>(graph),
        Output::Waits(waits, caused) => has::<(Vec<Wait>, Path)>((waits, caused)),
        Output::Window(window) => has::<Window>(window),
        Output::Problems(problems) => has::<Vec<Problem>>(problems),
        Output::Summary(summary) => has::<Summary>(summary),
        _ => {}
    }
    it
}

fn graph(it: Graph) -> impl Stored + Default {
    has::<(usize, Option<(Option<u64>, u64, u64)>)>((it.windows().len(), it.windows().next()));
    has::<Option<Edge>>(it.edges(0_usize).next());
    it
}

fn edge(it: Edge) -> (impl Plain + Copy + PartialEq, impl Plain + Copy + Ord + Hash) {
    has::<(Place, Charge, f64)>((it.place, it.charge, it.participation));
    has::<[u64; 3]>([it.start_ns, it.end_ns, it.records]);
    has::<[bool; 3]>([it.work, it.blocked, it.wakes]);
    (it, it.place)
}
