//! Andersen's points-to analysis in differential dataflow, of a program that is being edited. Epoch
//! 0 loads its statements, and each later one replaces `--batch` of them. Nothing is planted.

use differential_dataflow::input::Input;
use differential_dataflow::operators::Iterate;
use tautline_examples::{Example, Mistake, Service};
use timely::dataflow::ProbeHandle;

const FUNCTIONS: u32 = 400;
const VARIABLES_IN_A_FUNCTION: u32 = 32;
const STATEMENTS: u64 = 12_000;

/// The kinds of statement: `a = &b`, `a = b`, `a = *b` and `*a = b`.
const ADDRESS: u32 = 0;
const COPY: u32 = 1;
const LOAD: u32 = 2;
const STORE: u32 = 3;

const EXAMPLE: Example =
    Example { about: "A points-to analysis under edits", epochs: 200, batch: 50, costs: &[] };

fn statement(random: &mut fastrand::Rng) -> (u32, u32, u32) {
    let first = random.u32(..FUNCTIONS) * VARIABLES_IN_A_FUNCTION;
    let kinds = [ADDRESS, ADDRESS, ADDRESS, ADDRESS, COPY, COPY, COPY, COPY, LOAD, STORE];
    let [a, b] = [(); 2].map(|()| first + random.u32(..VARIABLES_IN_A_FUNCTION));
    (kinds[random.usize(..kinds.len())], a, b)
}

fn is_secret(variable: u32) -> bool {
    variable.is_multiple_of(VARIABLES_IN_A_FUNCTION)
}

/// What most of the joins make of a match.
fn both_values(_: &u32, a: &u32, b: &u32) -> Option<(u32, u32)> {
    Some((*a, *b))
}

fn main() {
    EXAMPLE.execute_with(|worker, run, service: &Service| {
        run.attach(worker);

        let probe = ProbeHandle::new();
        let (input, trace) = worker.dataflow::<u64, _, _>(|scope| {
            let (input, statements) = scope.new_collection::<(u32, u32, u32), isize>();
            let of_kind = |kind: u32, reversed: bool| {
                let chosen = statements.clone().filter(move |statement| statement.0 == kind);
                chosen.map(move |(_, a, b)| if reversed { (b, a) } else { (a, b) })
            };
            let addresses = of_kind(ADDRESS, false);
            let [copies, loads] = [COPY, LOAD].map(|kind| of_kind(kind, true).arrange_by_key());
            let stores = of_kind(STORE, false).arrange_by_key();
            let trace = copies.trace.clone();

            let points_to = addresses.clone().iterate(|scope, points_to| {
                let shared = points_to.clone().arrange_by_key();
                let by_variable = || match service.makes(Mistake::RepeatedArrangement) {
                    true => points_to.clone().arrange_by_key(),
                    false => shared.clone(),
                };
                let copied = copies.enter(scope).join_core(shared.clone(), both_values);
                let loaded = loads.enter(scope).join_core(by_variable(), both_values);
                let stored = stores.enter(scope).join_core(by_variable(), both_values);
                // Loads and stores both come down to copies, keyed by the variable that is read.
                let implied = loaded.map(|(to, from)| (from, to)).concat(stored).arrange_by_key();
                let indirect = implied.join_core(by_variable(), both_values);
                copied.concat(indirect).concat(addresses.enter(scope)).distinct()
            });

            // Which variables may share an object with a secret one?
            let by_object = points_to.map(|(variable, object)| (object, variable));
            let is_late = service.makes(Mistake::LateFilter);
            let holders = by_object.clone().arrange_by_key();
            let aliases = if is_late {
                holders.clone().join_core(holders, both_values).filter(|pair| is_secret(pair.0))
            } else {
                let secrets = by_object.filter(|held| is_secret(held.1));
                secrets.arrange_by_key().join_core(holders, both_values)
            };
            aliases.probe_with(&probe);
            (input, trace)
        });
        service.feed((worker, run), (input, probe), trace, STATEMENTS, statement);
    });
}
