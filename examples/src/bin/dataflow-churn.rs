//! Builds a dataflow for each query, as a server does. Every other one runs to its end, and the
//! rest are dropped once they have answered. `--epochs` is the number of dataflows.

use tautline_examples::{Example, Input, Plant};
use timely::dataflow::operators::{Exchange, Probe};

const EXAMPLE: Example = Example {
    about: "Builds and drops many dataflows",
    epochs: 5000,
    batch: 10,
    costs: &[("Query", 1.0)],
};

fn main() {
    EXAMPLE.execute(|worker, run| {
        tautline_timely::attach(worker);

        for query in 0..run.epochs {
            let index = worker.next_dataflow_index();
            let mut input = Input::new();
            let probe = worker.dataflow(|scope| {
                input.to_stream(scope).exchange(|record| *record).plant(run.cost("Query")).probe().0
            });
            input.advance_to(query);
            run.share(worker).for_each(|record| input.send(record));
            run.finish_epoch(worker, &mut input, &probe);
            if query % 2 == 1 {
                worker.drop_dataflow(index);
            }
        }
    });
}
