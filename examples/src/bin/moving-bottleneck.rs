//! For about three seconds `Compress` on worker 0 is the bottleneck, then `Encrypt` on worker 1,
//! and so on in turn. It is meant for `tautline watch`.

use tautline_examples::{Example, Input, Plant};
use timely::dataflow::operators::{Concat, Probe};

const EPOCHS_IN_A_TURN: u64 = 300;

const EXAMPLE: Example = Example {
    about: "The bottleneck moves every three seconds",
    epochs: 2 * EPOCHS_IN_A_TURN,
    batch: 100,
    costs: &[("Compress", 100.0), ("Encrypt", 100.0)],
};

fn main() {
    EXAMPLE.execute(|worker, run| {
        tautline_timely::attach(worker);

        let mut inputs = [Input::new(), Input::new()];
        let probe = worker.dataflow(|scope| {
            let compressed = inputs[0].to_stream(scope).plant(run.cost("Compress"));
            inputs[1].to_stream(scope).plant(run.cost("Encrypt")).concat(compressed).probe().0
        });

        for epoch in 0..run.epochs {
            for (index, input) in inputs.iter_mut().enumerate() {
                let is_heavy = epoch / EPOCHS_IN_A_TURN % 2 == index as u64;
                if worker.index() == index % worker.peers() {
                    let records = if is_heavy { run.batch } else { run.batch / 10 };
                    (0..records).for_each(|record| input.send(record));
                }
                input.advance_to(epoch + 1);
            }
            run.step_while(worker, || probe.less_equal(&epoch));
        }
    });
}
