//! Every worker does the same work in large epochs. There is nothing to fix but the work itself.

use tautline_examples::{Example, Input, Plant};
use timely::dataflow::operators::{Exchange, Probe};

const EXAMPLE: Example = Example {
    about: "A balanced, healthy run",
    epochs: 25,
    batch: 4000,
    costs: &[("Parse", 3.0), ("Transform", 4.0), ("Aggregate", 3.0)],
};

fn main() {
    EXAMPLE.execute(|worker, run| {
        tautline_timely::attach(worker);

        let mut input = Input::new();
        let probe = worker.dataflow(|scope| {
            let parsed = input.to_stream(scope).plant(run.cost("Parse"));
            let spread = parsed.exchange(|record| *record);
            spread.plant(run.cost("Transform")).plant(run.cost("Aggregate")).probe().0
        });
        run.feed(worker, input, &probe);
    });
}
