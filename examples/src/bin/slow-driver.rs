//! Worker 0 prepares each epoch's input in the program's own code, and the dataflow waits for it.

use tautline_examples::{Example, Input, Plant};
use timely::dataflow::operators::{Exchange, Probe};

const EXAMPLE: Example = Example {
    about: "The program's own code between steps is the bottleneck",
    epochs: 50,
    batch: 1000,
    costs: &[("(driver)", 8.0), ("Count", 4.0)],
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
                run.cost("(driver)").spend(run.batch as usize);
                (0..run.batch).for_each(|record| input.send(record));
            }
            run.finish_epoch(worker, &mut input, &probe);
        }
    });
}
