//! Breadth-first distances in a random graph, in differential dataflow. Epoch 0 loads the graph. In
//! each later one, `--batch` edges are replaced. Nothing is planted: this is a benchmark workload.

use differential_dataflow::input::Input;
use differential_dataflow::operators::Iterate;
use tautline_examples::Example;

const NODES: u32 = 10_000;
const EDGES: u64 = 20_000;

const EXAMPLE: Example = Example {
    about: "Differential breadth-first search under updates",
    epochs: 500,
    batch: 10,
    costs: &[],
};

fn main() {
    EXAMPLE.execute(|worker, run| {
        run.attach(worker);

        let (mut roots, mut edges, probe) = worker.dataflow::<u64, _, _>(|scope| {
            let (root_input, roots) = scope.new_collection::<u32, isize>();
            let (edge_input, edges) = scope.new_collection::<(u32, u32), isize>();
            let roots = roots.map(|root| (root, 0u32));
            let distances = roots.clone().iterate(|scope, distances| {
                distances
                    .join_map(edges.enter(scope), |_, distance, next| (*next, distance + 1))
                    .concat(roots.enter(scope))
                    .reduce(|_, distances, least| least.push((*distances[0].0, 1)))
            });
            (root_input, edge_input, distances.probe().0)
        });

        // The second generator follows the first, and so removes the oldest edges.
        let [mut added, mut removed] = [1, 1].map(fastrand::Rng::with_seed);
        let edge = |random: &mut fastrand::Rng| (random.u32(..NODES), random.u32(..NODES));
        if worker.index() == 0 {
            (0..10).for_each(|root| roots.insert(root));
            (0..EDGES).for_each(|_| edges.insert(edge(&mut added)));
        }
        roots.close();
        for epoch in 1..=run.epochs {
            edges.advance_to(epoch);
            edges.flush();
            run.step_while(worker, || probe.less_than(&epoch));
            if worker.index() == 0 && epoch < run.epochs {
                for _ in 0..run.batch {
                    edges.insert(edge(&mut added));
                    edges.remove(edge(&mut removed));
                }
            }
        }
    });
}
