//! Nine orders in ten come from one customer, so one worker does nearly all of the join.

use std::collections::HashMap;

use tautline_examples::{Example, Input, Plant};
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::{Operator, Probe, ToStream};

const CUSTOMERS: u64 = 1000;
const HOT_CUSTOMER: u64 = 1;

const EXAMPLE: Example = Example {
    about: "A join whose keys are skewed onto worker 1",
    epochs: 50,
    batch: 1000,
    costs: &[("ParseOrders", 2.0), ("SkewedJoin", 9.0)],
};

fn main() {
    EXAMPLE.execute(|worker, run| {
        tautline_timely::attach(worker);

        let join = run.cost("SkewedJoin");
        let own_customers = (worker.index() as u64..CUSTOMERS).step_by(worker.peers());
        let mut orders = Input::new();
        let probe = worker.dataflow(|scope| {
            let customers =
                own_customers.map(|id| (id, id % 7)).to_stream(scope).container::<Vec<_>>();
            let orders = orders.to_stream(scope).plant(run.cost("ParseOrders"));
            let by_id = Exchange::new(|&(id, _): &(u64, u64)| id);
            let joined =
                orders.binary(customers, Exchange::new(|&id| id), by_id, join.name, |_, _| {
                    let mut regions = HashMap::new();
                    move |orders, customers, output| {
                        customers.for_each(|_, rows| regions.extend(rows.drain(..)));
                        orders.for_each(|time, ids: &mut Vec<u64>| {
                            join.spend(ids.len());
                            let rows = ids.drain(..).map(|id| (id, regions[&id]));
                            output.session(&time).give_iterator(rows);
                        });
                    }
                });
            joined.container::<Vec<_>>().probe().0
        });

        let customer =
            |order| if run.even || order / 2 % 10 == 0 { order % CUSTOMERS } else { HOT_CUSTOMER };
        for _ in 0..run.epochs {
            run.share(worker).for_each(|order| orders.send(customer(order)));
            run.finish_epoch(worker, &mut orders, &probe);
        }
    });
}
