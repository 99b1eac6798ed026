//! Finds who follows whom, and scores each. The scoring is the bottleneck.
//!
//! Its feature chooses the release of timely, which is known here only under another name. The
//! comments that say `built:` tell the tests on which line an operator is built.

macro_rules! release {
    ($($feature:literal, $release:tt, $timely:ident, $differential:ident;)*) => {$(
        #[cfg(feature = $feature)]
        use {$differential as dd, $timely as engine};
        #[cfg(feature = $feature)]
        macro_rules! attach {
            ($worker:expr) => {
                tautline_recorder::attach!($worker, $release, timely = engine, differential = dd)
            };
        }
    )*};
}

release! {
    "v12", "0.12", timely_12, differential_12;
    "v25", "0.25", timely_25, differential_25;
    "v26", "0.26", timely_26, differential_26;
    "v27", "0.27", timely_27, differential_27;
    "v28", "0.28", timely_28, differential_28;
    "v29", "0.29", timely_29, differential_29;
    "v30", "0.30", timely_30, differential_30;
    "v31", "0.31", timely_31, differential_31;
    "v32", "0.32", timely_32, differential_32;
}

use dd::input::InputSession;
#[allow(unused_imports, reason = "later releases need fewer traits")]
use dd::operators::*;

/// Follows `links` from `start` as far as they lead, in the words of each release.
#[cfg(any(feature = "v12", feature = "v25", feature = "v26"))]
macro_rules! reach {
    ($start:ident, $links:ident) => {
        $start.iterate(|reached| {
            let (links, start) = ($links.enter(&reached.scope()), $start.enter(&reached.scope()));
            links.semijoin(reached).map(|(_, to)| to).concat(&start).distinct()
        })
    };
}

#[cfg(any(feature = "v27", feature = "v28"))]
macro_rules! reach {
    ($start:ident, $links:ident) => {
        $start.clone().iterate(|scope, reached| {
            let (links, start) = ($links.enter(&scope), $start.enter(&scope));
            links.semijoin(reached).map(|(_, to)| to).concat(start).distinct()
        })
    };
}

#[cfg(any(feature = "v29", feature = "v30", feature = "v31", feature = "v32"))]
macro_rules! reach {
    ($start:ident, $links:ident) => {
        $start.clone().iterate(|scope, reached| {
            let (links, start) = ($links.enter(scope), $start.enter(scope));
            links.semijoin(reached).map(|(_, to)| to).concat(start).distinct()
        })
    };
}

fn score(user: u64) -> u64 {
    (0..60_000).fold(user, |hash, round| std::hint::black_box(hash.wrapping_mul(31) ^ round))
}

#[allow(clippy::unnecessary_mut_passed, reason = "Timely 0.12 needs its probe to be mutable.")]
fn main() {
    engine::execute_from_args(std::env::args(), |worker| {
        attach!(worker);
        let (mut starts, mut links) = (InputSession::<u64, u64, isize>::new(), InputSession::new());
        let probe = worker.dataflow(|scope| {
            let (start, links) = (starts.to_collection(scope), links.to_collection(scope));
            let reached = reach!(start, links);
            let keyed = reached.map(|user| (user, ()));
            let scores = keyed.reduce(|user, _, out| out.push((score(*user), 1_isize))); // built: reduce
            let mut probe = engine::dataflow::ProbeHandle::new();
            scores.probe_with(&mut probe);
            probe
        });
        let mut late = InputSession::<u64, u64, isize>::new();
        for epoch in 0..20_u64 {
            if worker.index() == 0 {
                starts.insert(epoch * 100);
                (1..64).for_each(|user| links.insert((epoch * 100 + user / 8, epoch * 100 + user)));
            }
            starts.advance_to(epoch + 1);
            links.advance_to(epoch + 1);
            starts.flush();
            links.flush();
            if epoch == 10 {
                worker.dataflow(|scope| {
                    let mut all = late.to_collection(scope);
                    let mut double = || all = all.clone().map(|it| 2 * it); // built: helper
                    double(); // calls: helper
                    double(); // calls: helper
                    double(); // calls: helper
                });
            }
            late.advance_to(epoch + 1);
            late.flush();
            while probe.less_than(links.time()) {
                worker.step_or_park(None);
            }
        }
    })
    .unwrap();
}
