//! Each epoch goes from worker 0 to worker 1 and back, so only one of them works at a time. The
//! middle leg is the longest.

use tautline_examples::{Example, Input, Plant};
use timely::dataflow::operators::{Exchange, Probe};

const EXAMPLE: Example = Example {
    about: "A relay between workers",
    epochs: 50,
    batch: 100,
    costs: &[("FirstLeg", 25.0), ("MiddleLeg", 60.0), ("LastLeg", 15.0)],
};

fn main() {
    EXAMPLE.execute(|worker, run| {
        tautline_timely::attach(worker);

        let mut input = Input::new();
        let probe = worker.dataflow(|scope| {
            let first = input.to_stream(scope).plant(run.cost("FirstLeg"));
            let middle = first.exchange(|_| 1).plant(run.cost("MiddleLeg"));
            middle.exchange(|_| 0).plant(run.cost("LastLeg")).probe().0
        });

        for _ in 0..run.epochs {
            if worker.index() == 0 {
                (0..run.batch).for_each(|record| input.send(record));
            }
            run.finish_epoch(worker, &mut input, &probe);
        }
    });
}
