//! Archives of MPI programs.

use tautline_tests::{analyze, kinds, path_share, repository};

use crate::{census, worker_share};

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
