//! Records are exchanged and nothing is done with them: the worst case for the cost of recording.

use tautline_examples::{Example, Input};
use timely::dataflow::operators::{Exchange, Probe};

const EXAMPLE: Example =
    Example { about: "An exchange that does no work", epochs: 50_000, batch: 1000, costs: &[] };

fn main() {
    EXAMPLE.execute(|worker, run| {
        run.attach(worker);

        let mut input = Input::new();
        let probe =
            worker.dataflow(|scope| input.to_stream(scope).exchange(|record| *record).probe().0);
        run.feed(worker, input, &probe);
    });
}
