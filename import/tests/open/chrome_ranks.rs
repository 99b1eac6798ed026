//! Joining the Chrome traces of a distributed job's ranks.

use serde_json::{Value, json};
use tautline_logformat::ProblemKind::{ClockSkew, NoEdges, Unobserved};

use crate::chrome::{slice, with};
use crate::common::*;
use crate::view::View;

/// A job of `world` ranks, of which the first have these events. Times are in milliseconds.
fn job(world: usize, ranks: &[Vec<Value>]) -> View {
    let folder = Folder::new();
    for (rank, events) in ranks.iter().enumerate() {
        let info = json!({"rank": rank, "world_size": world});
        // The files' names are in another order than their ranks.
        let text = json!({"distributedInfo": info, "traceEvents": events}).to_string();
        folder.file(&format!("{}.json", 9 - rank), text);
    }
    View::new(folder.read().unwrap(), 1_000_000)
}

fn milliseconds(tid: u32, name: &str, start: i64, end: i64) -> Value {
    slice(tid, name, 1_000 * start, 1_000 * end.abs_diff(start))
}

/// A kernel that names its process group, unless `group` is empty.
fn nccl(operation: &str, group: &str, start: i64, end: i64) -> Value {
    let mut args = json!({});
    if !group.is_empty() {
        args = json!({"correlation": start, "Collective name": operation, "Process Group Name": group});
    }
    let kernel = milliseconds(7, &format!("ncclKernel_{operation}"), start, end);
    with(kernel, json!({"cat": "kernel", "args": args}))
}

#[test]
fn a_rank_waits_only_for_its_own_group() {
    let parts = [("a", 0), ("a", 10), ("b", 20), ("b", 5)];
    let view = job(4, &parts.map(|(group, start)| vec![nccl("allreduce", group, start, 30)]));
    let waits = [0, 1, 2, 3].map(|rank| view.waits(rank));
    assert_eq!(waits, [vec![(0, 10)], vec![], vec![], vec![(5, 20)]]);
}

#[test]
fn clocks_are_aligned_by_the_ends_of_collectives() {
    for skew in [0, 2, -7, 3_600_000] {
        let rank = |arrival: i64, skew: i64| {
            let steps = (0..4).map(|step| 1_000 + 100 * step + skew);
            steps.map(|at| nccl("AllReduce", "", at + arrival, at + 50)).collect()
        };
        let view = job(2, &[rank(0, 0), rank(40, skew)]);
        assert_eq!(view.waits(0), [(0, 40), (100, 140), (200, 240), (300, 340)], "{skew}");
        assert_eq!(view.contents.kinds(), Vec::from_iter((skew != 0).then_some(ClockSkew)));
    }
}

#[test]
fn a_lost_kernel_does_not_shift_the_others() {
    let kernel = |(start, end)| nccl("AllReduce", "", start, end);
    let view = job(
        2,
        &[[(0, 50), (100, 150)].map(kernel).into(), [(140, 150), (240, 250)].map(kernel).into()],
    );
    assert_eq!((view.waits(0), view.waits(1)), (vec![(100, 140)], vec![]));
    assert_eq!((view.contents.kinds(), view.contents.problems[0].count), (vec![Unobserved], 2));
}

#[test]
fn the_root_of_a_broadcast_need_not_wait() {
    let parts = [(10, 11), (0, 12), (40, 41)];
    let view = job(3, &parts.map(|(start, end)| vec![nccl("Broadcast", "a", start, end)]));
    assert_eq!([0, 1, 2].map(|rank| view.waits(rank)), [vec![], vec![(0, 10)], vec![]]);
    assert!(!view.contents.kinds().contains(&ClockSkew));
}

#[test]
fn missing_ranks_are_counted() {
    let view = job(8, &[0, 5].map(|start| vec![nccl("AllReduce", "", start, 9)]));
    assert_eq!((view.contents.kinds(), view.contents.problems[0].count), (vec![Unobserved], 6));
    assert_mentions(&view.contents.problems[0].message, &["2 of the job's 8 ranks"]);
}

#[test]
fn two_runs_of_one_rank_are_not_joined() {
    let folder = Folder::new();
    for (name, start) in [("a.json", 0), ("b.json", 500)] {
        let events = [nccl("AllReduce", "", start, start + 9)];
        folder
            .file(name, json!({"distributedInfo": {"rank": 0}, "traceEvents": events}).to_string());
    }
    assert_eq!(folder.read().unwrap().kinds(), [NoEdges]);
}

#[test]
fn a_thread_waits_for_gloo_unless_it_computes() {
    // Older versions of PyTorch draw the collective on the thread that asked for it.
    for gloo_thread in [2, 1] {
        let rank = |arrival: i64, work: Value| {
            let call = milliseconds(1, "c10d::allreduce_", arrival, arrival + 1);
            let gloo = milliseconds(gloo_thread, "gloo:all_reduce", arrival + 1, 50);
            vec![milliseconds(1, "ProfilerStep#1", 0, 60), call, gloo, work]
        };
        let [after, during] = [51, 45].map(|start| milliseconds(1, "aten::mm", start, 55));
        let view = job(2, &[rank(10, after), rank(40, during)]);
        assert_eq!((view.workers()[0], view.workers()[2]), ("rank 0", "rank 1"));
        let waits = [0, 1, 2, 3].map(|lane| view.waits(lane));
        assert_eq!(waits, [vec![(11, 50)], vec![(11, 41)], vec![], vec![]]);
        assert_eq!(view.contents.problems, []);
    }
}
