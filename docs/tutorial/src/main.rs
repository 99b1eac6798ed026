//! Keeps a shop's reports up to date while orders arrive.

use std::cmp::Reverse;

use differential_dataflow::VecCollection;
use differential_dataflow::input::Input;

const CUSTOMERS: u64 = 20_000;
const CITIES: u64 = 200;
const PRODUCTS: u64 = 2_000;
const FIRST_ORDERS: usize = 100_000;
const ORDERS_PER_ROUND: usize = 100;
const ROUNDS: u64 = 100;

/// A product and what was paid for it, in cents.
type Order = (String, u64);

/// The three dearest orders of each key. Those of one price are in the order of their products.
fn dearest(orders: VecCollection<'_, u64, (u64, Order)>) -> VecCollection<'_, u64, (u64, Order)> {
    orders.reduce(|_key, input, output| {
        let mut orders: Vec<&Order> = input.iter().map(|(order, _)| *order).collect();
        orders.sort_by_key(|(product, cents)| (Reverse(*cents), product.clone()));
        output.extend(orders.into_iter().take(3).map(|order| (order.clone(), 1)));
    })
}

fn main() {
    timely::execute_from_args(std::env::args(), |worker| {
        tautline_timely::attach(worker);

        let (mut customers, mut orders, probe) = worker.dataflow::<u64, _, _>(|scope| {
            let (customer_input, cities) = scope.new_collection::<(u64, u64), isize>();
            let (order_input, orders) = scope.new_collection::<(u64, Order), isize>();
            let by_city = orders.clone().join_map(cities, |_, order, city| (*city, order.clone()));

            let probe = timely::dataflow::ProbeHandle::new();
            orders.clone().map(|(_, (product, _))| product).count().probe_with(&probe);
            dearest(orders).probe_with(&probe);
            dearest(by_city).probe_with(&probe);
            (customer_input, order_input, probe)
        });

        for customer in (worker.index() as u64..CUSTOMERS).step_by(worker.peers()) {
            customers.insert((customer, customer % CITIES));
        }
        customers.close();

        let mut random = fastrand::Rng::with_seed(worker.index() as u64);
        for round in 0..=ROUNDS {
            let count = if round == 0 { FIRST_ORDERS } else { ORDERS_PER_ROUND };
            for _ in 0..count / worker.peers() {
                let product = format!("product {}", random.u64(..PRODUCTS));
                orders.insert((random.u64(..CUSTOMERS), (product, random.u64(100..100_000))));
            }
            orders.advance_to(round + 1);
            orders.flush();
            while probe.less_than(orders.time()) {
                worker.step_or_park(None);
            }
        }
    })
    .expect("timely could not start");
}
