//! Each epoch has two records and is awaited before the next, so the time goes to tracking
//! progress. The same records in larger epochs, `--epochs 100 --batch 400`, take a fraction of it.

use tautline_examples::{Example, Input, Plant};
use timely::dataflow::operators::{Exchange, Probe};

const EXAMPLE: Example = Example {
    about: "Epochs that are too fine",
    epochs: 20_000,
    batch: 2,
    costs: &[("Touch", 0.2)],
};

fn main() {
    EXAMPLE.execute(|worker, run| {
        tautline_timely::attach(worker);

        let mut input = Input::new();
        let probe = worker.dataflow(|scope| {
            let spread = input.to_stream(scope).exchange(|record| record + 1);
            spread.plant(run.cost("Touch")).probe().0
        });
        run.feed(worker, input, &probe);
    });
}
