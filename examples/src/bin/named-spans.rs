//! As `slow-driver`, with spans that split the program's own code into reading and parsing.

use tautline_examples::{Example, Input, Plant};
use timely::dataflow::operators::{Exchange, Probe};

const EXAMPLE: Example = Example {
    about: "Named spans show which part of the driver is slow",
    epochs: 50,
    batch: 1000,
    costs: &[("read", 2.0), ("parse", 6.0), ("Count", 4.0)],
};

fn main() {
    EXAMPLE.execute(|worker, run| {
        tautline_timely::attach(worker);

        let mut input = Input::new();
        let probe = worker.dataflow(|scope| {
            input.to_stream(scope).exchange(|record| *record).plant(run.cost("Count")).probe().0
        });

        for _ in 0..run.epochs {
            if worker.index() == 0 {
                for part in ["read", "parse"] {
                    let _span = tautline_timely::span(worker, part);
                    run.cost(part).spend(run.batch as usize);
                }
                (0..run.batch).for_each(|record| input.send(record));
            }
            run.finish_epoch(worker, &mut input, &probe);
        }
    });
}
