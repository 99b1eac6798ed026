//! `Decoy` takes more time than any other operator, and making it faster gains nothing. It runs
//! beside a longer chain of cheaper operators on worker 0, of which `Bottleneck` is the dearest.

use tautline_examples::{Example, Input, Plant};
use timely::dataflow::operators::{Concat, Probe};

const EXAMPLE: Example = Example {
    about: "The operator with the most total time is off the critical path",
    epochs: 30,
    batch: 100,
    costs: &[
        ("Decoy", 80.0),
        ("Decode", 33.0),
        ("Validate", 33.0),
        ("Bottleneck", 50.0),
        ("Encode", 33.0),
        ("Store", 33.0),
    ],
};

fn main() {
    EXAMPLE.execute(|worker, run| {
        tautline_timely::attach(worker);

        let (mut main, mut side) = (Input::new(), Input::new());
        let probe = worker.dataflow(|scope| {
            let chain =
                ["Decode", "Validate", "Bottleneck", "Encode", "Store"].map(|name| run.cost(name));
            let main = chain.into_iter().fold(main.to_stream(scope), Plant::plant);
            side.to_stream(scope).plant(run.cost("Decoy")).concat(main).probe().0
        });

        for epoch in 1..=run.epochs {
            let input = if worker.index() == 0 { &mut main } else { &mut side };
            (0..run.batch).for_each(|record| input.send(record));
            side.advance_to(epoch);
            run.finish_epoch(worker, &mut main, &probe);
        }
    });
}
