//! Connected components of a changing graph, in differential dataflow. Choosing the least label
//! for a node is made expensive, so the `reduce` inside the loop is the cost.

use differential_dataflow::input::Input;
use differential_dataflow::operators::Iterate;
use tautline_examples::Example;

const NODES: u64 = 2000;

const EXAMPLE: Example = Example {
    about: "An iterative computation whose reduce is the cost",
    epochs: 20,
    batch: 40,
    costs: &[("LeastLabel", 250.0)],
};

fn main() {
    EXAMPLE.execute(|worker, run| {
        tautline_timely::attach(worker);

        let cost = run.cost("LeastLabel");
        let (mut edges, probe) = worker.dataflow::<u64, _, _>(|scope| {
            let (input, edges) = scope.new_collection::<(u64, u64), isize>();
            let edges = edges.flat_map(|(from, to)| [(from, to), (to, from)]);
            let own_labels = edges.clone().map(|(node, _)| (node, node));
            let labels = own_labels.clone().iterate(|scope, labels| {
                let offered = labels.join_map(edges.enter(scope), |_, label, next| (*next, *label));
                offered.concat(own_labels.enter(scope)).reduce_named(
                    cost.name,
                    move |_, labels, least| {
                        cost.spend(1);
                        least.push((*labels[0].0, 1));
                    },
                )
            });
            (input, labels.probe().0)
        });

        let mut random = fastrand::Rng::with_seed(worker.index() as u64);
        for epoch in 1..=run.epochs {
            run.share(worker)
                .for_each(|_| edges.insert((random.u64(..NODES), random.u64(..NODES))));
            edges.advance_to(epoch);
            edges.flush();
            run.step_while(worker, || probe.less_than(&epoch));
        }
    });
}
