//! Events are added to the arrangement `History` and never retracted, so it grows without bound.
//! `Recent` gets a tenth of them and retracts each an epoch later.

use differential_dataflow::input::Input;
use differential_dataflow::trace::TraceReader;
use tautline_examples::Example;
use timely::dataflow::ProbeHandle;
use timely::dataflow::operators::Probe;
use timely::progress::frontier::AntichainRef;

const EXAMPLE: Example =
    Example { about: "An arrangement that keeps growing", epochs: 150, batch: 10_000, costs: &[] };

fn main() {
    EXAMPLE.execute(|worker, run| {
        tautline_timely::attach(worker);

        let probe = ProbeHandle::new();
        // An arrangement keeps its updates only while someone holds its trace.
        let mut tables = worker.dataflow::<u64, _, _>(|scope| {
            ["History", "Recent"].map(|name| {
                let (input, events) = scope.new_collection::<u64, isize>();
                let arranged = events.map(|event| (event, event % 7)).arrange_by_key_named(name);
                arranged.stream.probe_with(&probe);
                (input, arranged.trace)
            })
        });

        for epoch in 0..run.epochs {
            let [(history, _), (recent, _)] = &mut tables;
            for event in run.share(worker) {
                let id = epoch * run.batch + event;
                history.insert(id);
                if event % 10 == 0 {
                    recent.insert(id);
                    if epoch > 0 {
                        recent.remove(id - run.batch);
                    }
                }
            }
            for (input, trace) in &mut tables {
                input.advance_to(epoch + 1);
                input.flush();
                trace.set_logical_compaction(AntichainRef::new(&[epoch]));
                trace.set_physical_compaction(AntichainRef::new(&[epoch]));
            }
            run.step_while(worker, || probe.less_equal(&epoch));
        }
    });
}
