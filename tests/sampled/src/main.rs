//! A program whose functions have known costs: `sampled ROUNDS PREPARE PARSE CHECKSUM PAUSE AUDIT`.
//!
//! In each round worker 0 runs `prepare` in its driver, and then `parse`, `checksum` and a pause in
//! one operator. Meanwhile worker 1 runs `audit` in another. Each cost is about so many microseconds.

use std::hint::black_box;
use std::time::Duration;

use timely::dataflow::operators::{Input, Inspect, Probe};

/// A fixed amount of arithmetic, which slows down on a busy machine as real work does. It is a
/// macro so that its time belongs to the line that uses it.
#[collapse_debuginfo(yes)]
macro_rules! spend {
    ($microseconds:expr, $seed:expr) => {{
        let (mut steps, mut state) = (600 * $microseconds, black_box::<u64>($seed));
        while steps > 0 {
            state = ((state ^ (state >> 29)) * (0x1ce4_e5b9 + $seed)) & 0x7fff_ffff;
            steps -= 1;
        }
        black_box(state);
    }};
}

#[inline(never)]
fn prepare(microseconds: u64) {
    spend!(microseconds, 2);
}

/// Only debug information shows this function, since it becomes a part of its caller.
#[inline(always)]
fn parse(microseconds: u64) {
    spend!(microseconds, 4);
}

/// This function is used with two types, which must not make two functions of it.
#[inline(never)]
fn checksum<T>(microseconds: u64) {
    spend!(microseconds, size_of::<T>() as u64);
}

#[inline(never)]
fn audit(microseconds: u64) {
    spend!(microseconds, 64);
}

fn main() {
    let numbers: Vec<u64> = std::env::args().skip(1).filter_map(|it| it.parse().ok()).collect();
    let [rounds, prepare_us, parse_us, checksum_us, pause_us, audit_us] =
        numbers.try_into().expect("give ROUNDS PREPARE PARSE CHECKSUM PAUSE AUDIT");

    timely::execute(timely::Config::process(2), move |worker| {
        tautline_timely::attach(worker);
        let (mut input, probe) = worker.dataflow::<u64, _, _>(|scope| {
            let (input, workers) = scope.new_input::<Vec<usize>>();
            let loaded = workers.inspect(move |&worker| {
                if worker == 0 {
                    parse(parse_us);
                    checksum::<u8>(checksum_us / 2);
                    checksum::<u128>(checksum_us / 2);
                    std::thread::sleep(Duration::from_micros(pause_us));
                }
            });
            let audited = loaded.inspect(move |&worker| audit(audit_us * worker as u64));
            (input, audited.probe().0)
        });
        for round in 1..=rounds {
            if worker.index() == 0 {
                prepare(prepare_us);
            }
            input.send(worker.index());
            input.advance_to(round);
            while probe.less_than(input.time()) {
                worker.step_or_park(None);
            }
        }
    })
    .expect("timely could not start");
}
