//! Every worker gets the same number of records, but worker 1 takes three times as long over each,
//! as on a slower machine. `--even` makes it as fast as the others.

use tautline_examples::{Example, Input, Plant};
use timely::dataflow::operators::{Exchange, Probe};

const EXAMPLE: Example = Example {
    about: "One slow worker, without skew",
    epochs: 50,
    batch: 1000,
    costs: &[("Score", 6.0)],
};

fn main() {
    EXAMPLE.execute(|worker, run| {
        tautline_timely::attach(worker);

        let slowdown = if worker.index() == 1 && !run.even { 3.0 } else { 1.0 };
        let mut input = Input::new();
        let probe = worker.dataflow(|scope| {
            let spread = input.to_stream(scope).exchange(|record| *record);
            spread.plant(run.cost("Score").times(slowdown)).probe().0
        });
        run.feed(worker, input, &probe);
    });
}
