//! The dataflow against a plain sequential reading of the model.

mod capacity;
mod code;
mod drive;
mod imperfect;
mod inputs;
mod plain;
mod random;
mod reference;

use std::collections::BTreeMap;
use std::time::Duration;

use drive::{Answer, Batching, analyse};
use reference::Reference;
use tautline_logformat::ActivityType::{Capacity, DataMessage, Processing};
use tautline_logformat::EventType::{End, Received, Sent, Start};
use tautline_logformat::{LogRecord, ProblemKind};
use tautline_pag::{
    Backpressure, BackwardPass, Change, Charge, Config, Replay, Scenario, Target, Usage, Windows,
};

const SEEDS: u64 = 240;

fn path(usage: &[Usage]) -> BTreeMap<Charge, u64> {
    usage
        .iter()
        .filter(|usage| usage.path_ns > 0)
        .map(|usage| (usage.charge, usage.path_ns))
        .collect()
}

fn assert_shares(usage: &[Usage], expected: &BTreeMap<Charge, f64>, context: &str) {
    let sum: f64 = usage.iter().map(|usage| usage.participation).sum();
    assert!((sum - 1.0).abs() < 1e-9, "{context}: participation sums to {sum}");
    for usage in usage {
        let exact = expected.get(&usage.charge).copied().unwrap_or(0.0);
        assert!((usage.participation - exact).abs() < 1e-9, "{context}: {usage:?}, not {exact}");
    }
}

/// Calls `check` for many sound random traces, each with its own threads and batching.
fn for_sound_traces(
    configure: impl Fn(&mut Config, u64),
    check: impl Fn(&Reference, &Answer, &str),
) {
    let mut sound = 0;
    for seed in 0..SEEDS {
        let (records, mut config) = random::trace(seed);
        configure(&mut config, seed);
        let reference = Reference::new(&records, &config);
        let threads = [1, 2, 4][seed as usize % 3];
        let answer = analyse(&records, &config, threads, Batching::Random(seed));
        let context = format!("seed {seed} on {threads} threads");
        let summary = &answer.summary;
        assert_eq!(path(&summary.usage).values().sum::<u64>(), summary.duration_ns(), "{context}");
        let kinds: Vec<_> = summary.problems.iter().map(|problem| problem.kind).collect();
        if reference.has_cycle() {
            assert_eq!(kinds, [ProblemKind::Cycle], "{context}");
        } else {
            assert_eq!(kinds, [], "{context}");
            check(&reference, &answer, &context);
            sound += 1;
        }
    }
    assert!(sound > SEEDS * 3 / 4, "only {sound} traces were free of cycles");
}

fn check_windows(reference: &Reference, answer: &Answer, context: &str) {
    let expected = reference.windows();
    let bounds: Vec<_> = answer.windows.iter().map(|w| (w.epoch, w.start_ns, w.end_ns)).collect();
    assert_eq!(
        bounds,
        expected.iter().map(|w| (w.epoch, w.start, w.end)).collect::<Vec<_>>(),
        "{context}"
    );
    for (window, expected) in answer.windows.iter().zip(&expected) {
        let context = format!("{context}, window from {}", window.start_ns);
        assert_eq!(path(&window.usage), reference.window_path(expected), "{context}");
        assert_shares(&window.usage, &reference.participation(expected), &context);
    }
}

#[test]
fn paths_epochs_and_participation_agree_with_the_reference() {
    for_sound_traces(
        |_, _| {},
        |reference, answer, context| {
            assert_eq!(answer.summary.duration_ns(), reference.end, "{context}");
            assert_eq!(path(&answer.summary.usage), reference.run_path(0), "{context}");
            check_windows(reference, answer, context);
        },
    );
}

#[test]
fn fixed_windows_agree_with_the_reference() {
    let configure = |config: &mut Config, seed| {
        config.windows = Windows::Fixed(Duration::from_nanos(random::tick(seed) * (3 + seed % 40)));
    };
    for_sound_traces(configure, |reference, answer, context| {
        assert_eq!(path(&answer.summary.usage), reference.run_path(0), "{context}");
        check_windows(reference, answer, context);
    });
}

