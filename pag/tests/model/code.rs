//! Stack samples, joined to the graph.

use std::time::Duration;

use tautline_logformat::Sample;
use tautline_logformat::sample::{Reading, Stack};
use tautline_pag::Windows;

use crate::drive::{Batching, analyse_with_samples};
use crate::reference::Reference;
use crate::{SEEDS, random};

#[test]
fn stack_samples_are_counted_as_the_reference_counts_them() {
    let (mut on_path, mut beside_path) = (0, 0);
    for seed in 0..SEEDS {
        let ((records, mut config), tick) = (random::trace(seed), random::tick(seed));
        match seed % 8 {
            0 | 1 => config.windows = Windows::EpochsInPieces(Duration::from_nanos(tick * 4)),
            2 => config.windows = Windows::Fixed(Duration::from_nanos(tick * 9)),
            3 => config.times = tick * (1 + seed % 20)..=u64::MAX,
            _ => {}
        }
        let reference = Reference::new(&records, &config);
        if reference.has_cycle() {
            continue;
        }
        // Half of the samples fall on the instants of records, and some after the run.
        let mut random = fastrand::Rng::with_seed(seed);
        let sample = |_| {
            let time = random.u64(..reference.end / tick * 2 + 9) * tick / 2;
            let worker = config.workers()[random.usize(..config.workers().len())];
            (time, worker, Stack::new(random.u64(..5), random.u64(1..1000)))
        };
        let stacks: Vec<_> = (0..300).map(sample).collect();
        let first = records.iter().map(|record| record.timestamp.as_nanos() as u64).min().unwrap();
        let samples: Vec<_> = (stacks.iter())
            .map(|&(time, worker, stack)| Sample::new(first + time, worker, Reading::Stack(stack)))
            .collect();

        let threads = [1, 2, 4][seed as usize % 3];
        let batching = Batching::Random(seed / 8);
        let answer = analyse_with_samples(&records, &samples, &config, threads, batching);
        let run = reference.whole_run(answer.summary.start_ns);
        assert_eq!(answer.summary.problems, [], "seed {seed}");
        assert_eq!(answer.summary.code, reference.code(&run, &stacks), "seed {seed}");
        let mut windows = reference.windows();
        windows.retain(|window| window.end > run.start);
        assert_eq!(answer.windows.len(), windows.len(), "seed {seed}");
        for (window, mut expected) in answer.windows.iter().zip(windows) {
            expected.start = expected.start.max(run.start);
            assert_eq!(window.code, reference.code(&expected, &stacks), "seed {seed}");
            assert_eq!(window.samples, [], "seed {seed}");
        }
        for usage in answer.summary.code {
            on_path += usage.path_samples;
            beside_path += usage.busy_samples - usage.path_samples;
        }
    }
    assert!(on_path > 10_000 && beside_path > 10_000, "{on_path} and {beside_path} samples");
}
