//! The traces that other projects published, in the folder that `TAUTLINE_TRACES` names.

use std::path::PathBuf;
use std::process::Command;

use tautline_logformat::ActivityType::{DataMessage, Processing, Waiting};
use tautline_logformat::Event;
use tautline_logformat::EventType::{End, Sent, Start};

use crate::common::read;
use crate::otf2::archive;
use crate::view::View;

fn public(name: &str) -> PathBuf {
    let folder = std::env::var_os("TAUTLINE_TRACES").expect("TAUTLINE_TRACES is not set");
    PathBuf::from(folder).join(name)
}

fn view(name: &str, unit: u64) -> View {
    View::new(read(&[public(name)]).unwrap(), unit)
}

#[test]
#[ignore = "needs the public traces, in the folder that TAUTLINE_TRACES names"]
fn spark_logs_have_their_known_figures() {
    for (name, epochs, tasks, slots, milliseconds) in [
        ("app-20161115172038-0000", 1, 26, Some(16), Some(101_795)),
        ("app-20170324182509-0000", 1, 18, Some(4), Some(12_070)),
        ("application_1628109047826_1317105", 1, 5, Some(4), Some(274_875)),
        ("eventlog_v2_local-1623876083964", 1, 2_801, Some(12), Some(133_857)),
        ("local-1422981780767", 3, 32, None, Some(9_011)),
        ("local-1532512550423", 2, 8, Some(4), Some(15_975)),
        // It has four cores, but no stage has more than two tasks.
        ("local-1596020211915", 8, 24, Some(2), Some(15_382)),
        ("local-1776286786993.zstd", 23, 52, Some(2), Some(14_470)),
        ("nds_q72_dataproc_2_2.zstd", 49, 13_504, Some(128), Some(116_729)),
        ("truncated_eventlog", 2, 24, Some(12), None),
    ] {
        let view = view(&format!("spark/{name}"), 1_000_000);
        let all = view.contents.records.values().flatten();
        let ended = all.filter(|event| event.event_type == End && event.length().is_some());
        assert_eq!((view.epochs().len(), ended.count()), (epochs, tasks), "{name}");
        assert_eq!(slots.map(|_| view.workers().len() - 1), slots, "{name}");
        assert_eq!(milliseconds.map(|_| view.length()), milliseconds, "{name}");
        assert_eq!(view.contents.problems.is_empty(), milliseconds.is_some(), "{name}");
    }
}

#[test]
#[ignore = "needs the public traces, in the folder that TAUTLINE_TRACES names"]
fn a_streaming_batch_shows_its_slowest_phase() {
    let view = view("spark/local-1596020211915", 1_000_000);
    let phase = view.work(0).into_iter().find(|span| span.2 == "latestOffset").unwrap();
    assert_eq!(phase.1 - phase.0, 3_524);
}

#[test]
#[ignore = "needs the public traces, in the folder that TAUTLINE_TRACES names"]
fn flows_bind_as_in_perfetto() {
    let v1 = vec![("SenderB", "Blergh"), ("SenderA", "OtherSlice"), ("OtherSlice", "SomeSlice")];
    let v2 = [&v1[..], &[("OtherSlice", "SomeOtherSlice")]].concat();
    for (name, expected) in [("v1", v1), ("v2", v2)] {
        let view = view(&format!("chrome/perfetto_flow_{name}.json"), 1_000);
        let at = |worker, time| {
            view.work(worker).into_iter().find(|span| (span.0..=span.1).contains(&time)).unwrap().2
        };
        let bound: Vec<_> =
            view.messages().iter().map(|own| (at(own.0, own.1), at(own.2, own.3))).collect();
        assert_eq!(bound, expected);
    }
}

#[test]
#[ignore = "needs the public traces, in the folder that TAUTLINE_TRACES names"]
fn pytorchs_flows_pair_up_and_its_marks_on_calls_are_no_problem() {
    for name in ["amd_rocm", "event_sync", "event_sync_multi_stream", "simple_add"] {
        let view = view(&format!("chrome/kineto_{name}.json.gz"), 1);
        assert_eq!(view.contents.problems, [], "{name}");
    }
    let view = view("chrome/kineto_ns_resolution.json.gz", 1);
    assert_eq!((view.count(DataMessage, Sent), view.contents.problems), (7_000, vec![]));
}

#[test]
#[ignore = "needs the public traces, in the folder that TAUTLINE_TRACES names"]
fn otf2_counts_agree_with_otf2_print() {
    for (name, locations, messages) in [
        ("casita_4_mpi_ls_barr", 4, 3),
        ("ping-pong-otf2", 2, 16),
        ("casita_2_cuda_simple", 6, 20),
        ("casita_2_jacobi_blame_cpu_015", 10, 2_000),
        ("casita_1_scorep-ompt-host-nested", 10, 0),
    ] {
        let anchor = public(&format!("otf2/{name}/traces.otf2"));
        let view = archive(&anchor);
        assert_eq!((view.workers().len(), view.count(DataMessage, Sent)), (locations, messages));
        assert!(!view.contents.kinds().iter().any(|kind| kind.makes_incomplete()), "{name}");
        let printed = Command::new("otf2-print").arg(&anchor).output().unwrap();
        let printed = String::from_utf8_lossy(&printed.stdout);
        let count = |event| printed.lines().filter(|line| line.starts_with(event)).count();
        let outside = view.contents.records.values().filter_map(|own| own.first());
        let outside =
            outside.filter(|first| view.operator(first.operator_id()) == "(driver)").count();
        assert_eq!(
            (view.count(Processing, Start) - outside, messages),
            (count("ENTER "), count("MPI_SEND ")),
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs the public traces, in the folder that TAUTLINE_TRACES names"]
fn jacobi_has_a_thousand_late_senders() {
    let anchor = public("otf2/casita_2_jacobi_blame_cpu_015");
    let view = archive(&anchor);
    let data = |event: &Event| event.activity_type == DataMessage;
    let ends_a_wait =
        |instant: &&[Event]| instant[0].activity_type == Waiting && instant[0].event_type == End;
    let late = |own: &Vec<_>| {
        let instants = own.chunk_by(|a: &Event, b| a.timestamp == b.timestamp);
        instants.filter(ends_a_wait).filter(|instant| instant.iter().any(data)).count()
    };
    assert_eq!(view.contents.records.values().map(late).sum::<usize>(), 1_000);
}

#[test]
#[ignore = "needs the public traces, in the folder that TAUTLINE_TRACES names"]
fn snailtrail_files_have_their_known_figures() {
    for (name, figures) in
        [("spark", (276, 5, 36, 1_395_000_000)), ("testgen", (120, 3, 16, 39_999_999))]
    {
        let view = view(&format!("snailtrail/{name}.msgpack"), 1);
        let records = &view.contents.records;
        assert_eq!(
            (
                records.values().flatten().count(),
                records.len(),
                view.messages().len(),
                view.length()
            ),
            figures
        );
    }
}