#[test]
fn an_epoch_in_pieces_gives_the_whole_ones_answer_apart_from_participation() {
    let without_participation = |usage: &[Usage]| {
        let mut usage = usage.to_vec();
        usage.iter_mut().for_each(|usage| usage.participation = 0.0);
        usage.retain(|usage| *usage != Usage::new(usage.charge));
        usage.sort_by_key(|usage| usage.charge);
        usage
    };
    let mut differing = 0;
    for seed in 0..SEEDS {
        let ((records, mut config), tick) = (random::trace(seed), random::tick(seed));
        let even = Target::Operators((0..300).step_by(2).collect());
        config.scenarios = vec![Scenario::new([Change::Speedup(even, 0.5)])];
        match seed % 5 {
            0 => config.times = tick * (seed % 7)..=tick * (20 + seed % 30),
            1 => config.epochs = 1..=2,
            _ => {}
        }
        let whole = analyse(&records, &config, 1, Batching::Whole);
        config.windows = Windows::EpochsInPieces(Duration::from_nanos(tick * (1 + seed % 9)));
        let pieces =
            analyse(&records, &config, [1, 2, 4][seed as usize % 3], Batching::Random(seed));
        assert_eq!(
            pieces.windows,
            analyse(&records, &config, 1, Batching::Whole).windows,
            "{seed}"
        );
        differing += u64::from(pieces.summary.usage != whole.summary.usage);

        let [whole, pieces] = [whole, pieces].map(|Answer { mut summary, mut windows, .. }| {
            for window in &mut windows {
                let sum: f64 = window.usage.iter().map(|usage| usage.participation).sum();
                assert!((sum - 1.0).abs() < 1e-9, "seed {seed}: participation sums to {sum}");
                window.usage = without_participation(&window.usage);
            }
            summary.usage = without_participation(&summary.usage);
            (windows, summary)
        });
        assert_eq!(pieces, whole, "seed {seed}");
    }
    assert!(differing > SEEDS / 2, "only {differing} traces were cut into pieces");
}

#[test]
fn the_edges_of_an_epoch_in_pieces_know_the_whole_epochs_path() {
    let configure = |config: &mut Config, seed| {
        let piece = Duration::from_nanos(random::tick(seed) * (1 + seed % 9));
        config.windows = Windows::EpochsInPieces(piece);
        (config.keep_graph, config.graph_in_pieces) = (true, true);
    };
    for_sound_traces(configure, |_, Answer { windows, graphs, .. }, context| {
        let (mut pass, mut paths) = (BackwardPass::default(), vec![BTreeMap::new(); windows.len()]);
        for graph in graphs.iter().rev() {
            let slack = pass.look_back(graph);
            for (piece, (_, _, end)) in graph.windows().enumerate() {
                let window = windows.partition_point(|window| window.end_ns < end);
                for edge in graph.edges(piece).filter(|edge| slack.on_window_path(edge.place)) {
                    let ns = edge.end_ns - edge.start_ns.max(windows[window].start_ns);
                    *paths[window].entry(edge.charge).or_default() += ns;
                }
            }
        }
        for (window, mut marked) in windows.iter().zip(paths) {
            let mut expected = path(&window.usage);
            expected.remove(&Charge::Skipped);
            marked.retain(|_, ns| *ns > 0);
            assert_eq!(marked, expected, "{context}, window from {}", window.start_ns);
        }
    });
}

#[test]
fn a_narrowed_run_keeps_the_end_of_the_path() {
    let configure = |config: &mut Config, seed| {
        config.times = random::tick(seed) * (1 + seed % 20)..=u64::MAX;
        config.scenarios = vec![Scenario::default()];
    };
    for_sound_traces(configure, |reference, Answer { summary, .. }, context| {
        assert_eq!(path(&summary.usage), reference.run_path(summary.start_ns), "{context}");
        assert_eq!(summary.predictions[0].duration_ns, summary.duration_ns(), "{context}");
        let caused: BTreeMap<_, _> = summary.caused_waiting.iter().copied().collect();
        assert_eq!(caused, reference.waits(summary.start_ns, None).1, "{context}");
    });
}

