//! Between two parallel stages, all records go through worker 0. `--even` spreads that stage too.

use tautline_examples::{Example, Input, Plant};
use timely::dataflow::operators::{Exchange, Probe};

const EXAMPLE: Example = Example {
    about: "A stage that runs on one worker only",
    epochs: 50,
    batch: 1000,
    costs: &[("Prepare", 3.0), ("SerialSort", 7.0), ("Publish", 3.0)],
};

fn main() {
    EXAMPLE.execute(|worker, run| {
        tautline_timely::attach(worker);

        let even = run.even;
        let mut input = Input::new();
        let probe = worker.dataflow(|scope| {
            let prepared = input.to_stream(scope).plant(run.cost("Prepare"));
            let gathered = prepared.exchange(move |record| if even { *record } else { 0 });
            let sorted = gathered.plant(run.cost("SerialSort"));
            sorted.exchange(|record| *record).plant(run.cost("Publish")).probe().0
        });
        run.feed(worker, input, &probe);
    });
}
