//! Queries on a graph of who follows whom, in differential dataflow. Epoch 0 loads the graph, and
//! each later one replaces `--batch` edges. Nothing is planted.

use differential_dataflow::input::Input;
use differential_dataflow::operators::CountTotal;
use tautline_examples::{Example, Mistake, Service};
use timely::dataflow::ProbeHandle;

const USERS: u32 = 2_000;
const EDGES: u64 = 10_000;
const COUNTRIES: u32 = 16;

const EXAMPLE: Example =
    Example { about: "Queries on a social graph", epochs: 600, batch: 200, costs: &[] };

fn is_online(user: u32) -> bool {
    user.is_multiple_of(20)
}

/// What the joins make of a match.
fn both_values(_: &u32, a: &u32, b: &u32) -> Option<(u32, u32)> {
    Some((*a, *b))
}

fn main() {
    EXAMPLE.execute_with(|worker, run, service: &Service| {
        run.attach(worker);

        let probe = ProbeHandle::new();
        let (input, trace) = worker.dataflow::<u64, _, _>(|scope| {
            let (input, mut follows) = scope.new_collection::<(u32, u32), isize>();
            let edges = follows.clone();
            if service.makes(Mistake::NeedlessConsolidate) {
                follows = follows.consolidate();
            }
            let shared = follows.clone().arrange_by_key();
            let by_follower = || match service.makes(Mistake::RepeatedArrangement) {
                true => follows.clone().arrange_by_key(),
                false => shared.clone(),
            };

            // Whom could a user who is online follow next, two and three steps away?
            let is_late = service.makes(Mistake::LateFilter);
            let mut reversed = edges.clone().map(|(follower, followed)| (followed, follower));
            if !is_late {
                reversed = reversed.filter(|edge| is_online(edge.1));
            }
            let mut near = reversed.arrange_by_key().join_core(shared.clone(), both_values);
            if is_late {
                near = near.filter(|pair| is_online(pair.0));
            }
            let ends = near.map(|(user, reached)| (reached, user)).arrange_by_key();
            ends.join_core(by_follower(), both_values).probe_with(&probe);

            // Whom do the accounts under review follow?
            let reported = edges.clone().filter(|edge| edge.1 < USERS / 100);
            reported.arrange_by_key().join_core(by_follower(), both_values).probe_with(&probe);

            // How many edges start in each country?
            if service.makes(Mistake::CostlyReduce) {
                let by_country = edges.map(|edge| (edge.0 % COUNTRIES, edge.0 * USERS + edge.1));
                let totals = by_country.reduce(|_, edges, total| {
                    total.push((edges.iter().map(|edge| edge.1).sum::<isize>(), 1isize));
                });
                totals.probe_with(&probe);
            } else {
                edges.map(|edge| edge.0 % COUNTRIES).count_total().probe_with(&probe);
            }
            (input, shared.trace)
        });
        let edge = |random: &mut fastrand::Rng| (random.u32(..USERS), random.u32(..USERS));
        service.feed((worker, run), (input, probe), trace, EDGES, edge);
    });
}