#[test]
fn waits_are_charged_as_the_reference_charges_them() {
    for_sound_traces(
        |_, _| {},
        |reference, Answer { summary, .. }, context| {
            let pairs =
                summary.waits.iter().map(|wait| ((wait.waiter, wait.cause), wait.ns)).collect();
            let caused = summary.caused_waiting.iter().copied().collect();
            assert_eq!((pairs, caused), reference.waits(0, None), "{context}");
            let Backpressure { waits, caused_waiting, .. } = &summary.backpressure;
            let pairs = waits.iter().map(|wait| ((wait.waiter, wait.cause), wait.ns)).collect();
            let caused = caused_waiting.iter().copied().collect();
            assert_eq!((pairs, caused), reference.waits(0, Some(Capacity)), "{context}");
        },
    );
}

#[test]
fn a_relay_of_very_many_workers_names_only_the_direct_cause_of_each_wait() {
    const WORKERS: u64 = 2000;
    let leg = |worker: u64| {
        let at = |ns, activity, event, remote_worker| LogRecord {
            remote_worker,
            ..LogRecord::new(Duration::from_nanos(worker * 10 + ns), worker, activity, event)
        };
        let receipt = (worker > 0).then(|| at(0, DataMessage, Received, Some(worker - 1)));
        let send = (worker + 1 < WORKERS).then(|| at(10, DataMessage, Sent, Some(worker + 1)));
        [at(0, Processing, Start, None), at(10, Processing, End, None)]
            .into_iter()
            .chain(receipt)
            .chain(send)
    };
    let records: Vec<_> = (0..WORKERS).flat_map(leg).collect();
    let summary = analyse(&records, &Config::new(0..WORKERS), 1, Batching::Whole).summary;
    let waits: Vec<_> = summary.waits.iter().map(|it| (it.waiter, it.cause, it.ns)).collect();
    assert_eq!(waits, (1..WORKERS).map(|it| (it, Some(it - 1), it * 10)).collect::<Vec<_>>());
    assert_eq!(summary.caused_waiting[0].1, (WORKERS - 1) * 10, "all wait for the first worker");
    assert_eq!(summary.problems[0].kind, ProblemKind::Unobserved);
}

#[test]
fn replays_agree_with_the_reference_and_no_change_changes_nothing() {
    let halved = |charge: &Charge| charge.operator().is_some_and(|id| id % 2 == 0);
    let configure = |config: &mut Config, _| {
        let even = Target::Operators((0..300).step_by(2).collect());
        config.scenarios = vec![Scenario::default(), Scenario::new([Change::Speedup(even, 2.0)])];
        config.scenarios.iter_mut().for_each(|scenario| scenario.find_path = true);
    };
    for_sound_traces(configure, |reference, Answer { summary, windows, .. }, context| {
        let [same, faster] = &summary.predictions[..] else { panic!("{context}") };
        assert_eq!(same.duration_ns, reference.end, "{context}");
        assert!(
            windows.iter().all(|window| window.predicted_ns[0] == window.length_ns()),
            "{context}"
        );
        let expected =
            reference.replay(|charge, ns| if halved(charge) { ns / 2 } else { ns }, None);
        assert_eq!(faster.duration_ns, expected, "{context}");
        assert_eq!(faster.path.iter().map(|part| part.1).sum::<u64>(), expected, "{context}");
    });
}

#[test]
fn a_replay_of_kept_graphs_can_start_at_any_of_them() {
    let faster = Scenario::new([Change::Speedup(Target::Worker(0), 2.0)]);
    let configure = |config: &mut Config, _| {
        (config.keep_graph, config.scenarios) = (true, vec![faster.clone()]);
    };
    for_sound_traces(configure, |_, Answer { windows, graphs, .. }, context| {
        let mut replay = Replay::new(faster.clone());
        let lengths: Vec<_> = graphs.iter().flat_map(|graph| replay.windows(graph)).collect();
        let expected: Vec<_> = windows.iter().map(|window| window.predicted_ns[0]).collect();
        assert_eq!(lengths, expected, "{context}");

        let mut unchanged = Replay::new(Scenario::default());
        for graph in &graphs[graphs.len() / 2..] {
            let recorded: Vec<_> = graph.windows().map(|(_, start, end)| end - start).collect();
            assert_eq!(unchanged.windows(graph), recorded, "{context}");
        }
    });
}

