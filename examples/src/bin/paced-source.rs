//! Input arrives every 10 ms and takes a tenth of that to handle, so the run waits for its source.

use std::time::{Duration, Instant};

use tautline_examples::{Example, Input, Plant};
use timely::dataflow::operators::{Exchange, Probe};

const PACE: Duration = Duration::from_millis(10);

const EXAMPLE: Example =
    Example { about: "A rate-limited source", epochs: 50, batch: 1000, costs: &[("Enrich", 2.0)] };

fn main() {
    EXAMPLE.execute(|worker, run| {
        tautline_timely::attach(worker);

        let mut input = Input::new();
        let probe = worker.dataflow(|scope| {
            input.to_stream(scope).exchange(|record| *record).plant(run.cost("Enrich")).probe().0
        });

        let mut arrival = Instant::now();
        for _ in 0..run.epochs {
            if worker.index() == 0 {
                arrival += PACE;
                run.step_until(worker, arrival);
                (0..run.batch).for_each(|record| input.send(record));
            }
            run.finish_epoch(worker, &mut input, &probe);
        }
    });
}
