//! The last worker never advances the input that feeds `Prices`, so no epoch closes until the
//! program gives up after five seconds. It is meant for `tautline watch`.

use std::time::{Duration, Instant};

use tautline_examples::{Example, Input, Plant};
use timely::dataflow::operators::{Concat, Probe};

const PACE: Duration = Duration::from_millis(100);

const EXAMPLE: Example = Example {
    about: "An input that is never advanced",
    epochs: 50,
    batch: 100,
    costs: &[("Orders", 10.0), ("Prices", 10.0)],
};

fn main() {
    EXAMPLE.execute(|worker, run| {
        tautline_timely::attach(worker);

        let (mut orders, mut prices) = (Input::new(), Input::new());
        worker.dataflow(|scope| {
            let orders = orders.to_stream(scope).plant(run.cost("Orders"));
            prices.to_stream(scope).plant(run.cost("Prices")).concat(orders).probe();
        });

        for epoch in 1..=run.epochs {
            run.share(worker).for_each(|record| orders.send(record));
            orders.advance_to(epoch);
            if worker.index() + 1 < worker.peers() {
                prices.advance_to(epoch);
            }
            run.step_until(worker, Instant::now() + PACE);
        }
    });
}
