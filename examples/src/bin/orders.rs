//! An order service in differential dataflow: joins and aggregates on records with strings. Epoch 0
//! loads the open orders, and each later one replaces `--batch` of them. Nothing is planted.

use differential_dataflow::input::Input;
use differential_dataflow::operators::CountTotal;
use tautline_examples::{Example, Mistake, Service};
use timely::dataflow::ProbeHandle;

const CUSTOMERS: u32 = 2_000;
const PRODUCTS: u32 = 500;
const OPEN_ORDERS: u64 = 4_000;
const REGIONS: [&str; 4] = ["north", "south", "east", "west"];

/// A customer, a product, a quantity and a reference.
type Order = (u32, u32, u32, String);

const EXAMPLE: Example = Example { about: "An order service", epochs: 1000, batch: 50, costs: &[] };

fn order(random: &mut fastrand::Rng) -> Order {
    let reference = format!("order-{:016x}", random.u64(..));
    (random.u32(..CUSTOMERS), random.u32(..PRODUCTS), random.u32(1..=20), reference)
}

fn is_bulk(order: &Order) -> bool {
    order.2 == 20
}

fn main() {
    EXAMPLE.execute_with(|worker, run, service: &Service| {
        run.attach(worker);

        let (probe, index, peers) = (ProbeHandle::new(), worker.index(), worker.peers());
        let (input, trace) = worker.dataflow::<u64, _, _>(|scope| {
            let table = |rows: u32, name: fn(u32) -> String| {
                let own = (0..rows).skip(index).step_by(peers).map(move |id| (id, name(id)));
                scope.new_collection_from(own).1.arrange_by_key()
            };
            let regions = table(CUSTOMERS, |id| REGIONS[id as usize % 4].into());
            let agents = table(CUSTOMERS / 10, |id| format!("agent {}", id % 20));
            let debtors = table(CUSTOMERS / 50, |id| format!("invoice {id} is overdue"));
            let warehouses = table(PRODUCTS, |id| format!("warehouse {}", id % 12));
            let (input, orders) = scope.new_collection::<Order, isize>();

            // Three queries look orders up by their customer.
            let mut keyed = orders.clone().map(|order| (order.0, order));
            if service.makes(Mistake::NeedlessConsolidate) {
                keyed = keyed.consolidate();
            }
            let shared = keyed.clone().arrange_by_key();
            let by_customer = || match service.makes(Mistake::RepeatedArrangement) {
                true => keyed.clone().arrange_by_key(),
                false => shared.clone(),
            };
            let labelled = |_: &u32, order: &Order, label: &String| Some((label.clone(), order.2));
            shared.clone().join_core(regions, labelled).probe_with(&probe);
            by_customer().join_core(agents, labelled).probe_with(&probe);
            by_customer().join_core(debtors, labelled).probe_with(&probe);

            // A customer who orders one product twice may have done so by accident.
            let twice = |_: &u32, a: &Order, b: &Order| (a.1 == b.1 && a.3 < b.3).then_some(a.0);
            shared.clone().join_core(shared.clone(), twice).probe_with(&probe);

            // The units on order in each of eight product lines.
            if service.makes(Mistake::CostlyReduce) {
                let lines = orders.clone().map(|order| (order.1 % 8, order));
                let units = lines.reduce(|_, orders, total| {
                    let units = orders.iter().map(|(order, copies)| order.2 as isize * copies);
                    total.push((units.sum::<isize>(), 1isize));
                });
                units.probe_with(&probe);
            } else {
                let lines = orders.clone().explode(|order| Some((order.1 % 8, order.2 as isize)));
                lines.count_total().probe_with(&probe);
            }

            // Bulk orders go to the warehouse that stocks their product.
            let is_late = service.makes(Mistake::LateFilter);
            let candidates = if is_late { orders } else { orders.filter(is_bulk) };
            let routed = candidates
                .map(|order| (order.1, order))
                .join_core(warehouses, |_, order, place| Some((place.clone(), order.clone())));
            let bulk = if is_late { routed.filter(|(_, order)| is_bulk(order)) } else { routed };
            bulk.probe_with(&probe);
            (input, shared.trace)
        });
        service.feed((worker, run), (input, probe), trace, OPEN_ORDERS, order);
    });
}
