//! Archives of MPI programs.

use tautline_tests::{analyze, kinds, path_share, repository};

use crate::{census, change, top, trace, worker_share};

#[test]
#[ignore = "needs the OTF2 library"]
fn ranks_are_counted_as_ranks() {
    let census = census(&repository("datasets/mpi-slow-rank"));
    assert!(census.contains(", 4 ranks, "), "{census}");
}

#[test]
#[ignore = "needs the OTF2 library"]
fn the_slow_mpi_rank_is_found_though_the_clocks_disagree() {
    for (dataset, problem) in [("", "clock_skew"), ("-nonblocking", "unobserved")] {
        let input = repository(&format!("datasets/mpi-slow-rank{dataset}"));
        let analysis = analyze(&input, &[]);
        assert!(worker_share(&analysis, 2) > 0.9, "{analysis}");
        assert!(path_share(&analysis, "Working") > 0.9, "{analysis}");
        assert!(kinds(&analysis, "problems").contains(&problem));
    }
}

#[test]
#[ignore = "needs the OTF2 library"]
fn a_probe_waits_for_its_sender() {
    for name in ["mpi/probe", "mpi/mprobe"] {
        let analysis = analyze(trace(name), &[]);
        assert_eq!(top(&analysis), ("compute", 91.0), "{name}");
        assert!(worker_share(&analysis, 1) > 0.9, "{name}");
        assert_eq!(change(&trace(name), "compute=2"), -45.0, "{name}");
    }
}

#[test]
#[ignore = "needs the OTF2 library"]
fn a_collective_of_no_data_makes_nobody_wait() {
    let analysis = analyze(trace("mpi/zero-count"), &[]);
    assert_eq!(analysis["duration_ns"], 100_000_000);
    assert!(!kinds(&analysis, "problems").contains(&"clock_skew"), "{analysis}");
}

#[test]
#[ignore = "needs the OTF2 library"]
fn making_a_communicator_is_no_problem() {
    assert_eq!(kinds(&analyze(trace("mpi/comm-create"), &[]), "problems"), [""; 0]);
}