#[test]
fn the_longest_activation_is_its_own_time_in_the_analysed_part() {
    let record = |ms, event, operator| LogRecord {
        operator_id: Some(operator),
        ..LogRecord::new(Duration::from_millis(ms), 0, Processing, event)
    };
    let records = [record(0, Start, 1), record(4, Start, 2), record(9, End, 2), record(11, End, 1)];
    for (from_ms, expected) in [(0, [6, 5]), (3, [3, 5]), (6, [2, 3])] {
        let mut config = Config::new([0]);
        config.times = from_ms * 1_000_000..=u64::MAX;
        let usage = analyse(&records, &config, 1, Batching::Finest).summary.usage;
        let longest: Vec<_> = usage.iter().map(|usage| usage.longest_ns / 1_000_000).collect();
        assert_eq!(longest, expected, "from {from_ms} ms");
    }
}

#[test]
fn slack_is_the_longest_delay_that_changes_nothing() {
    for_sound_traces(
        |config, _| config.keep_graph = true,
        |reference, answer, context| {
            let (mut backward_pass, mut on_path) = (BackwardPass::default(), BTreeMap::new());
            for graph in answer.graphs.iter().rev() {
                let slacks = backward_pass.look_back(graph);
                let edges = (0..graph.windows().len()).flat_map(|window| graph.edges(window));
                for (index, edge) in edges.enumerate() {
                    if slacks.on_path(edge.place) && edge.end_ns > edge.start_ns {
                        *on_path.entry(edge.charge).or_default() += edge.end_ns - edge.start_ns;
                        assert_eq!(slacks.slack_ns(edge.place), Some(0), "{context}: {edge:?}");
                    }
                    if edge.work && index % 40 == 0 {
                        let slack = slacks.slack_ns(edge.place).expect("work has a slack");
                        let delayed = |by| {
                            reference.replay(
                                |_, ns| ns,
                                edge.charge.worker().map(|worker| (worker, edge.end_ns, by)),
                            )
                        };
                        assert_eq!(
                            [delayed(slack), delayed(slack + 1)],
                            [reference.end, reference.end + 1],
                            "{context}: {edge:?}"
                        );
                    }
                }
            }
            let mut expected = reference.run_path(0);
            expected.remove(&Charge::Skipped);
            assert_eq!(on_path, expected, "{context}");
        },
    );
}

#[test]
fn no_bit_of_the_answer_depends_on_threads_or_batching() {
    for seed in 0..40 {
        let (records, config) = random::trace(seed);
        let whole = analyse(&records, &config, 1, Batching::Whole);
        for threads in [1, 2, 4] {
            let cut = analyse(&records, &config, threads, Batching::Random(seed + threads as u64));
            assert_eq!(cut.summary, whole.summary, "seed {seed} on {threads} threads");
            assert_eq!(cut.windows, whole.windows, "seed {seed} on {threads} threads");
        }
    }
}

#[test]
fn participation_stays_right_across_1100_chained_diamonds() {
    let mut records = Vec::new();
    for worker in 0..2 {
        let mut at = |ns, activity, event, operator_id, remote_worker| {
            let record = LogRecord::new(Duration::from_nanos(ns), worker, activity, event);
            records.push(LogRecord {
                seq_no: records.len() as u64,
                operator_id,
                remote_worker,
                ..record
            });
        };
        for diamond in 0..1100 {
            let (start, operator) = (diamond * 10, Some(diamond % 7));
            at(start, Processing, Start, operator, None);
            at(start + 2 + worker, DataMessage, Sent, None, Some(1 - worker));
            at(start + 8, DataMessage, Received, None, Some(1 - worker));
            at(start + 10, Processing, End, operator, None);
        }
    }
    let config = Config::new([0, 1]);
    let reference = Reference::new(&records, &config);
    check_windows(&reference, &analyse(&records, &config, 2, Batching::Whole), "diamonds");
}
