//! The floor under the cost of recording: timely's own logging, with nobody reading it.

use std::any::type_name;

use timely::logging::{TimelyEventBuilder, TimelyProgressEventBuilder};
use timely::order::Product;
use timely::progress::Timestamp;
use timely::worker::Worker;

/// The timestamp in the workloads' loops.
type Inner = Product<u64, u64>;

/// Registers loggers that do nothing, for activations, data and the workloads' progress messages.
pub fn discard_logs(worker: &Worker) {
    if let Some(mut registry) = worker.log_register() {
        registry.insert::<TimelyEventBuilder, _>("timely", |_, _| {});
        registry.insert::<TimelyProgressEventBuilder<u64>, _>(&progress::<u64>(), |_, _| {});
        registry.insert::<TimelyProgressEventBuilder<Inner>, _>(&progress::<Inner>(), |_, _| {});
    }
}

fn progress<T: Timestamp>() -> String {
    format!("timely/progress/{}", type_name::<T>())
}
